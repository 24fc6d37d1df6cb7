"""What a session or a run has changed: its commits, what it has not committed, and its new files."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import trio

from actors import Refused
from hub.git import GitFailed
from hub.store.records import SessionRecord
from hub.store.worktrees import Worktree
from hub.text import counted
from hub.worktrees.checkout import HEADS, Checkout
from hub.worktrees.patch import MOST_LINES, Patch, parse

MOST_COMMITS = 1000
MOST_NAMED = 200  # New files. With more, it is quicker for Git to look for them again.

# Whatever the person's configuration says, the patch must have the one shape that is read here.
_CONFIGURATION = "core.quotePath=false", "diff.suppressBlankEmpty=false", "diff.autoRefreshIndex=true"
_DIFF = (
    *(word for each in (*_CONFIGURATION, "core.bigFileThreshold=8m") for word in ("-c", each)),
    *("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--unified=3", "--submodule=short"),
    *("--find-renames", "--src-prefix=a/", "--dst-prefix=b/"),
)


class Changes(NamedTuple):
    checkout: Checkout
    since: str  # A commit, or the empty tree.
    commits: list[tuple[str, str]]  # Each with its subject, the newest first.
    uncommitted: frozenset[str]
    patch: Patch

    @property
    def summary(self) -> str:
        files = self.patch.files
        added, removed = sum(each.added for each in files), sum(each.removed for each in files)
        parts = (
            f"{counted(len(files), 'file')} +{added:,} -{removed:,}",
            self.commits and counted(len(self.commits), "commit") + " or more" * (len(self.commits) == MOST_COMMITS),
            self.uncommitted and f"{len(self.uncommitted):,} uncommitted",
            self.patch.cut and f"cut at {MOST_LINES:,} lines",
        )
        return ", ".join(each for each in parts if isinstance(each, str))


async def of_worktree(tree: Worktree, env: Mapping[str, str], *, binary: bool = False) -> Changes:
    """What landing it would bring: all since it last had anything in common with the branch that it came from."""
    checkout, tip = await tip_of(tree, env)
    fork = tree.base and await checkout.merge_base(HEADS + tree.base, tip)
    since = fork or await checkout.merge_base(tree.start, tip) or tree.start
    return await _changes(checkout, since, tip, with_files=checkout.folder == tree.path, binary=binary)


async def tip_of(tree: Worktree, env: Mapping[str, str]) -> tuple[Checkout, str]:
    """Its HEAD, wherever an agent has taken that, or its branch if the folder has gone."""
    there = await trio.Path(tree.path, ".git").exists()
    checkout = Checkout(tree.path if there else tree.project, env)
    if not (tip := await checkout.commit("HEAD" if there else HEADS + tree.branch)):
        raise Refused("; ".join([f"the worktree of {tree.name} and its branch are gone", *tree.saved]))
    return checkout, tip


async def of_session(record: SessionRecord, env: Mapping[str, str], *, binary: bool = False) -> Changes:
    """In a checkout that is not its own, and where Git cannot tell its changes from anyone else's."""
    checkout = await Checkout(record.cwd, env).top()
    if not (tip := await checkout.commit()):
        return await _changes(checkout, await _empty_tree(checkout), None, with_files=True, binary=binary)
    since = (record.start and await checkout.merge_base(record.start, tip)) or tip
    return await _changes(checkout, since, tip, with_files=True, binary=binary)


async def _empty_tree(checkout: Checkout) -> str:
    return await checkout.run("hash-object", "-t", "tree", os.devnull)


async def _changes(checkout: Checkout, since: str, tip: str | None, *, with_files: bool, binary: bool) -> Changes:
    log = "log", "--no-show-signature", f"-{MOST_COMMITS}", "--format=%h %s", f"{since}..{tip}", "--"
    commits = [line.partition(" ")[::2] for line in await checkout.lines(*log)] if tip and tip != since else []
    dirt = await checkout.dirt() if with_files else None
    async with checkout.with_scratch_index() as scratch:
        if dirt and dirt.untracked:  # Only their names are added, so the repository gets no copy of them.
            await _add_names(scratch, dirt.untracked)
        # Between two commits Git need not look at the files again.
        ends = [since] if not tip or (dirt and dirt.uncommitted) else [since, tip]
        await scratch.run(
            *_DIFF, *["--binary"] * binary, f"--output={(output := f'{scratch.index_file}.patch')}", *ends, "--"
        )
        patch = await trio.to_thread.run_sync(_read, output, sys.maxsize if binary else MOST_LINES)
    return Changes(checkout, since, commits, frozenset(dirt.uncommitted if dirt else ()), patch)


async def _add_names(scratch: Checkout, paths: list[str]) -> None:
    if len(paths) <= MOST_NAMED:
        with suppress(GitFailed):  # One may have gone since it was listed.
            await scratch.run("add", "--intent-to-add", "--", *paths)
            return
    await scratch.run("add", "--intent-to-add", "--ignore-errors", ".", fine=(0, 1))


def _read(path: str, most: int) -> Patch:
    with open(path, encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        return parse(file, most)
