"""Removing a worktree without losing work.

Its work is saved, it is looked at once more, and then one rename takes it away. So a daemon that is killed leaves it
either whole or in the bin, and a branch with commits of its own is never deleted.
"""

import os
import secrets
import shlex
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec.structs import replace

from actors import Refused
from hub.sessions.launching import made
from hub.sessions.services import Services
from hub.store.worktrees import Worktree
from hub.text import counted, some_of
from hub.worktrees import register
from hub.worktrees.checkout import Checkout
from hub.worktrees.holdings import SAVED_REFS, Holdings, holdings, strays, unlanded, users_of

BINNED = ".removed"  # After a worktree's path.


class Outcome(NamedTuple):
    tree: Worktree
    removed: bool
    notes: list[str]  # Why it is kept, or where its work now is.

    @property
    def words(self) -> str:
        if self.removed:
            return "; ".join([f"removed the worktree of {self.tree.name}", *self.notes])
        return f"kept the worktree of {self.tree.name} at {self.tree.path}: it has {', '.join(self.notes)}"


async def remove(services: Services, owner: str, env: Mapping[str, str], *, save: bool) -> Outcome | None:
    """With `save`, work is moved to refs and to a folder. Without, a worktree that holds any is kept."""
    if not (tree := await register.owned_by(services, owner)):
        return None
    async with register.lock(services, tree.project):
        if not (tree := await register.owned_by(services, owner)) or tree.stage == "making":
            return None
        if (entry := services.board.sessions.get(owner)) and entry.record.phase != "ended":
            return Outcome(tree, False, [f"a session in it, which `roost close {entry.name}` ends"])
        try:
            outcome = await _remove(services, tree, env, save)
        except (Refused, OSError) as failure:
            outcome = Outcome(tree, False, [f"contents that could not be checked ({' '.join(str(failure).split())})"])
        if not outcome.removed and tree.stage == "used" and (now := await register.owned_by(services, owner)):
            await register.save(services, replace(now, stage="kept"))
        return outcome


async def _remove(services: Services, tree: Worktree, env: Mapping[str, str], save: bool) -> Outcome:
    before = len(tree.saved)
    if await trio.Path(tree.path).exists():
        held = await holdings(tree, env)
        reasons = [held.obstacle] * bool(held.obstacle) if save else await work_in(tree, held, env)
        if reasons := reasons or await _users(tree):
            return Outcome(tree, False, reasons)
        snapshot = await Checkout(tree.path, env).trees() if held.uncommitted else None
        tree = await _save(services, tree, env, held, snapshot)
        if not await _all_saved(tree, env, snapshot):
            return Outcome(tree, False, ["changes that were made just now", *tree.saved[before:]])
        await trio.Path(tree.path).rename(tree.path + BINNED)
    elif not await trio.Path(tree.project).exists():
        await register.forget(services, tree)
        return Outcome(tree, True, [])
    tree = await unregister(services, tree, env)
    return Outcome(tree, True, [*tree.saved[before:], *await _settle_branch(services, tree, env)])


async def _all_saved(tree: Worktree, env: Mapping[str, str], snapshot: tuple[str, str] | None) -> bool:
    left = await holdings(tree, env)
    if left.ignored or left.strays or left.obstacle:
        return False
    return not left.uncommitted or snapshot == await Checkout(tree.path, env).trees()


async def work_in(tree: Worktree, held: Holdings, env: Mapping[str, str]) -> list[str]:
    commits = await unlanded(tree, env)
    return held.words + [f"{counted(commits, 'unlanded commit')} on {tree.branch}"] * bool(commits)


async def _users(tree: Worktree) -> list[str]:
    users = await trio.to_thread.run_sync(users_of, tree.path)
    return [f"programs running in it ({some_of(users)})"] * bool(users)


async def _save(
    services: Services, tree: Worktree, env: Mapping[str, str], held: Holdings, snapshot: tuple[str, str] | None
) -> Worktree:
    checkout, label = Checkout(tree.path, env), _label(tree)
    if snapshot:  # In the shape of a stash, which keeps what was staged apart from what was not.
        head = [*filter(None, [await checkout.commit()])]
        staged = await checkout.stand_in_commit(snapshot[0], f"Staged in {tree.name}", *head)
        whole = await checkout.stand_in_commit(snapshot[1], f"Uncommitted in {tree.name}", *head, staged)
        await checkout.run("update-ref", ref := SAVED_REFS + label, whole, "")
        what = f"{counted(len(held.uncommitted), 'uncommitted file')} saved as {ref}"
        tree = await _noted(services, tree, f"{what} (`git stash apply {shlex.quote(ref)}` brings that back)")
    tree = await _save_strays(services, tree, env, held.strays)
    if held.elsewhere:
        tree = await _noted(services, tree, f"kept {held.elsewhere}")
    if held.ignored:  # Not to a ref: they may be secrets, or very large.
        folder = Path(services.home.path("saved"), label)
        tree = await _noted(services, tree, f"ignored files ({some_of(held.ignored)}) moved to {folder}")
        for path in held.ignored:
            await trio.to_thread.run_sync(_move, Path(tree.path, path), folder / path)
    return tree


async def _save_strays(services: Services, tree: Worktree, env: Mapping[str, str], tips: list[str]) -> Worktree:
    for tip in tips:
        await Checkout(tree.project, env).run("update-ref", ref := f"{SAVED_REFS}{_label(tree)}-detached", tip, "")
        tree = await _noted(services, tree, f"commits on a detached HEAD saved as {ref}")
    return tree


def _label(tree: Worktree) -> str:
    name = os.path.basename(tree.path).removesuffix(tree.owner)
    return f"{name}{time.strftime('%Y%m%d')}-{secrets.token_hex(3)}"


async def _noted(services: Services, tree: Worktree, note: str) -> Worktree:
    return await register.save(services, replace(tree, saved=(*tree.saved, note)))


def _move(source: Path, target: Path) -> None:
    made(target.parent)
    shutil.move(source, target)


async def unregister(services: Services, tree: Worktree, env: Mapping[str, str]) -> Worktree:
    """For a worktree whose folder has gone, whoever took it. Not `git worktree prune`, which drops others' too."""
    if tree.git_dir and await trio.Path(tree.git_dir).exists():
        tree = await _save_strays(services, tree, env, await strays(tree, env))
        await Checkout(tree.project, env).run("worktree", "remove", tree.path)
    await trio.to_thread.run_sync(_delete, tree.path + BINNED)
    return await register.save(services, replace(tree, stage="removed", git_dir=""))


async def _settle_branch(services: Services, tree: Worktree, env: Mapping[str, str]) -> list[str]:
    if commits := await unlanded(tree, env):
        return [f"{counted(commits, 'unlanded commit')} kept on the branch {tree.branch}"]
    with suppress(Refused):  # It has gone already, or somebody has it checked out.
        await Checkout(tree.project, env).run("branch", "-D", tree.branch)
    # Without its branch's name, which another may now be given.
    await (register.save(services, replace(tree, branch="")) if tree.saved else register.forget(services, tree))
    return []


async def undo_making(services: Services, tree: Worktree, env: Mapping[str, str]) -> None:
    """Nobody was let in, so the folder holds nothing but part of a commit."""
    await trio.to_thread.run_sync(_delete, tree.path)
    with suppress(Refused):  # Twice, since Git locks a worktree while it makes it.
        await Checkout(tree.project, env).run("worktree", "remove", "--force", "--force", tree.path)
    with suppress(Refused):
        await _settle_branch(services, await register.save(services, replace(tree, stage="removed", git_dir="")), env)


def _delete(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for inner, _, _ in os.walk(folder):  # Some tools leave their caches read-only.
        with suppress(OSError):
            os.chmod(inner, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
