"""Making others' text safe to show in Roost's own rows."""

import re
from collections.abc import Sequence

# Controls; what reorders text; and the joiners and modifiers of compound emoji, whose width terminals disagree on.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_DROPPED = re.compile("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)|\r(?=\n)")


def plain(text: str) -> str:
    return text if text.isascii() and text.isprintable() else _DROPPED.sub("", _UNSAFE.sub("\ufffd", text))


def plain_lines(text: str) -> str:
    """For a text that is printed whole, and so keeps its lines, its tabs and its emoji."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def without_escapes(log: str) -> str:
    return plain_lines(_ESCAPES.sub("", log).replace("\r", "\n"))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
