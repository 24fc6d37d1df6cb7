"""Masking secrets in what leaves the place where it was said."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

MASK = "[masked]"
SHORTEST_VALUE = 8

_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL")
# These say where a secret is, or which one is meant.
_HARMLESS_ENDINGS = ("_FILE", "_PATH", "_DIR", "_NAME", "KEYRING_CONTROL")
_PASSWORD_IN_ADDRESS = r"://[^/:@\s]*:([^/@\s]+)@"
# Where the library finds only a first line, or has no pattern.
_MORE = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s\S]{0,7000}?(?:-----END [A-Z ]*-----|\Z)|[\s\S]{7000})",
    r"\b(?:[Bb]earer|Basic) \K(?=[A-Za-z]*+[\d._=-])[\w.~+/=-]{16,}",
    # As in an env file. What begins with a sign is a reference, a path or a placeholder.
    r"(?:_KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS)(?:_?\d{1,2})?=[\"']?\K(?![$<~{(\[/])[^\s\"']{6,}",
    r"\bsk-[A-Za-z]{2,8}-[\w-]{20,}",
    r"\bAIza[\w-]{35}",
    r"\b(?:github_pat|gh[pousr])_\w{16,}",  # Also one that has been cut short.
    r"\bsk-[A-Za-z0-9]{24,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
# After a word such as "password": a value in quotes, or a bare one with a digit, which is then no name in code.
_NAMED_VALUE = (
    # The sign is found first, and the word then behind it, which is ten times as fast.
    r"(?:[:=]|is )(?<=(?i:(?:%s|token|access_?key|api[ -]key)(?:_?key)?)[\"'`\]]{0,2}(?: ?[:=]| is ))[=>]? ?"
    r"(?:[\"'`]\K(?![$<{\[])[^\s\"'`]{6,200}(?=[\"'`])"
    r"|\K(?=[^\s\d]{0,200}\d)(?![$<{\[])[^\s\"'`()\[\],;]{8,200}+(?![(\[]))"
)
# An address is no secret. The other takes as long as all the rest together, and finds only named values.
_LEFT_OUT = ("IPPublicDetector", "IbmCloudIamDetector")


@cache
def patterns() -> list["regex.Pattern[str]"]:
    import regex
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.keyword import DENYLIST

    every: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [each for each in every.values() if each.__name__ not in _LEFT_OUT]
    theirs = [(pattern.pattern, pattern.flags) for each in detectors for pattern in getattr(each, "denylist", ())]
    ours = [(pattern, 0) for pattern in (*_MORE, _NAMED_VALUE % "|".join(word for word in DENYLIST if word != "pwd"))]
    # Compiled again, because `re` would hold the interpreter's lock for as long as it searches.
    return [regex.compile(pattern, flags) for pattern, flags in (*ours, *theirs)]


def secrets_in(env: Mapping[str, str]) -> list[str]:
    found = []
    for name, value in env.items():
        if any(word in name.upper() for word in _SECRET_WORDS) and not name.upper().endswith(_HARMLESS_ENDINGS):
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
    known: Sequence[str] = ()
    on: bool = True

    def __call__(self, text: str) -> str:
        return masked(text, self.known) if self.on else text

    def before_cutting(self, text: str) -> str:
        """Quickly, and only what could not be recognised once the text is cut between words, or indented."""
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
