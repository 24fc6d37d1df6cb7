import pytest

from harnesses.program_status import Report
from hub.sessions.status import Status, after_exit, decide, exit_code
from hub.store.records import SessionRecord

AT_PROMPT, BUSY = Status("idle"), Status("working", "make")


def test_with_no_evidence_a_session_is_never_called_idle():
    assert [decide(None, None, starting=starting).state for starting in (True, False)] == ["starting", "unknown"]


@pytest.mark.parametrize(
    ("report", "shell", "status"),
    [
        (Report("idle"), None, Status("idle")),
        (Report("done"), None, Status("idle", finished=True)),
        (Report("error", title="Build"), None, Status("error", "Build")),
        (Report("working", progress=0, message="Linking"), None, Status("working", "Linking 0%")),
        (Report("blocked", kind="auth"), BUSY, Status("blocked", "auth")),
        (Report("working"), AT_PROMPT, AT_PROMPT),
        (None, BUSY, BUSY),
    ],
)
def test_a_report_outranks_all_but_a_shell_at_its_prompt(report, shell, status):
    assert decide(report, shell, starting=True) == status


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
