import pytest
import trio

from schedules.clock import sleep_until
from schedules.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("30", 30), (".5", 0.5), ("250ms", 0.25), (" 1H 30m ", 5400), ("2d", 172800), ("0", 0)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-1", "1h30", "nan", "5 weeks"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


async def test_a_sleep_ends_soon_after_a_suspend_that_passed_its_time(autojump_clock):
    def wall_clock():
        return trio.current_time() + (7200 if trio.current_time() > 100 else 0)

    await sleep_until(3600, wall_clock)
    assert 100 < trio.current_time() <= 130
