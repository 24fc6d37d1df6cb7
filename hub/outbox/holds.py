"""Why a message must wait."""

import math
import re
import time
from itertools import chain
from typing import NamedTuple

from hub.outbox.ledger import Queue
from hub.sessions.board import Entry
from hub.sessions.shell import foreground_of
from hub.sessions.status import Status
from hub.sessions.turns import AT_REST
from hub.sessions.watch import Watch
from hub.store.records import AgentFacts, Message, Pause

LEFT_TO_SHELL = "it is for an agent or other program that has exited to the shell; start that again, or cancel it"

# For a forced message to a program that says nothing of itself: what most questions at a terminal look like.
_QUESTION = re.compile(
    r"[\[(]y(es)?/no?\b|\byes ?/ ?no\b|^\W*\[?1[.)\]] .*\n(.*\n)?\W*\[?2[.)\]] |(password|passphrase)[^\n]*: *$|\? *\Z",
    re.IGNORECASE | re.MULTILINE,
)
_QUESTION_ROWS = 12


class Hold(NamedTuple):
    reason: str
    ends_in: float = math.inf  # If time alone may end it.


# Of one message, which others then pass


def set_aside(message: Message, facts: AgentFacts, parked: Pause | None, *, in_plain_shell: bool) -> str:
    if in_plain_shell and not _for_shell(message, facts):
        return LEFT_TO_SHELL
    release = f"`roost outbox release {message.to}`"
    if _applies(parked, message):
        return f"parked since its session was closed; run {release}"
    if facts.pause and _applies(facts.pause, message) and not message.continues:
        return f"paused because {facts.pause.why}; submit a prompt there, or run {release}"
    return ""


def set_aside_in(entry: Entry, message: Message) -> str:
    at_prompt = bool(entry.running and entry.watch and entry.watch.at_prompt)
    return set_aside(message, entry.facts, entry.record.parked, in_plain_shell=at_prompt)


def _for_shell(message: Message, facts: AgentFacts) -> bool:
    return not message.for_agent and message.due >= facts.hosted_until


def _applies(pause: Pause | None, message: Message) -> bool:
    return bool(pause and message.touched < pause.made_before and message.due < pause.due_before)


def next_of(entry: Entry, queue: Queue) -> Message | None:
    """The first in line, unless another is forced, or can be handed over in the turn that is under way."""
    steers = entry.agent and entry.agent.harness.input.steer and entry.status.state == "working"
    passing = (each for each in queue.urgent.values() if each.force or steers)
    return next((each for each in chain(passing, queue.due) if not set_aside_in(entry, each)), None)


# Of a whole session


def by_state(status: Status, message: Message, *, steers: bool) -> Hold | None:
    detail = f": {status.detail}" if status.detail else ""
    if status.state == "blocked" or (status.state == "limited" and status.continued_by == "person"):
        return Hold(f"blocked on a dialog{detail}")
    if message.force or status.state in AT_REST:
        return None
    match status.state:
        case "working" if message.steer and steers:
            return None
        case "limited" if message.continues:
            return None
        case "unknown":
            return Hold("its state is unknown; see `roost explain`, or send it with --force")
    return Hold(f"the session is {status.state}{detail}")


def obstacle(watch: Watch, message: Message) -> Hold | None:
    """Why no key may be pressed at this very instant. Nothing must be awaited between this and the key."""
    terminal = watch.terminal
    caught_up = terminal.catch_up()
    status = watch.look()
    if hold := by_state(status, message, steers=bool(watch.box.rules.steer)):
        return hold
    if watch.part_is_blocked:
        return Hold(f"blocked on a dialog: {status.detail}")
    front = foreground_of(terminal)
    replaced = watch.shell and watch.agent and watch.agent.run.pid != front.pid and not front.is_shell
    if not caught_up or not front.command or replaced or (watch.at_prompt and not front.is_shell):
        return Hold("the session is changing", 0.1)
    if front.is_shell and not (watch.shell and _for_shell(message, watch.facts)):
        return Hold(LEFT_TO_SHELL)
    if front.is_shell and not watch.at_prompt:
        return Hold("the shell is not at its prompt")
    if watch.shell and watch.shell.asks_more:
        return Hold("an unfinished command is at its prompt; finish it, or press Ctrl+C there")
    vouched_for = status.source not in ("", "shell") and terminal.takes_pastes
    if not (vouched_for or watch.at_prompt or watch.box.is_read) and _asks(watch):
        return Hold("it seems to be asking a question")
    return None


def _asks(watch: Watch) -> bool:
    return bool(_QUESTION.search("\n".join(watch.terminal.screen.glance().text.split("\n")[-_QUESTION_ROWS:])))


def by_time(watch: Watch, typing_pause: float) -> Hold | None:
    now = time.monotonic()
    if (left := watch.box.last_key + typing_pause - now) > 0:
        return Hold("a person is typing there", left)
    if (left := watch.turns.ready_since + watch.box.settle - now) > 0:
        return Hold("the session is starting", left)
    return None
