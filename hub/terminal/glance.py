"""A screen as rules read it: its text, and which of that is dim."""

import re
from collections.abc import Sequence

from harnesses.screens import Glance

_SEQUENCE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x1b\a]*(?:\x1b\\|\a)")
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")  # Its numbers are no attributes.


def glance_at(rows: Sequence[str]) -> Glance:
    """From rows with their styles, as `Screen.lines` gives them."""
    texts, brights = [], []
    for row in rows:
        text, bright, dim = "", "", False
        pieces = _SEQUENCE.split(row)
        for style, piece in zip([None, *pieces[1::2]], pieces[::2], strict=True):
            for attribute in () if style is None else _COLOUR.sub("39", style).split(";"):
                dim = attribute == "2" or (dim and attribute not in ("", "0", "22"))
            text, bright = text + piece, bright + (" " * len(piece) if dim else piece)
        texts.append(text := text.rstrip(" "))
        brights.append(bright[: len(text)])
    whole = "\n".join(texts).rstrip("\n")
    return Glance(whole, "\n".join(brights)[: len(whole)])
