"""Reading an agent's title and screen by its harness's rules."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import regex
from msgspec.structs import replace

from harnesses.definition import Harness, Input, Rule, compiled

LONGEST_MATCH = 0.02  # Rules run on the daemon's loop. One that takes longer does not match.


class Glance(NamedTuple):
    """A screen's rows down to the last that is not blank, without the spaces at their ends."""

    text: str
    bright: str  # The same, character for character, with spaces in place of what is dim.


def first_match(rules: Iterable[Rule], text: str) -> Rule | None:
    """The first rule that fits, with its detail filled in."""
    for rule in rules:
        if found := _search(rule.match, text):
            detail = (found.groupdict().get("detail") or rule.detail).replace("│", " ")  # A dialog's frame.
            return replace(rule, detail=" ".join(detail.split()))
    return None


def screen_rule(harness: Harness, text: str) -> Rule | None:
    """A dialog takes the input box's place. So above a box it is only a quotation, and without one nothing is idle."""
    rules = harness.status.screen
    if rules and harness.input.box:
        ruled_out = "blocked" if _search(harness.input.box, text) else "idle"
        rules = tuple(rule for rule in rules if rule.state != ruled_out)
    return first_match(rules, text)


def box_text(entry: Input, glance: Glance) -> str | None:
    """What the input box holds, as it is laid out, or None if there is none to be seen."""
    if not (found := entry.box and _search(entry.box, glance.text)):
        return None
    shown, bright = (compiled(entry.margin).sub("", text[slice(*found.span("text"))]).strip() for text in glance)
    is_hint = any(_search(rf"\A(?:{hint})\Z", " ".join(shown.split())) for hint in entry.hints)
    return "" if is_hint or not bright else shown


def can_stash(entry: Input, glance: Glance) -> bool:
    return bool(entry.stash) and not (entry.stashed and _search(entry.stashed, glance.text))


def guarded(entry: Input, prompt: str) -> str:
    for guard in entry.guards:
        # Only its ends can be mistaken, and a long prompt would use up the time for a match.
        if _search(guard.match, prompt if len(prompt) < 2000 else prompt[:1000] + prompt[-1000:]):
            prompt = guard.before + prompt + guard.after
    return prompt


def _search(pattern: str, text: str) -> "regex.Match[str] | None":
    with suppress(TimeoutError):
        return compiled(pattern).search(text, timeout=LONGEST_MATCH)
    return None
