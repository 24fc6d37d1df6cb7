"""Times as people type them, and as agents print them.

The grammar is small on purpose: what it does not know, or could read in two ways, is refused and never guessed.
Instants are compared as Unix times, because Python compares datetimes of one zone by their clock faces.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from schedules.durations import UNITS, spell_duration
from schedules.zones import ABBREVIATIONS, zone_named, zone_of

__all__ = ["describe", "find_reset", "parse_time", "zone_of"]

LONGEST_TEXT = 100
YEARS_AHEAD = 10
JUST_PASSED = 300  # A limit message may be read a little after the reset that it names.

_EXAMPLES = "write it like 18:30, 6pm, tomorrow 9:00, jan 5 9:00, in 2 hours or 2030-01-05T09:00"
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_UNIT_WORDS = {
    "ms": "milliseconds?|ms",
    "s": "seconds?|secs?|s",
    "m": "minutes?|mins?|m",
    "h": "hours?|hrs?|h",
    "d": "days?|d",
    "w": "weeks?|w",
}
_SECONDS = {**UNITS, "w": 7 * UNITS["d"]}


def _any_of(names: tuple[str, ...]) -> str:
    """A pattern for these names, each whole or cut short after three letters or more."""
    return "(?:" + "|".join(name[:end] for name in names for end in range(len(name), 2, -1)) + r")\b"


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


_WEEKDAY, _MONTH = _any_of(_WEEKDAYS), _any_of(_MONTHS)
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"\d{{4}}-\d\d-\d\d|(?:{_MONTH}\.? {_NTH}|{_NTH} (?:of )?{_MONTH})\b(?:,? \d{{4}})?"
_DAY = rf"(?:{_WEEKDAY},? )?(?:{_DATE})|{_WEEKDAY}|{'|'.join(_NEAR_DAYS)}"
_MINUTES = r":\d\d(?::\d\d(?:[.,]\d+)?)?"
_CLOCK = rf"noon|midnight|\d\d?(?:{_MINUTES})? ?[ap]\.?m\b\.?|\d\d?{_MINUTES}(?![\d:])"
_OFFSET = r"(?:utc|gmt)?[+-]\d[\d:]*\b"


def _moment(zone: str) -> str:
    return (
        rf"(?:(?:on |at )?(?P<day>{_DAY})(?:,? |(?<=\d)t))?(?:at )?(?P<clock>{_CLOCK})"
        rf"(?:,? (?:on )?(?P<day_after>{_DAY}))?(?: ?\(?(?P<zone>{_OFFSET}|{zone})\)?)?"
    )


_AMOUNT = r"\d{1,9}(?:\.\d+)?|an?(?= )"
_PART = _compile(rf"({_AMOUNT}) ?({'|'.join(_UNIT_WORDS.values())})(?![a-z])")
_SPAN = rf"(?P<span>(?:{_PART.pattern}(?:,? and |,? )?)+)"
_TYPED = _compile(rf"in {_SPAN}|" + _moment(zone=r"(?<![a-z])[a-z][\w/+-]*"))
_COMPACT_ISO = _compile(r"(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)?")
# In running text, only a word that looks like a zone is one.
_RESET = _compile(
    r"limit reached\|(?P<unix>[12]\d{9})\b|\b(?:resets?|try again|retry(?:ing)?|continuing automatically):? "
    rf"(?:(?:in|after) (?:about |~)?{_SPAN}|(?:after )?"
    + _moment(zone=r"(?-i:(?<=\()[A-Z]\w*(?=\))|[A-Z]\w+/[A-Z][\w/+-]*|[A-Z]{2,4}T|MSK|Z)\b|(?:utc|gmt)\b")
    + ")"
)
_MISTAKES = {
    r"(?:^|\s)\d+([/.-])\d+(?:\1\d+)?\.?(?:,? |$)(?<!\d{4}-\d\d-\d\d )(?<!\d{4}-\d\d-\d\d)": (
        "has numbers that could be read in two ways; write a date like jan 5 or 2030-01-05, and a time like 6:30"
    ),
    rf"^(?:on )?(?:{_DAY})$": "has no time of day; add one, such as 9:00",
    rf"^(?:(?:{_DAY}),? )?(?:at )?(?:0?[1-9]|1[0-2])(?: (?:{_DAY}))?$": (
        "could be morning or evening; add am or pm, or use 24 hours, as in 18:00"
    ),
    rf"\b(?:next|this) {_WEEKDAY}": "could mean either of two weeks; give the weekday alone, or the date",
    r"^in [\d.]+$": "has no unit; write it like in 20m or in 2 hours",
}


def parse_time(text: str, now: datetime) -> datetime:
    """The future instant that the text names, in its own zone or else in that of `now`.

    Raises ValueError, with the cause and a remedy, unless there is exactly one.
    """
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"a time has at most {LONGEST_TEXT} characters; {_EXAMPLES}")
    text = " ".join(text.split())
    found = _TYPED.fullmatch(_COMPACT_ISO.sub(_spread_iso, text))
    if not found:
        causes = (cause for pattern, cause in _MISTAKES.items() if _compile(pattern).search(text))
        raise ValueError(f"{text!r} {next(causes, f'is not a time; {_EXAMPLES}')}")
    if found["span"]:
        return _after(found["span"], now)
    if found["clock"].lower() == "midnight" and _day_in(found):
        raise ValueError(f"{text!r} could be the start or the end of that day; write 0:00 or 23:59")
    if text.endswith(f"{found['clock']}{found['zone']}") and found["zone"][0] == "-" and "-" not in _day_in(found):
        raise ValueError(f"{text!r} could be a range or an offset; give one time, and an offset like UTC-7")

    abbreviation = (found["zone"] or "").upper()
    there = now.astimezone(zone_named(found["zone"])) if found["zone"] else now
    face = _clock_face(found, there, there.date())
    instant = face if max(_folds(face)) <= now.timestamp() else _only_reading(face, abbreviation)
    if instant.timestamp() <= now.timestamp():
        raise ValueError(f"{text!r} is in the past ({describe(instant, now)}); give a later time or date")
    return instant


def describe(instant: datetime, now: datetime) -> str:
    """An instant in its own zone, as in `Sun 2027-01-03 09:00 CET (Europe/Berlin), in 15h 20m`."""
    clock = instant.time().isoformat("seconds" if instant.second else "minutes")
    zone, place = instant.tzname(), getattr(instant.tzinfo, "key", None)
    named = f"{zone} ({place})" if place not in (None, zone) else zone
    ahead = instant.timestamp() - now.timestamp()
    distance = f"in {spell_duration(ahead)}" if ahead >= 0 else f"{spell_duration(-ahead)} ago"
    return f"{_WEEKDAYS[instant.weekday()][:3].title()} {instant.date()} {clock} {named}, {distance}"


def find_reset(text: str, now: datetime) -> datetime | None:
    """When the limit in an agent's message ends, which may have passed. Of several, the last is the newest."""
    for found in reversed(list(_RESET.finditer(" ".join(text.split())))):
        with suppress(ValueError):
            return _reset_in(found, now)
    return None


def _reset_in(found: re.Match[str], now: datetime) -> datetime:
    if found["unix"]:
        return datetime.fromtimestamp(int(found["unix"]), now.tzinfo)
    if found["span"]:
        return _after(found["span"], now)
    # The agent runs on this machine, so here even CST has one meaning if it is the local zone's.
    zone = now.tzinfo if found["zone"] in (None, now.tzname()) else zone_named(found["zone"])
    since = now.timestamp() - JUST_PASSED
    face = _clock_face(found, datetime.fromtimestamp(since, zone), now.astimezone(zone).date())
    # Nobody is there to ask which reading was meant. The earlier costs at most one more refusal from the agent.
    instants = [each.timestamp() for each in _readings(face)] or [face.timestamp()]
    return datetime.fromtimestamp(next((at for at in instants if at > since), instants[-1]), zone)


def _spread_iso(compact: re.Match[str]) -> str:
    return "{}-{}-{}T{}:{}:{}".format(*compact.groups("00"))


def _after(span: str, now: datetime) -> datetime:
    seconds = sum(
        (1 if amount.isalpha() else float(amount)) * _SECONDS[unit]
        for amount, word in _PART.findall(span)
        for unit, words in _UNIT_WORDS.items()
        if re.fullmatch(words, word.lower())
    )
    if seconds > YEARS_AHEAD * 366 * UNITS["d"]:
        raise ValueError(f"{span!r} is more than {YEARS_AHEAD} years; give a nearer time")
    return datetime.fromtimestamp(now.timestamp() + seconds, now.tzinfo)


def _day_in(found: re.Match[str]) -> str:
    if found["day"] and found["day_after"]:
        raise ValueError(f"{found[0]!r} names two days; give one")
    return (found["day"] or found["day_after"] or "").lower()


def _clock_face(found: re.Match[str], since: datetime, today: date) -> datetime:
    """The date and time named, in the zone of `since`. A bare time or weekday is its first after `since`."""
    clock, day = _read_clock(found["clock"].lower()), _day_in(found)
    if day in _NEAR_DAYS:
        return datetime.combine(today + timedelta(_NEAR_DAYS[day]), clock, since.tzinfo)
    if re.search(r"\d", day):
        return datetime.combine(_read_date(day, today), clock, since.tzinfo)
    faces = (datetime.combine(since.date() + timedelta(ahead), clock, since.tzinfo) for ahead in range(9))
    return next(face for face in faces if _falls_on(face, day) and max(_folds(face)) > since.timestamp())


def _falls_on(day: date, weekday: str) -> bool:
    return _WEEKDAYS[day.weekday()].startswith(weekday)


def _read_clock(text: str) -> time:
    text = {"noon": "12:00", "midnight": "0:00"}.get(text, text)
    digits = text.rstrip("apm. ")
    hours, _, rest = digits.partition(":")
    hour = int(hours)
    if digits != text:
        if not 1 <= hour <= 12:
            raise ValueError(f"{text!r} mixes the 12-hour and 24-hour clocks; write it like 6pm or 18:00")
        hour = hour % 12 + 12 * ("p" in text)
    try:
        # The hour apart, because from Python 3.14 on, 24:00 would be read as the midnight that has passed.
        return time.fromisoformat(f"00:{rest or '00'}").replace(hour=hour)
    except ValueError:
        raise ValueError(f"{text!r} is not a time of day; give one from 0:00 to 23:59") from None


def _read_date(text: str, today: date) -> date:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if named := re.search(_MONTH, text):
        month = next(number for number, name in enumerate(_MONTHS, 1) if name.startswith(named[0]))
        day, year = numbers[0], numbers[1] if numbers[1:] else _implied_year(month, numbers[0], today)
    else:
        year, month, day = numbers
    if abs(year - today.year) > YEARS_AHEAD:
        raise ValueError(f"{year} is more than {YEARS_AHEAD} years from now; check the year")
    try:
        found = date(year, month, day)
    except ValueError:
        raise ValueError(f"{text!r} is not a date in {year}; check the day and the month") from None
    if (weekday := re.match(_WEEKDAY, text)) and not _falls_on(found, weekday[0]):
        raise ValueError(f"{found} is a {_WEEKDAYS[found.weekday()].title()}; correct the weekday or the date")
    return found


def _implied_year(month: int, day: int, today: date) -> int:
    """This year, except across New Year: `jan 5` in December is coming, and `dec 31` on 1 January has just passed."""
    months_ahead = month - today.month + (day - today.day) / 31
    return today.year + (months_ahead < -6) - (months_ahead > 11.75)


def _folds(face: datetime) -> list[float]:
    """The Unix times of a clock face by the offsets before and after a change of clocks. Mostly they are one."""
    return sorted({face.replace(fold=fold).timestamp() for fold in (0, 1)})


def _readings(face: datetime) -> list[datetime]:
    """The instants at which clocks show this: one, none when they skip it, or two when they go back over it."""
    instants = (datetime.fromtimestamp(at, face.tzinfo) for at in _folds(face))
    return [each for each in instants if each.replace(tzinfo=None) == face.replace(tzinfo=None)]


def _only_reading(face: datetime, abbreviation: str) -> datetime:
    readings = _readings(face)
    if not readings:
        raise ValueError(f"{face:%Y-%m-%d %H:%M} is skipped when clocks go forward in {face.tzinfo}; give another time")
    if abbreviation in ABBREVIATIONS:
        readings = [each for each in readings if each.tzname() == abbreviation]
        if not readings:
            raise ValueError(f"{face.tzinfo} is on {face.tzname()} then, not {abbreviation}; write the zone's name")
    if len(readings) > 1:
        both = " or ".join(each.isoformat() for each in readings)
        raise ValueError(f"{face:%H:%M} comes twice when clocks go back in {face.tzinfo}; write {both}")
    return readings[0]
