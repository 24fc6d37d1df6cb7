"""The actor that keeps the others in step with the ledger: an alarm for each message that needs one, a courier for each
session that has mail, a continuation for each turn that a limit has cut short, and an identity for each conversation
that lacks its own.
"""

import gc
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
from hub.outbox.standing import Footing, footing_of, instruct
from hub.sessions.board import Entry
from hub.sessions.turns import Turns
from hub.settings.declared import CONTINUE_AFTER_LIMIT
from hub.store.store import Store

# Backing off keeps any number of crashes within this budget, so no message is left without its actor.
NEVER_GIVE_UP = Budget(limit=100, period=30)
FREEZE_EVERY = 200  # Of thousands of alarms. Collecting garbage among them all would stop the loop for half a second.


class Staff(Actor):
    def __init__(self, post: Post) -> None:
        self._post, self._ledger, self._board = post, post.ledger, post.services.board
        self._alarms: dict[str, Ref[Alarm]] = {}
        self._couriers: dict[str, Ref[Courier]] = {}
        self._limited: dict[str, tuple[int, float | None]] = {}  # The turn and the reset that were planned for.
        self._instructed: dict[str, Footing] = {}

    async def run(self, serve: Serve) -> None:
        self._stored = await self._post.services.store.ask(Store.document, "limits", dict[str, float]())
        self._post.limits.restore(self._stored)
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._follow_ledger)
            tasks.start_soon(self._follow_sessions)
            await serve()

    async def _follow_ledger(self) -> None:
        self._ledger.touched |= dict.fromkeys(self._ledger.messages)
        while True:
            touched, self._ledger.touched = self._ledger.touched, {}
            for count, key in enumerate(touched, 1):
                await self._set_alarm(key)
                if not count % FREEZE_EVERY:
                    gc.freeze()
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
                if entry.agent and entry.watch:
                    with suppress(Refused):
                        await self._mind_limit(entry, entry.watch.turns)
                        await self._mind_identity(entry)
            if self._stored != (resets := self._post.limits.resets):
                with suppress(Refused):
                    await self._post.services.store.ask(Store.save_document, "limits", resets)
                self._stored = resets
            await changed.wait()

    async def _mind_identity(self, entry: Entry) -> None:
        by_prompt = entry.record.identity and entry.agent and not entry.agent.harness.instructions
        if by_prompt and self._instructed.get(entry.id) != (footing := footing_of(entry)):
            await instruct(self._post, entry)
            self._instructed[entry.id] = footing

    async def _mind_limit(self, entry: Entry, turns: Turns) -> None:
        post, status = self._post, entry.status
        limited, planned = status.state == "limited", next(iter(self._ledger.of(entry.id).continuing), None)
        if not limited or post.settings[CONTINUE_AFTER_LIMIT]:
            post.limits.note(entry)
        before, basis = self._limited.get(entry.id), (turns.begun, status.resets)
        if limited and status.continued_by == "roost" and post.settings[CONTINUE_AFTER_LIMIT]:
            message = continuation(entry, turns.began_on_the_clock, time.time())
            if basis != before and not planned:
                await post.outbox.ask(Outbox.add, [message])
            elif basis != before and planned and status.resets:
                await post.outbox.ask(Outbox.change, planned, partial(replace, due=message.due))
            self._limited[entry.id] = basis
        elif limited or status.in_turn or (before and before[0] != turns.begun):
            self._limited.pop(entry.id, None)
            if planned:
                why = "it is not Roost's to continue" if limited else "the session went on without it"
                await post.outbox.ask(Outbox.change, planned, partial(messages.cancelled, now=time.time(), why=why))
