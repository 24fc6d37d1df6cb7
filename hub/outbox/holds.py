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

LEFT_TO_SHELL = "it is for an agent that has exited to the shell; start the agent again, or cancel it"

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
    watch = entry.watch if entry.running else None
    facts = watch.facts if watch else entry.record.agent
    return set_aside(message, facts, entry.record.parked, in_plain_shell=bool(watch and watch.at_prompt))


def _for_shell(message: Message, facts: AgentFacts) -> bool:
    return not message.for_agent and message.due >= facts.hosted_until


def _applies(pause: Pause | None, message: Message) -> bool:
    return bool(pause and message.touched < pause.made_before and message.due < pause.due_before)


def next_of(entry: Entry, queue: Queue) -> Message | None:
    """The first in line, unless another is forced, or can be handed over in the turn that is under way."""
    steers = entry.agent and entry.agent.harness.input.steer and entry.status.state == "working"
    passing = (each for each in queue.urgent.values() if each.force or steers)
    return next((each for each in chain(passing, queue.due) if not set_aside_in(entry, each)), None)


class Awaited(NamedTuple):
    reason: str
    needs_a_person: bool


def awaited(message: Message, other: Entry | None, queue: Queue) -> Awaited | None:
    """What a message that comes after another session's turns still waits for."""
    if not other:
        return Awaited("the session that it comes after was closed first", needs_a_person=True)
    earlier = (
        each
        for each in chain(queue.in_hand.values(), queue.due, queue.scheduled.values())
        if int(each.id) < int(message.id) and (each.state != "scheduled" or each.after) and not each.outcome
    )
    went_wrong = (
        each
        for each in queue.troubled.values()
        if int(each.id) < int(message.id) and (each.settled or 0) > message.created
    )
    if wrong := next(went_wrong, None):
        return Awaited(f"message {wrong.id} to {other.name} is {wrong.state}", needs_a_person=True)
    pending, watch = next(earlier, None), other.watch
    if not other.running:
        well = other.record.code == 0 and not pending
        return None if well else Awaited(f"{other.name} has ended ({other.status.detail})", needs_a_person=True)
    if watch and watch.status.state in AT_REST:
        code = watch.terminal.screen.marks.code if watch.at_prompt and not pending else None
        if why := watch.turns.setback or (code and f"its command failed with status {code}"):
            return Awaited(f"{other.name} did not end well: {why}", needs_a_person=True)
        if not pending:
            return None
    stuck = other.status.state in ("blocked", "limited")
    return Awaited(f"after {other.name}, which is {other.status.state}", needs_a_person=stuck)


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
    if not caught_up or not front.command or (watch.at_prompt and not front.is_shell):
        return Hold("the session is changing", 0.1)
    if front.is_shell and not (watch.shell and _for_shell(message, watch.facts)):
        return Hold(LEFT_TO_SHELL)
    if front.is_shell and not watch.at_prompt:
        return Hold("the shell is not at its prompt")
    if status.source in ("", "shell") and not watch.at_prompt and not watch.box.is_read and _asks(watch):
        return Hold("it seems to be asking a question")
    return None


def _asks(watch: Watch) -> bool:
    return bool(_QUESTION.search("\n".join(watch.terminal.screen.glance().text.split("\n")[-_QUESTION_ROWS:])))


def by_time(watch: Watch, message: Message, typing_pause: float) -> Hold | None:
    now = time.monotonic()
    if not message.force and (left := watch.box.last_key + typing_pause - now) > 0:
        return Hold("a person is typing there", left)
    if (left := watch.turns.ready_since + watch.box.settle - now) > 0:
        return Hold("the session is starting", left)
    return None
