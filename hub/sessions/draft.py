"""What a person has typed and not submitted, worked out from their keys alone."""

import re
from typing import NamedTuple

from hub.terminal.decoder import Event, Paste, Text
from hub.terminal.keys import ALT, CTRL, SHIFT, Key

ENTER, INTERRUPTS = Key("Enter"), (Key("Escape"), Key("c", CTRL))
EMPTIES = (ENTER, Key("c", CTRL))
_NEW_LINE = (Key("Enter", SHIFT), Key("Enter", ALT), Key("j", CTRL))
_ERASES = {Key("u", CTRL): re.compile(r"[^\n]*"), Key("w", CTRL): re.compile(r"\s*\S*")}  # Read backwards.
_CHANGE_NOTHING = {Key(name) for name in ("Escape", "PageUp", "PageDown", "End", "Right")} | {Key("l", CTRL)}


class Draft(NamedTuple):
    text: str = ""
    exact: bool = True  # No key has been pressed whose effect only the program knows, such as Up or Tab.

    def __bool__(self) -> bool:
        return bool(self.text) or not self.exact


def after(draft: Draft, event: Event) -> Draft:
    text, exact = draft
    match event:
        case Text(typed):
            return Draft(text + typed, exact)
        case Paste(data):
            return Draft(text + re.sub(r"\r\n?", "\n", (data or b"").decode(errors="replace")), exact and bool(data))
        case Key() if event.types_text or event in _NEW_LINE:
            return Draft(text + (event.name if event.types_text else "\n"), exact)
        case Key() if event == ENTER and text.endswith("\\"):  # To most programs, that asks for another line.
            return Draft(text + "\n", exact=False)
        case Key() if event in EMPTIES:
            return Draft()
        case Key() if event in (Key("BSpace"), Key("h", CTRL)):
            return Draft(text[:-1]) if exact else draft
        case Key() if event in _ERASES and exact:
            return Draft(_ERASES[event].sub("", text[::-1], count=1)[::-1])
        case Key() if event == Key("u", CTRL):
            return Draft("", exact=False)
        case Key() if event not in _CHANGE_NOTHING:
            return Draft(text, exact=False)
    return draft
