"""Rows of styled text. Whatever goes through here stays text, and takes exactly the cells that it is given."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from hub.text import plain
from hub.ui.theme import Theme


class Span(NamedTuple):
    text: str
    style: str = ""
    click: object = None  # What a click on it means.


Rows = list[list[Span]]


def width_of(spans: Sequence[Span]) -> int:
    return sum(cell_len(plain(span.text)) for span in spans)


def click_at(row: Sequence[Span], x: int) -> object:
    return next((span.click for end, span in enumerate(row, 1) if width_of(row[:end]) > x), None)


def cut(spans: Sequence[Span], width: int) -> list[Span]:
    return _fitted(spans, width, "")[0]


def _fitted(spans: Sequence[Span], width: int, before_style: str) -> tuple[list[Span], int]:
    """With the cells that are left over. Every span of every frame comes through here, so it takes one pass."""
    kept: list[Span] = []
    for text, style, click in spans:
        if (cells := cell_len(text := plain(text))) > width:
            kept += [Span(set_cell_size(text, width - 1) + "…", before_style + style, click)] if width > 0 else []
            return kept, min(0, width)
        kept.append(Span(text, before_style + style, click))
        width -= cells
    return kept, width


def line(width: int, left: Sequence[Span], right: Sequence[Span] = (), ground: str = "") -> list[Span]:
    """Spans at both ends, on a ground. The left is cut to leave room for the right."""
    right, width = _fitted(right, width, f"{ground} ")
    left, width = _fitted(left, width, f"{ground} ")
    return [span for span in (*left, Span(" " * width, f"{ground} "), *right) if span.text]


def wrapped(text: str, width: int, most: int) -> list[str]:
    """In rows that break between words. What does not fit in `most` of them is cut."""
    rows: list[str] = []
    for word in plain(" ".join(text[: max(0, width) * most * 4].split())).split():
        if rows and cell_len(f"{rows[-1]} {word}") <= width:
            rows[-1] += f" {word}"
        else:
            rows += chop_cells(word, max(2, width))
    rows[most - 1 :] = [" ".join(rows[most - 1 :])] * (len(rows) >= most)
    return ["".join(span.text for span in cut([Span(row)], width)) for row in rows]


def flowed(pieces: Sequence[Sequence[Span]], width: int) -> Rows:
    """With a space between them, in as few rows as they fit."""
    rows: Rows = []
    for piece in pieces:
        if rows and width_of(rows[-1]) + 1 + width_of(piece) <= width:
            rows[-1] += [Span(" "), *piece]
        else:
            rows.append(cut(piece, width))
    return rows


def joined(rows: Iterable[Sequence[Span]]) -> list[Span]:
    return [span for row in rows for span in (*row, Span("\n"))][:-1]


def ansi(spans: Sequence[Span], theme: Theme) -> bytes:
    return "".join([*(theme.sgr(span.style) + span.text for span in spans), "\x1b[0m"]).encode()
