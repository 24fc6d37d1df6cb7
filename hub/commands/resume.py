"""Bringing sessions back: when asked, and after a shutdown or a reboot."""

import dataclasses
import logging
from contextlib import suppress
from typing import Annotated, NamedTuple

import trio
from msgspec.structs import replace

from actors import Refused
from harnesses.catalog import is_agent
from harnesses.conversation import Listing
from harnesses.transcripts import conversations
from hub.commands import worktrees
from hub.commands.call import Call, Reply, columns
from hub.commands.outbox import release as release_queue
from hub.commands.table import Arg, command
from hub.sessions.board import Entry
from hub.sessions.environment import login_environment
from hub.sessions.hub import Hub
from hub.sessions.session import Session
from hub.store.records import AgentFacts, SessionRecord
from hub.store.store import Store

log = logging.getLogger(__name__)

LISTED = 30


class Resumable(NamedTuple):
    sessions: list[Entry]
    conversations: list[tuple[str, Listing]]  # Those that no session has, each with its harness.


@command("resume", "roost resume", "roost resume review", "roost resume review --release")
async def resume(
    call: Call,
    name: Annotated[
        str | None, Arg("a session that has ended; with none, list them", "NAME", suggest="sessions")
    ] = None,
    *,
    release: Annotated[bool, Arg("let the messages go that were parked when it was closed")] = False,
    fresh: Annotated[bool, Arg("give it a new conversation")] = False,
    setup: worktrees.Setup = None,
) -> Reply:
    """Bring a session back with its id, its name and its conversation. A plain command is run again."""
    if name is None:
        return await _list(call)
    record = (await call.session(name)).record
    record = replace(record, agent=AgentFacts()) if fresh else record
    entry = await brought_back(call, record, setup, release=release)
    return Reply(entry.row(), entry.name)


async def brought_back(call: Call, record: SessionRecord, setup: str | None = None, *, release: bool = False) -> Entry:
    record = await worktrees.restored(call, record, setup)
    entry = await call.services.hub.ask(Hub.resume, record, await call.launching(record.cwd))
    await (await call.services.hub.ask(Hub.actor, entry.id)).ask(Session.terminal)
    if parked := [each for each in call.post.ledger.of(entry.id).due if call.post.set_aside(each)]:
        waiting = f"{len(parked)} message{'s are' if len(parked) > 1 else ' is'} waiting for {entry.name}"
        if release or await call.confirm(f"{waiting}. Send now?"):
            await release_queue(call, entry.id)
        else:
            await call.warn(f"{waiting}; see `roost outbox`, then run `roost outbox release {entry.name}`")
    return call.services.board.sessions.get(entry.id, entry)


async def resumable(call: Call, folder: str, harness: str | None = None) -> Resumable:
    """What there is to go back to in a folder, the newest first."""
    board, catalog = call.services.board, await call.services.catalog(folder)
    everyone = [*board.sessions.values(), *map(Entry, await call.services.store.ask(Store.closed_sessions))]
    ended = [
        entry
        for entry in everyone
        if not entry.running
        and folder in (entry.record.cwd, entry.record.worktree and entry.record.project)
        and is_agent(entry.harness)
        and harness in (None, entry.harness)
    ]
    ended = sorted(ended, key=lambda entry: -entry.record.launched)[:LISTED]
    taken = {entry.record.agent.conversation for entry in (*ended, *board.running)}
    found = [
        (name, listing)
        for name, each in catalog.harnesses.items()
        if harness in (None, name) and each.transcript and each.launch.resume
        for listing in await trio.to_thread.run_sync(conversations, each.transcript, call.surroundings.env, folder)
        if listing.conversation.id not in taken
    ]
    return Resumable(ended, sorted(found, key=lambda each: -each[1].updated)[:LISTED])


async def _list(call: Call) -> Reply:
    sessions, others = await resumable(call, call.surroundings.cwd)
    rows = [(f"roost resume {each.id}", each.harness, f"{each.name} ({each.status.detail})") for each in sessions]
    rows += [(f"roost new {name} --resume {each.conversation.id}", name, each.title[:60]) for name, each in others]
    data = {
        "sessions": [entry.row() for entry in sessions],
        "conversations": [
            {"harness": name, "id": each.conversation.id, "title": each.title, "updated": each.updated}
            for name, each in others
        ],
    }
    return Reply(data, columns([("RUN", "HARNESS", "WHAT"), *rows]) if rows else "Nothing to resume in this folder.")


async def revive(call: Call) -> None:
    """Bring back what a shutdown or a reboot interrupted. Only opening the console and `daemon start` do this."""

    def interrupted() -> list[Entry]:
        return [entry for entry in call.services.board.sessions.values() if entry.record.phase == "interrupted"]

    if not interrupted():
        return
    surroundings = dataclasses.replace(call.surroundings, env=await login_environment(call.surroundings.env))
    # Those that know their conversation go first, so that none of the others takes it for the folder's latest.
    for entry in sorted(interrupted(), key=lambda entry: not entry.record.agent.conversation):
        record = entry.record
        with suppress(Refused):  # The launch then says that its folder is missing.
            record = await worktrees.restored(call, record, None)
        launching = (await call.launching(record.cwd))._replace(surroundings=surroundings)
        try:
            await call.services.hub.ask(Hub.resume, record, launching)
        except Refused as refusal:  # It is on show with the reason, unless another console was first to resume it.
            log.warning("%s", refusal)
