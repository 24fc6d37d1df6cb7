"""One row of cells as ANSI text.

The library's own formatter drops backgrounds and links and bleeds style into gaps, so rows are built here from the raw
cells. A cell is 64 bits. To keep Python from visiting each one, a whole row is treated as one large integer.
"""

import re
from codecs import utf_32_le_decode
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from hub.terminal import native
from hub.terminal.native import ffi, lib

_LAYOUT = {"content_tag": (0, 2), "content": (2, 24), "style_id": (26, 16), "wide": (42, 2), "hyperlink": (45, 1)}
assert _LAYOUT.items() <= native.CELL_BITS.items(), "this libghostty-vt lays out its cells differently"
_ONLY_BACKGROUND, _RGB = 0b10, 0b01  # In the tag. Without the first, the second means a cluster of code points.
_TAG_AND_CONTENT, _STYLE, _LINK = (1 << 26) - 1, 0xFFFF << 26, 1 << 45
_BEYOND_LATIN_1 = (1 << 46) - 1 ^ 0xFF << 2
_HIGHLIGHT_SHIFT = 48

_EMPTY, _TAIL, _CLUSTER = "\0", "\1", "\2"  # Stand-ins for a blank, a wide character's second cell, and a cluster.
_NEEDS_CARE = re.compile("[\x02-\x1f\x7f-\x9f\U0001f000-\U0001ffff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_MANY_RUNS = 24  # Past this, the library's formatter is faster, where it is right.

RESET = "\x1b[0m"


class Highlight(NamedTuple):
    start: int
    stop: int
    sgr: str


class RowReader:
    """Reads the row that a render state's iterator is on."""

    def __init__(self, iterator: Any) -> None:
        self._iterator = iterator
        self._view = ffi.new("GhosttyCellsView*")
        self._cells = native.new("RenderStateRowCells")
        self._cells_pointer = ffi.new("GhosttyRenderStateRowCells*", self._cells)
        self._style = native.init_sized("GhosttyStyle")
        self._style_bytes = ffi.buffer(self._style)
        self._scratch = ffi.new("uint8_t[]", 4096)
        self._buffer = ffi.new("GhosttyBuffer*", [self._scratch, 4096, 0])

    def read(self, terminal: Any, y: int, width: int, highlights: Sequence[Highlight], *, for_pane: bool) -> bytes:
        """For a pane, the result covers exactly `width` cells, whatever the outer terminal makes of its characters."""
        lib.ghostty_render_state_row_get(self._iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, self._view)
        raw = ffi.buffer(self._view.ptr, min(self._view.len, width) * 8)[:].rstrip(b"\0")
        used = max((len(raw) + 7) // 8, min(width, max(mark.stop for mark in highlights)) if highlights else 0)
        body = self._body(terminal, y, int.from_bytes(raw, "little"), used, width if for_pane else 0, highlights)
        return b"%b\x1b[%dX" % (body, width - used) if for_pane and used < width else body

    def _body(self, terminal: Any, y: int, row: int, used: int, edge: int, highlights: Sequence[Highlight]) -> bytes:
        text, looks = _split(row, used)
        special = _NEEDS_CARE.search(text)
        if not (looks or special or highlights):
            return _printable(text).encode()

        keys = memoryview(looks.to_bytes(used * 8, "little")).cast("Q").tolist()
        for number, mark in enumerate(highlights, 1):
            keys[mark.start : mark.stop] = [number << _HIGHLIGHT_SHIFT] * len(keys[mark.start : mark.stop])
        plain_cells = not (special or highlights or _EMPTY in text or looks & _each(_ONLY_BACKGROUND | _LINK))
        if plain_cells and len(set(keys)) > _MANY_RUNS:
            start, end = (self._ref(terminal, x, y) for x in (0, used - 1))
            return native.format_range(terminal, start, end, styled=True) + RESET.encode()

        lib.ghostty_render_state_row_get(self._iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS, self._cells_pointer)
        cells = self._with_care(text, edge) if special else text
        parts, styles, start = [], {0: RESET}, 0
        for key, run in groupby(keys):
            stop = start + len(list(run))
            if key not in styles:
                number = key >> _HIGHLIGHT_SHIFT
                styles[key] = highlights[number - 1].sgr if number else self._sgr(key, start)
            parts.append(styles[key])
            if key & _LINK:
                parts += self._linked(terminal, y, cells, start, stop)
            else:
                parts += (cells[start:stop],) if isinstance(cells, str) else cells[start:stop]
            start = stop
        return _printable("".join(parts) + RESET).encode()

    def _with_care(self, text: str, edge: int) -> list[str]:
        """Fetch clusters, and pin them and emoji to their cells, since terminals disagree on their width."""
        cells = list(text)
        for match in _NEEDS_CARE.finditer(text):
            x, cluster = match.start(), match[0]
            if cluster == _CLUSTER:
                self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_UTF8, self._buffer)
                cluster = ffi.buffer(self._scratch, min(self._buffer.len, 4096))[:].decode(errors="replace")
            cluster = _CONTROL.sub("", cluster) or " "
            if edge:
                cols = 2 if text[x + 1 : x + 2] == _TAIL else 1
                if x + sum(lib.ghostty_unicode_codepoint_width(ord(part)) for part in cluster) > edge:
                    cluster = cluster[0]  # Drawn as its parts, it would cross the pane's border.
                cluster = f"\x1b[{cols}X\x1b7{cluster}\x1b8\x1b[{cols}C"
            cells[x] = cluster
        return cells

    def _linked(self, terminal: Any, y: int, cells: Sequence[str], start: int, stop: int) -> Iterator[str]:
        length = ffi.new("size_t*")

        def address(x: int) -> str:
            ref = self._ref(terminal, x, y)  # Its address alone would not keep it alive.
            failed = lib.ghostty_grid_ref_hyperlink_uri(ffi.addressof(ref), self._scratch, 4096, length)
            return "" if failed else _CONTROL.sub("", ffi.buffer(self._scratch, length[0])[:].decode(errors="replace"))

        for uri, run in groupby(range(start, stop), address):
            yield f"\x1b]8;;{uri}\x1b\\{''.join(cells[x] for x in run)}\x1b]8;;\x1b\\"

    def _sgr(self, key: int, x: int) -> str:
        if key & _ONLY_BACKGROUND:
            red, green, blue = (key >> 2 & 0xFFFFFF).to_bytes(3, "little")
            return f"\x1b[0;48;2;{red};{green};{blue}m" if key & _RGB else f"\x1b[0;48;5;{red}m"
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_STYLE, self._style)
        return _style_sgr(self._style_bytes[:])

    def _cell(self, x: int, what: int, out: Any) -> None:
        lib.ghostty_render_state_row_cells_select(self._cells, x)
        lib.ghostty_render_state_row_cells_get(self._cells, what, out)

    @staticmethod
    def _ref(terminal: Any, x: int, y: int) -> Any:
        return native.grid_ref(terminal, native.at(x, y, lib.GHOSTTY_POINT_TAG_VIEWPORT))


@cache
def _each(bits: int) -> int:
    """The same bits in every cell of the widest row."""
    return int.from_bytes(bits.to_bytes(8, "little") * 2048, "little")


def _split(row: int, used: int) -> tuple[str, int]:
    """A character for each cell, and an integer whose cells are equal where they look the same."""
    if not row & _each(_BEYOND_LATIN_1):  # Unstyled text, as most of what people type is.
        return (row >> 2).to_bytes(used * 8, "little")[::8].decode("latin-1"), 0
    ones = _each(1)
    backgrounds = row >> 1 & ones
    clusters = row & ones & ~backgrounds
    tails = row >> 43 & ones & ~(row >> 42)
    points = row >> 2 & _each(0x1FFFFF) & ~((backgrounds | clusters) * 0x1FFFFF) | tails | clusters << 1
    text = utf_32_le_decode(points.to_bytes(used * 8, "little"), "replace", True)[0][::2]
    if used and row >> (used * 64 - 22) & 3 == 1:  # A wide character that the clipping cut in half.
        text = text[:-1] + _EMPTY
    return text, row & _each(_STYLE | _LINK) | row & backgrounds * _TAG_AND_CONTENT


def _printable(text: str) -> str:
    return text.replace(_EMPTY, " ").replace(_TAIL, "")


_ATTRIBUTES = {
    "bold": 1,
    "faint": 2,
    "italic": 3,
    "blink": 5,
    "inverse": 7,
    "invisible": 8,
    "strikethrough": 9,
    "overline": 53,
}


@lru_cache(maxsize=8192)
def _style_sgr(raw: bytes) -> str:
    style = ffi.from_buffer("GhosttyStyle*", raw)
    codes = ["0", *(str(code) for name, code in _ATTRIBUTES.items() if getattr(style, name))]
    if style.underline:
        codes.append("4" if style.underline == 1 else f"4:{style.underline}")
    for code, colour in ((38, style.fg_color), (48, style.bg_color), (58, style.underline_color)):
        index, rgb = colour.value.palette, colour.value.rgb
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            codes.append(f"58:2::{rgb.r}:{rgb.g}:{rgb.b}" if code == 58 else f"{code};2;{rgb.r};{rgb.g};{rgb.b}")
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE and code == 58:
            codes.append(f"58:5:{index}")
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            codes.append(
                f"{code};5;{index}" if index > 15 else str(code - 8 + index if index < 8 else code + 44 + index)
            )
    # The underline's colour goes in a sequence of its own: some terminals drop one with over 24 parameters.
    return f"\x1b[{';'.join(codes)}m".replace(";58:", "m\x1b[58:")
