"""What a message that comes after another session's turns still waits for."""

import time
from itertools import chain
from typing import Literal, NamedTuple

from hub.outbox.ledger import Queue
from hub.sessions.board import Entry
from hub.sessions.turns import AT_REST
from hub.sessions.watch import Watch
from hub.store.records import Message

ENDED_BADLY = ("error", "interrupted", "exited")


class Awaited(NamedTuple):
    reason: str
    # A failure is final: that a later turn goes well, such as one that asks what went wrong, does not undo it.
    kind: Literal["turns", "person", "failure"]


def awaited(message: Message, other: Entry | None, queue: Queue) -> Awaited | None:
    if message.stuck:
        return Awaited(message.stuck, "failure")
    if not other:
        return Awaited("the session that it comes after was closed first", "failure")
    watch, name = other.watch, other.name
    if other.record.launched > max(message.due, message.touched):
        return Awaited(f"{name} ended first, and was resumed", "failure")
    # One that went wrong before this was made is old news, if the session has had a turn since.
    since = min(message.created, watch.turns.began_on_the_clock if watch else time.time())
    recent = (each for each in queue.troubled.values() if (each.settled or 0) > since)
    if wrong := next((each for each in recent if _was_queued_before(each, message)), None):
        return Awaited(f"message {wrong.id} to {name} is {wrong.state}", "person")
    others = chain(queue.in_hand.values(), queue.due, queue.scheduled.values())
    pending = any(each.continues or _was_queued_before(each, message) for each in others if not each.outcome)
    if not other.running:
        # An agent's exit says nothing of its turn.
        well = other.record.code == 0 and not (pending or other.record.note or other.takes_prompts)
        return None if well else Awaited(f"{name} has ended ({other.status.detail})", "failure")
    if watch and watch.status.state in AT_REST:
        if why := _setback(watch, message, pending=pending):
            return Awaited(f"{name} did not end well: {why}", "failure")
        if not pending:
            return None
    needed = other.status.state in ("blocked", "limited") or bool(watch and watch.turns.setback)
    return Awaited(f"after {name}, which is {other.status.state}", "person" if needed else "turns")


def let_down_by(turn: Message, message: Message) -> str:
    """Why a message is stuck, if that of a turn which it waits for has just got its outcome."""
    waits = message.after == turn.session and _was_queued_before(turn, message)
    return f"{turn.to} did not end well: {turn.reason}" if waits and turn.outcome in ENDED_BADLY else ""


def _was_queued_before(turn: Message, message: Message) -> bool:
    return int(turn.id) < int(message.id) and (turn.state != "scheduled" or bool(turn.after))


def _setback(watch: Watch, message: Message, *, pending: bool) -> str:
    """With turns to come, one from before this message was made is not its concern."""
    turns = watch.turns
    if pending:
        return turns.setback if turns.pause and turns.pause.made_before > message.touched else ""
    code = watch.terminal.screen.marks.code if watch.at_prompt else None
    return turns.setback or (f"its command failed with status {code}" if code else "")
