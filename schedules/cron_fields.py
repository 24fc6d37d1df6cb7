"""What a cron expression picks out on a calendar and a clock face. Zones are for `cron.py`.

croniter is asked about one term of one field at a time, because it misreads some combinations: it takes `5-5` for `*`,
and finds no day for "the 1st, or the second Monday".
"""

import calendar
import functools
import itertools
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

LONGEST = 500
ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
_ORDER = "minute, hour, day of the month, month and day of the week, as in '0 9 * * mon-fri'"
_RANGE = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d+))?", re.ASCII)
_NTH_WEEKDAY = re.compile(r"(\w+)#([1-5])|l(\d)|(\d|[a-z]{3})l", re.ASCII)


@dataclass(frozen=True)
class Field:
    position: int
    title: str
    low: int
    high: int
    names: tuple[str, ...] = ()  # From `low` upwards.

    def number(self, text: str) -> int:
        for number, name in enumerate(self.names, self.low):
            if text in (name.lower(), name[:3].lower()):
                return number
        if text.isascii() and text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        names = f" or {self.names[0][:3]} to {self.names[-1][:3]}" if self.names else ""
        raise ValueError(f"{text!r} is out of range for the {self.title}; use {self.low} to {self.high}{names}")


MINUTE = Field(0, "minute", 0, 59)
HOUR = Field(1, "hour", 0, 23)
DAY = Field(2, "day of the month", 1, 31)
MONTH = Field(3, "month", 1, 12, tuple(MONTHS.split()))
WEEKDAY = Field(4, "day of the week", 0, 7, tuple(WEEKDAYS.split()))


@dataclass(frozen=True)
class Choice:
    """What one field allows."""

    values: tuple[int, ...]  # In order. Sunday is 0.
    moving: tuple[str, ...]  # Days that depend on the month, in croniter's spelling: l, 15w, 5#2 and l5.
    starred: bool


@dataclass(frozen=True)
class Fields:
    minute: Choice
    hour: Choice
    day: Choice
    month: Choice
    weekday: Choice

    @property
    def either_day(self) -> bool:
        """Whether one of the two day fields is enough. As in crontab, it is unless one starts with a star."""
        return not (self.day.starred or self.weekday.starred)

    @property
    def fixed_time(self) -> bool:
        return not (self.minute.starred or self.hour.starred)

    @functools.cached_property
    def times(self) -> tuple[int, ...]:
        """Seconds after midnight, in order."""
        return tuple(3600 * hour + 60 * minute for hour in self.hour.values for minute in self.minute.values)

    def days(self, year: int, month: int) -> list[int]:
        """The days of that month, in order."""
        if month not in self.month.values:
            return []
        monday_based, length = calendar.monthrange(year, month)
        month_days = range(1, length + 1)
        by_date = {day for day in self.day.values if day <= length}
        by_weekday = {day for day in month_days if (monday_based + day) % 7 in self.weekday.values}
        for found, field, choice in (by_date, DAY, self.day), (by_weekday, WEEKDAY, self.weekday):
            for term in choice.moving:
                found.update(_moving_day(field, term, monday_based, length))
        return sorted(by_date | by_weekday if self.either_day else by_date & by_weekday)


@functools.lru_cache(maxsize=1024)  # Jobs with the same expression share its list of times.
def parse(expression: str) -> Fields:
    texts = _five_fields(expression)
    return Fields(*(_choice(field, texts[field.position]) for field in (MINUTE, HOUR, DAY, MONTH, WEEKDAY)))


def _five_fields(expression: str) -> list[str]:
    if len(expression) > LONGEST:
        raise ValueError(f"a cron expression has at most {LONGEST} characters; shorten it with ranges such as 1-5")
    spelled = expression.strip().lower()
    if spelled == "@reboot":
        raise ValueError("@reboot is not a time; name one, and a run missed while the machine was off is caught up")
    if spelled.startswith("@") and spelled not in ALIASES:
        raise ValueError(f"{spelled!r} is not a cron shorthand; use one of {', '.join(ALIASES)}")
    texts = ALIASES.get(spelled, spelled).split()
    if len(texts) == 6:
        raise ValueError(f"a sixth field, for seconds, is not supported; use --every 30s, or five fields: {_ORDER}")
    if len(texts) != 5:
        raise ValueError(f"a cron expression has five fields, not {len(texts)}; put in quotes the {_ORDER}")
    return texts


def _choice(field: Field, text: str) -> Choice:
    if text == "?" and field in (DAY, WEEKDAY):
        text = "*"
    values: set[int] = set()
    moving: set[str] = set()
    for term in text.split(","):
        if spelled := _moving_term(field, term):
            moving.add(spelled)
        else:
            values.update(_values(field, term))
    return Choice(tuple(sorted(values)), tuple(sorted(moving)), text.startswith("*"))


def _moving_term(field: Field, term: str) -> str | None:
    if field is DAY and term == "l":
        return term
    if field is DAY and re.fullmatch(r"\d+w", term):
        return f"{DAY.number(term[:-1])}w"
    if field is WEEKDAY and (found := _NTH_WEEKDAY.fullmatch(term)):
        weekday = WEEKDAY.number(found[1] or found[3] or found[4]) % 7
        return f"{weekday}#{found[2]}" if found[2] else f"l{weekday}"
    return None


@functools.lru_cache(maxsize=1024)
def _values(field: Field, term: str) -> tuple[int, ...]:
    from croniter import croniter

    found = _RANGE.fullmatch(term)
    if not found:
        raise ValueError(f"cannot read {term!r} as the {field.title}; write it like *, 5, 1-5, */2 or 1,3")
    first = field.number(found[1]) if found[1] else field.low
    last = field.number(found[2]) if found[2] else first if found[1] and not found[3] else field.high
    step, widest = int(found[3] or 1), field.high - field.low + 1
    if not 1 <= step <= widest:
        raise ValueError(f"a step for the {field.title} is 1 to {widest}, not {step}; for other intervals use --every")
    if field is WEEKDAY and first == 7:
        first, last = 0, last % 7
    if first == last:
        return (first,)
    expanded = croniter.expand(_alone(field, f"{first}-{last}/{step}"))[0][field.position]
    values = range(field.low, field.high + 1) if "*" in expanded else map(int, expanded)
    return tuple(value % 7 if field is WEEKDAY else value for value in values)


@functools.cache
def _moving_day(field: Field, term: str, monday_based: int, length: int) -> tuple[int, ...]:
    """Where a term falls in any month of this shape, if anywhere. There are only 28 shapes, so answers are kept."""
    from croniter import croniter

    months = itertools.product(range(2000, 2028), range(1, 13))
    start = next(datetime(*month, 1) for month in months if calendar.monthrange(*month) == (monday_based, length))
    found = croniter(_alone(field, term), start - timedelta(minutes=1)).get_next(datetime)
    return (found.day,) if (found.year, found.month) == (start.year, start.month) else ()


def _alone(field: Field, term: str) -> str:
    texts = ["0", "0", "*", "*", "*"]
    texts[field.position] = term
    return " ".join(texts)
