"""An emulator's cells, read one at a time from the library, and so without any of the code that builds rows."""

from typing import NamedTuple

from hub.terminal.emulator import Emulator, Point, Size
from hub.terminal.native import CELL_BITS, check, ffi, init_sized, lib

FLAGS = ("bold", "faint", "italic", "blink", "inverse", "invisible", "strikethrough", "overline", "underline")


class Cell(NamedTuple):
    text: str
    look: dict
    link: bytes


def fed(output, cols=20, rows=4, scrollback=100):
    emulator = Emulator(Size(cols, rows), scrollback)
    emulator.feed(output.encode() if isinstance(output, str) else output)
    return emulator


def lines(emulator):
    return emulator.text(Point(0, 0), emulator.end, unwrap=True).rstrip("\n").split("\n")


def cells(emulator, y):
    """A blank reads as a space, and the second half of a wide character as nothing."""
    return [_cell(emulator.ref(Point(y, x))) for x in range(emulator.cols)]


def _cell(place):
    ref = ffi.addressof(place)  # An address keeps nothing alive, so `place` must outlast it.
    raw, style, count = ffi.new("GhosttyCell*"), init_sized("GhosttyStyle"), ffi.new("size_t*")
    check(lib.ghostty_grid_ref_cell(ref, raw))
    check(lib.ghostty_grid_ref_style(ref, style))
    tag, content, wide = (_bits(raw[0], *CELL_BITS[name]) for name in ("content_tag", "content", "wide"))
    look = {flag: value for flag in FLAGS if (value := getattr(style, flag))}
    for name in ("fg", "bg", "underline"):
        colour = getattr(style, f"{name}_color")
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            look[f"{name}_colour"] = colour.value.palette
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            look[f"{name}_colour"] = (colour.value.rgb.r, colour.value.rgb.g, colour.value.rgb.b)
    if tag == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        look["bg_colour"] = content & 0xFF
    elif tag == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        look["bg_colour"] = tuple(content.to_bytes(3, "little"))
    check(lib.ghostty_grid_ref_graphemes(ref, points := ffi.new("uint32_t[]", 64), 64, count))
    text = "" if wide == lib.GHOSTTY_CELL_WIDE_SPACER_TAIL else "".join(map(chr, points[0 : count[0]])) or " "
    check(lib.ghostty_grid_ref_hyperlink_uri(ref, uri := ffi.new("uint8_t[]", 256), 256, count))
    return Cell(text, look, bytes(uri[0 : count[0]]))


def _bits(value, lowest, width):
    return value >> lowest & (1 << width) - 1
