"""What a supervisor does when a child ends, as data and pure functions. The terms are OTP's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import dropwhile
from typing import TypeVar

T = TypeVar("T")


class Restart(Enum):
    PERMANENT = auto()
    TRANSIENT = auto()
    TEMPORARY = auto()

    def applies(self, *, crashed: bool) -> bool:
        return self is Restart.PERMANENT or (self is Restart.TRANSIENT and crashed)


class Strategy(Enum):
    ONE_FOR_ONE = auto()
    REST_FOR_ONE = auto()
    ONE_FOR_ALL = auto()
    POOL = auto()  # One for one among children that come and go, and so start and stop in no order.

    def affected(self, children: Iterable[T], ended: T) -> list[T]:
        """Which children restart when this one has ended, in order."""
        if self is Strategy.ONE_FOR_ALL:
            return list(children)
        if self is Strategy.REST_FOR_ONE:
            return list(dropwhile(lambda child: child is not ended, children))
        return [ended]


@dataclass(frozen=True, slots=True)
class Budget:
    """At most `limit` restarts in `period` seconds. The first is immediate, and each further one waits longer."""

    limit: int = 5
    period: float = 30
    backoff: float = 0.1
    longest_wait: float = 5

    def __post_init__(self) -> None:
        if self.limit < 0 or self.period <= 0 or self.backoff < 0:
            raise ValueError(f"a budget needs a positive period, and no negative limit or back-off: {self}")

    def recent(self, restarts: Sequence[float], now: float) -> list[float]:
        return [at for at in restarts if now - at <= self.period]

    def wait(self, recent: int) -> float | None:
        """Seconds until the restart that follows `recent` others, or None if the budget is spent."""
        if recent >= self.limit:
            return None
        return min(self.backoff * 2.0 ** (recent - 1), self.longest_wait) if recent else 0
