"""Where panes and their borders go. Pure functions of a layout and a size."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from hub.sessions.layout import Node, Path

SMALLEST = 3  # A title row, and two for the program.


class Rect(NamedTuple):
    x: int
    y: int
    cols: int
    rows: int

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.cols and 0 <= y - self.y < self.rows


class Border(NamedTuple):
    """What lies before a `part` of a split: a column, or the title row of the pane below."""

    rect: Rect
    stacked: bool
    path: Path
    part: int
    sizes: tuple[int, ...]

    def moved(self, by: int) -> list[float]:
        """The split's shares, with this border moved by some cells."""
        sizes = list(self.sizes)
        by = max(min(0, SMALLEST - sizes[self.part - 1]), min(by, max(0, sizes[self.part] - SMALLEST)))
        sizes[self.part - 1] += by
        sizes[self.part] -= by
        return [size / sum(sizes) for size in sizes]


def place(node: Node, rect: Rect, path: Path = ()) -> tuple[dict[str, Rect], list[Border]]:
    if isinstance(node, str):
        return {node: rect}, []
    gap = 0 if node.stacked else 1
    sizes = divide((rect.rows if node.stacked else rect.cols) - gap * (len(node.parts) - 1), node.shares)
    panes: dict[str, Rect] = {}
    borders, start = [], 0
    for index, (part, size) in enumerate(zip(node.parts, sizes, strict=True)):
        area = (
            rect._replace(y=rect.y + start, rows=size) if node.stacked else rect._replace(x=rect.x + start, cols=size)
        )
        if index:
            edge = area._replace(rows=1) if node.stacked else area._replace(x=area.x - 1, cols=1)
            borders.append(Border(edge, node.stacked, path, index, sizes))
        inner_panes, inner_borders = place(part, area, (*path, index))
        panes |= inner_panes
        borders += inner_borders
        start += size + gap
    return panes, borders


def divide(total: int, shares: Sequence[float]) -> tuple[int, ...]:
    ends = [round(total * share / sum(shares)) for share in accumulate(shares)]
    return tuple(end - start for start, end in pairwise([0, *ends]))


def fits(panes: Mapping[str, Rect]) -> bool:
    return all(min(rect.cols, rect.rows) >= 2 for rect in panes.values())


def neighbour(panes: Mapping[str, Rect], session: str, dx: int, dy: int) -> str | None:
    here = panes[session]
    x = here.x + {-1: -2, 0: 0, 1: here.cols + 1}[dx]
    y = here.y + {-1: -1, 0: 0, 1: here.rows}[dy]
    # A point may fall on a border column, which counts with the pane on its left.
    return next((key for key, rect in panes.items() if rect._replace(cols=rect.cols + 1).holds(x, y)), None)


def border_of(borders: Sequence[Border], pane: Rect, *, stacked: bool) -> Border | None:
    """The border after a pane or, for the last one, the border before it."""
    after = (pane.x, pane.y + pane.rows) if stacked else (pane.x + pane.cols, pane.y)
    before = (pane.x, pane.y) if stacked else (pane.x - 1, pane.y)
    found = (
        each for point in (after, before) for each in borders if each.stacked == stacked and each.rect.holds(*point)
    )
    return next(found, None)
