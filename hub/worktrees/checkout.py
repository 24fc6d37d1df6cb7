"""The questions that are asked of a checkout. None of them changes its files, its index or its refs."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import trio

from hub.git import GitFailed, git

HEADS = "refs/heads/"
PATIENCE = 3600  # For what writes a whole tree or runs the project's hooks.

# What Git leaves in its folder while each of these is unfinished.
OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class Dirt(NamedTuple):
    """Paths from the checkout's top. A folder's ends with a slash."""

    changed: list[str]
    untracked: list[str]
    ignored: list[str]

    @property
    def uncommitted(self) -> list[str]:
        return self.changed + self.untracked

    @property
    def repositories(self) -> list[str]:
        """Untracked ones. They are the only folders that Git does not list file by file."""
        return [path for path in self.untracked if path.endswith("/")]


class Checkout(NamedTuple):
    folder: str
    env: Mapping[str, str]
    index_file: str | None = None  # In place of its own.

    def at(self, folder: str) -> "Checkout":
        return Checkout(folder, self.env)

    async def run(self, *arguments: str, fine: tuple[int, ...] = (0,), within: float = PATIENCE) -> str:
        said = await git(self.folder, *arguments, env=self.env, index=self.index_file, fine=fine, within=within)
        return said.removesuffix("\n")

    async def lines(self, *arguments: str) -> list[str]:
        return [*filter(None, (await self.run(*arguments)).split("\n"))]

    async def top(self) -> "Checkout":
        try:
            return self.at(await self.run("rev-parse", "--show-toplevel"))
        except GitFailed as failure:
            if "not a git repository" in str(failure):
                raise GitFailed(f"{self.folder} is not in a Git repository; run `git init` there first") from None
            raise

    async def commit(self, name: str = "HEAD") -> str | None:
        return (
            await self.run("rev-parse", "-q", "--verify", "--end-of-options", name + "^{commit}", fine=(0, 1)) or None
        )

    async def tip(self, branch: str) -> str | None:
        """Only for a branch's very name, and not for the likes of `main~1`."""
        with suppress(GitFailed):
            return await self.run("show-ref", "--verify", "--hash", HEADS + branch)
        return None

    async def branch(self) -> str | None:
        return (await self.run("symbolic-ref", "-q", "HEAD", fine=(0, 1))).removeprefix(HEADS) or None

    async def merge_base(self, one: str, other: str) -> str | None:
        with suppress(GitFailed):
            return await self.run("merge-base", one, other)
        return None

    async def git_dir(self) -> str:
        return await self.run("rev-parse", "--absolute-git-dir")

    async def operation(self) -> str | None:
        there = await trio.to_thread.run_sync(os.listdir, await self.git_dir())
        return next((what for mark, what in OPERATIONS.items() if mark in there), None)

    async def dirt(self, *, ignored_too: bool = False) -> Dirt:
        # Each is spelled out, since a person's configuration may hide what is asked for here.
        options = (
            "--untracked-files=all",
            "--ignore-submodules=none",
            "--no-renames",
            *["--ignored=matching"] * ignored_too,
        )
        return await trio.to_thread.run_sync(_sorted_out, await self.run("status", "--porcelain", "-z", *options))

    async def holder_of(self, branch: str) -> "Checkout | None":
        """The checkout that has a branch."""
        folder = await self.run("for-each-ref", "--format=%(worktreepath)", HEADS + branch)
        return self.at(folder) if folder else None

    @asynccontextmanager
    async def with_scratch_index(self) -> AsyncIterator["Checkout"]:
        """The same checkout with a copy of its index, in a folder that may be used for more."""
        own = os.path.join(await self.git_dir(), "index")
        async with scratch_folder() as scratch:
            with suppress(FileNotFoundError):  # With its time, by which Git knows which entries to doubt.
                await trio.to_thread.run_sync(shutil.copy2, own, scratch)
            yield self._replace(index_file=os.path.join(scratch, "index"))

    async def trees(self) -> tuple[str, str]:
        """What is staged, and all that is there and is not ignored, each stored as a tree."""
        async with self.with_scratch_index() as scratch:
            staged = await scratch.run("write-tree")
            await scratch.run("add", "--all")
            return staged, await scratch.run("write-tree")

    async def stand_in_commit(self, tree: str, message: str, *parents: str) -> str:
        """One that no branch will hold, and which must not fail for want of a configured name."""
        who = {f"GIT_{role}_{part}": "Roost" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        flags = [word for parent in parents for word in ("-p", parent)]
        return await self._replace(env={**self.env, **who}).run("commit-tree", "-m", message, *flags, tree)


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[str]:
    folder = await trio.to_thread.run_sync(lambda: tempfile.mkdtemp(prefix="roost-"))
    try:
        yield folder
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(shutil.rmtree, folder, True)


def _sorted_out(status: str) -> Dirt:
    dirt = Dirt([], [], [])
    for entry in filter(None, status.split("\0")):
        {"??": dirt.untracked, "!!": dirt.ignored}.get(entry[:2], dirt.changed).append(entry[3:])
    return dirt
