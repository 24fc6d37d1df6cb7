"""Keys, pastes and mouse events as the bytes that a program has asked to get them in."""

import re

from hub.terminal import native
from hub.terminal.emulator import CELL_PIXELS, Emulator
from hub.terminal.keys import ALT, CTRL, NAMED, SHIFT, SUPER, Key, Mouse
from hub.terminal.native import check, ffi, lib

BRACKETED_PASTE, FOCUS_EVENTS, ANY_MOTION, WHEEL_AS_ARROWS, COLOUR_REPORTS = 2004, 1004, 1003, 1007, 2031
PASTE_END = b"\x1b[201~"
_ALL_KEYS_AS_CODES = 8

_SPELLED = {"BSpace": "BACKSPACE", "PageUp": "PAGE_UP", "PageDown": "PAGE_DOWN"} | {
    arrow: f"ARROW_{arrow.upper()}" for arrow in ("Up", "Down", "Left", "Right")
}
_CODES = {name: getattr(lib, f"GHOSTTY_KEY_{_SPELLED.get(name, name.upper())}") for name in NAMED}
_MODS = {SHIFT: 1, CTRL: 2, ALT: 4, SUPER: 8}
_BUTTONS = {2: lib.GHOSTTY_MOUSE_BUTTON_MIDDLE, 3: lib.GHOSTTY_MOUSE_BUTTON_RIGHT}
_ACTIONS = {"press": 0, "release": 1, "move": 2}

_EXTENDED = re.compile(rb"\x1b\[(27;\d+;\d+~|[\d;:]+u)")
_SAME_AS = {"i": "Tab", "m": "Enter", "[": "Escape"}  # With Ctrl, on a terminal that cannot tell them apart.

_key_encoder, _key_event = native.new("KeyEncoder"), native.new("KeyEvent")
_mouse_encoder, _mouse_event = native.new("MouseEncoder"), native.new("MouseEvent")
_out, _length = ffi.new("char[]", 256), ffi.new("size_t*")


def wants_text_as_keys(emulator: Emulator) -> bool:
    return bool(emulator.kitty_flags & _ALL_KEYS_AS_CODES)


def encode_text(emulator: Emulator, text: str) -> bytes:
    if wants_text_as_keys(emulator):
        return b"".join(encode_key(emulator, Key(part)) if part.isprintable() else part.encode() for part in text)
    return text.encode(errors="surrogateescape")


def encode_key(emulator: Emulator, key: Key) -> bytes:
    if key.name == "F3" and key.mods and not emulator.kitty_flags:
        return b"\x1b[1;%dR" % (key.mods + 1)  # What our terminfo entry promises, and the library does not send.
    data = _encode(emulator, key)
    if not _EXTENDED.fullmatch(data) or wants_extended_keys(emulator):
        return data
    # The library sends these to anyone, but a shell would show them as junk. Send what an old terminal would.
    if key.mods & CTRL and key.name in _SAME_AS:
        return _encode(emulator, Key(_SAME_AS[key.name], key.mods & ALT))
    simpler = (
        Key(key.name.lower() if len(key.name) == 1 else key.name, key.mods & kept) for kept in (CTRL | ALT, ALT, 0)
    )
    return next((data for key in simpler if not _EXTENDED.fullmatch(data := _encode(emulator, key))), b"")


def wants_extended_keys(emulator: Emulator) -> bool:
    """Whether the kitty protocol or xterm's modifyOtherKeys is on. Either changes Alt+A."""
    return bool(_EXTENDED.fullmatch(_encode(emulator, Key("a", ALT))))


def _encode(emulator: Emulator, key: Key) -> bytes:
    lib.ghostty_key_encoder_setopt_from_terminal(_key_encoder, emulator.modes_handle)
    # What reaches us as Alt is Alt, whatever the Option key does on this machine.
    lib.ghostty_key_encoder_setopt(_key_encoder, lib.GHOSTTY_KEY_ENCODER_OPT_MACOS_OPTION_AS_ALT, ffi.new("int*", 1))
    character = "" if key.name in _CODES else key.name
    shifted = SHIFT if character != character.lower() else 0
    text = character.encode(errors="replace")
    lib.ghostty_key_event_set_action(_key_event, lib.GHOSTTY_KEY_ACTION_PRESS)
    lib.ghostty_key_event_set_key(_key_event, _CODES.get(key.name, lib.GHOSTTY_KEY_UNIDENTIFIED))
    lib.ghostty_key_event_set_mods(_key_event, _mods(key.mods | shifted))
    lib.ghostty_key_event_set_consumed_mods(_key_event, _mods(shifted))
    lib.ghostty_key_event_set_utf8(_key_event, text, len(text))
    lib.ghostty_key_event_set_unshifted_codepoint(_key_event, ord(character.lower()[0]) if character else 0)
    check(lib.ghostty_key_encoder_encode(_key_encoder, _key_event, _out, len(_out), _length))
    return bytes(ffi.buffer(_out, _length[0]))


def encode_mouse(emulator: Emulator, mouse: Mouse) -> bytes:
    """Nothing, if the program did not ask for this kind of event."""
    (cols, rows), (wide, high) = emulator.size, CELL_PIXELS
    size = ffi.new(
        "GhosttyMouseEncoderSize*", [ffi.sizeof("GhosttyMouseEncoderSize"), cols * wide, rows * high, wide, high]
    )
    lib.ghostty_mouse_encoder_setopt_from_terminal(_mouse_encoder, emulator.modes_handle)
    lib.ghostty_mouse_encoder_setopt(_mouse_encoder, lib.GHOSTTY_MOUSE_ENCODER_OPT_SIZE, size)
    lib.ghostty_mouse_event_set_action(_mouse_event, _ACTIONS[mouse.action])
    lib.ghostty_mouse_event_clear_button(_mouse_event)
    if mouse.button:
        lib.ghostty_mouse_event_set_button(_mouse_event, _BUTTONS.get(mouse.button, mouse.button))
    lib.ghostty_mouse_event_set_mods(_mouse_event, _mods(mouse.mods))
    x, y = max(0, min(mouse.x, cols - 1)), max(0, min(mouse.y, rows - 1))
    lib.ghostty_mouse_event_set_position(_mouse_event, ((x + 0.5) * wide, (y + 0.5) * high))
    check(lib.ghostty_mouse_encoder_encode(_mouse_encoder, _mouse_event, _out, len(_out), _length))
    return bytes(ffi.buffer(_out, _length[0]))


def encode_paste(emulator: Emulator, text: bytes) -> bytes:
    """One paste that its text cannot break out of: the library blanks Escape and other dangerous controls."""
    source, out = ffi.from_buffer(bytearray(text)), ffi.new("char[]", len(text) + 16)
    check(lib.ghostty_paste_encode(source, len(text), emulator.mode(BRACKETED_PASTE), out, len(out), _length))
    return bytes(ffi.buffer(out, _length[0]))


def encode_focus(emulator: Emulator, *, focused: bool) -> bytes:
    return (b"\x1b[I" if focused else b"\x1b[O") if emulator.mode(FOCUS_EVENTS) else b""


def _mods(mods: int) -> int:
    return sum(theirs for ours, theirs in _MODS.items() if mods & ours)
