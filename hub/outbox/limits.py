"""Usage limits: holding up the account, and taking the turn up again when the limit lifts."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from hub.outbox.holds import Hold
from hub.sessions.board import Entry
from hub.store.records import Message

MARGIN = 2  # The vendor's clock is not ours.
STAGGER = 3  # Between the sessions of one account, so that they do not all ask at once.
RETRY = 300  # After a limit that gave no time, or that outlasted the one it gave.
CONTINUE = "The usage limit has reset. Continue where you left off."


@dataclass
class Limit:
    resets: float
    seen: float  # On the monotonic clock.
    next_release: float = 0
    released: set[str] = field(default_factory=set)


class Limits:
    def __init__(self) -> None:
        self._of: dict[str, Limit] = {}

    @property
    def resets(self) -> dict[str, float]:
        """What the next daemon must know before it has read the sessions that are limited."""
        return {account: limit.resets for account, limit in self._of.items() if limit.resets > time.time() - RETRY}

    def restore(self, resets: Mapping[str, float]) -> None:
        self._of = {account: Limit(at, time.monotonic()) for account, at in resets.items()}

    def until(self, account: str) -> float:
        return limit.resets + MARGIN if (limit := self._of.get(account)) else 0

    def hit(self, account: str, resets: float) -> None:
        if resets > max(time.time(), self.until(account) - MARGIN + 1):
            self._of[account] = Limit(resets, time.monotonic())

    def note(self, entry: Entry) -> None:
        if not (entry.agent and entry.watch):
            return
        status, limit = entry.status, self._of.get(account := entry.agent.account)
        if status.state == "limited" and status.resets:
            self.hit(account, status.resets)
        elif limit and status.finished and entry.watch.turns.began_at > limit.seen and time.time() < limit.resets:
            del self._of[account]  # A whole turn has gone through, so it was lifted early.

    def hold(self, entry: Entry) -> Hold | None:
        """Ask when nothing else holds the session: being let through makes the next one wait."""
        if not entry.agent or not (limit := self._of.get(entry.agent.account)) or entry.id in limit.released:
            return None
        now = time.time()
        if (left := max(limit.resets + MARGIN, limit.next_release) - now) > 0:
            return Hold(f"its account is limited until {datetime.fromtimestamp(limit.resets):%a %H:%M}", left)
        limit.released.add(entry.id)
        limit.next_release = now + STAGGER
        return None


def continuation(entry: Entry, turn_began: float, now: float) -> Message:
    resets = entry.status.resets
    due = resets + MARGIN if resets and resets > turn_began else now + RETRY
    return Message(
        request=f"limit {entry.id} {due:.0f}",
        session=entry.id,
        to=entry.name,
        sender="roost",
        text=CONTINUE,
        created=now,
        touched=now,
        due=due,
        order=0,
        continues=True,
        state="scheduled",
    )
