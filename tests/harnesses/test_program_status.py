import base64
from functools import reduce

import pytest

from harnesses.program_status import Report, after_program_ended, apply, deciding, parse


def encoded(text):
    return base64.b64encode(text if isinstance(text, bytes) else text.encode()).decode()


def records(*bodies):
    return reduce(apply, (parse(body.encode()) for body in bodies), {})


@pytest.mark.parametrize(
    ("body", "report"),
    [
        (
            "state=blocked:kind=permission:app=mock:msg=UnVuIHRlc3RzPw==",
            Report("blocked", kind="permission", message="Run tests?"),
        ),
        ("state=idle:zzz=1:junk", Report("idle")),
        ("state=idle:Title=YQ:msg=a b:=", Report("idle")),
        ("state=working:state=done", Report("done")),
        ("state=done:id=a:id=b/c", Report("done", "b/c")),
        ("state=working:progress=0", Report("working", progress=0)),
        ("state=blocked:progress=100", Report("blocked", progress=100)),
        ("state=working:progress=101", Report("working")),
        ("state=working:progress=-1", Report("working")),
        ("state=working:progress=1.5", Report("working")),
        ("state=done:progress=50", Report("done")),
        ("state=working:kind=question", Report("working")),
        ("state=blocked:kind=coffee", Report("blocked")),
        ("state=error:title=w6k:msg=YQ", Report("error", title="é", message="a")),
    ],
)
def test_a_report_keeps_the_fields_that_are_well_formed_and_apply(body, report):
    assert parse(body.encode()) == report


@pytest.mark.parametrize(
    "body",
    [
        *("", "msg=YQ", "state=", "state=paused", "STATE=idle"),
        *("state=clear:id=a//b", "state=clear:id=", "state=clear:id=/a", "state=clear:id=a b", "state=clear:id=é"),
        *("state=done:msg=YQpi", "state=done:msg=Y", "state=done:msg=Y-Q_"),
        *(f"state=done:title={encoded(text)}" for text in (b"\xff", "\x1b[2J", "\x7f", "\x9b")),
    ],
)
def test_a_bad_state_id_or_text_drops_the_whole_report(body):
    assert parse(body.encode()) is None


@pytest.mark.parametrize(
    ("field", "limit"),
    [
        pytest.param(lambda n: "id=" + "a" * n, 32, id="segment"),
        pytest.param(lambda n: "id=" + "/".join("a" * n), 8, id="depth"),
        pytest.param(lambda n: "id=" + (("a" * 29 + "/") * 5)[:n], 128, id="id"),
        pytest.param(lambda n: "app=" + "a" * n, 32, id="app"),
        pytest.param(lambda n: "k" * n + "=1", 16, id="key"),
        pytest.param(lambda n: "title=" + encoded("a" * n), 192, id="title"),
        pytest.param(lambda n: "msg=" + encoded("a" * n), 2048, id="message"),
        pytest.param(lambda n: "x=" + "a" * (n - len("\x1b]7501;state=idle:x=\x1b\\")), 4096, id="sequence"),
    ],
)
def test_each_limit_may_be_reached_but_not_passed(field, limit):
    assert parse(f"state=idle:{field(limit)}".encode()).state == "idle"
    assert parse(f"state=idle:{field(limit + 1)}".encode()) is None


def test_a_report_replaces_its_record_entirely():
    assert records("state=working:progress=5:msg=YQ", "state=working") == {"": Report("working")}


@pytest.mark.parametrize(
    ("clear", "left"),
    [(":id=a", ["", "ab"]), (":id=a/b", ["", "a", "ab"]), (":id=z", ["", "a", "a/b", "ab"]), ("", [])],
)
def test_clear_removes_a_record_and_its_descendants(clear, left):
    parts = (f"state=idle:id={name}" for name in ("a", "a/b", "ab"))
    assert list(records("state=idle", *parts, f"state=clear{clear}")) == left


def test_past_256_records_the_one_updated_longest_ago_goes():
    kept = records(*(f"state=idle:id={number}" for number in (*range(256), 0, 256)))
    assert set(kept) == {str(number) for number in range(257)} - {"1"}


def test_only_done_and_error_outlast_the_program():
    before = records(*(f"state={state}:id={state}" for state in ("idle", "working", "done", "blocked", "error")))
    assert list(after_program_ended(before)) == ["done", "error"]


def test_the_root_speaks_for_the_session_and_a_blocked_part_only_in_its_absence():
    assert deciding(records("state=working:id=a")) is None
    assert deciding(records("state=working", "state=error:id=a")) == Report("working")
    assert deciding(records("state=working", "state=blocked:id=a")) == Report("working")
    assert deciding(records("state=blocked:id=a")) == Report("blocked", "a")
    assert deciding(records("state=blocked:id=a", "state=blocked")) == Report("blocked")
