"""Evidence that a message has arrived, and how the turn that it started has ended."""

import math
import time
from typing import NamedTuple

from hub.sessions.turns import INTERRUPTED
from hub.sessions.watch import Watch
from hub.store.records import Attempt, Ending

# How soon after an Enter a turn must begin to be its doing: whatever the box shows; if the paste is not to be seen in
# it; and if it was seen there, and has gone.
AT_ONCE, SOON, LATER = 1.0, 2.0, 10.0
TEXT_SHOWS_WITHIN = 3  # After this, an agent that has never had a hook or a transcript has only OSC 7501.
TURN_SHOWS_WITHIN = 10
LAST_WORDS_WITHIN = 1.0  # OSC 7501 says that a turn is over a little before the transcript says how.

ASKED_FOR_MORE = "the shell asked for more, as after an unclosed quote"


class Ended(NamedTuple):
    outcome: Ending
    why: str = ""


class NotYet(NamedTuple):
    look_again_in: float = math.inf


def evidence_of(watch: Watch, attempt: Attempt, *, in_box: bool) -> str | None:
    """`in_box` says whether the box's latest paste is this attempt's."""
    agent = watch.agent
    for receipts in agent.receipts if agent else ():
        if receipts.of(attempt):
            return "its text is in a hook" if receipts.source.startswith("hook") else "its text is in the transcript"
    pasted, screen = watch.box.pasted, watch.terminal.screen
    if not (in_box and pasted and (entered := pasted.entered)) or screen.starts == entered.starts:
        return None
    has_more = agent and (agent.harness.hooks or agent.harness.transcript)
    if (
        screen.reported_at < entered.at
        or (agent and agent.receipts)
        or (has_more and time.monotonic() < entered.at + TEXT_SHOWS_WITHIN)
    ):
        return None
    took = screen.started_at - entered.at
    if took < AT_ONCE or (took < (LATER if pasted.seen else SOON) and watch.box.look() != "ours"):
        return "it turned from idle to working right after the Enter (OSC 7501)"
    return None


def outcome_of(watch: Watch, attempt: Attempt, delivered_at: float) -> Ended | NotYet:
    status, turns, now = watch.status, watch.turns, time.monotonic()
    began = now - (time.time() - attempt.at)
    if status.in_turn or status.state in ("starting", "unknown"):
        return NotYet()
    if watch.at_prompt and not attempt.to_shell:
        return Ended("exited", "its agent exited to the shell")
    if watch.shell and watch.shell.asks_more:
        return Ended("error", f"a part of it ran, and then {ASKED_FOR_MORE}")
    word = watch.agent.last_word(began) if watch.agent else None
    if not word or word.state == "working":
        unseen = delivered_at + TURN_SHOWS_WITHIN - time.time() if turns.ended_at < began else 0
        if (left := max(unseen, turns.ended_at + LAST_WORDS_WITHIN - now if word else 0)) > 0:
            return NotYet(left)
    if status.state == "limited":
        return Ended("limited", "it hit a usage limit" + (f" ({status.detail})" if status.detail else ""))
    if turns.setback:
        return Ended("interrupted" if turns.setback == INTERRUPTED else "error", turns.setback)
    if watch.at_prompt and (code := watch.terminal.screen.marks.code):
        return Ended("error", f"its command failed with status {code}")
    return Ended("done")
