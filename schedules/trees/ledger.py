"""How the tree differs from its snapshot, and when that is due to be told. No I/O, and times are monotonic."""

from math import inf

import msgspec

from schedules.trees.entries import Entry, same_content
from schedules.trees.model import Kind, Watched
from schedules.trees.snapshot import Snapshot

# A tree that is never quiet fires after this many seconds or this many debounces, whichever is longer.
LONGEST_WAIT = 30.0
LONGEST_WAIT_DEBOUNCES = 10


class Span(msgspec.Struct, frozen=True, gc=False):
    first: float
    last: float


class Change(msgspec.Struct, frozen=True, gc=False):
    kind: Kind
    entry: Entry | None
    span: Span


def due_at(span: Span, debounce: float) -> float:
    return min(span.last + debounce, span.first + max(LONGEST_WAIT, LONGEST_WAIT_DEBOUNCES * debounce))


class Ledger:
    def __init__(self, watched: Watched, snapshot: Snapshot) -> None:
        self._watched, self._snapshot = watched, snapshot
        self.counting: dict[str, Change] = {}
        # Changes of other kinds wait too: a deletion may be half of a save, and a new file is written to at once.
        self._others: dict[str, Change] = {}
        self._revealed: dict[str, float] = {}

    def latest(self, path: str) -> Entry | None:
        change = self.counting.get(path) or self._others.get(path)
        return change.entry if change else self._snapshot.entries.get(path)

    def adopt(self, path: str, entry: Entry | None) -> None:
        """Take this for what the path has always been."""
        self.counting.pop(path, None)
        self._others.pop(path, None)
        self._snapshot.put(path, entry)

    def reveal(self, path: str, entry: Entry, at: float) -> None:
        """Adopt a file that is no longer ignored."""
        self.adopt(path, entry)
        self._revealed[path] = at

    def note(self, path: str, entry: Entry | None, span: Span) -> None:
        before = self._snapshot.entries.get(path)
        if before and not before.is_file:
            self.adopt(path, None)
            before = None
        # `rm -r` may take an ignore file first, and what it ignored a moment later.
        glimpsed = entry is None and span.first < self._revealed.get(path, -inf) + self._watched.debounce
        if glimpsed or same_content(before, entry):
            self.adopt(path, entry)
            return
        if earlier := self.counting.pop(path, None) or self._others.pop(path, None):
            noise = same_content(earlier.entry, entry)
            span = earlier.span if noise else Span(earlier.span.first, max(earlier.span.last, span.last))
        kind: Kind = "created" if before is None else "deleted" if entry is None else "modified"
        (self.counting if kind in self._watched.kinds else self._others)[path] = Change(kind, entry, span)

    def span(self) -> Span:
        """Of the changes that still count, so a temporary that has gone no longer holds up the burst."""
        changes = self.counting.values()
        return Span(
            min((change.span.first for change in changes), default=inf),
            max((change.span.last for change in changes), default=inf),
        )

    def settle_burst(self) -> None:
        while self.counting:
            path, change = self.counting.popitem()
            self._snapshot.put(path, change.entry)
        self.counting.clear()  # Gives back the memory.

    def settle_others(self, now: float) -> float:
        """Adopt the changes of unwanted kinds that are over. Returns when to do so again."""
        debounce = self._watched.debounce
        for path in [path for path, change in self._others.items() if due_at(change.span, debounce) <= now]:
            self.adopt(path, self._others[path].entry)
        self._revealed = {path: at for path, at in self._revealed.items() if now < at + debounce}
        return min((due_at(change.span, debounce) for change in self._others.values()), default=inf)
