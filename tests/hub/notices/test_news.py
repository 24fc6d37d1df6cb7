import math

import pytest

from hub.notices.bulletin import LONGEST_DETAIL, bulletin
from hub.notices.news import QUICK_RUN, TIME_TO_ANSWER, Notice, notice_of, subject_of
from hub.notices.pacing import A_REPEAT, A_WAITING_AGENT, ANY_NEWS, Pacer, Told


def event(kind, state, **facts):
    return {"event": kind, "id": "7", "name": "api", "state": state, "detail": None, **facts}


@pytest.mark.parametrize(
    ("happened", "headline"),
    [
        (event("run", "passed"), "Job api passed"),
        (event("run", "failed"), "Job api failed"),
        (event("run", "timed-out"), "Job api timed out"),
        (event("run", "interrupted"), "Job api was interrupted"),
        (event("run", "missed"), "Job api missed its time"),
        (event("run", "running", trigger="watch"), "Job api started after a file change"),
        (event("run", "passed", trigger="watch"), "Job api passed after a file change"),
        (event("run", "running", trigger="cron"), None),
        (event("run", "waiting", trigger="watch"), None),
        (event("run", "skipped", guard="overlap"), None),
        (event("run", "skipped", guard="spending"), "Job api was kept from running"),
        (event("run", "skipped", guard="loop"), "Job api was kept from running"),
        (event("run", "skipped", guard=None, detail="stopped a loop"), None),
        (event("job", "paused", detail="it failed 5 times"), "Job api paused itself"),
        (event("job", "paused"), None),
        (event("state", "blocked"), "api is waiting for you"),
        (event("state", "limited"), "api hit a usage limit"),
        (event("state", "error"), "api stopped on an error"),
        (event("state", "idle"), None),
        (event("renamed", "blocked"), None),
        (event("exited", "exited"), None),
        (event("message", "delivered", sender="review"), "A message from review to api was delivered"),
        (event("message", "delivered", sender=None), None),
        (event("message", "delivered", sender="roost"), None),
        (event("message", "delivered", sender="job nightly"), None),
        (event("message", "queued", sender="review"), None),
        (event("message", "unconfirmed", sender=None), "A message from you to api is unconfirmed"),
        (event("message", "failed", sender="job nightly"), "A message from job nightly to api failed"),
        (event("message", "expired", sender="roost"), "A message from roost to api expired"),
        (event("held", "held", sender="review"), "A message from review to api is still held"),
        ({"event": "lagged", "missed": 3}, "Too much happened to tell it all"),
        ({"event": "notice", "title": "Job api failed", "body": ""}, None),
    ],
)
def test_what_is_worth_a_notice(happened, headline):
    notice = notice_of(happened)
    assert (notice and notice.headline) == headline


def test_a_detail_is_one_short_line_without_controls():
    body = bulletin([Told(Notice("job failed", "a\n\x1b]0;b\x07\0" + "c" * 100_000))]).body
    assert body.isprintable()
    assert len(body) == LONGEST_DETAIL


def play(arrivals, watched=False):
    """The time and the news of each bulletin, for notices or for events."""
    pacer, sent = Pacer(), []
    for now, news in [*arrivals, (math.inf, None)]:
        while (due := pacer.due) < now:
            sent.append((due, pacer.take(due)))
        if isinstance(news, dict):
            pacer.moved_on(subject_of(news), watched=watched)
        if (notice := notice_of(news, watched=watched) if isinstance(news, dict) else news) and (
            pacer.add(notice, now) <= now
        ):
            sent.append((now, pacer.take(now)))
    if all(isinstance(news, Notice) and not news.subject for _, news in arrivals):
        assert sum(told.times for _, news in sent for told in news) == len(arrivals), "each is told exactly once"
    return sent


def titles(sent):
    return [(at, bulletin(news).title) for at, news in sent]


def watch_run(start, seconds, end="passed"):
    return [(start, event("run", "running", trigger="watch")), (start + seconds, event("run", end, trigger="watch"))]


def test_a_quick_watch_run_is_one_notice_a_slow_one_two_and_one_with_nothing_to_do_none():
    assert titles(play(watch_run(0, 2))) == [(2, "Job api passed after a file change")]
    assert titles(play(watch_run(0, 90))) == [
        (QUICK_RUN, "Job api started after a file change"),
        (90, "Job api passed after a file change"),
    ]
    assert play(watch_run(0, 2, "skipped")) == []


@pytest.mark.parametrize(("seconds", "most"), [(1, 12), (20, 24)])
def test_a_working_day_of_saves_is_no_nuisance(seconds, most):
    assert len(play([each for at in range(0, 8 * 3600, 30) for each in watch_run(at, seconds)])) <= most


def test_a_person_with_the_session_on_show_gets_time_to_answer_first():
    asks = (0, event("state", "blocked"))
    assert play([asks, (TIME_TO_ANSWER - 1, event("state", "working"))], watched=True) == []
    assert titles(play([asks, (1, Notice("other"))], watched=True)) == [
        (1, "other"),
        (TIME_TO_ANSWER, "api is waiting for you"),
    ]


def test_the_first_goes_at_once_and_the_rest_of_a_burst_as_one():
    sent = play([(number / 1000, Notice(f"job {number}")) for number in range(1000)])
    assert [(at, len(news)) for at, news in sent] == [(0, 1), (ANY_NEWS.first, 999)]


@pytest.mark.parametrize("jobs", [1, 50])
def test_every_minute_jobs_settle_to_one_bulletin_an_hour(jobs):
    day = [(60 * minute + job, Notice(f"job {job}", trouble=False)) for minute in range(1440) for job in range(jobs)]
    times = [at for at, _ in play(day)]
    assert len(times) <= 24 + 8, "one an hour, and a few while the spells grow"
    assert times[-1] - times[-2] == A_REPEAT.longest


def test_a_flapping_agent_settles_to_the_longest_spell():
    times = [at for at, _ in play([(second, Notice("api waits", subject="1")) for second in range(0, 3600, 2)])]
    assert len(times) <= 9
    assert times[-1] - times[-2] == A_WAITING_AGENT.longest


def test_a_failure_does_not_wait_behind_routine_repeats_and_leads_them():
    passed, failed = Notice("tick passed", trouble=False), Notice("tick failed")
    at, news = play([*((60 * minute, passed) for minute in range(40)), (2400, failed)])[-1]
    assert at == 2400
    assert [told.notice for told in news] == [failed, passed]


def test_an_hourly_job_is_always_told_at_once():
    hours = [3600 * hour - hour for hour in range(24)]
    assert [at for at, _ in play([(at, Notice("hourly passed")) for at in hours])] == hours


@pytest.mark.parametrize(("watched", "due"), [(True, ANY_NEWS.first), (False, A_WAITING_AGENT.first)])
def test_a_need_that_passed_is_dropped_and_one_that_a_person_met_is_forgotten(watched, due):
    pacer, need = Pacer(), Notice("api waits", subject="1")
    pacer.add(need, 0)
    pacer.take(0)
    pacer.add(need, 0)
    pacer.moved_on("1", watched=watched)
    assert pacer.due == math.inf
    pacer.add(need, 0)
    assert pacer.due == due


def test_a_summary_is_short_and_counts_the_rest():
    news = [Told(Notice(f"job {number}", "why"), 2 if number < 2 else 1) for number in range(9)]
    title, body, _ = bulletin(news)
    assert title == "job 0 (2 times) (+8 more)"
    assert body.splitlines() == ["why", "job 1 (2 times)", "job 2", "job 3", "job 4", "job 5", "and 3 more"]
