"""The actor that finishes what an earlier daemon was doing to worktrees when it ended."""

import logging
import os

import trio

from actors import Actor, Refused, Serve
from hub.sessions.services import Services
from hub.store.store import Store
from hub.store.worktrees import Worktree
from hub.worktrees import register
from hub.worktrees.holdings import users_of
from hub.worktrees.removing import BINNED, remove, undo_making

log = logging.getLogger(__name__)

LOOK_EVERY = 0.2


class Caretaker(Actor):
    def __init__(self, services: Services) -> None:
        self._services = services

    async def run(self, serve: Serve) -> None:
        # Listed before it reports ready. All that makes worktrees starts after it, so none of these is under way.
        runs = {run.worktree.owner for run in await self._services.store.ask(Store.active_runs) if run.worktree}
        owners = runs | self._services.board.sessions.keys()
        unfinished = [
            tree
            for tree in await register.everything(self._services)
            if tree.stage == "making"
            or (tree.stage == "used" and tree.owner not in owners)
            or await trio.Path(tree.path + BINNED).exists()
        ]
        async with trio.open_nursery() as tasks:
            for tree in unfinished:
                tasks.start_soon(self._finish, tree)
            await serve()

    async def _finish(self, tree: Worktree) -> None:
        try:
            if tree.stage != "making":
                await remove(self._services, tree.owner, os.environ, save=False)
                return
            # That daemon's Git may still be at it, and is no child of this one.
            while await trio.to_thread.run_sync(users_of, tree.path):  # noqa: ASYNC110
                await trio.sleep(LOOK_EVERY)
            async with register.lock(self._services, tree.project):
                await undo_making(self._services, tree, os.environ)
        except Refused as refusal:
            log.warning("the worktree %s is left as it is: %s", tree.path, refusal)
