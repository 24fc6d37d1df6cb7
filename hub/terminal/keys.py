"""Keys and mouse events as values, and keys' names. The names are tmux's: `Enter`, `C-c`, `M-Left`, `BSpace`."""

import re
from typing import Literal, NamedTuple

# The bits are those of xterm and the kitty protocol.
SHIFT, ALT, CTRL, SUPER = 1, 2, 4, 8

NAMED = (
    *("Enter", "Escape", "Tab", "BSpace", "Up", "Down", "Left", "Right", "Home", "End"),
    *("PageUp", "PageDown", "Insert", "Delete", *(f"F{number}" for number in range(1, 25))),
)
_ALIASES = {name.lower(): name for name in NAMED} | {
    "space": " ",
    "esc": "Escape",
    "return": "Enter",
    "backspace": "BSpace",
    "ic": "Insert",
    "dc": "Delete",
    "ppage": "PageUp",
    "pgup": "PageUp",
    "npage": "PageDown",
    "pgdn": "PageDown",
}
_MODIFIERS = {"c": CTRL, "ctrl": CTRL, "m": ALT, "alt": ALT, "s": SHIFT, "shift": SHIFT}
_MODIFIER = re.compile(rf"({'|'.join(_MODIFIERS)})[-+](?=.)|\^(?=.)", re.IGNORECASE)
_SHOWN = {" ": "Space", "Escape": "Esc", "BSpace": "Backspace", "Up": "↑", "Down": "↓", "Left": "←", "Right": "→"}


class Key(NamedTuple):
    """`name` is one of `NAMED`, or the character that the key types, in which case it already accounts for Shift."""

    name: str
    mods: int = 0

    @property
    def types_text(self) -> bool:
        return len(self.name) == 1 and not self.mods

    def __str__(self) -> str:
        held = [word for bit, word in ((CTRL, "Ctrl"), (ALT, "Alt"), (SHIFT, "Shift")) if self.mods & bit]
        name = self.name.upper() if self.mods & CTRL and len(self.name) == 1 else self.name
        return "+".join([*held, _SHOWN.get(self.name, name)])


class Mouse(NamedTuple):
    action: Literal["press", "release", "move"]
    button: int  # 0 for none, then left, middle and right, then the wheel: up, down, left and right.
    x: int
    y: int
    mods: int = 0


LEFT, WHEEL_UP, WHEEL_DOWN = 1, 4, 5


def character_key(character: str, mods: int) -> Key:
    if mods & SHIFT and character != " ":
        return Key(upper if len(upper := character.upper()) == 1 else character, mods & ~SHIFT)
    return Key(character, mods)


def parse_key(text: str) -> Key:
    name, mods = text, 0
    while match := _MODIFIER.match(name):
        name, mods = name[match.end() :], mods | _MODIFIERS[(match[1] or "c").lower()]
    if name.lower() == "btab":
        return Key("Tab", mods | SHIFT)
    name = _ALIASES.get(name.lower(), name)
    if name in NAMED:
        return Key(name, mods)
    if len(name) != 1 or not name.isprintable():
        raise ValueError(f"{text!r} is not a key; write one like a, Enter, C-c, M-Left, BSpace or F5")
    return character_key(name.lower() if mods & CTRL else name, mods)
