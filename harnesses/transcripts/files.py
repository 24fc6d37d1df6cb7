"""Looking at folders that another program is changing. What cannot be read is taken to be absent."""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Version(NamedTuple):
    inode: int
    size: int
    modified: float


def version_of(path: str | Path) -> Version | None:
    """None unless it is a regular file: opening a pipe would block."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Version(status.st_ino, status.st_size, status.st_mtime) if stat.S_ISREG(status.st_mode) else None


def let_age(version: Version, seconds: float) -> None:
    """Wait until that change is so old."""
    time.sleep(min(max(version.modified + seconds - time.time(), 0), seconds))


def paths_in(folder: str | Path, suffix: str = "") -> list[str]:
    # Strings, because making thousands of `Path`s takes longer than listing them.
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(suffix)]
    except (OSError, ValueError):
        return []


def newest_first(paths: Iterable[str], since: float = 0) -> list[tuple[float, str]]:
    dated = ((version.modified, path) for path in paths if (version := version_of(path)))
    return sorted((each for each in dated if each[0] >= since), reverse=True)
