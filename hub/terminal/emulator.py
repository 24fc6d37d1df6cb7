"""The emulator: a program's bytes go in, and its screen, its modes and the replies to its queries come out."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import outcome
import trio

from hub.terminal import native
from hub.terminal.native import NULL, check, ffi, lib, text_of
from hub.wire import VERSION

T = TypeVar("T")
Rgb = tuple[int, int, int]

TERM = "xterm-256color"
CELL_PIXELS = (8, 16)
LONGEST_SEQUENCE = 1 << 20
HEAVIEST_HISTORY = 8  # Times the size of plain text. Past that, fewer lines are kept.

GRAPHEME_WIDTHS = 2027
SYNCHRONIZED = 2026
CURSOR_SHOWN = 25


class Size(NamedTuple):
    cols: int
    rows: int


class Point(NamedTuple):
    """A cell. Its row counts from the oldest line of history, and points sort in reading order."""

    y: int
    x: int


class Colours(NamedTuple):
    foreground: Rgb = (220, 220, 225)
    background: Rgb = (22, 22, 28)

    @property
    def dark(self) -> bool:
        red, green, blue = self.background
        return 0.299 * red + 0.587 * green + 0.114 * blue < 128


class Listener(Protocol):
    """Called during `feed`, in the order of the bytes that cause each call."""

    def reply(self, data: bytes) -> None: ...
    def unknown_osc(self, content: bytes, terminator: bytes) -> None: ...
    def frame_begins(self) -> None: ...
    def bell(self) -> None: ...
    def titled(self, title: str) -> None: ...
    def copied(self, text: str) -> None: ...


class Emulator:
    def __init__(self, size: Size, scrollback: int, snapshot: bytes | None = None) -> None:
        self._handle = _decode(snapshot) if snapshot else native.new("Terminal", *size)
        self.size, self._scrollback, self._widest = size, scrollback, size.cols
        self._cap = self._unchecked = 0
        self.colours = Colours()
        self._callbacks: dict[str, Any] = {}
        self._error: BaseException | None = None
        self._loan: threading.Event | None = None
        self._compressed_at: int | None = None

        self._set("SCROLLBACK_MAX_LINES", NULL)
        self._fit_history()
        for limit in ("CONTINUATION_MAX_BYTES", "APC_MAX_BYTES", "CLIPBOARD_WRITE_MAX_BYTES"):
            self._set(limit, ffi.new("size_t*", LONGEST_SEQUENCE))
        self._set("UNKNOWN_MAX_BYTES", ffi.new("size_t*", 4096))
        # Consoles draw neither images nor custom glyphs, so programs must not be told that they can.
        self._set("KITTY_IMAGE_STORAGE_LIMIT", ffi.new("uint64_t*", 0))
        self._set("GLYPH_PROTOCOL", ffi.new("bool*", False))
        self._set("TERMINFO_NAME", _string(TERM))
        if not snapshot:
            self._set("MODE_DEFAULT", ffi.new("GhosttyTerminalModeConfig*", [GRAPHEME_WIDTHS, True]))
            # No program can ask for this shape, so it stands for the one that the person chose.
            self._set("DEFAULT_CURSOR_STYLE", ffi.new("int*", lib.GHOSTTY_TERMINAL_CURSOR_STYLE_BLOCK_HOLLOW))
        self.set_colours(self.colours)

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self.handle, data, len(data))
        self._unchecked += len(data)
        if self._unchecked > 16384:
            self._fit_history()
        if error := self._error:
            self._error = None
            raise error

    def resize(self, size: Size) -> None:
        self.size, self._widest = size, max(self._widest, size.cols)
        self._set_cap(self._plain_history_bytes * HEAVIEST_HISTORY)
        check(lib.ghostty_terminal_resize(self.handle, *size, *CELL_PIXELS))

    def set_colours(self, colours: Colours) -> None:
        """Say what the person's terminal looks like, for programs that ask."""
        self.colours = colours
        self._set("COLOR_FOREGROUND", ffi.new("GhosttyColorRgb*", colours.foreground))
        self._set("COLOR_BACKGROUND", ffi.new("GhosttyColorRgb*", colours.background))

    def _fit_history(self) -> None:
        """Keep the wanted lines by moving a cap on bytes, since a cap on lines makes scrolling five times slower.

        Lines that are full of colours or links take more room. So the cap is high until there are enough lines, and
        is then lowered, which drops the oldest, in steps that are small beside the margin.
        """
        self._unchecked, least = 0, self._plain_history_bytes
        if not self._cap or self.history < self._scrollback * 1.08:
            self._set_cap(least * HEAVIEST_HISTORY)
        while self._cap > least and self.history > self._scrollback * 1.2:
            self._set_cap(max(least, self._cap - least // 32))

    @property
    def _plain_history_bytes(self) -> int:
        # At the widest that it has been, so that narrowing, which reflows lines into more rows, drops none.
        return (self._scrollback + self.size.rows) * (self._widest + 1) * 10 + (1 << 20)

    def _set_cap(self, cap: int) -> None:
        if cap != self._cap:
            self._cap = cap
            self._set("SCROLLBACK_MAX_BYTES", ffi.new("size_t*", cap))

    def _set(self, option: str, value: object) -> None:
        check(lib.ghostty_terminal_set(self.handle, getattr(lib, f"GHOSTTY_TERMINAL_OPT_{option}"), value))

    # Single values. Modes are safe to read while the emulator is on loan, so typing need not wait.

    @property
    def modes_handle(self) -> Any:
        return self._handle

    def _get(self, what: int, kind: str, start: object = None) -> Any:
        value = ffi.new(kind, start)
        check(lib.ghostty_terminal_get(self._handle, what, value))
        return value[0]

    def mode(self, number: int) -> bool:
        return bool(self._get(lib.GHOSTTY_TERMINAL_DATA_MODE, "GhosttyTerminalModeConfig*", (number,)).value)

    @property
    def kitty_flags(self) -> int:
        return int(self._get(lib.GHOSTTY_TERMINAL_DATA_KITTY_KEYBOARD_FLAGS, "uint8_t*"))

    @property
    def wants_mouse(self) -> bool:
        return bool(self._get(lib.GHOSTTY_TERMINAL_DATA_MOUSE_TRACKING, "bool*"))

    @property
    def on_alternate_screen(self) -> bool:
        return bool(self._get(lib.GHOSTTY_TERMINAL_DATA_ACTIVE_SCREEN, "int*"))

    @property
    def history(self) -> int:
        """How many rows lie above the screen."""
        self.wait_out_loan()
        return int(self._get(lib.GHOSTTY_TERMINAL_DATA_SCROLLBACK_ROWS, "size_t*"))

    @property
    def cols(self) -> int:
        """The real width, which a program can change with DECCOLM."""
        return int(self._get(lib.GHOSTTY_TERMINAL_DATA_COLS, "uint16_t*"))

    @property
    def title(self) -> str:
        return text_of(self._get(lib.GHOSTTY_TERMINAL_DATA_TITLE, "GhosttyString*")).decode(errors="replace")

    # Text

    @property
    def end(self) -> Point:
        return Point(self.history + self.size.rows - 1, self.cols - 1)

    @property
    def cursor(self) -> Point:
        row = self.history + self._get(lib.GHOSTTY_TERMINAL_DATA_CURSOR_Y, "uint16_t*")
        return Point(row, self._get(lib.GHOSTTY_TERMINAL_DATA_CURSOR_X, "uint16_t*"))

    def ref(self, point: Point) -> Any:
        return native.grid_ref(self.handle, native.at(min(point.x, self.cols - 1), point.y))

    def text(self, start: Point, end: Point, *, unwrap: bool = False) -> str:
        """A line for each row or, with `unwrap`, for each line as the program wrote it. Both ends are included."""
        text = native.format_range(self.handle, self.ref(start), self.ref(end), unwrap=unwrap).decode(errors="replace")
        return "\n".join(line.rstrip(" ") for line in text.split("\n"))

    # Work on the whole history

    def snapshot(self) -> bytes:
        """Raises `EmulatorError` in the middle of an overlong sequence."""
        pointer, length = ffi.new("uint8_t**"), ffi.new("size_t*")
        check(lib.ghostty_snapshot_encode_alloc(self.handle, NULL, pointer, length))
        return native.take(pointer[0], length[0])

    def compress_some(self) -> bool:
        """Spend under a millisecond compressing history, and say whether there is more to do."""
        result = ffi.new("GhosttyTerminalCompressionResult*")
        check(lib.ghostty_terminal_compress(self.handle, lib.GHOSTTY_TERMINAL_COMPRESSION_MODE_INCREMENTAL, result))
        more = bool(result[0] == lib.GHOSTTY_TERMINAL_COMPRESSION_RESULT_PENDING)
        self._compressed_at = None if more else self._activity()
        return more

    @property
    def compressed(self) -> bool:
        return not self.on_loan and self._compressed_at == self._activity()

    def _activity(self) -> int:
        token = ffi.new("uint64_t*")
        check(lib.ghostty_terminal_compression_activity(self.handle, token))
        return int(token[0])

    @property
    def on_loan(self) -> bool:
        return self._loan is not None

    def wait_out_loan(self) -> None:
        """Block the loop until the borrower is done. Hot paths look at `on_loan` first, and never have to."""
        if self._loan and threading.get_ident() == self._lender:
            self._loan.wait()

    @property
    def handle(self) -> Any:
        self.wait_out_loan()
        return self._handle

    async def lend(self, work: Callable[[], T]) -> T:
        """Do long work on a thread. The caller must not start a second loan before this one ends."""
        token, returned, results = trio.lowlevel.current_trio_token(), trio.Event(), list[outcome.Outcome[T]]()
        self._loan, self._lender = (loan := threading.Event()), threading.get_ident()

        def deliver(result: outcome.Outcome[T]) -> None:
            results.append(result)
            loan.set()
            token.run_sync_soon(returned.set)

        # Not `to_thread`: that yields before the thread starts, and a task that then waited on the loan would hang.
        trio.lowlevel.start_thread_soon(work, deliver)
        with trio.CancelScope(shield=True):
            await returned.wait()
        self._loan = self._compressed_at = None  # Reading history unpacks it.
        return results[0].unwrap()

    # Callbacks

    def listen(self, listener: Listener) -> None:
        version = _string(f"Roost {VERSION}")

        def unknown(sequence: Any) -> None:
            if sequence.tag == lib.GHOSTTY_TERMINAL_UNKNOWN_SEQUENCE_OSC and not (osc := sequence.value.osc).truncated:
                bell = osc.terminator == lib.GHOSTTY_OSC_TERMINATOR_BEL
                listener.unknown_osc(text_of(osc.content), b"\a" if bell else b"\x1b\\")

        def copy(write: Any) -> None:
            if write.contents_len and text_of(write.contents[0].mime).startswith(b"text/"):
                listener.copied(text_of(write.contents[0].data).decode(errors="replace"))
            write.reply(write, native.init_sized("GhosttyClipboardWriteReply"))

        def size(out: Any) -> bool:
            out[0] = (self.size.rows, self.size.cols, *CELL_PIXELS)
            return True

        def scheme(out: Any) -> bool:
            out[0] = lib.GHOSTTY_COLOR_SCHEME_DARK if self.colours.dark else lib.GHOSTTY_COLOR_SCHEME_LIGHT
            return True

        self._on("WRITE_PTY", lambda data, length: listener.reply(bytes(ffi.buffer(data, length))))
        self._on("RENDER_HOLD", lambda held: listener.frame_begins() if held else None)
        self._on("TITLE_CHANGED", lambda: listener.titled(self.title))
        self._on("BELL", listener.bell)
        self._on("XTVERSION", lambda: version[0])
        self._on("UNKNOWN_SEQUENCE", unknown)
        self._on("CLIPBOARD_WRITE", copy)
        self._on("SIZE", size)
        self._on("COLOR_SCHEME", scheme)

    def stop_listening(self) -> None:
        """Break the cycles through the callbacks, so that the history is freed with the last reference."""
        for option in self._callbacks:
            self._set(option, NULL)
        self._callbacks.clear()

    def _on(self, option: str, handler: Callable[..., object]) -> None:
        def keep(_: object, error: BaseException, __: object) -> None:
            self._error = error

        kind = f"GhosttyTerminal{option.title().replace('_', '')}Fn"
        self._callbacks[option] = ffi.callback(kind, lambda _, __, *rest: handler(*rest), onerror=keep)
        self._set(option, self._callbacks[option])


_constants: dict[str, Any] = {}


def _string(text: str) -> Any:
    """A native string that lives as long as the process."""
    characters = _constants.setdefault(text, ffi.new("uint8_t[]", text.encode()))
    return ffi.new("GhosttyString*", [characters, len(text)])


def _decode(snapshot: bytes) -> Any:
    decoder, terminal = ffi.new("GhosttySnapshotDecoder*"), ffi.new("GhosttyTerminal*")
    check(lib.ghostty_snapshot_decoder_new_buf(NULL, decoder, snapshot, len(snapshot)))
    try:
        retain = lib.GHOSTTY_SNAPSHOT_DECODER_OPT_RETAIN_CONTINUATION
        check(lib.ghostty_snapshot_decoder_set(decoder[0], retain, ffi.new("bool*", True)))
        check(lib.ghostty_snapshot_decoder_decode(decoder[0], terminal))
    finally:
        lib.ghostty_snapshot_decoder_free(decoder[0])
    return ffi.gc(terminal[0], lib.ghostty_terminal_free)
