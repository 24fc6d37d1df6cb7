"""A text to read, of any length. It is broken into rows on a thread."""

import textwrap
from collections.abc import Callable

import trio
from rich.cells import cell_len, chop_cells

from actors import Wakeup
from hub.terminal.keys import Key
from hub.text import plain
from hub.ui.dialog import ENTER, Sheet
from hub.ui.lines import Rows, Span, line
from hub.ui.prompts import BUTTON, rows_moved

LONGEST_PROSE = 2000  # A longer line is broken anywhere, which is quicker than between words.

StyleOf = Callable[[str], str]


class Pager(Sheet[None]):
    def __init__(
        self, title: str, text: str, style_of: StyleOf = lambda _: "", *, width: int = 132, from_end: bool = False
    ) -> None:
        super().__init__(title)
        self.width, self._text, self._style_of = width, text, style_of
        self._broken: list[Span] = []
        self._cols, self._rows, self._top = 0, 1, (1 << 60) * from_end
        self._resized = Wakeup()

    async def work(self, changed: Callable[[], None]) -> None:
        while True:
            await self._resized.wait()
            self._broken = await trio.to_thread.run_sync(
                broken, self._text, self._cols, self._style_of, abandon_on_cancel=True
            )
            changed()

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Esc", "close"), ("↑↓", "scroll")

    def on_key(self, key: Key) -> bool:
        if key in (ENTER, Key("q")):
            self.close()
        self._scroll(self._rows if key == Key(" ") else rows_moved(key, self._rows))
        return True

    def _scroll(self, by: int) -> None:
        if self._broken:
            self._top = max(0, min(self._top + by, len(self._broken) - self._rows))

    def rows(self, cols: int, rows: int) -> Rows:
        if cols != self._cols:
            self._cols = cols
            self._resized.set()
        count = len(self._broken)
        self._rows = max(1, min(count, rows - 2))
        self._scroll(0)
        place = f"{self._top + 1:,}–{self._top + self._rows:,} of {count:,}" * (count > self._rows)
        in_sight = [[span] for span in self._broken[self._top : self._top + self._rows]]
        return [*in_sight, [], line(cols, [Span(place, "fg:muted")], [Span(" Close ", BUTTON, self.close)])]


def broken(text: str, cols: int, style_of: StyleOf) -> list[Span]:
    def rows(each: str) -> list[str]:
        if cell_len(each) <= cols:
            return [each]
        between_words = textwrap.wrap(each, cols, break_on_hyphens=False) if len(each) < LONGEST_PROSE else [each]
        return [row for part in between_words for row in chop_cells(part, max(2, cols))]

    lines = (plain(each.expandtabs(4)) for each in text.rstrip().split("\n"))
    return [Span(row, style) for each in lines for style in [style_of(each)] for row in rows(each)]
