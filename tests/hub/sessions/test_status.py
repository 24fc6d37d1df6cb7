import math

import pytest

from harnesses.program_status import Report
from hub.sessions.status import Signal, Status, after_exit, decide, exit_code, from_report
from hub.store.records import SessionRecord


def said(state, at=math.inf, decides=True, **more):
    return Signal(Status(state, **more), at, decides)


def test_with_no_evidence_a_session_is_never_called_idle():
    assert [decide([], starting=starting).state for starting in (True, False)] == ["starting", "unknown"]
    assert decide([said("idle", decides=False)], starting=False).state == "unknown"


@pytest.mark.parametrize(
    ("signals", "state"),
    [
        ([said("working", 1), said("idle")], "working"),
        ([said("blocked", 1), said("idle")], "blocked"),
        ([said("idle", 1), said("working"), said("error")], "idle"),
        ([said("idle", 1), said("blocked")], "blocked"),
        ([said("working", 1), said("limited")], "limited"),
        ([said("working", 1), said("blocked", 2, decides=False)], "blocked"),
        ([said("working", 3), said("blocked", 2)], "working"),
        ([said("error", 3), said("limited", 2)], "limited"),
        ([said("working", 3), said("limited", 2)], "working"),
        ([said("idle", 1, decides=False), said("working")], "working"),
    ],
)
def test_a_weaker_source_can_only_raise_an_alarm_and_only_while_that_is_news(signals, state):
    assert decide(signals, starting=True).state == state


def test_what_several_sources_know_of_a_limit_is_put_together():
    signals = [said("error", 1), said("limited", 1, resets=99), said("limited", continued_by="itself")]
    assert decide(signals, starting=False) == Status("limited", resets=99, continued_by="itself")


@pytest.mark.parametrize(
    ("report", "part", "status"),
    [
        (Report("idle"), None, ("idle", "", False)),
        (Report("done"), None, ("idle", "", True)),
        (Report("error", title="Build"), None, ("error", "Build", False)),
        (Report("working", progress=0, message="Linking"), None, ("working", "Linking 0%", False)),
        (Report("blocked", kind="auth"), None, ("blocked", "auth", False)),
        (Report("working"), Report("blocked", "a", "question"), ("working", "a sub-task waits: question", False)),
    ],
)
def test_a_report_gives_the_state_and_what_it_is_about(report, part, status):
    assert from_report(report, part)[:3] == status


@pytest.mark.parametrize(
    ("code", "note", "detail", "shown"),
    [
        (0, "", "exit code 0", 0),
        (3, "", "exit code 3", 3),
        (-9, "", "killed by SIGKILL", 137),
        (-40, "", "killed by signal 40", 168),
        (None, "", "exit code unknown", None),
        (None, "its folder is gone", "its folder is gone", None),
    ],
)
def test_an_exit_is_told_as_it_was_seen_and_never_guessed(code, note, detail, shown):
    record = SessionRecord(
        id="a", name="a", harness="shell", cwd="/", project="/", size=(80, 24), created=0, code=code, note=note
    )
    assert (after_exit(record), exit_code(record)) == (Status("exited", detail), shown)
