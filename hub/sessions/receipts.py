"""The prompts that an agent says it has taken, and matching them with what was sent."""

import hashlib
import re
import unicodedata
from collections import deque
from typing import NamedTuple

from hub.store.records import Attempt

KEPT = 200
PREAMBLE_OPENS = "<roost>You are running in Roost"
CLOCK_SLACK = 1.0  # Some transcripts count in whole seconds.

_IGNORED = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b-\u200d\u2060\ufeff]+")


def squeezed(text: str) -> str:
    """Agents trim, wrap and expand tabs, and a paste blanks controls. This is what none of that changes."""
    return _IGNORED.sub("", unicodedata.normalize("NFC", text))


def fingerprint(text: str) -> str:
    return hashlib.sha256(squeezed(text).encode(errors="replace")).hexdigest()[:32]


class Receipt(NamedTuple):
    source: str
    number: int
    fingerprint: str
    at: float | None


class Receipts:
    """Of one source. Read again from its start, it gives the same numbers."""

    def __init__(self, source: str) -> None:
        self.source, self.count = source, 0
        self._latest: deque[Receipt] = deque(maxlen=KEPT)

    def add(self, print_: str, at: float | None) -> None:
        self._latest.append(Receipt(self.source, self.count, print_, at))
        self.count += 1

    def of(self, attempt: Attempt) -> Receipt | None:
        """The same text, told of after the attempt began."""
        first, since = attempt.heard.get(self.source, 0), attempt.at - CLOCK_SLACK
        same = (each for each in self._latest if each.fingerprint == attempt.fingerprint)
        return next((each for each in same if each.number >= first and (each.at or since) >= since), None)
