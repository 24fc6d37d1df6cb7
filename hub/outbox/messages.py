"""A message's life, as pure steps from one state to the next. A step that does not apply is refused with the reason.

scheduled -> queued -> sending -> delivered
                               -> unconfirmed -> delivered, on late evidence
                               -> failed, if it is certain that it was not submitted
Until it is sending, it can be edited or cancelled, and it can expire. Only a person's retry queues it again.
"""

from msgspec.structs import replace

from actors import Refused
from hub.sessions.receipts import squeezed
from hub.store.records import Attempt, Ending, Message, MessageState

LARGEST_TEXT = 4 << 20
LATE = 1.0
TROUBLE_KEPT = 7 * 86400

WAITING: tuple[MessageState, ...] = ("scheduled", "queued")
TROUBLED: tuple[MessageState, ...] = ("unconfirmed", "failed", "expired")


class Changed(Refused):
    """A person got to the message first."""


def check_text(text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise Refused("the text is not UTF-8; convert it, as with `iconv -t UTF-8`") from None
    if size > LARGEST_TEXT:
        raise Refused(f"the text is over {LARGEST_TEXT >> 20} MiB; put it in a file, and name the file in the prompt")
    if "\0" in text:
        raise Refused("the text holds NUL bytes, so it is binary or UTF-16; convert it to UTF-8")
    if not squeezed(text[:1000]) and not squeezed(text):
        raise Refused("the text is empty; there is nothing to send")
    return text


def in_hand(message: Message) -> bool:
    """Whether its courier has begun with it and is not done."""
    return message.state == "sending" or (message.state == "delivered" and not message.outcome) or bool(message.draft)


def closes_at(message: Message) -> float | None:
    """When it can be forgotten. One that went wrong is kept a while, for a person to see and for late evidence."""
    if message.settled is None or in_hand(message):
        return None
    return message.settled + TROUBLE_KEPT * (message.state in TROUBLED)


def overdue(message: Message, now: float) -> bool:
    return message.state in WAITING and message.expires is not None and now >= message.expires


# Steps that Roost takes


def fallen_due(message: Message, now: float) -> Message:
    if overdue(message, now):
        return settled(message, "expired", "Roost was stopped or asleep when it was due", now)
    if message.after:
        return replace(message, state="queued", due=now, order=now)
    return replace(message, state="queued", late=late if (late := now - message.due) > LATE else 0)


def expired(message: Message, why: str, now: float) -> Message:
    return settled(message, "expired", why, now) if overdue(message, now) else message


def let_down(message: Message, why: str) -> Message:
    return replace(message, stuck=message.stuck or why) if message.state == "scheduled" else message


def begun(message: Message, planned: Message, attempt: Attempt) -> Message:
    if message != planned or overdue(message, attempt.at):
        raise Changed(f"message {message.id} has changed")
    return replace(message, state="sending", attempt=attempt, for_agent=not attempt.to_shell, reason="")


def taken_back(message: Message) -> Message:
    """Nothing of it was written after all."""
    return replace(message, state="queued", attempt=None) if message.state == "sending" else message


def delivered(message: Message, evidence: str, now: float) -> Message:
    if message.state not in ("sending", "unconfirmed", "cancelled"):
        return message
    return replace(settled(message, "delivered", "", now), evidence=evidence)


def answered(message: Message, outcome: Ending, why: str, answer: str) -> Message:
    return replace(message, outcome=outcome, reason=why, answer=answer)


def settled(message: Message, state: MessageState, reason: str, now: float) -> Message:
    return replace(message, state=state, reason=reason, settled=now)


# Steps that a person takes


def edited(message: Message, text: str | None, due: float | None, now: float) -> Message:
    if message.state not in (*WAITING, *TROUBLED):
        raise Refused(f"message {message.id} is {message.state}, and can no longer be edited")
    message = message if text is None else replace(message, text=text, attempt=None)  # No receipt is of this text.
    if due is None:
        return message
    expires = message.expires and due + message.expires - message.due
    return replace(_afresh(message, now), state="scheduled", due=due, order=due, expires=expires, force=False)


def cancelled(message: Message, now: float, *, unsubmitted: bool = False, why: str = "") -> Message:
    if message.state == "delivered" or (message.state == "sending" and not unsubmitted):
        raise Refused(f"message {message.id} is {message.state}, so it is too late to cancel it")
    return message if message.state == "cancelled" else settled(message, "cancelled", why or message.reason, now)


def retried(message: Message, now: float, *, force: bool = False) -> Message:
    """Send it again or, if it only waits, wait no longer."""
    if message.state in ("sending", "delivered"):
        raise Refused(f"message {message.id} is {message.state}; to send it again, use `roost send`")
    if message.state == "queued":
        return replace(message, touched=now, force=force)
    return replace(_afresh(message, now), state="queued", due=now, order=now, after=None, expires=None, force=force)


def released(message: Message, now: float) -> Message:
    return replace(message, touched=now, stuck="") if message.state in WAITING else message


def _afresh(message: Message, now: float) -> Message:
    return replace(message, touched=now, reason="", stuck="", attempt=None, settled=None, late=0)
