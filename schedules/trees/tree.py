"""One watched tree: takes hints from any thread, and turns them into bursts. Its methods block, one at a time."""

import errno
import os
import stat
import threading
import time
from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import NamedTuple

from actors import Refused
from schedules.trees.hints import open_hints
from schedules.trees.ledger import Ledger, Span, due_at
from schedules.trees.model import Burst, Watched, join
from schedules.trees.route import Route, RouteWatch
from schedules.trees.scanner import Scanner
from schedules.trees.selection import Selection
from schedules.trees.snapshot import Snapshot
from schedules.trees.troubles import explain, is_shortage

RETRY = 2.0  # What could not be watched is looked at, and tried again, this often.
HASH_MARGIN = 0.05  # Hashing in the background pauses when a burst is due this soon.
MOST_HINTS = 200_000  # Beyond this many paths that wait, they merge into one look at everything.


class Outcome(NamedTuple):
    burst: Burst | None
    trouble: str
    again: float  # The monotonic time of the next step, unless a hint comes first.


class Tree:
    def __init__(
        self, watched: Watched, file: Path, wake: Callable[[], None], check_cancelled: Callable[[], None]
    ) -> None:
        self._watched, self._wake = watched, wake
        self._hinted: dict[str, Span] = {}
        self._hinting = threading.Lock()
        self._snapshot = Snapshot(file, watched)
        self._ledger = Ledger(watched, self._snapshot)
        own_files = (str(file), str(self._snapshot.draft))
        self._excluded = frozenset(os.path.realpath(path) for path in (*watched.excluded, *own_files))
        self._hints = open_hints(self._hint, whole_tree=True)
        self._route = RouteWatch(watched.path, lambda: self._hint(""))
        self._scanner = Scanner(self._ledger, Selection(watched.globs, self._excluded), self._hints, check_cancelled)
        self._was_file = False
        self._absence = self._save_failure = ""
        self._retry_at = inf

    def arm(self) -> Outcome:
        resumed = self._snapshot.load()
        self._scanner.expect(self._snapshot.entries)
        self._look_at_root(None)
        for path, error in self._scanner.failures.items():
            if not path or is_shortage(error):
                raise Refused(explain(self._watched.path, error)) from error
        self._scanner.hash_some()  # All of a small tree, so that not even an instant save of the same text counts.
        if not resumed:
            self._ledger.settle_burst()
        self._ledger.settle_others(inf)
        self._save()
        if self._save_failure:
            raise Refused(self._save_failure)
        return Outcome(self._burst(while_down=True), self._trouble(), 0)

    def step(self) -> Outcome:
        with self._hinting:
            now, hinted, self._hinted = time.monotonic(), self._hinted, {}
        if now >= self._retry_at:
            self._retry_at = inf
            hinted.update((path, Span(now, now)) for path in self._to_retry() if path not in hinted)
        for path, span in hinted.items():
            if path:
                self._scanner.look_at(path, span)
            else:
                self._look_at_root(span)
        # Judged by when the hints were taken: those that came during a long look may show that it is not over.
        due = due_at(self._ledger.span(), self._watched.debounce)
        if due <= now:
            return Outcome(self._burst(while_down=False), self._trouble(), 0)
        again = min(due, self._ledger.settle_others(now))
        if self._scanner.unhashed and due - now > HASH_MARGIN:
            self._scanner.hash_some()
            again = 0
        self._save()
        if self._save_failure or self._to_retry():
            self._retry_at = min(self._retry_at, time.monotonic() + RETRY)
        return Outcome(None, self._trouble(), min(again, self._retry_at))

    def settle(self) -> None:
        """The burst has been taken."""
        self._ledger.settle_burst()
        self._save()

    def close(self) -> None:
        self._hints.close()
        self._route.close()

    def _hint(self, path: str | None) -> None:
        with self._hinting:
            now, first = time.monotonic(), not self._hinted
            if path is None or len(self._hinted) >= MOST_HINTS:
                path = ""
            earlier = self._hinted.get(path)
            self._hinted[path] = Span(earlier.first if earlier else now, now)
        if first:
            self._wake()

    def _look_at_root(self, span: Span | None) -> None:
        route, failure = self._route.follow()
        try:
            self._check(route)
            self._scanner.look_at_root(route.real, route.mode, span)
            if not stat.S_ISDIR(route.mode):
                self._scanner.failures.pop("", None)
        except OSError as error:
            failure = error
        if failure:
            self._scanner.failures[""] = failure
        if route.mode:
            self._was_file = not stat.S_ISDIR(route.mode)
        # That a file is gone is a change and no trouble, and it is gone for a moment in many a save.
        at_hand = route.mode or (self._was_file and os.path.isdir(os.path.dirname(self._watched.path)))
        self._absence = "" if at_hand else f"{self._watched.path!r} does not exist; waiting for it to appear"

    def _check(self, route: Route) -> None:
        if route.error:
            raise OSError(route.error, os.strerror(route.error))
        if any(Path(route.real).is_relative_to(folder) for folder in self._excluded):
            raise OSError(errno.EINVAL, "it is in a folder that is never watched")
        if route.mode and not (stat.S_ISDIR(route.mode) or stat.S_ISREG(route.mode)):
            raise OSError(errno.EINVAL, "it is neither a file nor a folder")
        if route.mode and not os.access(route.real, os.R_OK) and os.path.exists(route.real):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    def _to_retry(self) -> list[str]:
        """The topmost of what failed. A folder whose permissions change is hinted at, and so needs no retries."""
        failures = self._scanner.failures
        paths = {path for path, error in failures.items() if not path or not isinstance(error, PermissionError)}
        return [path for path in paths if not path or path.rpartition("/")[0] not in paths]

    def _burst(self, while_down: bool) -> Burst | None:
        if not self._ledger.counting:
            return None
        span, to_unix = self._ledger.span(), time.time() - time.monotonic()
        changes = {join(self._watched.path, path): change.kind for path, change in self._ledger.counting.items()}
        return Burst(changes, span.first + to_unix, span.last + to_unix, while_down)

    def _save(self) -> None:
        try:
            self._snapshot.save()
            self._save_failure = ""
        except OSError as error:
            file = str(self._snapshot.file)
            self._save_failure = f"cannot write {file!r}: {error.strerror}; check its folder's permissions and space"

    def _trouble(self) -> str:
        for path, error in self._scanner.failures.items():
            return explain(join(self._watched.path, path), error)
        return self._save_failure or self._absence
