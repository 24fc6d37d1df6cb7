"""What would be lost with a worktree's folder, looked up afresh each time."""

import filecmp
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import trio

from hub.runner.setup import BEGAN, DONE, marked_at
from hub.sessions.keeper_link import RUN_PREFIX
from hub.store.worktrees import Worktree
from hub.text import counted, some_of
from hub.worktrees.checkout import HEADS, Checkout, Dirt

# Ignored files of these names are made by tools, which will make them again. Any other may be the only copy.
REBUILT = frozenset(
    {
        *("node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".eslintcache", ".gradle"),
        *("__pycache__", ".venv", ".tox", ".nox", ".hypothesis", ".coverage", ".DS_Store"),
    }
)
REBUILT_ENDINGS = (".pyc", ".o", ".class", ".egg-info", ".tsbuildinfo")
CACHE_TAG = "CACHEDIR.TAG"  # By which Cargo, pytest, mypy and others mark a folder as such.

SAVED_REFS = "refs/roost/saved/"
_ONLY_HERE = "rev-list", "-1", "--all", "--not", "--remotes", "--tags"


class Holdings(NamedTuple):
    uncommitted: list[str]
    ignored: list[str]  # Those that may be the only copy.
    strays: list[str]  # The tips of commits that no branch has.
    obstacle: str = ""  # What cannot be saved elsewhere.
    elsewhere: str = ""  # Words for the commits that were made here on another branch than its own.

    @property
    def words(self) -> list[str]:
        described = (
            self.obstacle,
            self.uncommitted and f"{counted(len(self.uncommitted), 'uncommitted file')} ({some_of(self.uncommitted)})",
            self.strays and "commits on a detached HEAD",
            self.elsewhere,
            self.ignored and f"{counted(len(self.ignored), 'ignored file')} ({some_of(self.ignored)})",
        )
        return [each for each in described if isinstance(each, str) and each]


async def holdings(tree: Worktree, env: Mapping[str, str]) -> Holdings:
    checkout = Checkout(tree.path, env)
    # Were its `.git` file gone, Git would answer for whatever repository lies above it.
    if await checkout.git_dir() != tree.git_dir:
        return Holdings([], [], [], "files that Git no longer knows as this worktree")
    dirt = await checkout.dirt(ignored_too=True)
    uncommitted, ignored = await trio.to_thread.run_sync(_work_among, tree, dirt)
    obstacle = await _obstacle(tree, checkout, dirt)
    return Holdings(uncommitted, ignored, await strays(tree, env), obstacle, await _on_another_branch(tree, checkout))


async def _made_here(records: Checkout) -> set[str]:
    logged = [line.partition(" ") for line in await records.lines("log", "-g", "--format=%H %gs", "HEAD", "--")]
    return {commit for commit, _, how in logged if not how.startswith(("checkout", "reset", "rebase"))}


async def _on_another_branch(tree: Worktree, checkout: Checkout) -> str:
    """Agents often make a branch of their own. One that was only checked out, as for a review, is no work."""
    if (branch := await checkout.branch()) in (None, tree.branch, tree.base) or not await checkout.commit():
        return ""
    commits = await checkout.lines("rev-list", "HEAD", "--not", f"--exclude={branch}", "--branches", "--tags", "--")
    tips = await checkout.lines("rev-list", "-g", f"{HEADS}{branch}", "--")  # Its commits before any rebase.
    own = await _made_here(checkout) & {*commits, *tips[:-1]}
    return f"{counted(len(commits), 'unlanded commit')} on {branch}" if commits and own else ""


async def strays(tree: Worktree, env: Mapping[str, str]) -> list[str]:
    """Also those that were made on a detached HEAD and then left, which only the worktree's own reflog remembers."""
    records = Checkout(tree.git_dir, env)  # It answers when the folder has gone, too.
    if not (head := await records.commit()):
        return []
    made = await _made_here(records) | {head, *await records.lines("rev-parse", "--glob=refs/worktree")}
    holders = "--branches", "--tags", "--remotes", f"--glob={SAVED_REFS}"
    only_here = made & {*await records.lines("rev-list", *made, "--not", *holders)}
    if only_here:  # What was amended or rebased on a branch was given up on purpose.
        only_here -= set(await records.lines("rev-list", "-g", "--branches")) - {head}
    return await records.lines("merge-base", "--independent", *only_here) if only_here else []


async def unlanded(tree: Worktree, env: Mapping[str, str]) -> int:
    """How many commits its branch has that no other branch or tag has."""
    if not tree.branch:
        return 0
    project = Checkout(tree.project, env)
    # Its base may have been amended or rebased since. If that has been deleted, this branch may be all that is left.
    origin = [tree.start] * bool(await project.commit(HEADS + tree.base)) if tree.base else ["HEAD"]
    others = "--not", f"--exclude={tree.branch}", "--branches", "--tags", *origin
    return int(await project.run("rev-list", "--count", "--ignore-missing", HEADS + tree.branch, *others, "--"))


async def _obstacle(tree: Worktree, checkout: Checkout, dirt: Dirt) -> str:
    if operation := await checkout.operation():
        return f"an unfinished {operation}"
    if await trio.Path(tree.git_dir, "locked").exists():
        return "a lock, which `git worktree unlock` lifts"
    if dirt.repositories:
        return f"a repository of its own ({some_of(dirt.repositories)})"
    listing = await checkout.run("ls-files", "-v", "--stage", "-z")
    hidden, submodules = await trio.to_thread.run_sync(_special_entries, tree.path, listing)
    if hidden:
        return f"files whose changes Git was told to overlook ({some_of(hidden)})"
    return await _work_in_submodules(tree, checkout, submodules)


async def _work_in_submodules(tree: Worktree, checkout: Checkout, submodules: list[str]) -> str:
    """Their repositories live inside the worktree's, and go with it."""
    for path in submodules:
        inner = checkout.at(os.path.join(tree.path, path))
        known = await trio.Path(inner.folder, ".git").exists()
        if not known or any(await inner.dirt(ignored_too=True)) or await inner.run(*_ONLY_HERE):
            return f"work in the submodule {path}"
    for git_dir in await trio.to_thread.run_sync(lambda: [*_repositories(os.path.join(tree.git_dir, "modules"))]):
        if await checkout.run(f"--git-dir={git_dir}", "--work-tree=.", *_ONLY_HERE):
            return f"unpushed commits of the submodule {os.path.basename(git_dir)}"
    return ""


def _repositories(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        if "HEAD" in files and "objects" in folders:
            folders[:] = {"modules"} & {*folders}
            yield folder


def _special_entries(top: str, listing: str) -> tuple[list[str], list[str]]:
    """Files that are there though marked assume-unchanged or skip-worktree, and submodules that are not empty."""
    hidden, submodules = [], []
    for entry in listing.split("\0")[:-1]:
        path = entry.partition("\t")[2]
        if entry.startswith("160000", 2):
            with suppress(FileNotFoundError):
                submodules += [path] * bool(os.listdir(os.path.join(top, path)))
        elif (entry[0] == "S" or entry[0].islower()) and os.path.lexists(os.path.join(top, path)):
            hidden.append(path)
    return hidden, submodules


def _rebuilt(path: Path) -> bool:
    return path.name in REBUILT or path.name.endswith(REBUILT_ENDINGS) or os.path.isfile(path / CACHE_TAG)


def _work_among(tree: Worktree, dirt: Dirt) -> tuple[list[str], list[str]]:
    """The uncommitted and the ignored paths, less those that can be had again."""
    window = marked_at(tree.git_dir, BEGAN) or 0, marked_at(tree.git_dir, DONE) or 0

    def set_up(path: str) -> bool:
        # While a session's set-up runs, a person may write a file there too. Nobody is at a run's.
        surely = tree.owner.startswith(RUN_PREFIX) or path.endswith("/") or Path(tree.path, path).is_symlink()
        return surely and _written_within(Path(tree.path, path), window)

    def copied(path: str) -> bool:
        with suppress(OSError):
            original = Path(tree.project, path)
            return not original.is_symlink() and filecmp.cmp(Path(tree.path, path), original, shallow=False)
        return False

    ignored = [path for path in dirt.ignored if not (_rebuilt(Path(tree.path, path)) or set_up(path) or copied(path))]
    return [path for path in dirt.uncommitted if not set_up(path)], ignored


def _written_within(path: Path, window: tuple[float, float]) -> bool:
    """By the time of the inode, which no copy or move carries over."""
    try:
        inside = path.rglob("*") if path.is_dir() and not path.is_symlink() else ()
        return all(window[0] <= each.lstat().st_ctime < window[1] for some in ([path], inside) for each in some)
    except OSError:
        return False


def users_of(folder: str) -> list[str]:
    """The programs that are in a folder, or are a Git that is making it."""
    found = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if f"{process.cwd()}/".startswith(f"{folder}/") or (
                process.name() == "git" and folder in process.cmdline()
            ):
                found.append(f"{process.name()} {pid}")
    return found
