"""When notices go out, and how several become one. Time is an argument.

Each bulletin starts a quiet spell, and so does each headline in it. Spells grow while the news keeps coming. What comes
during one is counted, and is told when it ends or along with the next bulletin that is due anyway.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hub.notices.news import Notice

GROWTH = 4
LINES = 6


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
    times: int


class Bulletin(NamedTuple):
    title: str
    body: str
    trouble: bool


class Pacer:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], Told] = {}  # By session and headline, the oldest first.
        self._spells: dict[tuple[str, str], Spell] = {}
        self._overall = Spell()

    def add(self, notice: Notice) -> None:
        before = self._waiting.pop(key := (notice.session, notice.headline), None)
        self._waiting[key] = Told(notice, before.times + 1 if before else 1)

    def moved_on(self, session: str, *, watched: bool) -> None:
        """A session no longer needs what it did. If a person saw to that, its next need is news and no repeat."""
        for table in (self._waiting, self._spells) if watched else (self._waiting,):
            for key in [key for key in table if key[0] == session]:
                del table[key]

    @property
    def due(self) -> float:
        ends = (self._spells[key].until if key in self._spells else -math.inf for key in self._waiting)
        return max(min(ends, default=math.inf), self._overall.until)

    def take(self, now: float) -> list[Told]:
        """All that waits, if any of it is due: trouble first, then the newest."""
        if now < self.due:
            return []
        waiting, self._waiting = self._waiting, {}
        self._overall = self._overall.renewed(ANY_NEWS, now)
        self._spells = {key: spell for key, spell in self._spells.items() if now < spell.remembered_until}
        for key, told in waiting.items():
            pace = A_WAITING_AGENT if told.notice.session else A_REPEAT
            self._spells[key] = self._spells.get(key, Spell()).renewed(pace, now)
        return sorted(waiting.values(), key=lambda told: told.notice.trouble)[::-1]


def bulletin(news: Sequence[Told], *, details: bool) -> Bulletin:
    headlines = [notice.headline + f" ({times:,} times)" * (times > 1) for notice, times in news[:LINES]]
    lead = news[0].notice
    lines = [lead.detail * details, *headlines[1:], f"and {len(news) - LINES:,} more" * (len(news) > LINES)]
    title = headlines[0] + f" (+{len(news) - 1:,} more)" * (len(news) > 1)
    return Bulletin(title, "\n".join(filter(None, lines)), lead.trouble)
