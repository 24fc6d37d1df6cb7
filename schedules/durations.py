"""Lengths of time as people type them."""

import re

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d{1,9}(?:\.\d*)?|\.\d+)"
_PART = re.compile(rf"({_NUMBER})\s*({'|'.join(UNITS)})\s*")


def parse_duration(text: str) -> float:
    """Seconds in `90`, `1.5s`, `20m` or `1h30m`."""
    spelled = text.strip().lower()
    if re.fullmatch(_NUMBER, spelled):
        return float(spelled)
    if not spelled or _PART.sub("", spelled):
        raise ValueError(f"{text!r} is not a duration; write it like 30, 45s, 20m or 1h30m")
    return sum(float(number) * UNITS[unit] for number, unit in _PART.findall(spelled))


def spell_duration(seconds: float) -> str:
    """A length in its largest unit and the next, rounded down: `45s`, `20m`, `15h 20m`, `3d 4h`."""
    left = max(0, round(seconds))
    parts: list[str] = []
    for unit in "dhms":
        count, left = divmod(left, int(UNITS[unit]))
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0s"
