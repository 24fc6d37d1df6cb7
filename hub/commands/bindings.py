"""How a key binding is written: a key, after the word for where it applies."""

from typing import NamedTuple

from hub.settings.setting import Setting
from hub.terminal.keys import Key, parse_key

ANYWHERE = ""
# After the prefix; with the sidebar focused; in a pane's scrollback; on the card of a program that failed; in the send
# box; in the outbox view; in the automation tab; in the job form; in the report view; in the preview of a hand-off;
# in the diff view; in the send box while it offers completions.
PLACES = (
    "prefix",
    "sidebar",
    "scroll",
    "card",
    "send",
    "outbox",
    "jobs",
    "form",
    "report",
    "transfer",
    "diff",
    "mention",
)
WITHIN = {"mention": "send"}  # The keys of the outer place work there too.


class Binding(NamedTuple):
    place: str
    key: Key


def parse_binding(text: str) -> Binding:
    place, _, key = text.strip().rpartition(" ")
    binding = Binding(place.strip().lower(), parse_key(key))
    if binding.place not in (ANYWHERE, *PLACES):
        raise ValueError(f"{text!r} must be a key alone, or a key after one of: {', '.join(PLACES)}")
    if binding.place == ANYWHERE:
        _spares_typing(key)
    return binding


def _spares_typing(text: str) -> None:
    if parse_key(text).types_text:
        raise ValueError(f"{text!r} could never be typed into a pane; add C- or M-")


PREFIX = Setting(
    "keys.prefix", "C-b", "The key before a command. Pressed twice, it goes to the pane.", check=_spares_typing
)
