"""The one door to libghostty-vt. Only this package may use it, and nothing untyped leaves the package."""

import json
from typing import Any

from pyghostty import ffi, lib
from pyghostty._ffi import union_fn
from pyghostty.core import init_sized

__all__ = ["NULL", "EmulatorError", "at", "check", "ffi", "grid_ref", "init_sized", "lib", "new", "text_of"]

NULL = ffi.NULL
CELL_BITS = {
    name: (field["lsb"], field["width"])
    for name, field in json.loads(ffi.string(lib.ghostty_type_json()))["types"]["GhosttyCell"]["bits"].items()
}

# cffi cannot pass a union by value, so these take a struct of the same layout in its place.
ffi.cdef("typedef struct { int tag; size_t row; uint64_t padding; } RoostViewport;")
_grid_ref = union_fn("ghostty_terminal_grid_ref", "int(*)(GhosttyTerminal, GhosttyPointS, GhosttyGridRef*)")
track = union_fn("ghostty_terminal_grid_ref_track", "int(*)(GhosttyTerminal, GhosttyPointS, GhosttyTrackedGridRef*)")
scroll_viewport = union_fn("ghostty_terminal_scroll_viewport", "void(*)(GhosttyTerminal, RoostViewport)")


class EmulatorError(Exception):
    pass


def check(result: int) -> None:
    if result:
        raise EmulatorError(f"libghostty-vt returned {result}")


def new(kind: str, *arguments: object) -> Any:
    """Make one of the library's objects, such as "RenderState", which is freed with its last reference."""
    stem = "ghostty" + "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in kind)
    made = ffi.new(f"Ghostty{kind}*")
    check(getattr(lib, f"{stem}_new")(NULL, made, *arguments))
    return ffi.gc(made[0], getattr(lib, f"{stem}_free"))


def at(x: int, y: int, tag: int = lib.GHOSTTY_POINT_TAG_SCREEN) -> Any:
    """A point. By default its row counts from the oldest line of history."""
    return ffi.new("GhosttyPointS*", [tag, [x, y]])[0]


def grid_ref(terminal: Any, point: Any) -> Any:
    """A reference to a cell, which is valid only until the terminal next changes."""
    ref = ffi.new("GhosttyGridRef*", [ffi.sizeof("GhosttyGridRef")])
    check(_grid_ref(terminal, point, ref))
    return ref[0]


def text_of(string: Any) -> bytes:
    return bytes(ffi.buffer(string.ptr, string.len)) if string.len else b""


def take(pointer: Any, length: int) -> bytes:
    """Copy and free memory that the library allocated."""
    data = bytes(ffi.buffer(pointer, length)) if length else b""
    lib.ghostty_free(NULL, pointer, length)
    return data


def format_range(terminal: Any, start: Any, end: Any, *, styled: bool = False, unwrap: bool = False) -> bytes:
    """The cells from one reference to another, as the library's formatter writes them."""
    selection = ffi.new("GhosttySelection*", [ffi.sizeof("GhosttySelection"), start, end])
    options = ffi.new("GhosttyFormatterTerminalOptions*", _FORMAT[0])
    options.emit = lib.GHOSTTY_FORMATTER_FORMAT_VT if styled else lib.GHOSTTY_FORMATTER_FORMAT_PLAIN
    options.unwrap, options.selection = unwrap, selection
    formatter, pointer, length = ffi.new("GhosttyFormatter*"), ffi.new("uint8_t**"), ffi.new("size_t*")
    check(lib.ghostty_formatter_terminal_new(NULL, formatter, terminal, options[0]))
    result = lib.ghostty_formatter_format_alloc(formatter[0], NULL, pointer, length)
    lib.ghostty_formatter_free(formatter[0])
    check(result)
    return take(pointer[0], length[0])


_FORMAT = init_sized("GhosttyFormatterTerminalOptions")
