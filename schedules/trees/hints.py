"""The system's word that a path may have changed. What became of it is always learnt by looking.

Every method blocks, and hints arrive on watchdog's threads.
"""

import sys
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Protocol

from schedules.trees.model import join
from schedules.watching import Watches

OnHint = Callable[[str | None], None]  # None when events were lost.


class Interest(IntEnum):
    ITSELF = 1  # Only that the folder moves.
    NAMES = 2
    WRITES = 3


class Hints(Protocol):
    def add(self, key: str, folder: str, interest: Interest) -> None:
        """Watch whatever folder is there now. A hint is the key, with a name in the folder joined to it."""

    def remove(self, key: str) -> None: ...

    def close(self) -> None: ...


def open_hints(on_hint: OnHint, whole_tree: bool) -> Hints:
    if sys.platform == "linux":
        from schedules.trees.inotify import InotifyHints

        return InotifyHints(on_hint)
    return ObserverHints(on_hint, whole_tree)


class ObserverHints:
    """On watchdog's portable observer, where a watch costs a thread: so a tree has one, ignored folders and all."""

    def __init__(self, on_hint: OnHint, whole_tree: bool) -> None:
        self._on_hint, self._whole_tree = on_hint, whole_tree
        self._watches = Watches(recursive=whole_tree, every_name=True)
        self._folders: dict[str, Path] = {}

    def add(self, key: str, folder: str, interest: Interest) -> None:
        def on_names(names: list[str] | None) -> None:
            if names is None:
                self._on_hint(None)
            for name in names or ():
                self._on_hint(join(key, name))

        if interest > Interest.ITSELF and not (self._whole_tree and key):
            self.remove(key)
            self._watches.add(Path(folder), on_names, lambda: self._on_hint(key))
            self._folders[key] = Path(folder)

    def remove(self, key: str) -> None:
        if key in self._folders:
            self._watches.remove(self._folders.pop(key))

    def close(self) -> None:
        for key in list(self._folders):
            self.remove(key)
