"""Colours, by what they mean. A style is prompt_toolkit's, with these names in it: `fg:accent bg:surface bold`."""

import re
from collections.abc import Mapping
from functools import lru_cache

from prompt_toolkit.styles import Attrs, Style
from rich.color import Color, ColorSystem

DARK = {
    "surface": "#1c1e26",  # The sidebar and the footer.
    "raised": "#272a36",  # Dialogs and pane titles.
    "selected": "#383d50",
    "line": "#4a5068",
    "text": "#e0e2ec",
    "muted": "#a3a9bf",
    "accent": "#f2b866",
    "ink": "#1c1e26",  # Text on a strong colour.
    "working": "#62d4c0",
    "idle": "#8fb4ff",
    "attention": "#ff9ed2",
    "error": "#ff8f85",
    "added": "#223a34",  # Behind a diff's lines.
    "removed": "#432a32",
}
LIGHT = {
    "surface": "#f0eee8",
    "raised": "#e6e3da",
    "selected": "#d8d3c5",
    "line": "#b5af9e",
    "text": "#262833",
    "muted": "#555866",
    "accent": "#874a00",
    "ink": "#fffdf8",
    "working": "#006253",
    "idle": "#24509f",
    "attention": "#9c1f68",
    "error": "#a52218",
    "added": "#d0e6c8",
    "removed": "#f3d6d0",
}

_NAMED = re.compile(r"\b(fg|bg):([a-z]+)\b")
_TRUE_COLOUR = re.compile(rb"(?<=[\[;])([34]8);2;(\d+);(\d+);(\d+)(?=[;m])")
_SGR = re.compile(rb"\x1b\[[\d;:]*m")
_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7}


class Theme:
    def __init__(self, palette: Mapping[str, str]) -> None:
        self._palette, self._parser = palette, Style([])
        self._cache: dict[str, str] = {}

    def sgr(self, style: str) -> str:
        if style not in self._cache:
            resolved = _NAMED.sub(lambda match: f"{match[1]}:{self._palette.get(match[2], match[2])}", style)
            self._cache[style] = _sgr(self._parser.get_attrs_for_style_str(resolved))
        return self._cache[style]


THEMES = {"dark": Theme(DARK), "light": Theme(LIGHT)}


def _sgr(attrs: Attrs) -> str:
    codes = ["0", *(str(code) for name, code in _ATTRIBUTES.items() if getattr(attrs, name))]
    for code, colour in ((38, attrs.color), (48, attrs.bgcolor)):
        if colour and colour != "default":
            codes += [str(code), "2", *map(str, bytes.fromhex(colour))]
    return f"\x1b[{';'.join(codes)}m"


def in_256_colours(data: bytes) -> bytes:
    return _SGR.sub(lambda match: _downgraded(match[0]), data)


@lru_cache(maxsize=8192)
def _downgraded(sgr: bytes) -> bytes:
    def nearest(match: re.Match[bytes]) -> bytes:
        colour = Color.from_rgb(*map(int, match.groups()[1:])).downgrade(ColorSystem.EIGHT_BIT)
        return b"%b;5;%d" % (match[1], colour.number or 0)

    return _TRUE_COLOUR.sub(nearest, sgr)
