"""When a recurring job fires. Times are Unix times, and nothing here reads the clock.

When the clocks change, a fixed time of day fires once: the first time if it repeats, and at the end of the gap if it is
skipped. An expression whose minute or hour starts with a star keeps its pace instead, as in crontab: it fires whenever
the clock shows a time that it matches.

The first `Cron` imports croniter and lists the zones, so make it off the loop's thread.
"""

import bisect
import functools
import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from schedules.cron_fields import Fields, parse
from schedules.cron_words import spell
from schedules.durations import UNITS
from schedules.zones import iana_name, machine_zone_name

__all__ = ["MOST_COUNTED", "Cron", "Every", "Schedule", "machine_zone_name"]

MOST_COUNTED = 100_000
LONGEST_WAIT_YEARS = 40  # For a 29 February that falls on a given weekday, across a century with no leap day.
LAST_INSTANT = 253_370_764_800.0  # The start of 9999, the last year that a date can hold.


class Cron:
    """Five cron fields, read in a zone."""

    def __init__(self, expression: str, zone: str) -> None:
        self._fields = parse(expression)
        self.expression = " ".join(expression.split())
        self.zone_name = iana_name(zone)
        self._zone = ZoneInfo(self.zone_name)
        # Any 28 years within a century hold every calendar that there is.
        if not any(self._dates(date(2000, 1, 1), date(2027, 12, 31))):
            raise ValueError(
                f"{self.expression!r} can never fire, as there is no such date ({spell(self._fields)}); "
                "change the day or the month, or write L for a month's last day"
            )

    def next_after(self, instant: float) -> float | None:
        """The first firing strictly after an instant."""
        today = self._date_at(instant)
        for day in self._dates(today, date(min(today.year + LONGEST_WAIT_YEARS, 9998), 12, 31)):
            base, offsets = self._firings_on(day)
            if (index := bisect.bisect_right(offsets, instant - base)) < len(offsets):
                return base + offsets[index]
        return None

    def between(self, after: float, until: float, keep: int) -> tuple[int, list[float]]:
        """How many firings lie in (after, until], up to MOST_COUNTED, and the latest `keep` of them, oldest first."""
        count = 0
        latest: list[float] = []
        for day in self._dates(self._date_at(after), self._date_at(until), backwards=True):
            base, offsets = self._firings_on(day)
            start, end = bisect.bisect_right(offsets, after - base), bisect.bisect_right(offsets, until - base)
            if start >= end:
                continue
            count += end - start
            latest += (base + offset for offset in reversed(offsets[max(start, end - keep + len(latest)) : end]))
            if count >= MOST_COUNTED:
                break
            until = base + offsets[start] - 1  # A gap that ends at midnight gives two days the same firing.
        return min(count, MOST_COUNTED), latest[::-1]

    def words(self) -> str:
        return f"{spell(self._fields)} ({self.zone_name})"

    def _date_at(self, instant: float) -> date:
        return datetime.fromtimestamp(min(max(instant, 0), LAST_INSTANT), self._zone).date()

    def _dates(self, first: date, last: date, backwards: bool = False) -> Iterator[date]:
        direction = -1 if backwards else 1
        for index in range(first.year * 12 + first.month - 1, last.year * 12 + last.month)[::direction]:
            year, month = index // 12, index % 12 + 1
            for day in self._fields.days(year, month)[::direction]:
                if first <= (found := date(year, month, day)) <= last:
                    yield found

    def _firings_on(self, day: date) -> tuple[float, Sequence[int]]:
        """A day's firings, as an instant and the seconds to add to it, in order."""
        midnight = datetime(day.year, day.month, day.day, tzinfo=self._zone)
        if midnight.utcoffset() == (midnight + timedelta(days=1)).replace(fold=1).utcoffset():
            return midnight.timestamp(), self._fields.times
        return 0.0, _firings_as_clocks_change(self._fields, day, self._zone)


class Every:
    """A steady interval: fires at `anchor + n * seconds`, from n = 1."""

    def __init__(self, seconds: float, anchor: float) -> None:
        if not seconds >= 1:
            raise ValueError(f"an interval of {seconds:g}s is too short; use 1s or more")
        if not 0 < anchor + seconds < LAST_INSTANT:
            raise ValueError("that interval would never fire; use a shorter one, such as 20m or 7d")
        self.seconds = seconds
        self.anchor = anchor

    def next_after(self, instant: float) -> float | None:
        """The first firing strictly after an instant."""
        firing = self._firing(self._fired_by(instant) + 1)
        return firing if firing < LAST_INSTANT else None

    def between(self, after: float, until: float, keep: int) -> tuple[int, list[float]]:
        """How many firings lie in (after, until], up to MOST_COUNTED, and the latest `keep` of them, oldest first."""
        numbers = range(self._fired_by(after) + 1, self._fired_by(until) + 1)[-MOST_COUNTED:]
        return len(numbers), [self._firing(number) for number in numbers[max(0, len(numbers) - keep) :]]

    def words(self) -> str:
        parts, left = [], round(self.seconds, 3)
        for unit in "dhm":
            count, left = divmod(left, UNITS[unit])
            parts.append((count, unit))
        return "Every " + " ".join(f"{count:g}{unit}" for count, unit in (*parts, (left, "s")) if count)

    def _firing(self, number: int) -> float:
        return float(self.anchor + number * self.seconds)

    def _fired_by(self, instant: float) -> int:
        instant = min(max(instant, self.anchor), LAST_INSTANT)
        # Division can round either way, and a firing must never count as after itself.
        guess = math.floor((instant - self.anchor) / self.seconds)
        return next(number for number in (guess + 1, guess, guess - 1) if self._firing(number) <= instant)


Schedule = Cron | Every


@functools.lru_cache(maxsize=1024)
def _firings_as_clocks_change(fields: Fields, day: date, zone: ZoneInfo) -> tuple[int, ...]:
    midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
    firings: set[int] = set()
    for seconds in fields.times:
        local = midnight + timedelta(seconds=seconds)
        # By the offsets before and after the change: in order for a time that repeats, reversed for a skipped one.
        before, after = int(local.timestamp()), int(local.replace(fold=1).timestamp())
        if before <= after:
            firings.update((before,) if fields.fixed_time else (before, after))
        elif fields.fixed_time:
            firings.add(_end_of_gap(range(after, before + 1), zone))
    return tuple(sorted(firings))


def _end_of_gap(around: range, zone: ZoneInfo) -> int:
    def offset(instant: int) -> timedelta | None:
        return datetime.fromtimestamp(instant, zone).utcoffset()

    return around[bisect.bisect_left(around, True, key=lambda instant: offset(instant) != offset(around[0]))]
