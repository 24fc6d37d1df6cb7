"""The hub actor. It owns the sessions' names and lives, their layout and the events, and shows them on the board.

Each change reaches the store before it takes effect, so a daemon that is killed halfway finds what it meant to do.
"""

import dataclasses
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import trio
from msgspec.structs import replace

from actors import Actor, ActorStopped, Budget, Child, Ref, Refused, Serve, Supervisor
from harnesses.catalog import is_agent
from hub.sessions import layout
from hub.sessions.board import Entry
from hub.sessions.keeper_link import RUN_PREFIX, KeeperLink, Program
from hub.sessions.launching import Launching, free_name, nearest_folder, order_for, project_of
from hub.sessions.layout import Layout
from hub.sessions.names import claim, taken
from hub.sessions.places import Places
from hub.sessions.resuming import closed, cut_off, revived
from hub.sessions.services import Services
from hub.sessions.session import Session, Sighting
from hub.sessions.status import SETTING_UP, Status
from hub.settings.declared import SCROLLBACK
from hub.settings.setting import Setting
from hub.store.records import Received, SessionRecord
from hub.store.store import Store
from hub.terminal.emulator import Colours

SESSION_BUDGET = Budget(limit=5, period=30)
HANDOFFS_KEPT = 30
FINISHED_SCREENS_KEPT = 20  # Of programs that ended well, so that `roost read` still works on them.


class Hub(Actor):
    def __init__(self, services: Services) -> None:
        self._services, self._board, self._store = services, services.board, services.store
        self._actors: dict[str, Ref[Session]] = {}
        self._ending: dict[str, trio.Event] = {}
        self._places = Places(self._board, self._store)
        self._shutting_down = False

    async def run(self, serve: Serve) -> None:
        self._board.sessions = {record.id: Entry(record) for record in await self._store.ask(Store.open_sessions)}
        await self._places.load()
        self._colours = await self._store.ask(Store.document, "colours", Colours())
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(self._places.keep_saved)
            await serve()

    # Lives

    async def create(self, draft: SessionRecord, named: bool, launching: Launching) -> Entry:
        """Unless the draft was `named` by a person, its name is only a suggestion."""
        name = claim(self._board, draft.name) if named else free_name(draft.name, taken(self._board, ended_too=True))
        record = replace(draft, name=name, project=await trio.to_thread.run_sync(project_of, draft.cwd))
        try:
            return await self._launch(record, launching)
        except Refused:
            await self._store.ask(Store.delete_session, record.id)
            await trio.Path(self._services.hooks_file(record.id)).unlink(missing_ok=True)
            with suppress(OSError):
                await trio.Path(self._services.shelf(record.id)).rmdir()
            raise

    async def recover(self) -> None:
        """Match the records with the programs that the keeper holds, and give every session its actor."""
        programs = await self._services.keeper.ask(KeeperLink.programs)
        shown = layout.members(layout.group_of(self._board.layout, self._board.layout.focus or "").root)
        for entry in sorted(self._board.sessions.values(), key=lambda entry: entry.id not in shown):
            if entry.running and entry.id in programs:
                await self._watch(replace(entry.record, pid=programs[entry.id].pid), programs.pop(entry.id))
            elif entry.running:
                await self._update(cut_off(entry.record, "ended while Roost was down"))
            elif entry.record.phase == "ended":
                await self._watch(entry.record, None)
        for key in programs.keys() & self._board.sessions.keys():
            await self._services.keeper.ask(KeeperLink.release, key)
        if unfinished := {
            key for key in programs.keys() - self._board.sessions.keys() if not key.startswith(RUN_PREFIX)
        }:
            self._in_background(partial(self._end, list(unfinished), 0))
        await trio.to_thread.run_sync(self._services.delete_files_but, self._actors.keys() | unfinished)
        self._places.drop_unwanted()

    async def resume(self, record: SessionRecord, launching: Launching) -> Entry:
        """Start a session again under its id. If that fails, it stays on show with the reason."""
        if (entry := self._board.sessions.get(record.id)) and entry.running:
            raise Refused(f"{entry.name} is running; there is nothing to resume")
        if (ending := self._ending.get(record.id)) is not None:
            await ending.wait()
        await self._forget([record.id])
        names = taken(self._board)
        record = revived(record, free_name(record.name, names) if record.name in names else record.name)
        if not is_agent(record.harness):  # An agent's conversations belong to the folder that it was launched in.
            record = replace(record, cwd=await trio.to_thread.run_sync(nearest_folder, record.cwd))
        try:
            return await self._launch(record, launching)
        except Refused as refusal:
            await self._update(replace(record, phase="ended", note=f"not brought back: {refusal}"), "exited")
            await self._watch(self._board.sessions[record.id].record, None)
            raise Refused(f"cannot resume {record.name}: {refusal}") from None

    async def close(self, key: str) -> trio.Event:
        """The session leaves the board now. The event is set when the last of its processes has gone."""
        record = self._entry(key).record
        await self._update(closed(record), "closed")
        return self._finish(key, partial(self._end, [key], record.launched))

    async def shut_down(self) -> None:
        self._shutting_down = True
        running = [entry.record for entry in self._board.running]
        for record in running:
            await self._update(cut_off(record, "ended by a shutdown"))
        programs = await self._services.keeper.ask(KeeperLink.programs)
        await self._end(list(programs), min((record.launched for record in running), default=0))
        await self._services.keeper.ask(KeeperLink.forget_held)

    async def actor(self, key: str) -> Ref[Session]:
        if key not in self._actors or key not in self._board.sessions:
            raise Refused("that session has ended, and its screen is gone; see `roost ls --all`")
        return self._actors[key]

    async def _launch(self, record: SessionRecord, launching: Launching) -> Entry:
        if self._shutting_down:
            raise Refused("Roost is shutting down; try again")
        hooks, others = self._services.hooks_file(record.id), [entry.record for entry in self._board.running]
        record, order = await trio.to_thread.run_sync(
            order_for, record, launching, hooks, self._services.shelf(record.id), others
        )
        await self._store.ask(Store.save_session, record)
        program = await self._services.keeper.ask(KeeperLink.spawn, record.id, order)
        await self._update(record := replace(record, pid=program.pid), "started", must_save=False)
        await self._watch(record, program, launching.scrollback)
        return self._board.sessions[record.id]

    async def _watch(
        self, record: SessionRecord, program: Program | None, scrollback: int = SCROLLBACK.default
    ) -> None:
        if record.id in self._actors and self._actors[record.id].state != "stopped":
            return
        self._board.sessions[record.id] = Entry(record)
        self._actors[record.id] = ref = Ref[Session](f"session {record.id}")

        async def report(sighting: Sighting) -> None:
            await self._services.hub.tell(Hub.sighted, record.id, sighting)

        make = partial(Session, self._services, record, program, scrollback, self._colours, report)
        await self._services.sessions.ask(Supervisor.add, Child(ref, make, budget=SESSION_BUDGET))
        self._in_background(partial(self._monitor, record.id, ref))

    def _finish(self, key: str, work: Callable[[], Awaitable[None]]) -> trio.Event:
        """A session cannot be resumed until what is left of it has gone."""

        async def finish() -> None:
            await work()
            del self._ending[key]

        self._ending[key] = self._in_background(finish)
        return self._ending[key]

    def _in_background(self, work: Callable[[], Awaitable[None]]) -> trio.Event:
        async def run() -> None:
            with suppress(ActorStopped):  # The tree is stopping. `recover` finishes the work later.
                await work()
                done.set()

        done = trio.Event()
        self._tasks.start_soon(run)
        return done

    async def _monitor(self, key: str, ref: Ref[Session]) -> None:
        while (down := await ref.monitor()).restarting:
            pass
        if down.error:
            await self._services.hub.tell(Hub.given_up, key)

    async def _end(self, keys: Sequence[str], since: float) -> None:
        """End the processes first: while they say their last words, the actors still read their terminals."""
        await self._services.end_programs(keys, since)
        await self._forget(keys)

    async def _forget(self, keys: Sequence[str]) -> None:
        for key in keys:
            if ref := self._actors.pop(key, None):
                await self._services.sessions.ask(Supervisor.remove, ref)
            await self._services.keeper.ask(KeeperLink.release, key)
            await trio.to_thread.run_sync(self._services.delete_files, key)

    # What the session actors see

    async def sighted(self, key: str, sighting: Sighting) -> None:
        entry = self._board.sessions.get(key)
        if not entry or entry.record.phase == "interrupted" or sighting.launched != entry.record.launched:
            return
        record = replace(entry.record, agent=sighting.facts) if entry.running else entry.record
        status, terminal = sighting.status, sighting.watch.terminal
        self._board.sessions[key] = Entry(entry.record, status, sighting.watch, sighting.gauge)
        if sighting.ended and entry.running:
            # A shell that is left at its prompt, by Ctrl+D, passes on its last command's code. That is no failure.
            left = status.state == "idle" and (sighting.ended.code or 0) > 0
            await self._exited(
                replace(record, left=left, note="its set-up failed" * (status == SETTING_UP)), sighting.ended
            )
            return
        if sighting.cwd and sighting.cwd != record.cwd:
            record = replace(record, cwd=sighting.cwd, project=await trio.to_thread.run_sync(project_of, sighting.cwd))
        # An actor's first sighting may be old news, replayed from its recording.
        news = sighting.rang or (status.finished and not entry.seen.finished and entry.terminal is terminal)
        record = replace(record, unseen=record.unseen or (news and not terminal.viewers))
        await self._update(
            record, "state" if entry.running and status.state != entry.seen.state else None, must_save=False
        )

    async def given_up(self, key: str) -> None:
        if entry := self._board.sessions.get(key):
            failure = Status("error", "Roost cannot show this session; see `roost daemon logs`")
            self._board.sessions[key] = Entry(entry.record, failure)
            await self._update(entry.record, "state")

    async def _exited(self, record: SessionRecord, program: Program) -> None:
        await self._update(replace(record, phase="ended", code=program.code), "exited", must_save=False)
        await self._services.keeper.ask(KeeperLink.release, record.id)
        finished = [
            entry for entry in self._board.sessions.values() if entry.record.phase == "ended" and not entry.failed
        ]
        for entry in [entry for entry in finished if entry.id != record.id][: 1 - FINISHED_SCREENS_KEPT]:
            await self._update(replace(entry.record, phase="closed"), must_save=False)
            self._finish(entry.id, partial(self._forget, [entry.id]))

    # Names, layout and settings

    async def rename(self, key: str, name: str) -> Entry:
        record = self._entry(key).record
        if name != record.name:
            await self._update(replace(record, name=claim(self._board, name)), "renamed")
        return self._board.sessions[key]

    async def route(self, key: str, origin: str, received: Received | None) -> None:
        """A hand-off is on its way to a session. The next from that source need only take up where it ends."""
        if entry := self._board.sessions.get(key):
            kept = (*entry.record.received, *filter(None, [received]))[-HANDOFFS_KEPT:]
            await self._update(replace(entry.record, received=kept), must_save=False)
            self._board.changed("transfer", key, id=key, name=entry.name, sender=origin)

    async def looked_at(self, key: str) -> None:
        if entry := self._board.sessions.get(key):
            await self._update(replace(entry.record, unseen=False), must_save=False)

    async def arrange(self, change: Callable[[Layout], Layout]) -> None:
        self._places.arrange(change(self._board.layout))

    async def learn_colours(self, colours: Colours) -> None:
        """Programs ask for the terminal's colours as they start, whether or not a console shows them yet."""
        if colours != self._colours:
            self._colours = colours
            await self._store.ask(Store.save_document, "colours", colours)

    async def colours(self) -> Colours:
        return self._colours

    async def configure(self, setting: Setting[Any], value: object) -> None:
        await trio.to_thread.run_sync(self._services.settings.write, setting, value)
        self._board.settings_changes += 1
        self._board.changed("setting", name=setting.name)

    def _entry(self, key: str) -> Entry:
        if key not in self._board.sessions:
            raise Refused("that session is already closed")
        return self._board.sessions[key]

    async def _update(self, record: SessionRecord, event: str | None = None, *, must_save: bool = True) -> None:
        """What has already happened is shown even if it cannot be stored. What is only asked for is then refused."""
        before = self._board.sessions.get(record.id)
        if before and before.record.agent.conversation not in (None, record.agent.conversation):
            record = replace(record, received=())
        if record.phase == "closed":
            record = replace(record, closed=time.time())
        if not before or record != before.record:
            with suppress(*() if must_save else (Refused,)):
                await self._store.ask(Store.save_session, record)
        entry = dataclasses.replace(self._board.sessions.get(record.id) or Entry(record), record=record)
        self._board.sessions[record.id] = entry
        if record.phase == "closed":
            del self._board.sessions[record.id]
        self._places.drop_if_unwanted(record.id)
        self._board.changed(event, record.id, **entry.row())
