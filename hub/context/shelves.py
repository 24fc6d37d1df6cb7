"""The actor that removes the shelves of sessions that were closed a while ago."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import trio

from actors import Actor, Refused, Serve
from hub.context.drafts import EVERY_DRAFT, Draft
from hub.outbox.post import Post
from hub.store.store import Store
from schedules.clock import sleep_until

KEPT = 7 * 86400
LOOK_EVERY = 3600


class Shelves(Actor):
    def __init__(self, post: Post) -> None:
        self._services, self._ledger = post.services, post.ledger

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while True:
                with suppress(OSError, Refused):
                    await self._prune()
                await sleep_until(time.time() + LOOK_EVERY)

    async def _prune(self) -> None:
        for name in sorted(await trio.to_thread.run_sync(os.listdir, self._services.shelf(""))):
            shelf = self._services.shelf(name)
            with suppress(OSError):
                if await self._is_old(shelf) and not await self._is_named(shelf) and not self._is_open(shelf):
                    await trio.to_thread.run_sync(shutil.rmtree, shelf)

    def _is_open(self, shelf: Path) -> bool:
        return shelf.name in self._services.board.sessions

    async def _is_old(self, shelf: Path) -> bool:
        """Something may have been put there since its session was closed."""
        if self._is_open(shelf):
            return False
        record = await self._services.store.ask(Store.find_session, shelf.name)
        changed = (await trio.Path(shelf).stat()).st_mtime
        return max((record and record.closed) or 0, changed) + KEPT < time.time()

    async def _is_named(self, shelf: Path) -> bool:
        """By a draft, by a project's last prompt, or by a message that waits or can still be retried."""
        drafts = await self._services.store.ask(Store.documents, EVERY_DRAFT, Draft)
        texts = [text for draft in drafts for text in (*draft.images, *draft.sections.values())]
        texts += [message.text for message in self._ledger.messages.values()]
        return await trio.to_thread.run_sync(lambda: any(f"{shelf}/" in text for text in texts))
