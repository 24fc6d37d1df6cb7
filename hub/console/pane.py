"""One console's view of one terminal: live or scrolled back, with its own selection and search."""

from collections import defaultdict
from typing import Protocol

from hub.console.geometry import Rect
from hub.terminal.emulator import Point, Size
from hub.terminal.encode import wants_text_as_keys
from hub.terminal.history import Mark, Search, Span
from hub.terminal.picture import Cursor
from hub.terminal.rows import Highlight
from hub.terminal.terminal import Terminal
from hub.ui.theme import Theme

SELECTED, MATCH, CURRENT_MATCH = "fg:ink bg:idle", "fg:text bg:selected underline", "fg:ink bg:accent bold"


class Host(Protocol):
    used_at: float

    def pane_changed(self, pane: "Pane") -> None: ...
    def ring(self) -> None: ...
    def program_copied(self, text: str) -> None: ...


class Pane:
    def __init__(self, terminal: Terminal, host: Host) -> None:
        self.terminal, self.emulator, self._host = terminal, terminal.emulator, host
        self.rect = Rect(0, 0, 0, 0)
        self.rows: list[bytes] = []
        self.cursor = Cursor(0, 0, visible=False)
        self.stale = True
        self.browsing = False  # Keys move through the history, and do not reach the program.
        self.search: Search | None = None
        self.position = self.title = ""
        self._top: Mark | None = None
        self._selection: tuple[Mark, Mark] | None = None
        self._hidden = 0  # Rows of the screen above the pane, when another console has made it taller.
        terminal.show_in(self)

    def close(self) -> None:
        self.go_live()
        self.terminal.hide_from(self)

    @property
    def used_at(self) -> float:
        return self._host.used_at

    def changed(self) -> None:
        self.stale = True
        self._host.pane_changed(self)

    def rang(self) -> None:
        self._host.ring()

    def copied(self, text: str) -> None:
        self._host.program_copied(text)

    def move_to(self, rect: Rect) -> None:
        if rect != self.rect:
            self.rect, self.stale = rect, True
            self.rows = [self._blank] * rect.rows

    @property
    def size(self) -> Size:
        return Size(self.rect.cols, self.rect.rows)

    @property
    def takes_plain_text(self) -> bool:
        """Whether typing needs nothing done first: no encoding, no leaving the history, no taking over the size."""
        alone = len(self.terminal.viewers) == 1 and not self.terminal.closed
        return alone and self.live and not wants_text_as_keys(self.emulator)

    @property
    def live(self) -> bool:
        return not (self._top or self._selection or self.search or self.browsing)

    @property
    def _blank(self) -> bytes:
        return b"\x1b[%dX" % self.rect.cols

    def refresh(self, theme: Theme) -> None:
        if not self.terminal.ready:  # It says `changed` when it is.
            return
        picture, (cols, rows) = self.terminal.screen.picture(), self.size
        self._hidden = max(0, picture.cursor.y + 1 - rows)
        if self.live and picture.cols == cols:
            drawn, back = picture.rows[self._hidden : self._hidden + rows], 0
        else:
            drawn = picture.window(top := self.top, rows, cols, self._highlights(top, theme))
            back = max(0, self.emulator.history - top)
        self.rows = drawn + [self._blank] * (rows - len(drawn))
        self.position = f"↑ {back} of {self.emulator.history}" if back or self.browsing else ""
        x, y, visible, shape = picture.cursor
        visible = visible and not self.position and x < cols
        self.cursor = Cursor(self.rect.x + min(x, cols - 1), self.rect.y + y - self._hidden, visible, shape)
        self.title, self.stale = self.terminal.screen.title[:200], False

    # Scrolling

    @property
    def top(self) -> int:
        live = self.emulator.history + self._hidden
        if not self._top or self.emulator.on_alternate_screen:
            return live
        return min(point.y, live) if (point := self._top.point) else 0

    def scroll(self, rows: int) -> None:
        wanted = max(0, self.top + rows)
        if self._top:
            self._top.close()
        self._top = Mark(self.emulator, Point(wanted, 0)) if wanted < self.emulator.history else None
        self.changed()

    def go_live(self) -> None:
        if not self.live:
            self.select(None)
            self.find(None)
            self.scroll(self.emulator.history + 1)
            self.browsing = False

    # Selecting

    def point_at(self, x: int, y: int) -> Point:
        end, rect = self.emulator.end, self.rect
        row = self.top + max(0, min(y - rect.y, rect.rows - 1))
        return Point(min(row, end.y), max(0, min(x - rect.x, rect.cols - 1, end.x)))

    def select(self, span: Span | None) -> None:
        """From where the drag began to where it is, in either order."""
        for mark in self._selection or ():
            mark.close()
        self._selection = span and (Mark(self.emulator, span[0]), Mark(self.emulator, span[1]))
        self.changed()

    @property
    def selection(self) -> Span | None:
        anchor, head = (mark.point for mark in self._selection) if self._selection else (None, None)
        return (anchor, head) if anchor and head else None

    @property
    def selected_text(self) -> str:
        return self.emulator.text(*sorted(span), unwrap=True) if (span := self.selection) else ""

    # Searching

    def find(self, needle: str | None) -> None:
        if self.search:
            self.search.close()
        self.search = Search(self.emulator, needle) if needle else None

    def next_match(self, *, older: bool) -> None:
        if self.search:
            self.search.step(older=older)
            if (match := self.search.selected) and not 0 <= match[0].y - self.top < self.rect.rows:
                self.scroll(match[0].y - self.rect.rows // 2 - self.top)
            self.changed()

    def _highlights(self, top: int, theme: Theme) -> dict[int, list[Highlight]]:
        marked: list[tuple[Span | None, str]] = []
        if self.search:
            marked = [*((span, MATCH) for span in self.search.matches_near(top)), (self.search.selected, CURRENT_MATCH)]
        highlights = defaultdict(list)
        for span, style in (*marked, (self.selection, SELECTED)):
            if span:
                first, last = sorted(span)
                for y in range(max(first.y, top), min(last.y + 1, top + self.rect.rows)):
                    start, stop = first.x if y == first.y else 0, last.x + 1 if y == last.y else self.rect.cols
                    highlights[y].append(Highlight(start, stop, theme.sgr(style)))
        return highlights
