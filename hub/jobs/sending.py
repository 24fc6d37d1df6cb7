"""A run that is a prompt to a live session. It lasts until that prompt's turn has ended."""

import time
from contextlib import suppress
from functools import partial

from actors import Refused
from hub.jobs.definition import seconds
from hub.jobs.office import Office, standing
from hub.outbox import messages
from hub.outbox.outbox import Outbox
from hub.outbox.post import Post
from hub.store.jobs import JobRecord, RunRecord, RunState
from hub.store.records import Message


def _still_waiting(office: Office, run: RunRecord) -> RunRecord | None:
    for earlier in office.active_of(run.job):
        if (message := office.post.ledger.messages.get(earlier.message or "")) and message.state in messages.WAITING:
            return earlier
    return None


def earlier_paths(office: Office, run: RunRecord) -> tuple[str, ...]:
    """Those of the message that this run is likely to join, and so to write anew."""
    return earlier.paths if (earlier := _still_waiting(office, run)) else ()


async def send_or_join(office: Office, record: JobRecord, run: RunRecord, text: str) -> tuple[RunRecord | None, str]:
    """The run that was joined, if one was, and the message."""
    post, board, now = office.post, office.services.board, time.time()
    messages.check_text(text)
    if (earlier := _still_waiting(office, run)) and earlier.message:
        with suppress(Refused):  # It has just gone.
            await post.outbox.ask(
                Outbox.change, earlier.message, partial(messages.edited, text=text, due=None, now=now)
            )
            return earlier, earlier.message
    # A session that has been replaced by another of its name is meant no longer.
    known = filter(None, (board.sessions.get(record.session or ""), board.named(record.job.to or "")))
    entry = next((each for each in known if each.running), None)
    message = Message(
        request=f"run {run.id} {run.due}",
        session=entry.id if entry else record.session or "",
        to=entry.name if entry else record.job.to or "",
        sender=f"job {record.name}",
        text=text,
        created=now,
        touched=now,
        due=now,
        order=now,
        expires=now + seconds(record.job.timeout, 0) if record.job.timeout else None,
        for_agent=record.to_agent or bool(entry and entry.hosting),
        state="queued",
    )
    return None, (await post.outbox.ask(Outbox.add, [message]))[0].id


async def withdraw(post: Post, key: str, why: str) -> None:
    with suppress(Refused):  # It has been sent.
        await post.outbox.ask(Outbox.change, key, partial(messages.cancelled, now=time.time(), why=why))


def verdict(message: Message) -> tuple[RunState, str]:
    if message.outcome == "done":
        return "passed", ""
    why = standing(message.id, message.state, message.reason)
    if message.state == "cancelled" or message.outcome == "interrupted":
        return "interrupted", why
    return "timed-out" if message.state == "expired" else "failed", why
