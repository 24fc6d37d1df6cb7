"""Finding one's way in the history: marks that stay with their text, words and lines, and search.

Marks and searches hold on to parts of the emulator, so their owners close them.
"""

from typing import Any

from hub.terminal import native
from hub.terminal.emulator import Emulator, Point
from hub.terminal.native import NULL, check, ffi, lib
from hub.terminal.picture import viewport_at

Span = tuple[Point, Point]  # Both ends are included.


class Mark:
    """A cell, followed as output scrolls and lines reflow."""

    def __init__(self, emulator: Emulator, point: Point) -> None:
        self._emulator, self._alternate = emulator, emulator.on_alternate_screen
        end, tracked = emulator.end, ffi.new("GhosttyTrackedGridRef*")
        check(native.track(emulator.handle, native.at(min(point.x, end.x), min(point.y, end.y)), tracked))
        self._tracked = tracked[0]

    @property
    def point(self) -> Point | None:
        """None if its line has left the history, or the program has switched screens."""
        found = ffi.new("GhosttyPointCoordinate*")
        self._emulator.wait_out_loan()
        if self._alternate != self._emulator.on_alternate_screen:
            return None
        lost = lib.ghostty_tracked_grid_ref_point(self._tracked, lib.GHOSTTY_POINT_TAG_SCREEN, found)
        return None if lost else Point(found.y, found.x)

    def close(self) -> None:
        self._emulator.wait_out_loan()
        lib.ghostty_tracked_grid_ref_free(self._tracked)
        self._tracked = NULL


def around(emulator: Emulator, point: Point, unit: str) -> Span | None:
    """The "word" or the "line" at a point."""
    options, selection = native.init_sized(f"GhosttyTerminalSelect{unit.title()}Options"), _selection()
    options.ref = emulator.ref(point)
    failed = getattr(lib, f"ghostty_terminal_select_{unit}")(emulator.handle, options, selection)
    return None if failed else _span(emulator, selection[0])


class Search:
    """A search for plain text from the newest line up. ASCII letters match in either case."""

    def __init__(self, emulator: Emulator, needle: str) -> None:
        self.needle, self._emulator = needle, emulator
        self._search = native.new("Search", emulator.handle)
        characters = ffi.new("uint8_t[]", encoded := needle.encode(errors="replace"))
        self._set(lib.GHOSTTY_SEARCH_OPT_NEEDLE, ffi.new("GhosttyString*", [characters, len(encoded)]))
        self._set(lib.GHOSTTY_SEARCH_OPT_SELECT_SCROLL, ffi.new("int*", lib.GHOSTTY_SEARCH_SCROLL_NONE))

    def work(self) -> bool:
        """Search one more page, and say whether any are left."""
        status = ffi.new("GhosttySearchStatus*")
        self._feed()
        check(lib.ghostty_search_tick(self._search, status))
        return bool(status[0] != lib.GHOSTTY_SEARCH_STATUS_COMPLETE)

    def step(self, *, older: bool) -> None:
        self._feed()
        self._set(lib.GHOSTTY_SEARCH_OPT_SELECT_NEXT if older else lib.GHOSTTY_SEARCH_OPT_SELECT_PREV, NULL)

    @property
    def selected(self) -> Span | None:
        self._feed()
        missing = lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_SELECTED_MATCH, match := _selection())
        return None if missing else _span(self._emulator, match[0])

    @property
    def progress(self) -> tuple[int, int]:
        """The selected match's number, from 1, and how many there are."""
        index, total = ffi.new("size_t*"), ffi.new("size_t*")
        missing = lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_SELECTED_INDEX, index)
        lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_TOTAL_MATCHES, total)
        return 0 if missing else index[0] + 1, total[0]

    def matches_near(self, top: int) -> list[Span]:
        """The matches on a screenful that starts at this row, and perhaps some more."""
        with viewport_at(self._emulator, top):
            self._feed()
        found = ffi.new("GhosttySelectionBuffer*")
        lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_VIEWPORT_MATCHES, found)
        found.ptr, found.cap = (matches := ffi.new("GhosttySelection[]", found.len)), found.len
        lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_VIEWPORT_MATCHES, found)
        return [span for match in matches if (span := _span(self._emulator, match))]

    def close(self) -> None:
        self._emulator.wait_out_loan()
        ffi.release(self._search)

    def _feed(self) -> None:
        self._emulator.wait_out_loan()
        check(lib.ghostty_search_feed(self._search))

    def _set(self, option: int, value: object) -> None:
        lib.ghostty_search_set(self._search, option, value)


def _selection() -> Any:
    return native.init_sized("GhosttySelection")


def _span(emulator: Emulator, selection: Any) -> Span | None:
    points, found = [], ffi.new("GhosttyPointCoordinate*")
    for end in ("start", "end"):
        ref = ffi.addressof(selection, end)
        if lib.ghostty_terminal_point_from_grid_ref(emulator.handle, ref, lib.GHOSTTY_POINT_TAG_SCREEN, found):
            return None
        points.append(Point(found.y, found.x))
    return min(points), max(points)
