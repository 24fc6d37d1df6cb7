from contextlib import aclosing

import trio
from trio.testing import wait_all_tasks_blocked

from hub.sessions.board import EVENTS_KEPT, Board, Entry
from hub.store.records import SessionRecord


async def test_a_reader_gets_the_events_from_when_it_asked_and_waits_for_more():
    board = Board()

    async def later():
        await wait_all_tasks_blocked()
        board.changed()
        board.changed("second")

    board.changed("earlier")
    async with aclosing(board.events()) as events, trio.open_nursery() as tasks:
        board.changed("first")
        tasks.start_soon(later)
        assert [(await anext(events))["event"] for _ in range(2)] == ["first", "second"]


async def test_a_lagging_reader_is_told_how_many_it_missed_and_gets_the_rest():
    board = Board()
    async with aclosing(board.events()) as events:
        for number in range(EVENTS_KEPT + 5):
            board.changed("tick", number=number)
        notice, *rest = [await anext(events) for _ in range(EVENTS_KEPT + 1)]
    assert (notice["event"], notice["missed"]) == ("lagged", 5)
    assert [event["number"] for event in rest] == list(range(5, EVENTS_KEPT + 5))


def test_a_name_means_the_running_session_or_else_the_newest():
    board, common = Board(), {"name": "build", "harness": "shell", "cwd": "/", "project": "/", "size": (80, 24)}
    for created, (key, phase) in enumerate({"a": "running", "b": "ended", "c": "ended"}.items()):
        board.sessions[key] = Entry(SessionRecord(id=key, phase=phase, created=created, **common))
    assert (board.named("build").id, board.named("b").id, board.named("other")) == ("a", "b", None)
    del board.sessions["a"]
    assert board.named("build").id == "c"
