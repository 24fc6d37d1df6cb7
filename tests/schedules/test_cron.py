import itertools
import random
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from schedules.cron import MOST_COUNTED, Cron, Every, Schedule, machine_zone_name

DAY = 86400
YEAR = 365 * DAY
NEW_YORK = "America/New_York"
ODD_CHANGES = ["Australia/Lord_Howe", "America/Santiago", "America/Havana", "America/Nuuk"]


def at(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


START = at("2027-01-01T00:00Z")


def firings(schedule: Schedule, after: float, count: int) -> list[float]:
    found = [after]
    for _ in range(count):
        following = schedule.next_after(found[-1])
        assert following is not None
        found.append(following)
    return found[1:]


@pytest.mark.parametrize(
    ("expression", "zone", "after", "expected"),
    [
        ("30 1 * * *", NEW_YORK, "2027-11-07T00:00-04", "2027-11-07T01:30-04 2027-11-08T01:30-05"),
        ("30 1 * * *", NEW_YORK, "2027-11-07T01:10-05", "2027-11-08T01:30-05"),
        ("30 2 * * *", NEW_YORK, "2027-03-14T00:00-05", "2027-03-14T03:00-04 2027-03-15T02:30-04"),
        ("0,20,40 2,3 * * *", NEW_YORK, "2027-03-14T00:00-05", "2027-03-14T03:00-04 2027-03-14T03:20-04"),
        ("*/30 * * * *", NEW_YORK, "2027-11-07T01:00-04", "2027-11-07T01:30-04 2027-11-07T01:00-05"),
        ("0 9 * * 1-5", "Europe/Berlin", "2027-03-26T09:00+01", "2027-03-29T09:00+02"),
        ("15 2 * * *", "Australia/Lord_Howe", "2027-10-03T00:00+10:30", "2027-10-03T02:30+11"),
        ("0 9 * * *", "Pacific/Apia", "2011-12-29T09:00-10", "2011-12-31T00:00+14 2011-12-31T09:00+14"),
        ("0 0 29 2 */7", "UTC", "2088-03-01T00:00Z", "2128-02-29T00:00Z"),
        ("0 0 15W * *", "UTC", "2027-05-01T00:00Z", "2027-05-14T00:00Z 2027-06-15T00:00Z"),
        ("0 0 1 * mon#2", "UTC", "2027-01-01T00:00Z", "2027-01-11T00:00Z 2027-02-01T00:00Z"),
        ("0 0 30 2 mon", "UTC", "2027-01-01T00:00Z", "2027-02-01T00:00Z"),
    ],
)
def test_it_fires_when_promised(expression: str, zone: str, after: str, expected: str) -> None:
    times = [at(text) for text in expected.split()]
    assert firings(Cron(expression, zone), at(after), len(times)) == times


@pytest.mark.parametrize(
    ("expression", "plain"),
    [
        ("  0\t9  * JaN  MoN \n", "0 9 * 1 1"),
        ("5-5 * * * *", "5 * * * *"),
        ("5-5/2 * * * *", "5 * * * *"),
        ("0 0 * * mon-1", "0 0 * * 1"),
        ("0 0 * * 7-2", "0 0 * * 0,1,2"),
        ("0 0 * * 0-7", "0 0 * * *"),
    ],
)
def test_other_spellings_mean_the_same(expression: str, plain: str) -> None:
    assert firings(Cron(expression, "UTC"), START, 20) == firings(Cron(plain, "UTC"), START, 20)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "five fields, not 0"),
        ("0 9 * *", "five fields, not 4"),
        ("0 0 9 * * *", "sixth field, for seconds"),
        ("@Reboot", "@reboot is not a time"),
        ("@fortnightly", "use one of @hourly"),
        ("60 * * * *", "minute; use 0 to 59"),
        ("0 9-24 * * *", "hour; use 0 to 23"),
        ("0 0 0 * *", "day of the month; use 1 to 31"),
        ("0 0 * mon *", "month; use 1 to 12 or Jan to Dec"),
        ("0 0 * * 8", "day of the week; use 0 to 7"),
        ("*/0 * * * *", "1 to 60, not 0"),
        ("*/90 * * * *", "use --every"),
        ("1,,2 * * * *", "cannot read ''"),
        ("٣ * * * *", "cannot read"),
        ("R * * * *", "out of range"),
        ("0 0 * * 1#6", "cannot read '1#6'"),
        ("0 0 30 2 *", "never fire"),
        ("0 0 31 apr,jun *", "never fire"),
        ("0 0 */31 * mon#2", "never fire"),
        ("1," * 300 + "1 * * * *", "at most 500 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_expression_is_refused_with_its_cause(expression: str, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Cron(expression, "UTC")


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ("Europe/Berln", "did you mean Europe/Berlin"),
        ("new york", "did you mean America/New_York"),
        ("IST", "Asia/Kolkata"),
        ("GMT+1", "name one like"),
        ("../../etc/passwd", "name one like"),
        ("", "name one like"),
    ],
)
def test_an_unknown_zone_is_refused_with_the_nearest(zone: str, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Cron("@daily", zone)


def test_a_zone_is_stored_under_its_own_name() -> None:
    assert Cron("@daily", "europe/BERLIN").zone_name == "Europe/Berlin"
    assert Cron("@daily", "pst").zone_name == "America/Los_Angeles"


def test_the_callers_zone_comes_before_the_machines(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("tzlocal.reload_localzone", lambda: ZoneInfo("Asia/Seoul"))
    assert machine_zone_name({"TZ": ":Europe/Paris"}) == "Europe/Paris"
    assert machine_zone_name({"TZ": "/usr/share/zoneinfo/Europe/Rome"}) == "Europe/Rome"
    assert machine_zone_name({"TZ": ""}) == "UTC"
    assert machine_zone_name({"TZ": "XYZ-3"}) == machine_zone_name({}) == "Asia/Seoul"


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("0 9 * * 1-5", "At 09:00, Monday to Friday"),
        ("@daily", "At 00:00, every day"),
        ("@hourly", "Every hour"),
        ("@yearly", "At 00:00, on day 1 of the month, in January"),
        ("* * * * *", "Every minute"),
        ("5-5 * * * *", "At minute 5 of every hour"),
        ("*/25 * * * *", "At minutes 0, 25 and 50 of every hour"),
        ("*/15 9-17 * * sat,sun", "Every 15 minutes from 09:00 to 17:45, on Saturday and Sunday"),
        ("30 */2 * * *", "Every 2 hours from 00:30 to 22:30"),
        ("0 0 13 * 5", "At 00:00, on day 13 of the month and also on Friday"),
        ("0 0 1-31 * 5", "At 00:00, every day"),
        ("0 0 */10 * 1", "At 00:00, on days 1, 11, 21 and 31 of the month, but only on Monday"),
        ("0 8,20 L * *", "At 08:00 and 20:00, on the last day of the month"),
        ("0 0 * * 2#2,5L", "At 00:00, on the second Tuesday of the month and the last Friday of the month"),
    ],
)
def test_it_says_what_it_means(expression: str, words: str) -> None:
    assert Cron(expression, "europe/berlin").words() == f"{words} (Europe/Berlin)"


def test_a_year_of_minutes_is_capped_and_ends_with_the_latest() -> None:
    end = START + YEAR
    for schedule in Cron("* * * * *", NEW_YORK), Every(60, START):
        assert schedule.between(START, end, 2) == (MOST_COUNTED, [end - 60, end])
        assert schedule.between(START, START + 180, 0) == (3, [])
        assert schedule.between(end, START, 2) == (0, [])
        assert schedule.next_after(1e18) is None


def test_an_interval_never_repeats_or_drops_a_firing_by_rounding() -> None:
    every = Every(1.1, START + 0.3)
    expected = [START + 0.3 + number * 1.1 for number in range(1, 2001)]
    assert firings(every, 0, 2000) == expected
    assert every.between(expected[9], expected[-1], 3) == (1990, expected[-3:])


@pytest.mark.parametrize(("seconds", "words"), [(1200, "20m"), (1.5, "1.5s"), (90061, "1d 1h 1m 1s")])
def test_an_interval_is_spelled_exactly(seconds: float, words: str) -> None:
    assert Every(seconds, START).words() == f"Every {words}"


@pytest.mark.parametrize("seconds", [0.5, 0, -1, float("nan"), float("inf")])
def test_a_bad_interval_is_refused(seconds: float) -> None:
    with pytest.raises(ValueError, match="; use"):
        Every(seconds, START)


def test_croniter_is_imported_on_first_use() -> None:
    check = "import sys, schedules.cron; print('croniter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], env={}, text=True) == "False\n"


def random_expression(chance: random.Random) -> str:
    def field(low: int, high: int, *others: str) -> str:
        first, last = sorted(chance.choices(range(low, high + 1), k=2))
        step = chance.randint(1, min(high, 20))
        plain = ["*", f"*/{step}", f"{first}", f"{first},{last}", f"{first}-{last}", f"{first}-{last}/{step}"]
        return chance.choice([*plain, f"{first}/{step}", *others])

    times = [field(0, 59, "0", "30"), field(0, 23, "0", "1", "2", "0-3", "0,23", "23")]
    if chance.random() < 0.6:  # Most must fire on the night of the change.
        return " ".join([*times, "* * *"])
    return " ".join([*times, field(1, 31, "*", "L"), field(1, 12, "*", "*"), field(0, 7, "*", "0#2", "6L", "1,5#5")])


def clock_changes(zone: ZoneInfo) -> list[float]:
    hours = [START + 3600 * hour for hour in range(365 * 24)]
    offsets = [datetime.fromtimestamp(hour, zone).utcoffset() for hour in hours]
    return [hour for hour, (old, new) in zip(hours, itertools.pairwise(offsets), strict=False) if old != new]


def by_cronsim(expression: str, zone: ZoneInfo, after: float, count: int) -> list[float]:
    """cronsim's firings, less two deliberate differences.

    Begun in a repeated hour, cronsim gives times already past. And for a starred minute or hour it loses its place
    where the clocks move by half an hour or at midnight, so there it is asked only which clock readings match.
    """
    if zone.key in ODD_CHANGES and any(field.startswith("*") for field in expression.split()[:2]):
        start = datetime.fromtimestamp(after - 7200, zone).replace(tzinfo=None)
        times = sorted(
            {
                instant
                for reading in itertools.islice(CronSim(expression, start), count + 250)
                for instant in (reading.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
                if datetime.fromtimestamp(instant, zone).replace(tzinfo=None) == reading
            }
        )
        return [time for time in times if time > after][:count]
    moments = CronSim(expression, datetime.fromtimestamp(after, zone))
    return list(itertools.islice((moment.timestamp() for moment in moments if moment.timestamp() > after), count))


@pytest.mark.parametrize("name", [NEW_YORK, "Europe/London", "Pacific/Auckland", *ODD_CHANGES])
def test_firings_match_cronsim_as_the_clocks_change(name: str) -> None:
    chance, zone = random.Random(name), ZoneInfo(name)
    changes = clock_changes(zone)
    assert len(changes) == 2
    for _ in range(150):
        expression = random_expression(chance)
        after = chance.choice(changes) + chance.uniform(-1, 1) * chance.choice([7200, DAY])
        try:
            expected = by_cronsim(expression, zone, after, 12)
        except CronSimError:
            expected = []
        if not expected:
            with pytest.raises(ValueError, match="never fire"):
                Cron(expression, name)
            continue
        cron = Cron(expression, name)
        assert firings(cron, after, 12) == expected, (expression, after)
        assert cron.between(after, expected[-1], 5) == (12, expected[-5:]), (expression, after)
        assert cron.words()


@pytest.mark.parametrize(
    ("expression", "plain"),
    [
        pytest.param("@WEEKLY", "0 0 * * 0", id="shorthands"),
        pytest.param("0 22-2 * * fri-mon", "0 22,23,0,1,2 * * 5,6,0,1", id="ranges that wrap"),
        pytest.param("0 0 * march monday", "0 0 * 3 1", id="whole names"),
        pytest.param("0 0 ? * L5", "0 0 * * 5L", id="a question mark, and L first"),
    ],
)
def test_it_deliberately_reads_more_than_cronsim(expression: str, plain: str) -> None:
    with pytest.raises(CronSimError):
        CronSim(expression, datetime.fromtimestamp(START, UTC))
    assert firings(Cron(expression, "UTC"), START, 30) == by_cronsim(plain, ZoneInfo("UTC"), START, 30)


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param("*/5 * * * * *", id="seconds"),
        pytest.param("*/90 * * * *", id="a step wider than its field"),
        pytest.param("0 0 LW * *", id="the last weekday"),
    ],
)
def test_it_deliberately_refuses_some_that_cronsim_reads(expression: str) -> None:
    assert by_cronsim(expression, ZoneInfo("UTC"), START, 1)
    with pytest.raises(ValueError, match=" use "):
        Cron(expression, "UTC")
