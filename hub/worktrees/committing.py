"""The commits that a landing makes. They go through the project's hooks and are signed as the person's own would be."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import trio

from actors import Refused
from hub.git import GitFailed
from hub.worktrees.checkout import Checkout, scratch_folder


class Committer(NamedTuple):
    # Hooks are found from here. In a worktree, a folder of them that is ignored is missing, and an agent may have
    # edited one that is tracked.
    project: Checkout
    verify: bool

    async def commit_all(self, source: Checkout, message: str) -> str:
        """If a hook refuses, what was staged is still as it was."""
        hooked = "-c", f"core.hooksPath={await self._hooks()}"
        async with source.with_scratch_index() as scratch:
            await scratch.run("add", "--all")
            try:
                await scratch.run(*hooked, "commit", "--quiet", *["--no-verify"] * (not self.verify), "-m", message)
            except GitFailed as failure:
                raise Refused(f"nothing was landed, since the commit failed: {failure.last_words}") from None
        await source.run("reset", "--quiet")
        return await source.run("rev-parse", "HEAD")

    async def merge_commit(self, merged: str, onto: str, tip: str, subject: str) -> str:
        """`commit-tree` runs no hook and ignores `commit.gpgSign`, so this does what `git merge` would."""
        if self.verify and await trio.to_thread.run_sync(os.access, f"{await self._hooks()}/pre-merge-commit", os.X_OK):
            async with self._in_mid_merge(merged, onto, tip) as copy:
                await self._hook(copy, "pre-merge-commit")
        async with scratch_folder() as folder:
            await (message := trio.Path(folder, "MERGE_MSG")).write_bytes(os.fsencode(f"{subject}\n"))
            await self._hook(self.project, "prepare-commit-msg", str(message), "merge")
            if self.verify:
                await self._hook(self.project, "commit-msg", str(message))
            signs = await self.project.run("config", "--type=bool", "commit.gpgSign", fine=(0, 1)) == "true"
            options = *["-S"] * signs, "-F", str(message), "-p", onto, "-p", tip
            try:
                return await self.project.run("commit-tree", *options, merged)
            except GitFailed as failure:
                raise Refused(f"nothing was landed, since the merge commit failed: {failure.last_words}") from None

    async def _hooks(self) -> str:
        return await self.project.run("rev-parse", "--path-format=absolute", "--git-path", "hooks")

    async def _hook(self, checkout: Checkout, name: str, *arguments: str) -> None:
        hooked = "-c", f"core.hooksPath={await self._hooks()}"
        try:
            await checkout.run(*hooked, "hook", "run", "--ignore-missing", name, "--", *arguments)
        except GitFailed as failure:
            remedy = "; put that right, or add --no-verify" * (name != "prepare-commit-msg")
            raise Refused(f"nothing was landed, since the {name} hook refused: {failure.last_words}{remedy}") from None

    @asynccontextmanager
    async def _in_mid_merge(self, merged: str, onto: str, tip: str) -> AsyncIterator[Checkout]:
        """A worktree that the repository has no record of, so that a daemon that is killed leaves nothing in it."""
        common = await self.project.run("rev-parse", "--path-format=absolute", "--git-common-dir")
        async with scratch_folder() as folder:
            await (git_dir := trio.Path(folder, ".git")).mkdir()
            for name, line in ("commondir", common), ("HEAD", onto), ("MERGE_HEAD", tip):
                await (git_dir / name).write_bytes(os.fsencode(f"{line}\n"))
            copy = self.project.at(folder)
            await copy.run("--work-tree=.", "read-tree", "--reset", "-u", "--no-recurse-submodules", merged)
            yield copy
