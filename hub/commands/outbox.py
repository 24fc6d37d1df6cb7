"""Listing and changing the messages that have been queued."""

import time
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import trio

from actors import Refused
from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.send import At, Force, In, check_no_shell, receipt, text_of, when, with_own_images
from hub.commands.table import Arg, SessionName, command
from hub.context.drafts import without_images
from hub.outbox import messages
from hub.outbox.ledger import place
from hub.outbox.outbox import Outbox, Step
from hub.store.records import Message
from hub.store.store import Store

PREVIEW = 40
ROWS_AT_A_TIME = 100
OPEN = (*messages.WAITING, "sending", "unconfirmed")

MessageId = Annotated[str, Arg("a message's id, from `roost outbox`", "ID")]


@command("outbox", "roost outbox", "roost outbox --all --json", for_agents=True, repeatable=True)
async def outbox(
    call: Call,
    *,
    all: Annotated[bool, Arg("add the finished ones")] = False,  # noqa: A002
    to: Annotated[str | None, Arg("only this session's", "NAME", suggest="sessions")] = None,
) -> Reply:
    """List the messages that have not arrived, each with the reason."""
    session = (await call.session(to)).id if to else None
    finished = await call.services.store.ask(Store.latest_messages) if all else []
    known = {each.id: each for each in finished} | call.post.ledger.messages
    known = {key: each for key, each in known.items() if session in (None, each.session)}
    shown = [each for each in known.values() if all or each.state in OPEN or each.draft]
    rows: list[dict[str, Any]] = []
    for count, message in enumerate(sorted(shown, key=place), 1):
        rows.append(call.message_row(message))
        if not count % ROWS_AT_A_TIME:
            await trio.lowlevel.checkpoint()
    lines = [] if call.as_json else await trio.to_thread.run_sync(_table, rows)
    if lost := [each.id for each in known.values() if not all and each.state in ("failed", "expired")]:
        lines.append(
            f"Failed or expired: {', '.join(lost[-20:])}. See `roost outbox --all`, then retry or cancel them."
        )
    return Reply(rows, lines)


def _table(rows: list[dict[str, Any]]) -> list[str]:
    def cells(row: dict[str, Any]) -> tuple[str, ...]:
        due = f"{datetime.fromisoformat(row['due']):%b %d %H:%M}"
        why = "; ".join(filter(None, (row["evidence"], row["reason"], row["draft"] and "--json has your draft")))
        return row["id"], row["to"], row["state"], due, preview(row["text"]), why

    table = [("ID", "TO", "STATE", "DUE", "TEXT", "WHY"), *map(cells, rows)]
    return columns(table).split("\n") if rows else ["Nothing is waiting. Queue a prompt with `roost send`."]


def preview(text: str, length: int = PREVIEW) -> str:
    start = " ".join(text[: length * 10].split())
    return start if len(start) <= length and len(text) <= length * 10 else start[: length - 1] + "…"


@command("outbox edit", "roost outbox edit 12 'Run only the unit tests'", "roost outbox edit 12 --at 7pm")
async def edit(
    call: Call,
    key: MessageId,
    text: Annotated[str | None, Arg("its new text, or - to read that from standard input")] = None,
    *,
    at: At = None,
    in_: In = None,
) -> Reply:
    """Change a message's text or its time. It keeps its images."""
    if (due := when(call, at, in_)) is None and text is None:
        raise BadUsage("give a new text, --at or --in")
    if text is None:
        return await _changed(call, key, partial(messages.edited, text=None, due=due, now=time.time()))
    text, images = without_images(await text_of(call, text))
    if not images:
        text, (_, images) = messages.check_text(text), without_images((await call.post.find(key)).text)
    return await rewrite(call, key, text, images, due)


async def rewrite(call: Call, key: str, text: str, images: Sequence[str], due: float | None) -> Reply:
    message = await call.post.find(key)
    if images and not message.for_agent:
        check_no_shell([await call.session(message.session)])
    text = (await with_own_images(call, [message.session], text, images))[message.session]
    return await _changed(call, key, partial(messages.edited, text=text, due=due, now=time.time()))


@command("outbox cancel", "roost outbox cancel 12", for_agents=True)
async def cancel(call: Call, key: MessageId) -> Reply:
    """Cancel a message that has not been submitted, or dismiss one that went wrong."""
    if call.agent and (await call.post.find(key)).sender != call.agent.name:
        raise Refused("an agent may cancel only its own messages; ask the user to do it")

    def step(message: Message) -> Message:
        return messages.cancelled(message, time.time(), unsubmitted=call.post.ledger.of(message.session).unsubmitted)

    return await _changed(call, key, step)


@command("outbox retry", "roost outbox retry 12", "roost outbox retry 12 --force")
async def retry(call: Call, key: MessageId, *, force: Force = False) -> Reply:
    """Send a message again, or end its pause or its wait for a time."""
    return await _changed(call, key, partial(messages.retried, now=time.time(), force=force))


@command("outbox move", "roost outbox move 12 up", "roost outbox move 12 first")
async def move(
    call: Call, key: MessageId, where: Annotated[str, Arg("up, down, first or last", suggest=lambda: _MOVES)]
) -> Reply:
    """Change a message's place among those that are due."""
    if where not in _MOVES:
        raise BadUsage(f"{where!r} is not one of {', '.join(_MOVES)}")
    return _reply(call, await call.post.outbox.ask(Outbox.move, key, _MOVES[where]))


_MOVES = {"up": -1, "down": 1, "first": -(1 << 60), "last": 1 << 60}


@command("outbox release", "roost outbox release review")
async def release(call: Call, name: SessionName) -> Reply:
    """Let a session's messages go on, after an interrupt, an error or its being closed has paused them."""
    queue, now = call.post.ledger.of((await call.session(name)).id), time.time()
    keys = [each.id for each in (*queue.due, *(each for each in queue.following.values() if each.stuck))]
    released = await call.post.outbox.ask(Outbox.change_all, keys, partial(messages.released, now=now))
    return Reply([call.message_row(each) for each in released], f"released {len(released)}")


async def _changed(call: Call, key: str, step: Step) -> Reply:
    return _reply(call, await call.post.outbox.ask(Outbox.change, key, step))


def _reply(call: Call, message: Message) -> Reply:
    return Reply(call.message_row(message), receipt(call, message))
