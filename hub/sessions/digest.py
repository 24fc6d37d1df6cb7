"""What is worth keeping of a transcript as it is read: its prompts, its last turn, its edits and what it cost."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from harnesses.actions import Edited, action_of
from harnesses.conversation import Answer, Compaction, Item, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.prices import cost_of, window_of
from hub.sessions.receipts import PREAMBLE_OPENS, fingerprint
from hub.store.records import Spent

LONGEST_KEPT = 100_000  # Of a prompt. A hand-off has the user's note at its end.


class Gauge(NamedTuple):
    model: str | None = None
    context: int | None = None  # Tokens that the last request held.
    window: int | None = None
    cost: float | None = None


class Digest:
    """`take` is slow, and is called on a thread."""

    def __init__(self, began: float) -> None:
        self.gauge = Gauge()
        self.asked = self.answer = ""  # Of the latest turn.
        self.prompted_at = self.compacted_at = 0.0
        self.had_preamble = False
        self.latest: Prompt | TurnEnd | None = None
        self.spent = frozenset[Spent]()  # For each day and model.
        self.edits: dict[str, float] = {}  # When each file was last edited. It is replaced, never changed.
        self.caught_up = False  # Until then, an edit with no time is taken for an old one.
        self._editing: dict[str, tuple[str, ...]] = {}  # By the id of a call that has no result yet.
        self._totals: dict[tuple[str, str], Spent] = {}
        self._requests: dict[str, Spent] = {}
        self._at = began

    def take(self, items: Iterable[Item]) -> list[tuple[str, float | None]]:
        """Return the fingerprint and the time of each prompt."""
        prompts, edits = [], dict[str, float]()
        for item in items:
            self._at = item.at or self._at
            match item:
                case Prompt():
                    prompts.append((fingerprint(item.text), item.at))
                    self.asked = item.text[:LONGEST_KEPT]
                    self.had_preamble |= item.text.lstrip().startswith(PREAMBLE_OPENS)
                    self.latest, self.answer, self.prompted_at = Prompt("", at=item.at), "", item.at or 0
                case Answer():
                    self.answer = item.text
                case TurnEnd():
                    self.latest = item
                case Compaction():
                    self.gauge, self.compacted_at = self.gauge._replace(context=None), self._at
                case Usage():
                    self._count(item)
                case ToolCall() if isinstance(action := action_of(item), Edited):
                    self._editing[item.id] = action.paths
                case ToolResult() if (paths := self._editing.pop(item.id, None)) and not item.failed:
                    edits |= dict.fromkeys(paths, item.at or time.time() * self.caught_up)
        self.edits = self.edits | edits if edits else self.edits
        self.spent = frozenset(self._totals.values())
        costs = [spent.cost for spent in self.spent if spent.cost is not None]
        self.gauge = self.gauge._replace(cost=sum(costs) if costs else None)
        return prompts

    def _count(self, usage: Usage) -> None:
        tokens = usage.input, usage.output, usage.cache_read, usage.cache_write
        if replaced := self._requests.get(usage.id):
            self._add(replaced, -1)
        self._requests[usage.id] = spent = Spent(_day(self._at), usage.model, tokens, cost_of(usage))
        self._add(spent, 1)
        if not usage.aside and any(tokens):
            self.gauge = Gauge(usage.model, sum(tokens), window_of(usage))

    def _add(self, spent: Spent, sign: int) -> None:
        key = spent.day, spent.model
        self._totals[key] = (self._totals.get(key) or Spent(*key, (0, 0, 0, 0), None)).plus(spent, sign)


def _day(at: float) -> str:
    return datetime.fromtimestamp(min(max(at, 0), 1e10)).date().isoformat()
