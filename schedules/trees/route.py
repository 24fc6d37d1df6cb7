"""The way to the root: every folder and link on it can be moved, replaced or not be there yet."""

import errno
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from schedules.trees.hints import Interest, open_hints
from schedules.trees.ignores import outside_files
from schedules.trees.model import join

MOST_LINKS = 40


class Route(NamedTuple):
    real: str  # Where the way ends: at the goal, or at the first name that is missing.
    mode: int  # That of the goal, or 0 if it was not reached.
    names: frozenset[str]  # The paths that were passed.
    watches: tuple[tuple[str, Interest], ...]
    error: int = 0


def trace(path: str) -> Route:
    """Resolve a path as the kernel would, and note where a change to the outcome would show."""
    here, mode, links, error = "/", stat.S_IFDIR, 0, 0
    ahead = path.split("/")[::-1]
    names: set[str] = set()
    watches: list[tuple[str, Interest]] = []
    while ahead and stat.S_ISDIR(mode):
        folder, here = here, os.path.normpath(join(here, ahead.pop()))
        names.add(here)
        try:
            mode = os.lstat(here).st_mode
            if stat.S_ISLNK(mode):
                watches.append((folder, Interest.NAMES))
                if (links := links + 1) > MOST_LINKS:
                    raise OSError(errno.ELOOP, "too many links")
                target = os.readlink(here)
                ahead += target.split("/")[::-1]
                here, mode = "/" if os.path.isabs(target) else folder, stat.S_IFDIR
            elif stat.S_ISDIR(mode):
                watches.append((here, Interest.ITSELF))
        except OSError as failure:
            mode, error = 0, 0 if failure.errno == errno.ENOENT else failure.errno or 0
    folder = os.path.dirname(here)
    watches.append((folder, Interest.WRITES if stat.S_ISREG(mode) else Interest.NAMES))
    if not stat.S_ISDIR(mode):
        # A folder that someone is in says nothing when it is deleted, so its parent has to.
        watches.append((os.path.dirname(folder), Interest.NAMES))
    return Route(here, 0 if any(ahead) else mode, frozenset(names), tuple(watches), error)


class RouteWatch:
    """Says when the path may lead somewhere else, or an ignore file outside the tree may have changed."""

    def __init__(self, path: str, on_change: Callable[[], None]) -> None:
        self._path, self._on_change = path, on_change
        self._hints = open_hints(self._on_hint, whole_tree=False)
        self._names: frozenset[str] = frozenset()
        self._watched: set[str] = set()

    def follow(self) -> tuple[Route, OSError | None]:
        """Watch the way as it is now. The error is that of a watch that could not be had."""
        routes = self._trace()
        while True:
            failure = self._watch(routes)
            if routes == (routes := self._trace()):  # Else it changed before the watches were in place.
                return routes[0], failure

    def close(self) -> None:
        self._hints.close()

    def _on_hint(self, path: str | None) -> None:
        if path is None or path in self._names:
            self._on_change()

    def _trace(self) -> list[Route]:
        route = trace(self._path)
        return [route, *map(trace, outside_files(route.real) if stat.S_ISDIR(route.mode) else ())]

    def _watch(self, routes: list[Route]) -> OSError | None:
        self._names = frozenset(name for route in routes for name in route.names)
        wanted = dict(sorted(watch for route in routes for watch in route.watches))  # The greatest interest wins.
        needed = None if stat.S_ISDIR(routes[0].mode) else os.path.dirname(routes[0].real)
        failure: OSError | None = None
        for folder, interest in wanted.items():
            try:
                self._hints.add(folder, folder, interest)
            except (FileNotFoundError, NotADirectoryError):
                self._on_change()
            except OSError as error:
                # It is usual to be let through a folder that one may not list.
                if folder == needed or not isinstance(error, PermissionError):
                    failure = error
        for folder in self._watched - wanted.keys():
            self._hints.remove(folder)
        self._watched = set(wanted)
        return failure
