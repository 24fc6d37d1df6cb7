from datetime import UTC

import pytest

from hub.console.mail import Mail
from hub.console.sidebar import Sidebar
from hub.sessions.board import Entry
from hub.sessions.digest import Gauge
from hub.sessions.status import Status
from hub.store.records import SessionRecord
from hub.ui.lines import width_of

GAUGE = Gauge("vendor/mock-large-20250101", 84_000, 200_000, 1.5)


def entry(name, status=Status("idle"), gauge=GAUGE):  # noqa: B008
    record = SessionRecord(id=name, name=name, harness="mock", cwd="/p", project="/p", size=(80, 24), created=0)
    return Entry(record, status, gauge=gauge)


def shown(entries, width=28, height=30, mail=Mail()):  # noqa: B008
    sidebar = Sidebar(entries, {each.id: mail for each in entries}, entries[0].id, UTC, width)
    rows = [build() for build in sidebar.rows([], height)[0]]
    assert {width_of(row) for row in [sidebar.title(), *rows]} == {width}
    return [" ".join("".join(span.text for span in row).strip("▌").split()) for row in rows[2:]]


@pytest.mark.parametrize(("gauge", "row"), [(GAUGE, "large 42% $1.50"), (Gauge("m", 84_000), "m 84k")])
def test_context_is_a_share_where_the_window_is_known_and_tokens_otherwise(gauge, row):
    assert shown([entry("api", gauge=gauge)]) == ["○ api idle", "mock", row]


def test_at_its_narrowest_it_keeps_the_name_the_marks_and_the_amounts():
    rows = shown([entry("api", Status("working"))], width=16, mail=Mail(10_000, 2, 10_000, "it is working"))
    assert rows == ["● api !2 ‖10k", "mock", "42% $1.50"]


def test_with_less_room_a_session_keeps_the_row_that_says_most():
    entries = [entry("a"), entry("b"), entry("c", Status("working", "Testing"))]
    assert shown(entries, height=9)[3:] == ["○ b idle", "large 42% $1.50", "● c working", "Testing"]


def test_among_fifty_only_the_focused_and_those_that_need_a_person_have_more_than_a_row():
    entries = [entry("here"), entry("asks", Status("blocked", "Push?")), *(entry(f"s{n}") for n in range(48))]
    rows = shown(entries)
    assert (rows[2:6], len(rows)) == (["large 42% $1.50", "▲ asks blocked", "Push?", "○ s0 idle"], 53)
