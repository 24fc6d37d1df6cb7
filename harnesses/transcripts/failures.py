"""Telling a usage limit from another error, for the agents that only pass on a provider's words."""

import re

from harnesses.conversation import TurnEnd

_LIMIT = re.compile(r"\b429\b|(usage|rate).?limit|too many requests|quota|resource.exhausted", re.IGNORECASE)


def failure(detail: str, at: float | None) -> TurnEnd:
    return TurnEnd(at=at, outcome="limited" if _LIMIT.search(detail) else "error", detail=detail)
