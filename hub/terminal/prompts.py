"""A shell's history as commands, by the rows that OSC 133 has marked as prompts."""

from itertools import islice, pairwise

from hub.terminal.emulator import Emulator, Point
from hub.terminal.native import ffi, lib


def last_commands(emulator: Emulator, most: int) -> list[str]:
    """Each from its prompt up to the next, the oldest first. The last is the one being typed or run. It is slow."""
    end = emulator.end
    tops = [*islice((y for y in range(end.y, -1, -1) if _begins_prompt(emulator, y)), most)][::-1]
    spans = pairwise([*tops, end.y + 1])
    return [emulator.text(Point(top, 0), Point(below - 1, end.x), unwrap=True).strip("\n") for top, below in spans]


def _begins_prompt(emulator: Emulator, y: int) -> bool:
    row, kind = ffi.new("uint64_t*"), ffi.new("int*")
    lib.ghostty_grid_ref_row(ffi.addressof(emulator.ref(Point(y, 0))), row)
    lib.ghostty_row_get(row[0], lib.GHOSTTY_ROW_DATA_SEMANTIC_PROMPT, kind)
    return bool(kind[0] == lib.GHOSTTY_ROW_SEMANTIC_PROMPT)
