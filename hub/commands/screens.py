"""Reading a session's screen, typing into it, and waiting for it."""

import math
import time
from contextlib import suppress
from functools import partial
from typing import Annotated

import regex
import trio

from actors import ActorStopped, Refused, Wakeup
from hub.commands.call import BadUsage, Call, Reply, TimedOut
from hub.commands.table import Arg, SessionName, command
from hub.commands.transcripts import conversation, last_answer
from hub.sessions.board import Entry
from hub.sessions.hub import Hub
from hub.sessions.session import Session
from hub.sessions.status import NEEDS_A_PERSON, STATES
from hub.sessions.turns import AT_REST
from hub.terminal.emulator import Point
from hub.terminal.history import Mark
from hub.terminal.keys import NAMED, Key, parse_key
from hub.terminal.terminal import Terminal
from hub.text import plain
from schedules.durations import parse_duration

LONGEST_MATCH = 5


@command("read", "roost read server", "roost read server --scrollback | grep ERROR", for_agents=True, repeatable=True)
async def read(
    call: Call,
    name: SessionName,
    *,
    scrollback: Annotated[bool, Arg("put the history before it")] = False,
    ansi: Annotated[bool, Arg("keep colours, styles and links")] = False,
    last: Annotated[bool, Arg("print the agent's last answer instead")] = False,
    transcript: Annotated[bool, Arg("print its conversation instead")] = False,
) -> Reply | None:
    """Print a session's screen, a line for each row."""
    if last + transcript + (scrollback or ansi) > 1:
        raise BadUsage("--last and --transcript each go with no other option but --json")
    if last or transcript:
        entry = await call.session(name)
        return await (last_answer(entry) if last else conversation(call, entry))
    lines = await (await call.actor(name)).ask(Session.read, scrollback, ansi)
    return Reply(lines, lines)


@command("keys", "roost keys shell --text 'make test' Enter", "roost keys server C-c")
async def keys(
    call: Call,
    name: SessionName,
    pressed: Annotated[
        tuple[Key, ...], Arg("keys by tmux's names, such as Enter, C-c or BSpace", "KEY", parse_key, lambda: NAMED)
    ] = (),
    *,
    text: Annotated[str, Arg("text to type first")] = "",
) -> None:
    """Type into a session, as a person would."""
    await (await call.actor(name)).ask(Session.type, text, pressed)


def _states(text: str) -> frozenset[str]:
    states = frozenset(text.lower().replace(" ", "").split(","))
    if not states <= set(STATES):
        raise ValueError(f"{text!r} is not a state; choose from {', '.join(STATES)}")
    return states


def _pattern(text: str) -> "regex.Pattern[str]":
    try:
        # Not `re`: it has no time limit and holds the interpreter's lock, so one bad pattern would freeze every pane.
        return regex.compile(text, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None


@command(
    "wait",
    "roost wait review --timeout 10m",
    "roost wait server --match 'Listening on \\d+'",
    for_agents=True,
    repeatable=True,
)
async def wait(
    call: Call,
    name: SessionName,
    *,
    until: Annotated[
        frozenset[str] | None, Arg("a state, or several with commas", "STATE", _states, lambda: STATES)
    ] = None,
    match: Annotated["regex.Pattern[str] | None", Arg("text on the screen, or yet to come", "REGEX", _pattern)] = None,
    timeout: Annotated[float, Arg("give up after this long, with status 124", "DURATION", parse_duration)] = math.inf,
) -> Reply:
    """Wait until a session needs a person, has ended, or is idle with no message due.

    With --until or --match, wait for those instead, and fail if the session ends first.
    """
    key = (await call.session(name)).id
    states = until or (set(STATES) if match else {"idle", "exited", *NEEDS_A_PERSON})
    await _catch_up(call, key)
    # Even a timeout of nothing leaves time for one look.
    with trio.move_on_after(max(call.began + timeout - time.time(), 0.05)):
        if match:
            await _wait_for_text(call, key, match)
            await _catch_up(call, key)
        while True:
            changed, entry = call.services.board.next_change, await call.session(key)
            expecting = not (until or match) and entry.status.state in AT_REST and call.post.has_work(entry)
            if entry.status.state in states and not expecting:
                return Reply(entry.row(), plain(f"{entry.status.state} {entry.status.detail}".strip()))
            if not entry.running:
                raise _ended_first(entry)
            await changed.wait()
    state, hold = (await call.session(key)).status.state, call.post.ledger.of(key).hold
    held = f", and a message to it waits: {hold}" if hold and state in AT_REST else ""
    raise TimedOut(f"timed out after {timeout:g} s; {name} is {state}{held}")


async def _catch_up(call: Call, key: str) -> None:
    """Let the hub hear what the session's actor knows, such as that an Enter was just typed."""
    with suppress(Refused, ActorStopped):
        await (await call.actor(key)).ask(Session.terminal)
        await call.services.hub.ask(Hub.actor, key)


async def _wait_for_text(call: Call, key: str, pattern: "regex.Pattern[str]") -> None:
    while True:  # Round again if the session's actor restarts, with a new terminal.
        terminal, output = await (await call.actor(key)).ask(Session.terminal), Wakeup()
        mark = Mark(terminal.emulator, Point(terminal.emulator.history, 0))
        terminal.listeners.append(output.set)
        try:
            while not terminal.closed:
                entry, began = await call.session(key), time.monotonic()
                text, mark = await terminal.on_thread(partial(_text_since, terminal, mark))
                if await trio.to_thread.run_sync(_found, pattern, text):
                    return
                if not entry.running:
                    raise _ended_first(entry)
                await trio.sleep((time.monotonic() - began) * 4)  # Looking pauses the program, so do it sparingly.
                with trio.move_on_after(0.5):  # Its end makes no output.
                    await output.wait()
        finally:
            terminal.listeners.remove(output.set)
            mark.close()


def _text_since(terminal: Terminal, mark: Mark) -> tuple[str, Mark]:
    """The screen, and whatever has scrolled off it since the last look."""
    emulator, start = terminal.emulator, mark.point
    mark.close()
    top = Point(emulator.history, 0)
    return emulator.text(min(start or Point(0, 0), top), emulator.end, unwrap=True), Mark(emulator, top)


def _found(pattern: "regex.Pattern[str]", text: str) -> bool:
    try:
        return bool(pattern.search(text, concurrent=True, timeout=LONGEST_MATCH))
    except TimeoutError:
        raise Refused(f"that pattern takes over {LONGEST_MATCH} s to try; simplify it") from None


def _ended_first(entry: Entry) -> Refused:
    return Refused(f"{entry.name} ended first ({entry.status.detail}); see `roost read {entry.name}`")
