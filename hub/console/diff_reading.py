"""A person's place in a diff: the cursor, the selection and the search. It draws nothing."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from hub.worktrees.patch import FileDiff, Patch


class Reading:
    """A row is a place among the lines that are shown: each file's heading, and its hunks. Make it on a thread."""

    def __init__(self, patch: Patch) -> None:
        self.patch = patch
        self.shown = array("i", chain.from_iterable((each.start, *range(each.body, each.end)) for each in patch.files))
        self.headings = [self.row_of(each.start) for each in patch.files]
        self.hunks = [row for row, at in enumerate(self.shown) if patch.lines[at].startswith("@")]
        self.digits = len(str(max(chain([99], patch.old, patch.new))))
        self.row = self.top = 0
        self.anchor: int | None = None  # The row at a selection's other end.
        self.needle = ""

    def row_of(self, at: int) -> int:
        return min(bisect_left(self.shown, at), len(self.shown) - 1)

    def file_number(self, row: int) -> int:
        return bisect_right(self.patch.files, self.shown[row], key=attrgetter("start")) - 1

    def file_at(self, row: int) -> FileDiff:
        return self.patch.files[self.file_number(row)]

    @property
    def selection(self) -> range:
        other = self.row if self.anchor is None else self.anchor
        return range(min(other, self.row), max(other, self.row) + 1)

    def go(self, row: int) -> None:
        self.row = max(0, min(row, len(self.shown) - 1))
        if self.anchor is not None and self.file_at(self.anchor) is not self.file_at(self.row):
            self.anchor = None

    def scroll(self, by: int) -> None:
        self.top = max(0, min(self.top + by, len(self.shown) - 1))
        self.go(self.row + by)

    def jump(self, row: int, above: int = 0) -> None:
        self.go(row)
        self.top = max(0, self.row - above)

    def next_of(self, rows: Sequence[int], by: int) -> int | None:
        found = bisect_right(rows, self.row) if by > 0 else bisect_left(rows, self.row) - 1
        return rows[found] if 0 <= found < len(rows) else None

    def folded(self, text: str) -> str:
        """Case counts only if the needle has a capital."""
        return text.lower() if self.needle == self.needle.lower() else text

    def find(self, by: int) -> int | None:
        """The next row that has the needle, going round at the end. It is slow, and is called on a thread."""
        count, start = len(self.shown), self.row
        rows = ((start + step * by) % count for step in range(1, count + 1))
        return next((row for row in rows if self.needle in self.folded(self.patch.lines[self.shown[row]])), None)

    def take_place_of(self, earlier: "Reading") -> None:
        """Stay on the same line of the same file, or as near as there is."""
        self.needle = earlier.needle
        if not (earlier.shown and self.shown):
            return
        path, number = earlier.file_at(earlier.row).path, earlier.patch.new[earlier.shown[earlier.row]]
        file = next((each for each in self.patch.files if each.path == path), None)
        if not file:
            row = earlier.row
        elif number:
            row = self.row_of(
                next((at for at in range(file.body, file.end) if self.patch.new[at] >= number), file.start)
            )
        else:
            row = self.row_of(file.start) + earlier.row - earlier.headings[earlier.file_number(earlier.row)]
        self.jump(row, earlier.row - earlier.top)
