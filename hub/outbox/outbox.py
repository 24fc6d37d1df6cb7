"""The outbox actor, which owns every message. A change is on disk before it takes effect."""

import time
from collections.abc import Callable, Sequence

import trio
from msgspec.structs import replace

from actors import Actor, Refused, Serve
from hub.outbox import messages
from hub.outbox.after import ENDED_BADLY, let_down_by
from hub.outbox.ledger import place
from hub.outbox.post import Post
from hub.store.records import Message
from hub.store.store import Store

Step = Callable[[Message], Message]

BATCH = 100  # Messages dealt with in one turn of the loop.


class Outbox(Actor):
    def __init__(self, post: Post) -> None:
        self._post, self._ledger, self._store = post, post.ledger, post.services.store

    async def run(self, serve: Serve) -> None:
        self._last_id = await self._store.ask(Store.last_message_id)
        self._ledger.clear()
        await self._show(await self._store.ask(Store.open_messages, time.time()), news=False)
        await serve()

    async def add(self, drafts: Sequence[Message]) -> list[Message]:
        """All or none. A request that was made before gets its earlier message."""
        added, fresh = [], []
        for draft in drafts:
            if not (message := await self._store.ask(Store.requested, draft.request)):
                self._last_id += 1
                fresh.append(message := replace(draft, id=str(self._last_id)))
            added.append(message)
        await self._save(fresh)
        return added

    async def change(self, key: str, step: Step) -> Message:
        return (await self.change_all([key], step))[0]

    async def change_all(self, keys: Sequence[str], step: Step) -> list[Message]:
        before = [await self._post.find(key) for key in keys]
        after = [*map(step, before)]
        changes = [(old, new) for old, new in zip(before, after, strict=True) if new != old]
        failed = [new for old, new in changes if new.outcome != old.outcome and new.outcome in ENDED_BADLY]
        # In the same write, or the next turn could make it seem that all had gone well.
        stuck = [
            messages.let_down(each, why)
            for turn in failed
            for queue in self._ledger.queues.values()
            for each in queue.following.values()
            if (why := let_down_by(turn, each))
        ]
        await self._save([*stuck, *(new for _, new in changes)])
        return after

    async def fall_due(self, key: str) -> None:
        """With it come all of its session's whose time has passed, or the first to be noticed would go first."""
        if (message := self._ledger.messages.get(key)) and message.state == "scheduled":
            now, scheduled = time.time(), self._ledger.of(message.session).scheduled.values()
            due = [each for each in scheduled if each.due <= now and (each is message or not each.after)]
            await self._save([messages.fallen_due(each, now) for each in sorted(due, key=place)])

    async def move(self, key: str, by: int) -> Message:
        """Swap it with the one before or after it, among those that are due."""
        due = self._ledger.of((message := await self._post.find(key)).session).due
        if message.state != "queued":
            raise Refused(f"message {key} is {message.state}; only those that are due have a place in the queue")
        others = [each for each in due if each is not message]
        at = max(0, min(due.index(message) + by, len(others)))
        if others:
            orders = [others[0].order - 1, *(each.order for each in others), others[-1].order + 1e-4]
            await self._save([message := replace(message, order=(orders[at] + orders[at + 1]) / 2)])
        return message

    async def _save(self, changed: Sequence[Message]) -> None:
        if changed:
            await self._store.ask(Store.save_messages, [(each, messages.closes_at(each)) for each in changed])
            await self._show(changed, news=True)

    async def _show(self, changed: Sequence[Message], *, news: bool) -> None:
        for count, message in enumerate(changed, 1):
            before = self._ledger.messages.get(message.id)
            self._ledger.put(message, time.time())
            if news:
                self._post.announce("message" if not before or before.state != message.state else None, message)
            if not count % BATCH:
                await trio.lowlevel.checkpoint()
