"""A diff's lines, comments and files, as rows of spans."""

from collections.abc import Sequence
from itertools import pairwise

from rich.cells import cell_len, chop_cells

from hub.console.diff_colours import Syntax, as_shown
from hub.console.diff_reading import Reading
from hub.text import plain
from hub.ui.lines import Rows, Span, line, width_of, wrapped
from hub.worktrees.patch import FileDiff
from hub.worktrees.review import Comment

MOST_WRAPPED, COMMENT_ROWS = 8, 6
MATCH = "fg:ink bg:accent"
SIGNS = {"+": ("fg:working", "bg:added"), "-": ("fg:error", "bg:removed"), " ": ("", "")}
STATUSES = {"added": ("A", "working"), "deleted": ("D", "error"), "modified": ("M", "accent"), "renamed": ("R", "idle")}


def diff_rows(reading: Reading, syntax: Syntax, row: int, cols: int, uncommitted: frozenset[str]) -> Rows:
    patch, at, file = reading.patch, reading.shown[row], reading.file_at(row)
    chosen, text = row in reading.selection, patch.lines[at]
    marker = Span("▸" if row == reading.row else "│" if chosen else " ", "fg:accent bold")
    if at == file.start:
        return [heading(file, cols, marker, uncommitted)]
    if not (patch.old[at] or patch.new[at]):
        return [line(cols, [marker, Span(text[: cols * 2], "fg:idle")], (), "bg:selected" * chosen)]
    colour, ground = SIGNS[text[0]]
    numbers = "".join(f"{each[at] or '':>{reading.digits}} " for each in (patch.old, patch.new))
    gutter = [marker, Span(numbers, "bg:selected bold" if chosen else "fg:muted"), Span(f"{text[0]} ", colour)]
    room = max(2, cols - len(numbers) - 3)
    code = as_shown(text[1 : room * MOST_WRAPPED + 2])
    spans = syntax.spans(file, at, code)
    if reading.needle and reading.needle in (folded := reading.folded(code)):
        spans = _with_matches(spans, folded, reading.needle)
    first, *more = _broken(spans, room)
    further = [Span(" " * (len(numbers) + 1) + "↪ ", "fg:muted")]
    return [line(cols, gutter + first, (), ground), *(line(cols, further + each, (), ground) for each in more)]


def heading(file: FileDiff, cols: int, marker: Span, uncommitted: frozenset[str]) -> list[Span]:
    name = f"{file.old_path} → {file.path}" if file.old_path else file.path
    notes = (file.status * (file.status != "modified"), file.note, "uncommitted" * (file.path in uncommitted))
    right = [Span(f" {' · '.join(filter(None, notes))}", "fg:muted"), *_counts(file)]
    return line(cols, [marker, Span(_ending(name, cols - width_of(right) - 1), "bold")], right, "bg:selected")


def comment_rows(comment: Comment, cols: int, indent: int) -> Rows:
    rows = wrapped(comment.text, max(2, cols - indent - 2), COMMENT_ROWS)
    return [
        [Span(" " * indent), *line(cols - indent, [Span(f"▌ {row}", "fg:accent")], (), "bg:surface")] for row in rows
    ]


def file_row(file: FileDiff, cols: int, comments: int, *, chosen: bool) -> list[Span]:
    letter, colour = STATUSES[file.status]
    right = [Span(f" ●{comments}" * bool(comments), "fg:accent"), *_counts(file)]
    name = Span(_ending(file.path, cols - 2 - width_of(right)), "bold" * chosen)
    return line(cols, [Span(f"{letter} ", f"fg:{colour}"), name], right, "bg:selected" * chosen)


def _counts(file: FileDiff) -> list[Span]:
    added, removed = f" +{file.added}" * bool(file.added), f" -{file.removed}" * bool(file.removed)
    return [Span(added, "fg:working"), Span(removed, "fg:error"), Span(" ")]


def _ending(path: str, cols: int) -> str:
    """A path's end says more than its start."""
    return path if len(path) <= cols else "…" + path[len(path) - max(1, cols - 1) :]


def _with_matches(spans: Sequence[Span], folded: str, needle: str) -> list[Span]:
    styles, text, start = [span.style for span in spans for _ in span.text], "".join(span.text for span in spans), 0
    while (start := folded.find(needle, start)) >= 0:
        styles[start : start + len(needle)] = [MATCH] * len(needle)
        start += len(needle)
    edges = [at for at in range(len(text)) if not at or styles[at] != styles[at - 1]]
    return [Span(text[first:end], styles[first]) for first, end in pairwise([*edges, len(text)])]


def _broken(spans: Sequence[Span], cols: int) -> Rows:
    rows: Rows = [[]]
    left = cols
    for span in spans:
        text = plain(span.text)
        while (cells := cell_len(text)) > left and len(rows) < MOST_WRAPPED:
            fits = chop_cells(text[: left * 2], left)[0] if left > 1 else ""
            rows[-1].append(span._replace(text=fits))
            rows.append([])
            text, left = text[len(fits) :], cols
        rows[-1].append(span._replace(text=text))
        left -= cells
    return rows
