"""The actor that keeps the others in step with the ledger: an alarm for each message that needs one, a courier for each
session that has mail, and a continuation for each turn that a limit has cut short.
"""

import time
from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from actors import Actor, Budget, Child, Ref, Refused, Serve, Supervisor
from hub.outbox import messages
from hub.outbox.alarm import Alarm, needs_alarm
from hub.outbox.courier import Courier
from hub.outbox.limits import continuation
from hub.outbox.outbox import Outbox
from hub.outbox.post import Post
from hub.sessions.board import Entry
from hub.sessions.turns import BUSY
from hub.settings.declared import CONTINUE_AFTER_LIMIT

# Backing off keeps any number of crashes within this budget, so no message is left without its actor.
NEVER_GIVE_UP = Budget(limit=100, period=30)


class Staff(Actor):
    def __init__(self, post: Post) -> None:
        self._post, self._ledger, self._board = post, post.ledger, post.services.board
        self._alarms: dict[str, Ref[Alarm]] = {}
        self._couriers: dict[str, Ref[Courier]] = {}
        self._limited: dict[str, object] = {}  # What each session's continuation was planned from.

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._follow_ledger)
            tasks.start_soon(self._follow_sessions)
            await serve()

    async def _follow_ledger(self) -> None:
        self._ledger.touched |= dict.fromkeys(self._ledger.messages)
        while True:
            touched, self._ledger.touched = self._ledger.touched, {}
            for key in touched:
                await self._set_alarm(key)
            await self._match_couriers()
            await self._ledger.changed.wait()

    async def _set_alarm(self, key: str) -> None:
        if ref := self._alarms.pop(key, None):
            await self._post.schedules.tell(Supervisor.remove, ref)
        if (message := self._ledger.messages.get(key)) and needs_alarm(message):
            self._alarms[key] = ref = Ref[Alarm](f"send {key}")
            child = Child(ref, partial(Alarm, self._post, key), budget=NEVER_GIVE_UP)
            await self._post.schedules.ask(Supervisor.add, child)

    async def _match_couriers(self) -> None:
        for key, queue in [*self._ledger.queues.items()]:
            if key not in self._couriers:
                self._couriers[key] = ref = Ref[Courier](f"courier {key}")
                child = Child(ref, partial(Courier, self._post, key), budget=NEVER_GIVE_UP)
                await self._post.couriers.ask(Supervisor.add, child)
            elif queue.empty and key not in self._board.sessions:
                await self._post.couriers.ask(Supervisor.remove, self._couriers.pop(key))
                if queue.empty:
                    del self._ledger.queues[key]

    async def _follow_sessions(self) -> None:
        while True:
            changed = self._board.next_change
            for entry in self._board.running:
                if entry.agent:
                    with suppress(Refused):
                        await self._mind_limit(entry)
            await changed.wait()

    async def _mind_limit(self, entry: Entry) -> None:
        post, status = self._post, entry.status
        if status.state != "limited" and entry.id not in self._limited and not self._ledger.of(entry.id).continuing:
            post.limits.note(entry)
            return
        assert entry.watch
        wanted = status.state == "limited" and post.settings[CONTINUE_AFTER_LIMIT]
        if wanted:
            post.limits.note(entry)
        planned = next(iter(self._ledger.of(entry.id).continuing), None)
        if wanted and status.continued_by == "roost":
            basis = entry.watch.turns.begun, status.resets
            if self._limited.get(entry.id) != basis:
                began = time.time() - (time.monotonic() - entry.watch.turns.began_at)
                message = continuation(entry, began, time.time())
                if not planned:
                    await post.outbox.ask(Outbox.add, [message])
                elif status.resets:
                    await post.outbox.ask(Outbox.change, planned, partial(replace, due=message.due))
                self._limited[entry.id] = basis
        elif status.state in (*BUSY, "limited"):
            self._limited.pop(entry.id, None)
            if planned:
                why = "it is not Roost's to continue" if status.state == "limited" else "the session went on without it"
                await post.outbox.ask(Outbox.change, planned, partial(messages.cancelled, now=time.time(), why=why))
