"""How a folder's repository stands, in a few lines."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import trio

from hub.git import GitFailed, git

WITHIN = 5
MOST_COMMITS, MOST_FILES = 5, 200


class Repository(NamedTuple):
    summary: str
    commits: list[str]
    changes: dict[str, str]  # From the folder, each with a word or its counts of lines.


async def repository_of(folder: str, env: Mapping[str, str], began: float | None, since: float) -> Repository | None:
    """With the commits made after the conversation `began`, and only the files that were written after `since`."""
    asked = {
        "branch": ("branch", "--show-current"),
        "changed": ("diff", "HEAD", "--numstat", "--no-renames", "--no-ext-diff", "--no-textconv", "--relative", "-z"),
        "new": ("ls-files", "--others", "--exclude-standard", "-z"),
        "log": ("log", f"-{MOST_COMMITS}", "--no-show-signature", "--format=%ct %h %s"),
    }
    said: dict[str, str] = {}

    async def ask(name: str) -> None:
        with suppress(GitFailed):  # There may be no repository, or no commit in it yet.
            said[name] = await git(folder, *asked[name], env=env, within=WITHIN)

    async with trio.open_nursery() as tasks:
        for name in asked:
            tasks.start_soon(ask, name)
    if "branch" not in said:
        return None
    return await trio.to_thread.run_sync(_read, said, folder, max(began or float("inf"), since), since)


def _read(said: dict[str, str], folder: str, began: float, since: float) -> Repository:
    counted = [line.split("\t", 2) for line in said.get("changed", "").split("\0")[:-1]]
    changes = {path: "changed" if added == "-" else f"+{added} -{removed}" for added, removed, path in counted}
    changes |= dict.fromkeys(said.get("new", "").split("\0")[:-1], "new")
    added, removed = (sum(int(each[side]) for each in counted if each[side] != "-") for side in (0, 1))
    branch = f"On the branch {said['branch'].strip()}" if said["branch"].strip() else "On a detached HEAD"
    state = f"uncommitted changes in {len(changes)} files, +{added} -{removed}" if changes else "nothing uncommitted"
    log = (line.split(" ", 1) for line in said.get("log", "").split("\n")[:-1])
    recent = {path: how for path, how in [*changes.items()][:MOST_FILES] if _written_after(folder, path, since)}
    return Repository(f"{branch}: {state}.", [commit for at, commit in log if int(at) + 1 > began], recent)


def _written_after(folder: str, path: str, since: float) -> bool:
    with suppress(OSError):
        return not since or os.lstat(os.path.join(folder, path)).st_mtime > since
    return True
