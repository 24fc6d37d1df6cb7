"""Making others' text safe to show in Roost's own rows."""

import re

# Controls; what reorders text; and the joiners and modifiers of compound emoji, whose width terminals disagree on.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_DROPPED = re.compile("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


def plain(text: str) -> str:
    return text if text.isascii() and text.isprintable() else _DROPPED.sub("", _UNSAFE.sub("\ufffd", text))
