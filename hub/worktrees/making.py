"""Making a worktree. It is on record before Git begins, so that the next daemon can undo one that was cut off."""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec.structs import replace

from actors import ActorStopped, Refused
from hub.git import GitFailed
from hub.sessions.launching import made, project_of
from hub.sessions.services import Services
from hub.settings.declared import BRANCH_PREFIX, WORKTREE_FOLDER, WORKTREE_SETUP
from hub.settings.file import Settings
from hub.store.store import Store
from hub.store.worktrees import PROJECT_MARK, Stage, Worktree
from hub.worktrees import register
from hub.worktrees.checkout import HEADS, Checkout
from hub.worktrees.removing import undo_making, unregister

SETUP_FILE = os.path.join(".roost", "worktree-setup")
UNDO_WITHIN = 30


class Wish(NamedTuple):
    """What is left out is chosen."""

    owner: str
    name: str
    folder: str
    branch: str | None = None
    base: str | None = None
    setup: str | None = None


class Maker(NamedTuple):
    services: Services
    settings: Settings
    env: Mapping[str, str]

    async def make(self, wish: Wish) -> tuple[Worktree, str]:
        """The worktree, and the folder in it that stands for the one that was wished from."""
        if not await trio.Path(wish.folder).is_dir():
            raise Refused(f"there is no folder {wish.folder}; create it, or choose another with --cwd")
        source = await Checkout(wish.folder, self.env).top()
        base, start = await origin(source, wish.base)
        project, within, path = await trio.to_thread.run_sync(self._places, wish, source.folder)
        async with register.lock(self.services, project):
            branch = await self._branch(source, wish.name, wish.branch)
            tree = Worktree(
                owner=wish.owner, name=wish.name, project=project, path=path, branch=branch, base=base, start=start
            )
            tree = await self._add(await self._with_setup(tree, wish.setup), new_branch=True)
        return tree, str(await trio.to_thread.run_sync(_folder, os.path.join(path, within)))

    async def restore(self, before: Worktree, cwd: str, setup: str | None, stage: Stage = "used") -> Worktree:
        """For a session that comes back. An agent's conversations belong to its folder, so the path stays the same."""
        project = Checkout(before.project, self.env)
        async with register.lock(self.services, before.project):
            known = await register.owned_by(self.services, before.owner)
            tree = await self._with_setup(known or before, setup)
            if known and await trio.Path(tree.path).exists():
                if known.stage == "making":
                    raise Refused("its worktree was cut off while it was made, and is being cleared; try again")
                return await register.save(self.services, replace(tree, stage=stage))
            if known:
                tree = await unregister(self.services, tree, self.env)
            if known and await project.commit(HEADS + tree.branch):
                tree = await self._add(tree, new_branch=False)
            else:  # Its old name may be another session's by now.
                start = (tree.base and await project.commit(HEADS + tree.base)) or tree.start
                branch = await self._branch(project, tree.name, None)
                tree = await self._add(replace(tree, branch=branch, start=start), new_branch=True)
            tree = await register.save(self.services, replace(tree, stage=stage))
        if Path(cwd).is_relative_to(tree.path):
            await trio.to_thread.run_sync(_folder, cwd)
        return tree

    async def withheld_setup(self, tree: Worktree) -> str | None:
        """The project's own set-up file, if it would have run had the project been trusted."""
        file = os.path.join(tree.project, SETUP_FILE)
        return file if not tree.setup_given and file not in tree.setup and await trio.Path(file).is_file() else None

    async def _with_setup(self, tree: Worktree, given: str | None) -> Worktree:
        if given is not None or tree.setup_given:
            return replace(tree, setup=tree.setup if given is None else given, setup_given=True)
        # The project's copy, never the worktree's, which an agent may have written.
        file = trio.Path(tree.project, SETUP_FILE)
        if await file.is_file() and await self.services.store.ask(Store.is_trusted, tree.project):
            runs_itself = await trio.to_thread.run_sync(os.access, file, os.X_OK)
            return replace(tree, setup=shlex.join([*["sh", "-e"] * (not runs_itself), str(file)]))
        return replace(tree, setup=self.settings[WORKTREE_SETUP])

    def _places(self, wish: Wish, top: str) -> tuple[str, str, str]:
        project, chosen = project_of(top), os.path.expanduser(self.settings[WORKTREE_FOLDER])
        shared = made(Path(chosen or self.services.home.path("worktrees"), slug(os.path.basename(project))))
        with suppress(OSError):  # A home folder may itself be a repository.
            (shared / ".gitignore").write_text("*\n")
        path = os.path.join(os.path.realpath(shared), f"{slug(wish.name.removesuffix(wish.owner))}-{wish.owner}")
        return project, os.path.relpath(os.path.realpath(wish.folder), top), path

    async def _branch(self, source: Checkout, name: str, given: str | None) -> str:
        taken = set(await source.lines("for-each-ref", "--format=%(refname:lstrip=2)", HEADS))
        taken |= {tree.branch for tree in await register.everything(self.services) if tree.stage == "making"}
        if given in taken:
            raise Refused(f"the branch {given!r} is taken; choose another, or start from it with --base")
        branch = given if given is not None else free_branch(self.settings[BRANCH_PREFIX] + slug(name), taken)
        try:
            sound = await source.run("check-ref-format", "--branch", branch) == branch
        except GitFailed:
            sound = False
        if not sound:
            raise Refused(f"Git does not take {branch!r} as a branch's name; choose another with --branch")
        if rival := next(
            (each for each in taken if branch.startswith(f"{each}/") or each.startswith(f"{branch}/")), None
        ):
            raise Refused(f"there cannot be a branch {branch!r} beside {rival!r}; choose another with --branch")
        return branch

    async def _add(self, tree: Worktree, *, new_branch: bool) -> Worktree:
        project = Checkout(tree.project, self.env)
        tree = await register.save(self.services, replace(tree, stage="making"))
        what = ("--no-track", "-b", tree.branch, tree.path, tree.start) if new_branch else (tree.path, tree.branch)
        try:
            await project.run("worktree", "add", "--quiet", *what)
            git_dir = await project.at(tree.path).git_dir()
            await trio.Path(git_dir, PROJECT_MARK).write_bytes(os.fsencode(tree.project))
            return await register.save(self.services, replace(tree, git_dir=git_dir, stage="used"))
        except (Refused, OSError, trio.Cancelled) as failure:
            with trio.move_on_after(UNDO_WITHIN, shield=True), suppress(ActorStopped):  # Or the next daemon does it.
                await undo_making(self.services, tree, self.env)
            if isinstance(failure, trio.Cancelled):
                raise
            raise Refused(f"cannot make a worktree: {' '.join(str(failure).split())}") from None


async def origin(source: Checkout, base: str | None) -> tuple[str | None, str]:
    """The branch to land in, if there is one, and the commit to start from."""
    if base is None:
        if not (start := await source.commit()):
            raise Refused(f"{source.folder} has no commit for a worktree to start from; make one first")
        return await source.branch(), start
    if start := await source.tip(base):
        return base, start
    if start := await source.commit(base):
        return await source.branch(), start
    raise Refused(f"{source.folder} has no branch or commit {base!r}")


def slug(name: str) -> str:
    """Fit for a branch and for a folder."""
    return "-".join(re.findall(r"\w+", name))[:48] or "work"


def free_branch(wanted: str, taken: Collection[str]) -> str:
    folded = {each.lower() for each in taken}  # Some file systems do not tell cases apart.
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name.lower() not in folded)


def _folder(path: str) -> str:
    """Git does not check out a folder that has no tracked file."""
    with suppress(OSError):  # The launch says that it is missing.
        os.makedirs(path, exist_ok=True)
    return os.path.normpath(path)
