"""When notices go out. Time is an argument.

Each bulletin starts a quiet spell, and so does each headline in it. Spells grow while the news keeps coming. What comes
during one is counted, and is told when it ends or along with the next bulletin that is due anyway.
"""

import math
from typing import NamedTuple

from hub.notices.news import Notice

GROWTH = 4


class Pace(NamedTuple):
    first: float
    longest: float
    calm: float  # After this long without news, spells are short again.


ANY_NEWS = Pace(first=5, longest=60, calm=60)
A_REPEAT = Pace(first=60, longest=3600, calm=1800)
A_WAITING_AGENT = Pace(first=60, longest=600, calm=600)  # It does no work until a person hears of it.


class Spell(NamedTuple):
    until: float = -math.inf
    length: float = 0
    remembered_until: float = -math.inf

    def renewed(self, pace: Pace, now: float) -> "Spell":
        length = min(self.length * GROWTH, pace.longest) if now < self.remembered_until else pace.first
        return Spell(now + length, length, now + length + pace.calm)


class Told(NamedTuple):
    notice: Notice  # The latest with its headline.
    times: int = 1
    not_before: float = -math.inf


class Pacer:
    def __init__(self) -> None:
        self._waiting: dict[str, Told] = {}  # By subject or else headline, the oldest first.
        self._spells: dict[tuple[str, str], Spell] = {}  # By subject and headline.
        self._overall = Spell()

    def add(self, notice: Notice, now: float) -> float:
        """Return when it is due."""
        before = self._waiting.pop(key := notice.subject or notice.headline, None)
        self._waiting[key] = told = Told(notice, before.times + 1 if before else 1, now + notice.wait)
        return self._due(told)

    def moved_on(self, subject: str, *, watched: bool) -> None:
        """What was to be said of it holds no longer. If a person saw to that, its next need is news and no repeat."""
        self._waiting.pop(subject, None)
        if watched:
            self._spells = {key: spell for key, spell in self._spells.items() if key[0] != subject}

    @property
    def due(self) -> float:
        return min(map(self._due, self._waiting.values()), default=math.inf)

    def _due(self, told: Told) -> float:
        spell = self._spells.get((told.notice.subject, told.notice.headline), self._overall)
        return max(told.not_before, spell.until, self._overall.until)

    def take(self, now: float) -> list[Told]:
        """All that may be told, if any of it is due: trouble first, then the newest."""
        if now < self.due:
            return []
        news = [self._waiting.pop(key) for key, told in [*self._waiting.items()] if told.not_before <= now]
        self._overall = self._overall.renewed(ANY_NEWS, now)
        self._spells = {key: spell for key, spell in self._spells.items() if now < spell.remembered_until}
        for notice, _, _ in news:
            key, pace = (notice.subject, notice.headline), A_WAITING_AGENT if notice.needs_a_person else A_REPEAT
            self._spells[key] = self._spells.get(key, Spell()).renewed(pace, now)
        return sorted(news, key=lambda told: told.notice.trouble)[::-1]
