"""Masking secrets in what leaves the place where it was said. The first call is slow: make it on a thread."""

from collections.abc import Iterable, Mapping
from functools import cache

import regex

MASK = "[masked]"
SHORTEST_VALUE = 8

_SECRET_NAME = regex.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", regex.IGNORECASE)
# Where the library finds only a first line, or has no pattern.
_MORE = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)",
    r"\bsk-[A-Za-z]{2,8}-[\w-]{20,}",
    r"\bAIza[\w-]{35}",
    r"\bgithub_pat_\w{30,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
_NOT_SECRETS = ("IPPublicDetector",)


@cache
def _patterns() -> list["regex.Pattern[str]"]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    every: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [each for each in every.values() if each.__name__ not in _NOT_SECRETS]
    theirs = [(pattern.pattern, pattern.flags) for each in detectors for pattern in getattr(each, "denylist", ())]
    # Compiled again, because `re` would hold the interpreter's lock for as long as it searches.
    return [regex.compile(pattern, flags) for pattern, flags in (*((each, 0) for each in _MORE), *theirs)]


def secrets_in(env: Mapping[str, str]) -> list[str]:
    return [value for name, value in env.items() if len(value) >= SHORTEST_VALUE and _SECRET_NAME.search(name)]


def masked(text: str, known: Iterable[str] = ()) -> str:
    for value in known:
        text = text.replace(value, MASK)
    for pattern in _patterns() if len(text) >= SHORTEST_VALUE else ():
        text = pattern.sub(MASK, text, concurrent=True)
    return text
