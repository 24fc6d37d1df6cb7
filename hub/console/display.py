"""The person's terminal: its modes, and painting what has changed. `hub.wire.tty.RESET` undoes every mode set here."""

import base64
import os
import re
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import trio

from hub.console.geometry import Rect
from hub.settings.declared import LARGEST_SIZE
from hub.terminal.emulator import Colours, Size
from hub.terminal.io import Outlet
from hub.terminal.picture import Cursor
from hub.text import plain
from hub.ui.theme import in_256_colours

ASK_COLOURS = b"\x1b]10;?\x1b\\\x1b]11;?\x1b\\"
SAVE_TITLE = b"\x1b[22;2t"
# The alternate screen, no wrapping, paste, focus and colour reports, and both ways of telling Shift+Enter from Enter.
_ENTER = b"\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>4;2m\x1b[<u\x1b[>5u"
_MOUSE = {
    "off": b"\x1b[?1003l\x1b[?1002l\x1b[?1000l",
    "drags": b"\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
    "moves": b"\x1b[?1003h\x1b[?1006h",
}
_COLOUR = re.compile(rb"\x1b\](1[01]);rgba?:(\w{1,4})/(\w{1,4})/(\w{1,4})")
SCHEME_CHANGED = re.compile(rb"\x1b\[\?997;\dn")


class Layer(NamedTuple):
    """Rows of ANSI text, each of which covers the rectangle's whole width."""

    rect: Rect
    rows: Sequence[bytes]


class Display:
    def __init__(self, fd: int) -> None:
        self.fd, self.outlet = fd, Outlet(fd)
        self.few_colours = False
        self.size = Size(80, 24)
        self._shown: dict[Rect, list[bytes]] = {}
        self.given_back: trio.Event | None = None  # While another program has the terminal.
        self._enter()

    def _enter(self) -> None:
        os.set_blocking(self.fd, False)
        self._floating: Layer | None = None
        self._cursor: Cursor | None = None
        self._mouse = self._title = ""
        self._write(_ENTER + ASK_COLOURS)
        self.measure()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Nothing is written meanwhile, and nothing may be read. Afterwards, all is set and painted anew."""
        self.given_back = given_back = trio.Event()
        self.outlet.backlog.clear()
        yield  # Only the console's end interrupts this, and then the terminal is not to be taken back.
        self.given_back = None
        self._write(SAVE_TITLE)
        self._enter()
        given_back.set()

    def _write(self, data: bytes) -> None:
        if self.given_back is None:
            self.outlet.write(data)

    def measure(self) -> None:
        with suppress(termios.error):
            rows, cols = termios.tcgetwinsize(self.fd)
            self.size = Size(min(cols or 80, LARGEST_SIZE), min(rows or 24, LARGEST_SIZE))
        self._shown.clear()

    def paint(self, layers: Sequence[Layer], floating: Layer | None, cursor: Cursor, *, whole: bool) -> None:
        """With `whole`, the layers tile the screen. Otherwise they are some of those that last did."""
        uncovered = self._floating and (not floating or floating.rect != self._floating.rect)
        if whole and (uncovered or self._shown.keys() != {layer.rect for layer in layers}):
            self._shown.clear()
        parts, touched = [], set()
        for rect, rows in layers:
            if rows != (shown := self._shown.get(rect)):
                for y, row in enumerate(rows):
                    if shown is None or row != shown[y]:
                        parts.append(b"\x1b[%d;%dH%b" % (rect.y + y + 1, rect.x + 1, row))
                        touched.add(rect.y + y)
                self._shown[rect] = list(rows)
        if floating:  # Painting it again over whole rows means that no row ever has to be cut around it.
            for y, row in enumerate(floating.rows, floating.rect.y):
                if y in touched or floating != self._floating:
                    parts.append(b"\x1b[%d;%dH%b" % (y + 1, floating.rect.x + 1, row))
        self._floating = floating
        if parts or cursor != self._cursor:
            self._send_frame(b"".join(parts), cursor)

    def _send_frame(self, body: bytes, cursor: Cursor) -> None:
        shape = b"" if self._cursor and self._cursor.shape == cursor.shape else b"\x1b[%d q" % cursor.shape
        self._cursor = cursor
        self._write(
            b"\x1b[?2026h\x1b[?25l%b\x1b[%d;%dH%b%b\x1b[?2026l"
            % (
                in_256_colours(body) if self.few_colours else body,
                cursor.y + 1,
                cursor.x + 1,
                shape,
                b"\x1b[?25h" * cursor.visible,
            )
        )

    def report_mouse(self, what: str) -> None:
        if what != self._mouse:
            self._mouse = what
            self._write(_MOUSE[what])

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self._write(f"\x1b]2;{plain(title)}\x1b\\".encode())

    def copy(self, text: str) -> None:
        self.aside(b"\x1b]52;c;%b\x1b\\" % base64.b64encode(text.encode(errors="replace")))

    def aside(self, data: bytes) -> None:
        """Send what is no part of a frame. Programs cause these, so a stalled terminal must not collect them."""
        if len(self.outlet.backlog) < 1 << 20:
            self._write(data)


def lacks_true_colour(env: Mapping[str, str]) -> bool:
    known = env.get("TERM_PROGRAM") == "Apple_Terminal" or env.get("TERM") == "linux" or "STY" in env
    return known and env.get("COLORTERM") not in ("truecolor", "24bit")


def with_answer(colours: Colours, answer: bytes) -> Colours:
    """Take in the terminal's answer to `ASK_COLOURS`, if this is one."""
    with suppress(ValueError):
        if match := _COLOUR.match(answer):
            red, green, blue = (int(part, 16) * 255 // (16 ** len(part) - 1) for part in match.groups()[1:])
            rgb = (red, green, blue)
            return colours._replace(foreground=rgb) if match[1] == b"10" else colours._replace(background=rgb)
    return colours
