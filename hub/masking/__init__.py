"""Masking secrets in what leaves the place where it was said."""

import pickle
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from hub.text import without_escapes

if TYPE_CHECKING:
    import regex

MASK = "[masked]"
SHORTEST_VALUE = 8

_SECRET_NAME = re.compile(r"(?:(?<!MON)KEY|TOKEN)S?(?![A-Z])|SECRET|PASSW|PASSPHRASE|CREDENTIAL|_(?:PASS|PWD|PAT)$")
# These say where a secret is, or which one is meant.
_HARMLESS_ENDINGS = ("_FILE", "_PATH", "_DIR", "_NAME")
_PASSWORD_IN_ADDRESS = r"://[^/:@\s]*:([^/@\s]+)@"


@cache
def patterns() -> list["regex.Pattern[str]"]:
    """Made by another process: that takes a third of a second, in which the daemon has better things to do."""
    made = subprocess.run([sys.executable, "-I", "-m", "hub.masking.shapes"], capture_output=True, check=True, cwd="/")
    return list(pickle.loads(made.stdout))


def secrets_in(env: Mapping[str, str]) -> list[str]:
    found = []
    for name, value in env.items():
        if _SECRET_NAME.search(name.upper()) and not name.upper().endswith(_HARMLESS_ENDINGS):
            found.append(value)
        elif "@" in value:
            found += re.findall(_PASSWORD_IN_ADDRESS, value)
    return [value for value in found if len(value) >= SHORTEST_VALUE]


def masked(text: str, known: Iterable[str] = ()) -> str:
    """Less the known values, and what has the shape of a key. The first call is slow: make it on a thread."""
    text = without(text, known)
    for pattern in patterns() if len(text) >= SHORTEST_VALUE else ():
        text = pattern.sub(MASK, text, concurrent=True)
    return text


def without(text: str, known: Iterable[str]) -> str:
    for value in sorted(known, key=len, reverse=True):  # One may be a part of another.
        text = text.replace(value, MASK)
    return text


@dataclass(frozen=True)
class Masker:
    """It takes escape sequences out too, since a colour can stand between a secret and its name."""

    known: Sequence[str] = ()
    on: bool = True

    def __call__(self, text: str) -> str:
        text = without_escapes(text)
        return masked(text, self.known) if self.on else text

    def before_cutting(self, text: str) -> str:
        """Quickly, and only what could not be recognised once the text is cut between words, or indented."""
        text = without_escapes(text)
        if not self.on:
            return text
        return self(text) if "PRIVATE KEY" in text else without(text, self.known)


class Sieve:
    """Takes the known values out of a stream, wherever its pieces end. It holds back only what may begin one."""

    def __init__(self, known: Iterable[str]) -> None:
        # Latin-1 makes a character of each byte, so the stream need not be text.
        self._known = [value.encode(errors="surrogateescape").decode("latin-1") for value in known]
        self._held = ""

    def feed(self, data: bytes) -> bytes:
        text = without(self._held + data.decode("latin-1"), self._known)
        cut = min((_unfinished(text, value) for value in self._known), default=len(text))
        self._held = text[cut:]
        return text[:cut].encode("latin-1")

    def rest(self) -> bytes:
        return self._held.encode("latin-1")


def _unfinished(text: str, value: str) -> int:
    """Where the text's end starts to look like the beginning of the value."""
    at = max(len(text) - len(value), -1)
    while (at := text.find(value[0], at + 1)) >= 0:
        if value.startswith(text[at:]):
            return at
    return len(text)
