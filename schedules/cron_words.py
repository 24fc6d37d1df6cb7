"""A cron expression in plain English.

The words come from the values that fire, not from how they were written: `*/7` is not "every 7 minutes".
"""

import itertools
from collections.abc import Callable, Sequence

from schedules.cron_fields import MONTH, WEEKDAY, Choice, Fields

MOST_TIMES_LISTED = 6
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def spell(fields: Fields) -> str:
    months = fields.month.values
    in_months = f"in {_runs(months, lambda month: MONTH.names[month - 1])}" if len(months) < 12 else ""
    return ", ".join(filter(None, (_times(fields), _days(fields), in_months)))


def _times(fields: Fields) -> str:
    minutes, hours = fields.minute.values, fields.hour.values
    if len(fields.times) <= MOST_TIMES_LISTED:
        return f"At {_listed([_clock(time) for time in fields.times])}"
    if len(minutes) == 1 and len(hours) < 24 and (step := _step(hours)):
        return f"{_every(step, 'hour')} from {_clock(fields.times[0])} to {_clock(fields.times[-1])}"
    if minutes[0] == 0 and (step := _step((*minutes, 60))):
        pace = "Every hour" if step == 60 else _every(step, "minute")
        if len(hours) == 24:
            return pace
        if step < 60:
            spans = [f"from {run[0]:02}:00 to {run[-1]:02}:{minutes[-1]}" for run in _consecutive(hours)]
            return f"{pace} {_listed(spans)}"
    of_hours = "every hour" if len(hours) == 24 else _numbered("hour", hours)
    return f"At {_numbered('minute', minutes)} of {of_hours}"


def _days(fields: Fields) -> str:
    any_date, any_weekday = len(fields.day.values) == 31, len(fields.weekday.values) == 7
    if (any_date or any_weekday) if fields.either_day else (any_date and any_weekday):
        return "every day" if fields.fixed_time else ""
    dates, weekdays = _dates(fields.day), _weekdays(fields.weekday)
    if any_weekday:
        return f"on {dates}"
    if any_date:
        return weekdays if " to " in weekdays else f"on {weekdays}"
    return f"on {dates} and also on {weekdays}" if fields.either_day else f"on {dates}, but only on {weekdays}"


def _dates(day: Choice) -> str:
    parts = [_numbered("day", day.values)] if day.values else []
    parts += ["the last day" if term == "l" else f"the weekday nearest day {term[:-1]}" for term in day.moving]
    return f"{_listed(parts)} of the month"


def _weekdays(weekday: Choice) -> str:
    monday_first = sorted(value or 7 for value in weekday.values)
    parts = [_runs(monday_first, lambda value: WEEKDAY.names[value % 7])] if monday_first else []
    for term in weekday.moving:
        value, _, nth = term.removeprefix("l").partition("#")
        parts.append(f"the {_ORDINALS[int(nth) - 1] if nth else 'last'} {WEEKDAY.names[int(value)]} of the month")
    return _listed(parts)


def _step(values: Sequence[int]) -> int | None:
    """The distance between neighbours, if it is always the same."""
    steps = {later - earlier for earlier, later in itertools.pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


def _consecutive(values: Sequence[int]) -> list[list[int]]:
    groups = itertools.groupby(enumerate(values), lambda pair: pair[1] - pair[0])
    return [[value for _, value in group] for _, group in groups]


def _runs(values: Sequence[int], name: Callable[[int], str] = str) -> str:
    parts: list[str] = []
    for run in _consecutive(values):
        parts += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return _listed(parts)


def _numbered(unit: str, values: Sequence[int]) -> str:
    return f"{unit}{'s' if len(values) > 1 else ''} {_runs(values)}"


def _every(step: int, unit: str) -> str:
    return f"Every {unit}" if step == 1 else f"Every {step} {unit}s"


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
