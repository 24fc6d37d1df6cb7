"""Merging a worktree's work into the branch that it came from.

The merge is worked out in Git's object store, and the branch then only moves forward. So a refusal leaves both sides as
they were, and no checkout is ever left in the middle of a merge.
"""

from collections.abc import Mapping
from typing import NamedTuple

import trio

from actors import Refused
from harnesses.catalog import shipped
from hub.git import GitFailed
from hub.store.worktrees import Worktree
from hub.text import counted, some_of
from hub.worktrees.changes import tip_of
from hub.worktrees.checkout import HEADS, Checkout
from hub.worktrees.committing import Committer

CONFLICTS_NAMED = 20


class Conflict(Refused):
    def __init__(self, tree: Worktree, into: str, paths: list[str]) -> None:
        super().__init__(
            f"{tree.name} conflicts with {into} in {some_of(paths, CONFLICTS_NAMED)}; nothing was changed; "
            f"merge {into} into {tree.branch} in its worktree, or ask its agent to"
        )
        self.into, self.paths = into, paths


class Uncommitted(Refused):
    """All else is in order."""

    def __init__(self, tree: Worktree, paths: list[str]) -> None:
        self.what = f"{tree.name} has {counted(len(paths), 'uncommitted file')} ({some_of(paths, 6)})"
        super().__init__(f"{self.what}; commit that first, or add --commit")


class Landed(NamedTuple):
    into: str
    commit: str
    commits: int  # With none, there was nothing to land.


async def land(
    tree: Worktree, env: Mapping[str, str], into: str | None, message: str | None, *, verify: bool
) -> Landed:
    """With a `message`, what is uncommitted is committed first."""
    if not (into := into or tree.base):
        raise Refused(f"{tree.name} came from a detached HEAD; name a branch with --into")
    source, tip = await tip_of(tree, env)
    if not (onto := await source.tip(into)):
        raise Refused(f"there is no branch {into!r}; name another with --into")
    target = await source.holder_of(into)
    if target and target.folder == tree.path:
        raise Refused(f"{into} is checked out in the worktree itself; name another branch with --into")
    uncommitted = await _uncommitted(tree, source) if source.folder == tree.path else []
    if not uncommitted and await source.merge_base(onto, tip) == tip:
        return Landed(into, onto, 0)
    await _check_clean(target)
    committer = Committer(source.at(tree.project), verify)
    if uncommitted:
        trial = await source.stand_in_commit((await source.trees())[1], "Trial", tip)
        await _merged(tree, source, into, onto, trial)
        if message is None:
            raise Uncommitted(tree, uncommitted)
        tip = await committer.commit_all(source, message)
    commits = int(await source.run("rev-list", "--count", f"{onto}..{tip}"))
    if await source.merge_base(onto, tip) != onto:
        merged = await _merged(tree, source, into, onto, tip)
        tip = await committer.merge_commit(merged, onto, tip, f"Merge branch '{tree.branch}' into {into}")
    with trio.CancelScope(shield=True):  # A console that closes must not stop Git halfway through the files.
        await _move_forward(source, into, tip)
    return Landed(into, tip, commits)


async def _uncommitted(tree: Worktree, source: Checkout) -> list[str]:
    if operation := await source.operation():
        raise Refused(f"{tree.name} is in the middle of a {operation}; finish or abort that in {tree.path}")
    dirt = await source.dirt()
    for folder in (each for harness in shipped().harnesses.values() for each in harness.records):
        if any(f"/{folder}/" in f"/{path}" for path in dirt.uncommitted):
            raise Refused(
                f"{tree.name} has an agent's own conversations in {folder}, which a commit would take along; "
                f"add {folder.partition('/')[0]}/ to .gitignore"
            )
    if nested := dirt.repositories:  # A commit would hold a link to each, and none of its files.
        raise Refused(
            f"{tree.name} has a repository of its own ({some_of(nested)}), whose files would not land; "
            "ignore it, make it a submodule, or delete its .git"
        )
    return dirt.uncommitted


async def _check_clean(target: Checkout | None) -> None:
    """Untracked files may stay. If one is in the way, Git refuses to move."""
    if target and (operation := await target.operation()):
        raise Refused(f"{target.folder} is in the middle of a {operation}; finish or abort that first")
    if target and (changed := (await target.dirt()).changed):
        raise Refused(f"{target.folder} has uncommitted changes ({some_of(changed)}); commit or stash them first")


async def _merged(tree: Worktree, source: Checkout, into: str, onto: str, tip: str) -> str:
    asked = "merge-tree", "--write-tree", "--name-only", "-z", onto, tip
    try:
        said = await source.run(*asked, fine=(0, 1))
    except GitFailed as failure:
        raise Refused("landing needs Git 2.38 or later" if "usage:" in str(failure) else str(failure)) from None
    # Only a conflict has a list of files, which may be empty, and messages after it.
    merged, *rest = said.removesuffix("\0").split("\0")
    if rest:
        raise Conflict(tree, into, rest[: [*rest, ""].index("")] or ["a renamed folder"])
    return merged


async def _move_forward(source: Checkout, branch: str, commit: str) -> None:
    """Both ways refuse if the branch has moved meanwhile. Hooks have run since the first look, so it looks again."""
    await _check_clean(target := await source.holder_of(branch))
    try:
        if target:
            options = "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash"
            await target.run("merge", *options, commit)
        else:  # Unlike `update-ref`, this knows of a branch that is being rebased.
            options = "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-tags"
            await source.run("fetch", *options, ".", f"{commit}:{HEADS}{branch}")
    except GitFailed as failure:
        raise Refused(f"{branch} was not moved: {failure.last_words}") from None
