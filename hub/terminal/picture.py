"""What an emulator shows, ready to paint. Rows are rebuilt only when they change, once for all consoles."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hub.terminal import native
from hub.terminal.emulator import Emulator
from hub.terminal.native import check, ffi, lib
from hub.terminal.rows import Highlight, RowReader

# DECSCUSR's number for each shape when it blinks; the steady one is the next. Any other shape is the person's own.
_SHAPES = {
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BLOCK: 1,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_UNDERLINE: 3,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BAR: 5,
}


class Cursor(NamedTuple):
    x: int
    y: int
    visible: bool = True
    shape: int = 0


class Picture:
    def __init__(self, emulator: Emulator) -> None:
        self.rows: list[bytes] = []
        self.cursor = Cursor(0, 0, visible=False)
        self.cols = 0
        self._emulator = emulator
        self._state = native.new("RenderState")
        self._iterator = native.new("RenderStateRowIterator")
        self._iterator_pointer = ffi.new("GhosttyRenderStateRowIterator*", self._iterator)
        self._reader = RowReader(self._iterator)
        self._cursor = native.init_sized("GhosttyRenderStateCursor")
        self._y = ffi.new("uint16_t*")

    def refresh(self) -> None:
        """Bring `rows` and `cursor` up to date with the screen."""
        terminal = self._update()
        cols, rows = self._emulator.size
        if (cols, rows) != (self.cols, len(self.rows)):
            self.cols, self.rows = cols, [b""] * rows
        while lib.ghostty_render_state_row_iterator_next_dirty(self._iterator, self._y):
            self.rows[self._y[0]] = self._reader.read(terminal, self._y[0], cols, (), for_pane=True)
        lib.ghostty_render_state_clean(self._state)
        lib.ghostty_render_state_get(self._state, lib.GHOSTTY_RENDER_STATE_DATA_CURSOR, cursor := self._cursor)
        shape = _SHAPES.get(cursor.visual_style)
        self.cursor = Cursor(
            cursor.viewport_x, cursor.viewport_y, cursor.visible, shape + (not cursor.blinking) if shape else 0
        )

    def window(
        self, top: int, height: int, width: int, highlights: Mapping[int, Sequence[Highlight]], *, for_pane: bool = True
    ) -> list[bytes]:
        """Any rows of the history and the screen, cut to a width. Fewer than `height` if they run out."""
        rows: list[bytes] = []
        history, screen = self._emulator.history, self._emulator.size.rows
        while (wanted := top + len(rows)) < min(top + height, history + screen):
            with viewport_at(self._emulator, first := min(wanted, history)):
                terminal = self._update()
                for y in range(min(screen, top + height - first)):
                    lib.ghostty_render_state_row_iterator_next(self._iterator)
                    if first + y >= wanted:
                        marks = highlights.get(first + y, ())
                        rows.append(self._reader.read(terminal, y, width, marks, for_pane=for_pane))
        return rows

    def _update(self) -> object:
        terminal = self._emulator.handle
        check(lib.ghostty_render_state_update(self._state, terminal))
        lib.ghostty_render_state_get(self._state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, self._iterator_pointer)
        return terminal


@contextmanager
def viewport_at(emulator: Emulator, row: int) -> Iterator[None]:
    """The emulator has one viewport and each console scrolls alone, so it is only ever borrowed."""
    native.scroll_viewport(emulator.handle, ffi.new("RoostViewport*", [lib.GHOSTTY_SCROLL_VIEWPORT_ROW, row])[0])
    try:
        yield
    finally:
        native.scroll_viewport(emulator.handle, ffi.new("RoostViewport*", [lib.GHOSTTY_SCROLL_VIEWPORT_BOTTOM])[0])
