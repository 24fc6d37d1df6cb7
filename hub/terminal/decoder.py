"""What a terminal sends, as events. Its replies to queries are told from keys here, so none is taken for typing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hub.terminal.keys import ALT, CTRL, SHIFT, Key, Mouse, character_key

LARGEST_PASTE = 8 << 20
LONGEST_SEQUENCE = 4096


class Text(NamedTuple):
    """Plain characters that arrived together."""

    text: str


class Paste(NamedTuple):
    data: bytes | None  # None if it was too large.


class Focus(NamedTuple):
    gained: bool


class Answer(NamedTuple):
    """A sequence that is no key."""

    data: bytes


Event = Key | Text | Paste | Mouse | Focus | Answer

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_CHARACTER = rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
_PART_CHARACTER = rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})"
_STRING = rb"\x1b(?:\]\d|P[\d>!]|_G)[^\a\x1b]*"  # With any other start, it is Alt with ], P or _.
_WHOLE = re.compile(
    rb"(?P<text>(?:[\x20-\x7e]|" + _CHARACTER + rb")+)"
    rb"|\x1b\[M(?P<old_mouse>[\x20-\xff]{3})"
    rb"|\x1b\[\[(?P<linux>[A-E])"
    rb"|(?P<alt>\x1b)?\x1b(?:\[(?!M|\[)|O(?=\d*[A-DFHMP-S]))(?P<numbers>[\x30-\x3f]*[\x20-\x2f]*)(?P<final>[\x40-\x7e])"
    rb"|(?P<string>" + _STRING + rb"(?:\a|\x1b\\))"
)
_BEGUN = re.compile(
    rb"(?:\x1b?\x1b(?:\[(?:M[\x20-\xff]{0,2}|\[|[\x30-\x3f]*[\x20-\x2f]*)|O\d*)?|\x1b[\]P_]|"
    + _STRING + rb"\x1b?|\x1b?" + _PART_CHARACTER + rb")\Z"
)  # fmt: skip
_SINGLE = re.compile(rb"(\x1b(?!\x1b[\]P_]))?(" + _CHARACTER + rb"|.)", re.DOTALL)

_CONTROLS = {9: "Tab", 13: "Enter", 27: "Escape", 127: "BSpace"}
_LETTERS = dict(
    zip("ABCDHFMPQRS", ("Up", "Down", "Right", "Left", "Home", "End", "Enter", "F1", "F2", "F3", "F4"), strict=True)
)
_FUNCTION_NUMBERS = (11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34)
_TILDES = dict(enumerate(("Home", "Insert", "Delete", "End", "PageUp", "PageDown", "Home", "End"), 1)) | {
    code: f"F{number}" for number, code in enumerate(_FUNCTION_NUMBERS, 1)
}
_KEYPAD_MOVES = ("Left", "Right", "Up", "Down", "PageUp", "PageDown", "Home", "End", "Insert", "Delete")
_KEYPAD = (*"0123456789./*-+", "Enter", "=", ",", *_KEYPAD_MOVES)
_KITTY = _CONTROLS | {8: "BSpace"} | dict(enumerate(_KEYPAD, 57399)) | {57363 + n: f"F{n}" for n in range(13, 25)}
_LOCKS = 64 | 128


class Decoder:
    def __init__(self) -> None:
        self._held = b""
        self._paste: bytearray | None = None
        self._paste_too_large = False

    @property
    def unsure(self) -> bool:
        """It holds what is a key if nothing follows soon: Escape, or Alt with a character."""
        return self._paste is None and 0 < len(self._held) <= 2 and self._held[0] == 0x1B

    @property
    def waiting(self) -> bool:
        return bool(self._held) or self._paste is not None

    def feed(self, data: bytes) -> Iterator[Event]:
        data, self._held, at = self._held + data, b"", 0
        while at < len(data):
            if self._paste is not None:
                body, end, data = data[at:].partition(_PASTE_END)
                at = 0
                if not end:  # Its end may be split over two reads.
                    body, self._held = body[: -len(_PASTE_END)], body[-len(_PASTE_END) :]
                self._paste_too_large |= len(self._paste) + len(body) > LARGEST_PASTE
                self._paste += b"" if self._paste_too_large else body
                if end:
                    yield self._end_paste()
            elif match := _WHOLE.match(data, at):
                at = match.end()
                if match[0] == _PASTE_START:
                    self._paste, self._paste_too_large = bytearray(), False
                else:
                    yield _event(match)
            elif _BEGUN.match(data, at):
                self._held = data[at:] if len(data) - at < LONGEST_SEQUENCE else data[at : at + 3]
                return
            else:
                at, event = _single(data, at)
                yield event

    def flush(self) -> Iterator[Event]:
        """Nothing more came. A short start was a key after all, and the rest of a longer one is lost."""
        unsure, held, self._held = self.unsure, self._held, b""
        if self._paste is not None:
            self._paste += held
            yield self._end_paste()
        elif unsure:
            yield _single(held, 0)[1]

    def _end_paste(self) -> Paste:
        paste, self._paste = self._paste or b"", None
        return Paste(None if self._paste_too_large else bytes(paste))


def _single(data: bytes, at: int) -> tuple[int, Event]:
    match = _SINGLE.match(data, at)
    assert match
    mods, character = ALT if match[1] else 0, match[2].decode(errors="surrogateescape")
    if (code := ord(character[0])) in _CONTROLS:
        return match.end(), Key(_CONTROLS[code], mods)
    if code < 0x20:
        return match.end(), Key(chr(code + 64).lower() if code else " ", mods | CTRL)
    return match.end(), Key(character[0], mods) if mods else Text(character)


def _event(match: re.Match[bytes]) -> Event:
    if match["text"]:
        return Text(match["text"].decode(errors="surrogateescape"))
    if match["old_mouse"]:
        code, x, y = (byte - 32 for byte in match["old_mouse"])
        return _mouse(code, x, y, released=code & 0b1100011 == 3)
    if match["linux"]:
        return Key(f"F{match['linux'][0] - 64}")
    try:
        event = _sequence(match["numbers"].decode(), match["final"].decode()) if match["final"] else None
    except (ValueError, OverflowError, IndexError):
        event = None
    if isinstance(event, Key) and match["alt"]:
        return Key(event.name, event.mods | ALT)
    return event or Answer(match[0])


def _sequence(numbers: str, final: str) -> Event | None:
    if numbers.startswith("<") and final in "Mm":
        code, x, y = map(int, numbers[1:].split(";"))
        return _mouse(code, x, y, released=final == "m")
    if not numbers and final in "IO":
        return Focus(final == "I")
    fields = [[int(part or 0) for part in field.split(":")] for field in numbers.split(";")]
    code, *alternates = fields[0]
    held, *action = fields[1] if len(fields) > 1 else [1]
    mods = max(held - 1, 0) & ~_LOCKS
    if action == [3]:  # A release.
        return None
    if final == "u":
        return _coded_key(code, alternates, mods)
    if final == "~":
        return (
            _coded_key(fields[2][0], [], mods) if code == 27 else Key(_TILDES[code], mods) if code in _TILDES else None
        )
    if final == "Z":
        return Key("Tab", mods | SHIFT)
    return Key(_LETTERS[final], mods) if final in _LETTERS and code <= 1 else None


def _coded_key(code: int, alternates: list[int], mods: int) -> Key | None:
    shifted, on_latin_layout = [*alternates, 0, 0][:2]
    if code in _KITTY:
        return Key(_KITTY[code], mods)
    if mods & CTRL and code > 127 and on_latin_layout:
        code, shifted = on_latin_layout, 0
    character = chr(shifted if shifted and mods & SHIFT else code)
    return character_key(character, mods) if character.isprintable() else None


def _mouse(code: int, x: int, y: int, *, released: bool) -> Mouse:
    button = (code & 3) + (8 if code & 128 else 4 if code & 64 else 1) if code & 0b11000011 != 3 else 0
    return Mouse("release" if released else "move" if code & 32 else "press", button, x - 1, y - 1, code >> 2 & 7)
