from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import tzlocal
from hypothesis import given
from hypothesis import strategies as st

from schedules.durations import spell_duration
from schedules.times import describe, find_reset, parse_time, zone_of


def at(face, zone="Europe/Berlin"):
    return datetime.fromisoformat(face).replace(tzinfo=ZoneInfo(zone))


NOW = at("2027-01-02 17:40")  # A Saturday.


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("18:30", "2027-01-02T18:30:00+01:00"),
        (" 6pm ", "2027-01-02T18:00:00+01:00"),
        ("6:30 PM", "2027-01-02T18:30:00+01:00"),
        ("at 6:30\u202fp.m.", "2027-01-02T18:30:00+01:00"),
        ("6:30", "2027-01-03T06:30:00+01:00"),
        ("12am", "2027-01-03T00:00:00+01:00"),
        ("12pm", "2027-01-03T12:00:00+01:00"),
        ("noon", "2027-01-03T12:00:00+01:00"),
        ("midnight", "2027-01-03T00:00:00+01:00"),
        ("18:30:15", "2027-01-02T18:30:15+01:00"),
        ("tomorrow 9:00", "2027-01-03T09:00:00+01:00"),
        ("9am tomorrow", "2027-01-03T09:00:00+01:00"),
        ("today at 18:00", "2027-01-02T18:00:00+01:00"),
        ("mon 9:00", "2027-01-04T09:00:00+01:00"),
        ("friday 6pm", "2027-01-08T18:00:00+01:00"),
        ("sat 18:00", "2027-01-02T18:00:00+01:00"),
        ("9:00 on Sat", "2027-01-09T09:00:00+01:00"),
        ("jan 5 9:00", "2027-01-05T09:00:00+01:00"),
        ("Tue, Jan 5th at 9am", "2027-01-05T09:00:00+01:00"),
        ("5 Jan 2027 09:00", "2027-01-05T09:00:00+01:00"),
        ("oct 1 9:00", "2027-10-01T09:00:00+02:00"),
        ("in 2 hours", "2027-01-02T19:40:00+01:00"),
        ("in an hour and 5 mins", "2027-01-02T18:45:00+01:00"),
        ("in 1h30m", "2027-01-02T19:10:00+01:00"),
        ("2027-01-05 09:00", "2027-01-05T09:00:00+01:00"),
        ("9:00 2027-01-05", "2027-01-05T09:00:00+01:00"),
        ("2027-01-05T09:00:00.25Z", "2027-01-05T09:00:00.250000+00:00"),
        ("2027-01-05T09:00-03:30", "2027-01-05T09:00:00-03:30"),
        ("20270105T090000+0530", "2027-01-05T09:00:00+05:30"),
        ("8pm Asia/Tokyo", "2027-01-03T20:00:00+09:00"),
        ("tomorrow 8pm asia/tokyo", "2027-01-04T20:00:00+09:00"),
        ("9:00 UTC", "2027-01-03T09:00:00+00:00"),
        ("9am pst", "2027-01-02T09:00:00-08:00"),
        ("2027-11-07 1:30 EST", "2027-11-07T01:30:00-05:00"),
    ],
)
def test_times_as_people_type_them(text, instant):
    assert parse_time(text, NOW).isoformat() == instant


@pytest.mark.parametrize(
    ("cause", "texts"),
    [
        ("in the past", ["today 9:00", "yesterday 9pm", "jan 1 9:00", "dec 31 9:00", "2026-12-01T09:00Z"]),
        ("morning or evening", ["6", "at 7", "tomorrow 9", "9 tomorrow"]),
        ("two ways", ["3/4 9:00", "12/01/2027", "9:00 3.4.2027", "6.30"]),
        ("several zones", ["9:00 CST", "9am ist"]),
        ("on EDT then", ["jul 1 9:00 EST"]),
        ("start or the end", ["friday midnight"]),
        ("range or an offset", ["9:00-10:00", "tomorrow 6pm-7"]),
        ("two weeks", ["next friday 9:00"]),
        ("two days", ["mon 9:00 tomorrow"]),
        ("is a Tuesday", ["mon jan 5 9:00"]),
        (r"02:30:00\+02:00 or 2027-10-31T02:30:00\+01:00", ["oct 31 2:30"]),
        ("skipped", ["mar 28 2:30"]),
        ("no time of day", ["tomorrow", "jan 5", "2027-01-05", "friday"]),
        ("no unit", ["in 5"]),
        ("not a time of day", ["24:00", "9:60"]),
        ("mixes", ["13pm", "0am"]),
        ("not a date", ["feb 29 9:00", "2027-13-01 9:00"]),
        ("not a time zone", ["9:00 Mars/Olympus", "9:00 Europe", "9:00 +25:00", "9:00 sharp"]),
        ("not a time;", ["", "soon", "in 2 months", "in -5m", "9:00\0", "1830"]),
        ("at most", ["9" * 5000]),
        ("10 years", ["9999-12-31 23:59", "0000-01-01 0:00", "in 999999999 weeks"]),
    ],
)
def test_what_is_not_one_future_instant_is_refused_with_the_cause(cause, texts):
    for text in texts:
        with pytest.raises(ValueError, match=cause):
            parse_time(text, NOW)


@pytest.mark.parametrize(
    ("now", "text", "hours"),
    [
        ("2027-03-27 10:00", "9:00", 22),
        ("2027-10-30 10:00", "9:00", 24),
        ("2027-03-28 10:00", "2:30", 16.5),
        ("2027-03-28 01:00", "in 2 hours", 2),
        ("2027-12-30 09:00", "jan 2 9:00", 72),
    ],
)
def test_days_go_by_the_calendar_and_spans_by_elapsed_time(now, text, hours):
    assert parse_time(text, at(now)).timestamp() - at(now).timestamp() == hours * 3600


def test_an_instant_is_echoed_with_its_zone_and_distance():
    assert describe(at("2027-01-03 09:00"), NOW) == "Sun 2027-01-03 09:00 CET (Europe/Berlin), in 15h 20m"
    assert describe(at("2027-01-02 16:39:15", "UTC"), NOW) == "Sat 2027-01-02 16:39:15 UTC, 45s ago"
    assert describe(at("2027-03-28 09:00"), at("2027-03-27 09:00")).endswith("CEST (Europe/Berlin), in 23h")


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0s"), (45, "45s"), (1199.9, "20m"), (55230, "15h 20m"), (273600, "3d 4h"), (86460, "1d")]
)
def test_durations_are_spelled_in_two_units_at_most(seconds, text):
    assert spell_duration(seconds) == text


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("You've hit your 5-hour limit · resets 3:37pm (UTC)", "2027-01-03 16:37"),
        ("resets 8pm (Asia/Tokyo)", "2027-01-03 12:00"),
        ("resets Jan 5, 3pm (Europe/Berlin)", "2027-01-05 15:00"),
        ("resets Dec 31, 3pm", "2026-12-31 15:00"),
        ("resets 8pm (Japan)", "2027-01-03 12:00"),
        ("resets 9am (US/Pacific)", "2027-01-02 18:00"),
        ("resets Mon 9am", "2027-01-04 09:00"),
        ("Continuing automatically at 3:37pm · esc to cancel", "2027-01-03 15:37"),
        ("try again at 3:32 PM.", "2027-01-03 15:32"),
        ("try again\n  at 5:38 PM or upgrade", "2027-01-02 17:38"),
        ("try again at Jan 5th, 2027 3:32 PM", "2027-01-05 15:32"),
        ("try again in 2 days 3 hours 5 minutes", "2027-01-04 20:45"),
        ("retrying in 1h 59m attempt #1", "2027-01-02 19:39"),
        ("Access resets at 3:00 PM GMT+1.", "2027-01-03 15:00"),
        ("quota will reset after 2h3m4s", "2027-01-02 19:43:04"),
        ("retry in 34.5s", "2027-01-02 17:40:34.5"),
        ("usage limit reached|1798900000", "2027-01-02 15:26:40"),
        ("resets 6pm ... resets 11pm", "2027-01-02 23:00"),
        ("resets Oct 31, 2:30am", "2027-10-31 02:30"),
    ],
)
def test_the_reset_is_found_in_a_limit_message(text, instant):
    assert find_reset(text, NOW).timestamp() == at(instant).timestamp()


@pytest.mark.parametrize(
    "text", ["", "at 3pm", "try again later", "resets 25:00", "resets 3pm CST", "resets 3pm (Mars/Olympus)"]
)
def test_a_message_with_no_clear_reset_gives_none(text):
    assert find_reset(text, NOW) is None


@pytest.mark.parametrize(
    ("now", "text", "minutes"),
    [
        (at("2027-01-02 18:45", "Asia/Tokyo").astimezone(UTC), "resets 8pm (Asia/Tokyo)", 75),
        (at("2027-01-03 00:01"), "resets 11:59pm", -2),
        (at("2027-01-02 14:00", "America/Chicago"), "resets 3pm CST", 60),
        (at("2027-10-31 02:50"), "resets 2:30am", 40),
    ],
)
def test_the_wait_for_a_reset(now, text, minutes):
    assert find_reset(text, now).timestamp() - now.timestamp() == minutes * 60


WORDS = "at in on jan 5 31st feb 2027 0001 2:30 12am 99:99 mon today midnight UTC EST +14 (Asia/Tokyo) 3h 2027-03-28"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=5).map(" ".join))
def test_any_text_gives_a_future_instant_or_a_refusal(text):
    reset = find_reset(f"resets {text}", NOW)
    assert reset is None or reset.tzinfo
    with suppress(ValueError):
        assert parse_time(text, NOW).timestamp() >= NOW.timestamp()


@pytest.mark.parametrize(
    ("value", "hours"),
    [("Asia/Tokyo", 9), (":Asia/Tokyo", 9), ("", 0), ("JST-9", 9), ("CET-1CEST,M3.5.0,M10.5.0/3", 2)],
)
def test_the_zone_comes_from_tz(value, hours):
    assert datetime(2027, 7, 1, tzinfo=zone_of({"TZ": value})).utcoffset() == timedelta(hours=hours)


def test_without_tz_the_zone_is_the_machines(monkeypatch):
    monkeypatch.setattr(tzlocal, "reload_localzone", lambda: ZoneInfo("Asia/Seoul"))
    assert zone_of({}) == ZoneInfo("Asia/Seoul")


@pytest.mark.parametrize("value", ["Mars/Olympus", "Europe", "../x", "/no/such", __file__, "a\0", "x" * 999, "ABC1,,"])
def test_a_tz_that_names_no_zone_is_refused(value):
    with pytest.raises(ValueError, match="not a time zone; set TZ"):
        zone_of({"TZ": value})
