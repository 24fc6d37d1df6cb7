"""The worktrees that Roost knows of. Each is a document in the store, changed only while its project is locked."""

import trio

from hub.sessions.services import Services
from hub.store.store import Store
from hub.store.worktrees import Worktree

_PREFIX = "worktree "


def lock(services: Services, project: str) -> trio.Lock:
    """Git's own worktree commands trip over one that is half made."""
    return services.project_locks[project]


async def everything(services: Services) -> list[Worktree]:
    return await services.store.ask(Store.documents, _PREFIX, Worktree)


async def owned_by(services: Services, owner: str) -> Worktree | None:
    found = await services.store.ask(Store.documents, _PREFIX + owner, Worktree)
    return next((tree for tree in found if tree.owner == owner), None)


async def save(services: Services, tree: Worktree) -> Worktree:
    await services.store.ask(Store.save_document, _PREFIX + tree.owner, tree)
    return tree


async def forget(services: Services, tree: Worktree) -> None:
    await services.store.ask(Store.delete_document, _PREFIX + tree.owner)
