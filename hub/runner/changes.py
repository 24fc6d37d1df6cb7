"""What has changed in a folder: since its last commit, for `{diff}`, and during a run.

Git works on an index and an object store of the run's own, so nothing is written to the repository.
"""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

GIT_WITHIN = 20
MOST_FILES = 5000  # Outside a repository. In a larger folder, what changed is not worked out.
MOST_NAMED = 500
MOST_STAGED = 1000  # Git writes a file for each, at every run.
LARGEST_STAGED = 4 << 20  # Git takes seconds over a data set, at every run. Past this, size and time decide.

Stamps = dict[str, tuple[int, int]]


class Unknown(Exception):
    pass


class Changes:
    def __init__(self, scratch: str) -> None:
        """Take note of the working folder as it is now."""
        self._scratch, self._env = scratch, {**os.environ, "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0"}
        self._in_git = False
        self._files: Stamps | None = None
        self._dirty: Stamps = {}
        self._unstaged: set[str] = set()
        try:
            self._stage_copy()
            self._in_git = True
        except Unknown:
            self._files = _files()

    def _stage_copy(self) -> None:
        asked = ("--is-inside-work-tree", "--git-path", "index", "--git-path", "objects")
        inside, *places = os.fsdecode(self._git("rev-parse", *asked)).splitlines()
        if inside != "true" or len(places) != 2:
            raise Unknown
        index, objects = map(os.path.abspath, places)
        os.makedirs(os.path.join(self._scratch, "objects", "info"))
        with open(os.path.join(self._scratch, "objects", "info", "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(objects))
        with suppress(FileNotFoundError):
            shutil.copy2(index, self._scratch)  # With its time, by which Git knows which entries to doubt.
        self._env["GIT_INDEX_FILE"] = os.path.join(self._scratch, "index")
        self._env["GIT_OBJECT_DIRECTORY"] = os.path.join(self._scratch, "objects")
        self._dirty = self._stage()

    def _stage(self) -> Stamps:
        """Returns all that is uncommitted. What is too large or too many for Git is left unstaged, now and later."""
        listed = _names(self._git("ls-files", "-zt", "--modified", "--others", "--exclude-standard"))
        dirty = _stamps([line[2:] for line in listed])
        new = {line[2:] for line in listed if line.startswith("?")}
        too_many = len(new) > MOST_STAGED or len(self._unstaged) > MOST_STAGED
        large = {name for name, (_, size) in dirty.items() if size > LARGEST_STAGED}
        self._unstaged |= large | new if too_many else large
        if listed:
            add = ("--no-literal-pathspecs", "-c", "core.splitIndex=false", "add", "--ignore-errors")
            spared = (f":(exclude,literal){name}" for name in (large - new if too_many else large))
            self._git(*add, "--update" if too_many else "--all", ".", *spared, may_fail=True)
        return dirty

    def uncommitted(self, paths: Sequence[str]) -> bytes:
        """New files included. With no paths, or very many, the whole folder's."""
        here = os.getcwd() + os.sep
        named = [real for path in paths[: MOST_NAMED + 1] if (real := _resolved(path)).startswith(here)]
        if not self._in_git or (paths and not named and len(paths) <= MOST_NAMED):
            return b""
        with suppress(Unknown):
            return self._diff("--", *(named if 0 < len(paths) <= MOST_NAMED else ["."]))
        return b""

    def since(self) -> tuple[list[str] | None, bytes]:
        """The files that have changed since, if that can be told, and their diff."""
        try:
            if self._in_git:
                before = self._git("write-tree").decode().strip()
                unstaged = _differing(self._dirty, self._stage()) & self._unstaged
                names = _names(self._diff("--name-only", "--no-renames", "-z", before))
                return sorted({*names, *unstaged}), self._diff(before) if names else b""
        except Unknown:
            return None, b""
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        if self._files is None or (now := _files()) is None:
            return None, b""
        return sorted(_differing(self._files, now)), b""

    def _diff(self, *arguments: str) -> bytes:
        return self._git("diff", "--cached", "--relative", "--no-color", "--no-ext-diff", *arguments)

    def _git(self, *arguments: str, may_fail: bool = False) -> bytes:
        try:
            return subprocess.run(
                ["git", *arguments],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=GIT_WITHIN,
                check=not may_fail,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            raise Unknown from None


def _resolved(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def _differing(before: Stamps, after: Stamps) -> set[str]:
    return {name for name, _ in before.items() ^ after.items()}


def _files() -> Stamps | None:
    found = (os.path.join(folder, name) for folder, folders, names in os.walk(".") for name in (*names, *folders))
    if len(paths := [*islice(found, MOST_FILES + 1)]) > MOST_FILES:
        return None
    return _stamps([path[2:] for path in paths if not os.path.isdir(path)])


def _stamps(paths: Sequence[str]) -> Stamps:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            stamps[path] = (stat := os.lstat(path)).st_mtime_ns, stat.st_size
    return stamps
