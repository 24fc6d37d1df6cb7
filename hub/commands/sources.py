"""Finding what a name has to hand over: a session's, or a job run's."""

import math
from collections.abc import Mapping
from contextlib import suppress

import trio

from actors import Refused
from harnesses.conversation import Conversation
from harnesses.transcripts import Clues, locate
from hub.commands.call import Call
from hub.commands.jobs import find_run
from hub.context.quoting import Origin
from hub.context.sources import Notebook, Screenful, Source, notebook_of
from hub.masking import patterns
from hub.runner import LOG
from hub.sessions.board import Entry
from hub.sessions.keeper_link import KeeperLink
from hub.sessions.session import Session
from hub.store.jobs import RunRecord
from hub.terminal.emulator import Point
from hub.terminal.prompts import last_commands
from hub.terminal.terminal import Terminal
from hub.text import without_escapes

MOST_COMMANDS = 200


async def source_named(call: Call, name: str, run: str | None = None) -> tuple[Source, Entry | None]:
    """A session's name counts before a job's. With the source comes its session, if it is one."""
    is_job = any(each.name == name for each in call.office.jobs.values())
    if run is not None or (is_job and not call.services.board.named(name)):
        return await _of_run(call, await find_run(call, name, run)), None
    entry = await call.session(name)
    return await source_of(call, entry), entry


async def source_of(call: Call, entry: Entry) -> Source:
    program = (await call.services.keeper.ask(KeeperLink.programs)).get(entry.id)
    env = _together(call, entry.agent.run.env if entry.agent else program.env if program else {})
    origin = Origin(
        f"the session {entry.name}", entry.harness, entry.agent.run.cwd if entry.agent else entry.record.cwd
    )
    if entry.agent:
        await entry.agent.catch_up(transcript_too=True)
    facts, watch = entry.facts, entry.watch
    # A shell that its agent has left is a shell again once a command has been run there.
    is_shell = watch and watch.shell and not entry.agent and facts.hosted_until < math.inf
    if facts.transcript and facts.conversation and not is_shell and await trio.Path(facts.transcript.path).exists():
        book = notebook_of(facts.transcript.format, Conversation(facts.conversation, facts.transcript.path))
        return await _from_book(facts.conversation, origin, book, env)
    if entry.agent and entry.agent.harness.transcript and not facts.spoken_to:
        return Source(entry.id, origin, Screenful([]), env)  # Its screen holds only its banner.
    try:
        terminal = await (await call.actor(entry.id)).ask(Session.terminal)
    except Refused:
        raise Refused(f"{entry.name} left no transcript, and its screen is gone") from None
    at_prompt = bool(watch and watch.at_prompt)
    blocks = await terminal.on_thread(lambda: _blocks(terminal, is_shell=bool(is_shell), at_prompt=at_prompt))
    return Source(f"{entry.id} {entry.record.launched}", origin, Screenful(blocks), env)


def _blocks(terminal: Terminal, *, is_shell: bool, at_prompt: bool) -> list[str]:
    emulator, code = terminal.emulator, terminal.screen.marks.code
    if is_shell and (commands := last_commands(emulator, MOST_COMMANDS)):
        commands = commands[:-1] if at_prompt else commands
        return (
            [*commands[:-1], f"{commands[-1]}\n[exit status {code}]"] if commands and at_prompt and code else commands
        )
    return [emulator.text(Point(0, 0), emulator.end, unwrap=True).strip("\n")]


async def _of_run(call: Call, run: RunRecord) -> Source:
    env = await call.office.environment(run.job)
    origin, known = (
        Origin(f"run {run.id} of the job {run.name}", run.harness or "a command", run.cwd),
        _together(call, env),
    )
    harness = (await call.services.catalog(run.cwd)).harnesses.get(run.harness or "")
    if harness and harness.transcript and run.conversation:
        clues = Clues(env, run.cwd, known=run.conversation)
        if found := await trio.to_thread.run_sync(locate, harness.transcript, clues):
            return await _from_book(found.id, origin, notebook_of(harness.transcript, found), known)
    log = ""
    with suppress(OSError):
        log = await trio.Path(call.office.folder(run.id), LOG).read_text(errors="replace")
    said = run.prompt and f"Prompt: {run.prompt}", await trio.to_thread.run_sync(without_escapes, log or run.answer)
    ending = f"[{run.state}] {run.reason}" if any(said) else ""
    text = "\n".join(filter(None, (each.strip() for each in (*said, ending))))
    return Source(f"run {run.id}", origin, Screenful([text]), known)


async def _from_book(key: str, origin: Origin, book: Notebook, env: Mapping[str, str]) -> Source:
    async with trio.open_nursery() as tasks:
        tasks.start_soon(trio.to_thread.run_sync, patterns)  # They are slow to load too.
        await book.catch_up()
    return Source(key, origin, book, env)


def _together(call: Call, env: Mapping[str, str]) -> dict[str, str]:
    """Where the two differ, the caller's values stay too, under other names, since either may be a secret."""
    theirs = call.surroundings.env
    return {
        **theirs,
        **{f"CALLERS_{name}": theirs[name] for name in env if theirs.get(name, env[name]) != env[name]},
        **env,
    }
