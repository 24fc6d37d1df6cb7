"""What a caller asks for, and what it is told."""

from typing import Literal, NamedTuple

Kind = Literal["created", "modified", "deleted"]


class Watched(NamedTuple):
    path: str  # Absolute: a file or a folder, which may be or pass through a symlink.
    globs: tuple[str, ...] = ()  # In gitignore style, relative to the folder. None means all.
    kinds: tuple[Kind, ...] = ("created", "modified", "deleted")  # A rename is a deletion and a creation.
    debounce: float = 1.0
    excluded: tuple[str, ...] = ()  # Absolute folders never to watch.


class Burst(NamedTuple):
    changes: dict[str, Kind]  # The net effect since the last burst. Paths begin with `Watched.path`, links and all.
    began: float  # The Unix time of the first event that counts.
    ended: float
    while_down: bool  # Found by comparing with the stored snapshot, so the times are the files' own.


def join(folder: str, name: str) -> str:
    """Paths within a tree are relative to its root, and the root itself, even if it is a file, is ""."""
    return f"{folder.rstrip('/')}/{name}" if folder and name else folder or name
