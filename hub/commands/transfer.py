"""Moving context from one agent to others."""

import dataclasses
import re
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import trio

from actors import Refused
from harnesses.catalog import is_agent, shipped
from hub.commands import sessions
from hub.commands.call import BadUsage, Call, Reply
from hub.commands.send import At, In, can_take, check_allowed, queue, receipt, targets_named, text_of, when
from hub.commands.sources import source_named
from hub.commands.table import Arg, command
from hub.context import handoff as handoffs
from hub.context.handoff import FILE, PARTS, Handoff, Wishes
from hub.context.notes import ASK_FOR_BRIEF
from hub.context.quoting import tokens
from hub.context.sources import Source
from hub.outbox.messages import cancelled, check_text
from hub.outbox.outbox import Outbox
from hub.sessions.board import Entry
from hub.sessions.hub import Hub
from hub.sessions.receipts import fingerprint
from hub.settings.declared import BUDGET, LARGEST_BUDGET
from hub.store.records import Message, Received
from hub.text import counted

MOST_TURNS = 100_000
# Of a message that the target has, or will have before the next.
ON_ITS_WAY = ("queued", "sending", "delivered")


def parse_budget(text: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,9})(k?)", text.lower().replace(",", "").replace("_", ""))):
        raise ValueError(f"{text!r} is not a number of tokens, such as 4000 or 20k")
    if (budget := int(found[1]) * (1000 if found[2] else 1)) > LARGEST_BUDGET:
        raise ValueError(f"a budget is at most {LARGEST_BUDGET} tokens")
    return budget


def _turns(text: str) -> frozenset[int]:
    spans = [re.fullmatch(r"\s*(\d{1,5})(-(\d{1,5})?)?\s*", each) for each in text.split(",")]
    turns = frozenset(
        turn
        for span in spans[:100]
        if span
        for turn in range(int(span[1]), int(span[3] or (MOST_TURNS if span[2] else span[1])) + 1)
    )
    if not all(spans) or not turns or len(spans) > 100:
        raise ValueError(f"{text!r} is not a list of turns, such as 3, 3-7,9 or 12-")
    return turns


def _parts(text: str) -> frozenset[str]:
    if unknown := (parts := frozenset(text.lower().replace(" ", "").split(","))) - {*PARTS}:
        raise ValueError(f"{min(unknown)!r} is not one of {', '.join(PARTS)}")
    return parts


@command(
    "transfer",
    "roost transfer api review --note 'Review this; change nothing'",
    "roost transfer api --new codex",
    "roost transfer api review --preview --budget 4000",
    for_agents=True,
)
async def transfer(
    call: Call,
    from_: Annotated[str, Arg("a session, also a closed one, or a job", "FROM", suggest="sessions")],
    to: Annotated[str | None, Arg("a session, a group, or several with commas", "TO", suggest="sessions")] = None,
    *,
    new: Annotated[str | None, Arg("start this agent for it", "HARNESS", suggest=lambda: shipped().harnesses)] = None,
    note: Annotated[str, Arg("what the target should do with it, or - for standard input", "TEXT")] = "",
    preview: Annotated[bool, Arg("print it, and send nothing")] = False,
    budget: Annotated[int | None, Arg("its largest size", "TOKENS", parse_budget)] = None,
    turns: Annotated[frozenset[int] | None, Arg("only these, such as 3-7,9 or 12-", "LIST", _turns)] = None,
    without: Annotated[frozenset[str], Arg("parts to leave out", "PARTS", _parts, lambda: PARTS)] = frozenset(),
    text: Annotated[str | None, Arg("quote this instead, or standard input with -", "TEXT")] = None,
    again: Annotated[bool, Arg("send it all, and not only what is new")] = False,
    summarize: Annotated[bool, Arg("first ask the source to write a brief")] = False,
    unmasked: Annotated[bool, Arg("leave secrets in")] = False,
    run: Annotated[str | None, Arg("which of the job's runs; by default, the latest", "ID")] = None,
    at: At = None,
    in_: In = None,
) -> Reply:
    """Hand a session's work to another agent: its goal, your instructions, and how things stand.

    No model is needed. Secrets are masked, and a second transfer to the same target holds only what is new.
    """
    if not (to or new or preview):
        raise BadUsage("name a target, or start one with --new HARNESS")
    if unmasked and call.from_agent:
        raise Refused("an agent may not use --unmasked; ask the user to do it")
    due, note = when(call, at, in_), await text_of(call, note)
    wishes = Wishes(
        budget if budget is not None else call.settings[BUDGET], budget is None, note, turns, without, not unmasked
    )
    source, entry = await source_named(call, from_, run)
    targets = await targets_named(call, to, but=entry) if to else []
    _check_targets(call, entry, targets, new)
    if summarize:
        source = await with_brief(call, entry)
    if text is not None:
        wishes = dataclasses.replace(wishes, without={FILE})
        quoted = await quote(source, wishes, check_text(await text_of(call, text)))
        if budget is not None and (size := tokens(quoted.text("", note))) > budget:
            raise Refused(f"a budget of {budget} tokens is too small for that text; give it at least {size}")
    everyone: list[Entry | None] = [*targets, *([None] if new or not targets else [])]
    made = [
        quoted if text is not None else await made_for(call, source, wishes, each, again=again) for each in everyone
    ]
    several = len(everyone) > 1 or "," in (to or "")
    if preview:
        rows = [described(call, each, wishes, target) for each, target in zip(made, everyone, strict=True)]
        for row in rows * (not call.as_json):
            await call.warn(size_in_words(row))
        return Reply(rows if several else rows[0], "\n\n".join(row["text"] for row in rows))
    targets += [await started_for(call, source, new)] if new else []
    sent = await deliver(call, [*zip(targets, made, strict=True)], wishes, due)
    rows = [
        described(call, each, wishes, target) | call.message_row(message)
        for each, target, message in zip(made, targets, sent, strict=True)
    ]
    lines = [f"{receipt(call, message)} ({size_in_words(row)})" for message, row in zip(sent, rows, strict=True)]
    if news := await stand_down(call, entry, wishes, due):
        await call.warn(news)
    return Reply(rows if several else rows[0], lines)


def _check_targets(call: Call, source: Entry | None, targets: list[Entry], new: str | None) -> None:
    for target in targets:
        if source and target.id == source.id:
            raise Refused(f"{target.name} cannot hand over to itself; name another session, or use --new")
        if not can_take(target):
            raise Refused(f"{target.name} is a shell, which would run the hand-off; start an agent there, or use --new")
        check_allowed(call, target, force=False)
    if new and not is_agent(new):
        raise Refused(f"--new takes an agent, and {new} is none; see `roost harness ls`")


async def with_brief(call: Call, entry: Entry | None) -> Source:
    if not entry or not entry.running or not entry.takes_prompts or entry.status.state == "limited":
        raise Refused("only a running agent that is not limited can write a brief; leave out --summarize")
    (asked,) = await queue(call, entry.id, ASK_FOR_BRIEF)
    await call.warn(f"waiting for the brief of {entry.name}")
    if (answered := await call.post.finished(asked.id, or_stalled=True)).outcome != "done":
        await call.warn(f"going on without a brief: {receipt(call, answered)}")
    return (await source_named(call, entry.id))[0]


async def quote(source: Source, wishes: Wishes, text: str) -> Handoff:
    return Handoff(source, await trio.to_thread.run_sync(handoffs.masker(source, wishes), text.strip("\n")))


async def made_for(call: Call, source: Source, wishes: Wishes, target: Entry | None, *, again: bool) -> Handoff:
    before = None if again or wishes.turns or not target else await last_received(call, source, target)
    return await handoffs.make(source, wishes, _file(call, source, wishes, target), before)


async def last_received(call: Call, source: Source, target: Entry) -> Received | None:
    """One that adds to a lost one does not count either, or what that held would never be sent."""
    last, lost = None, set[str]()
    for each in (each for each in target.record.received if each.source == source.key):
        if each.follows in lost or (await call.post.find(each.message)).state not in ON_ITS_WAY:
            lost.add(each.message)
        else:
            last = each
    return last


def _file(call: Call, source: Source, wishes: Wishes, target: Entry | None) -> str:
    name = f"conversation-{fingerprint(source.key)[:8]}.md"
    return "" if FILE in wishes.without else str(call.services.shelf(target.id if target else "........") / name)


async def started_for(call: Call, source: Source, harness: str) -> Entry:
    return await call.session((await sessions.new(call, harness, cwd=source.origin.folder)).data["id"])


async def deliver(
    call: Call, parcels: Sequence[tuple[Entry, Handoff]], wishes: Wishes, due: float | None, lead: str = ""
) -> list[Message]:
    source, now = parcels[0][1].source, time.time()
    files = [_file(call, source, wishes, target) for target, _ in parcels]
    texts = [check_text(lead + each.text(file, wishes.note)) for (_, each), file in zip(parcels, files, strict=True)]
    if all(files):
        await handoffs.write_whole(source, wishes, [*map(Path, files)])
    sent = []
    for (target, handoff), text in zip(parcels, texts, strict=True):
        (message,) = await queue(call, target.id, text, due, for_agent=True)
        received = Received(source.key, handoff.mark, message.id, now, handoff.follows) if handoff.mark else None
        await call.services.hub.ask(Hub.route, target.id, source.origin.title, received)
        sent.append(message)
    return sent


async def stand_down(call: Call, source: Entry | None, wishes: Wishes, due: float | None) -> str:
    """When its limit lifts, an agent must not go on with work that another has taken up. Return what to say of that."""
    if not source or not (planned := [*call.post.ledger.of(source.id).continuing]):
        return ""
    if wishes.note or due:
        return (
            f"{source.name} goes on too when its limit lifts; if it should not, run `roost outbox cancel {planned[0]}`"
        )
    step = partial(cancelled, now=time.time(), why="its work was handed to another agent")
    await call.post.outbox.ask(Outbox.change_all, planned, step)
    return f"{source.name} has handed over, and will not be continued when its limit lifts"


def described(call: Call, handoff: Handoff, wishes: Wishes, target: Entry | None) -> dict[str, Any]:
    text = handoff.text(file := _file(call, handoff.source, wishes, target), wishes.note)
    return {
        "to": target and target.name,
        "text": text,
        "tokens": tokens(text),
        "masked": handoff.secrets,
        "left_out": handoff.left_out or None,
        "only_new": handoff.only_new,
        "file": file or None,
    }


def size_in_words(row: dict[str, Any]) -> str:
    secrets = f"{counted(row['masked'], 'secret')} masked"
    return f"about {row['tokens']:,} tokens, {secrets}{', only what is new' if row['only_new'] else ''}"
