import time

import pytest

from harnesses.program_status import Report
from hub.terminal.emulator import Emulator
from hub.terminal.screen import LONGEST_HOLD
from tests.hub.terminal.cells import lines

PROMPT, RESET = b"\x1b]133;A\a", b"\x1bc"


def report(body):
    return b"\x1b]7501;%b\x1b\\" % body.encode()


@pytest.mark.parametrize("end", [b"\a", b"\x1b\\"])
def test_the_status_query_is_answered_in_order_and_ends_as_it_was_asked(desk, end):
    screen, replies = desk.open(), []
    screen.on_reply = replies.append
    desk.write(screen, b"\x1b[5n" + report("state=idle:msg=YQ") + b"\x1b]7501;?" + end + b"\x1b[6n")
    offer = b"\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth"
    assert b"".join(replies) == b"\x1b[0n" + offer + end + b"\x1b[1;1R"


@pytest.mark.parametrize(
    ("data", "left"),
    [
        pytest.param(PROMPT, {"a": "done"}, id="prompt"),
        pytest.param(RESET, {}, id="reset"),
        pytest.param(b"\x1b[!p\x1b[?1049h", {"": "working", "a": "done"}, id="soft reset and screen switch"),
        pytest.param(report("state=clear:id=a//b"), {"": "working", "a": "done"}, id="bad id"),
        pytest.param(PROMPT + report("state=blocked"), {"": "blocked", "a": "done"}, id="prompt, then root"),
        pytest.param(PROMPT + report("state=idle:id=b"), {"a": "done", "b": "idle"}, id="prompt, then a part"),
        pytest.param(RESET + report("state=idle"), {"": "idle"}, id="reset, then root"),
        pytest.param(RESET + b"\x1b]7501;?\a", {}, id="reset, then the query"),
    ],
)
def test_a_prompt_ends_work_and_a_reset_wipes_all_wherever_a_read_ends(desk, data, left):
    screen = desk.open()
    for cut in range(len(data)):
        desk.write(screen, report("state=clear") + report("state=working") + report("state=done:id=a"))
        desk.write(screen, data[:cut])
        desk.write(screen, data[cut:])
        assert {key: record.state for key, record in screen.reports.items()} == left


@pytest.mark.parametrize("checkpoint", [False, True])
def test_status_title_and_modes_outlive_a_kill(desk, checkpoint):
    desk.write(screen := desk.open(), report("state=working:progress=5") + b"\x1b]2;build\a\x1b[?2004h")
    if checkpoint:
        screen.checkpoint()
    again = desk.open()
    assert (again.reports, again.title, again.emulator.mode(2004)) == (
        {"": Report("working", progress=5)},
        "build",
        True,
    )


def test_a_program_may_set_the_clipboard_but_not_read_it(desk):
    screen, copied, replies = desk.open(), [], []
    screen.on_copy, screen.on_reply = copied.append, replies.append
    desk.write(screen, b"\x1b]52;c;aGVsbG8=\a\x1b]52;c;?\a")
    assert copied == ["hello"]
    assert b"aGVsbG8" not in b"".join(replies)


def test_a_frame_is_not_shown_half_drawn_unless_it_never_ends(desk, monkeypatch):
    desk.write(screen := desk.open(), b"old")
    screen.picture()
    desk.write(screen, b"\x1b[?2026h\rnew")
    assert b"old" in screen.picture().rows[0]
    later = time.monotonic() + LONGEST_HOLD
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert b"new" in screen.picture().rows[0]


@pytest.mark.parametrize(("crashes", "shown"), [(1, "history"), (2, "could not restore")])
def test_output_that_crashes_two_restores_is_set_aside(desk, monkeypatch, crashes, shown):
    desk.write(desk.open(), b"history")
    with monkeypatch.context() as patch:
        patch.setattr(Emulator, "feed", lambda *_: 1 / 0)
        for _ in range(crashes):
            with pytest.raises(ZeroDivisionError):
                desk.open()
    for _ in range(3):
        assert shown in lines(desk.open().emulator)[0]
    assert (desk.folder / "set-aside" / "slot").exists() == (crashes == 2)


def test_marks_and_the_starts_of_turns_are_counted_wherever_a_read_ends(desk, tmp_path):
    turn = report("state=working") + report("state=blocked") + report("state=working") + report("state=done")
    data = PROMPT + b"\x1b]133;C\a" + report("state=idle") + turn * 2 + b"\x1b]133;D;127\x1b\\" + PROMPT
    for cut in range(1, len(data)):
        screen = desk.open(tmp_path / str(cut))
        for part in (data[:cut], data[cut:]):
            desk.write(screen, part)
        assert (screen.starts, screen.marks.running, screen.marks.code) == (3, False, 127)
        desk.screens.pop().close()
