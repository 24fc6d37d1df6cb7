import os
import resource
import shutil
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harnesses.program_status import Report
from hub.terminal import recording
from hub.terminal.emulator import LONGEST_SEQUENCE, Size
from hub.terminal.recording import SLOT, Recording
from tests.hub.terminal.cells import cells, lines

WHERE = b"\x1b[6n"


def killed_at_every_line(folder, work):
    """A copy of each state that the folder is in between two lines of the recording's code, in order."""
    states = []

    def trace(frame, *_):
        if frame.f_code.co_filename != recording.__file__:
            return None
        if (state := {file.name: file.read_bytes() for file in folder.iterdir()}) not in states:
            states.append(state)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    copies = [folder.with_name(f"{folder.name}-{number}") for number in range(len(states))]
    for copy, state in zip(copies, states, strict=True):
        copy.mkdir()
        for name, content in state.items():
            (copy / name).write_bytes(content)
    return copies


@contextmanager
def no_file_grows_past(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_goes_on(desk, folder, expected):
    """It comes back whole with nothing to answer, and what it records next outlives a second kill."""
    screen = desk.open(folder)
    assert (lines(screen.emulator), screen.unanswered) == (expected, [])
    desk.write(screen, b"\r\nlater")
    screen.resize(Size(25, 4))
    desk.write(screen, b"\r\nlast")
    again = desk.open(folder)
    assert (lines(again.emulator), again.unanswered, again.written) == (
        [*expected, "later", "last"],
        [],
        screen.written,
    )


@pytest.mark.parametrize(
    "step",
    [lambda screen: screen.checkpoint(), lambda screen: screen.resize(Size(30, 5))],
    ids=["checkpoint", "resize"],
)
def test_a_kill_between_any_two_steps_loses_nothing_and_doubles_nothing(desk, step):
    desk.write(screen := desk.open(), b"one\r\n" + WHERE)
    screen.inject(b"two" + WHERE)
    folders = killed_at_every_line(desk.folder, lambda: step(screen))
    assert len(folders) >= 5
    for folder in folders:
        assert_goes_on(desk, folder, ["one", "two"])


def test_a_kill_during_the_read_that_empties_the_slot_keeps_all_that_was_read(desk):
    written = [f"{number:014}" for number in range(3840)]
    desk.write(screen := desk.open(), "".join(f"\r\n{line}" for line in written).encode())
    folders = killed_at_every_line(desk.folder, lambda: desk.write(screen, b"\r\nnew"))
    restored = [lines(desk.open(folder).emulator)[1:] for folder in folders]
    assert len(restored) >= 6
    assert restored == [written] * (len(restored) - 2) + [[*written, "new"]] * 2


def test_a_kill_during_a_restore_loses_nothing(desk):
    desk.write(screen := desk.open(), b"one\r\ntwo")
    for first in killed_at_every_line(desk.folder, screen.checkpoint):
        for second in killed_at_every_line(first, lambda: list(Recording(first).replay())):  # noqa: B023
            assert_goes_on(desk, second, ["one", "two"])


@pytest.mark.parametrize("missing", [1, 7, 8, 9, 20])
def test_a_torn_last_record_is_made_good_from_the_slot(desk, missing):
    desk.write(screen := desk.open(), b"one\r\ntwo")
    slot = (desk.folder / "slot").read_bytes()
    screen.inject(b"")  # Appends what the slot holds to the journal.
    (desk.folder / "slot").write_bytes(slot)
    os.truncate(journal := desk.folder / "journal", journal.stat().st_size - missing)
    assert_goes_on(desk, desk.folder, ["one", "two"])


def test_a_query_that_was_read_but_not_fed_is_answered_exactly_once(desk):
    desk.write(desk.open(), b"a" + WHERE + b"b\x1b[")
    with closing(Recording(desk.folder)) as dying:
        list(dying.replay())
        os.write(desk.writer, b"6nc" + WHERE)
        dying.read(desk.reader)
    assert desk.open().unanswered == [b"\x1b[1;3R", b"\x1b[1;4R"]
    assert_goes_on(desk, desk.folder, ["abc"])


def test_nul_bytes_in_the_output_are_not_taken_for_its_end(desk):
    desk.write(desk.open(), b"a\0\0b\0\0")
    assert desk.open().written == 6
    assert_goes_on(desk, desk.folder, ["ab"])


def test_resizes_are_replayed_in_their_place_among_the_output(desk):
    screen = desk.open()
    for cols in (5, 12, 8):
        screen.resize(Size(cols, 4))
        desk.write(screen, b"\x1b[99C|\r\n")
    screen.resize(Size(30, 6))
    emulator = desk.open().emulator
    assert (emulator.size, [len(line) for line in lines(emulator)]) == (Size(30, 6), [5, 12, 8])


def test_a_checkpoint_replaces_the_output_before_it(desk):
    desk.write(screen := desk.open(), b"\rprogress" * SLOT)
    assert screen.backlog > 8 * SLOT
    screen.checkpoint()
    assert (screen.backlog, desk.open().written) == (0, 9 * SLOT)
    assert (desk.folder / "journal").stat().st_size < SLOT


def test_a_checkpoint_inside_an_overlong_sequence_is_put_off_and_loses_nothing(desk, caplog):
    desk.write(screen := desk.open(), b"kept\x1b]9999;" + b"x" * (LONGEST_SEQUENCE + 1))
    screen.checkpoint()
    assert "no checkpoint" in caplog.text
    desk.write(screen, b"\a")
    assert_goes_on(desk, desk.folder, ["kept"])


@pytest.mark.parametrize("room", [0, 5])
def test_a_full_disk_spares_the_live_screen_and_the_next_checkpoint_closes_the_gap(desk, room):
    (screen := desk.open()).inject(b"one")
    screen.inject(b"")
    journal = (desk.folder / "journal").read_bytes()
    with no_file_grows_past(len(journal) + room):
        desk.write(screen, b"\r\ntwo")
        screen.resize(Size(30, 4))
        screen.checkpoint()
    assert (desk.folder / "journal").read_bytes() == journal
    assert lines(screen.emulator) == ["one", "two"]
    screen.checkpoint()
    assert_goes_on(desk, desk.folder, ["one", "two"])


def test_a_recording_in_format_1_opens_whole(desk):
    """People have such files. If this fails, teach the code to read them; never record the fixture again.

    It holds a snapshot taken in mid-sequence on the alternate screen, then output, a resize, and a slot whose last
    query was not answered.
    """
    shutil.copytree(Path(__file__).with_name("format-1"), desk.folder)
    screen = desk.open()
    emulator = screen.emulator
    assert (emulator.size, screen.title, emulator.mode(2004), emulator.kitty_flags) == (Size(30, 5), "notes", True, 1)
    assert screen.reports == {"": Report("blocked", kind="permission", message="Run tests?"), "a": Report("done", "a")}
    assert (emulator.on_alternate_screen, lines(emulator)) == (True, ["editor journal slot"])
    assert screen.unanswered == [b"\x1b[1;20R"]
    desk.write(screen, b"\x1b[?1049l")
    assert lines(emulator) == ["漢e\u0301", *(f"line {number}" for number in range(30))]
    assert cells(emulator, 0)[0] == ("漢", {"bold": True, "fg_colour": (1, 2, 3)}, b"https://example.org")
