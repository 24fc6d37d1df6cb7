import threading

import pytest
import trio

from hub.terminal.emulator import Emulator, Size
from tests.hub.terminal.cells import cells, fed, lines


def full_lines(count, cols):
    return [f"{number:<6}".ljust(cols, "x") for number in range(count)]


@pytest.mark.parametrize("cols", [40, 200])
def test_ten_thousand_lines_are_kept_and_not_many_more(cols):
    written = full_lines(30_000, cols)
    emulator = fed("\r\n".join(written), cols, 50, 10_000)
    assert 10_000 <= emulator.history < 20_000
    assert lines(emulator)[-10_050:] == written[-10_050:]


@pytest.mark.parametrize(("cols", "run"), [(40, 1), (200, 5)])
def test_ten_thousand_lines_are_kept_in_dense_colour(cols, run):
    colours = ["".join(f"\x1b[38;2;{x};{y};0m{'x' * run}" for x in range(cols // run)) for y in range(250)]
    emulator = fed("\r\n".join(colours * 44), cols, 50, 10_000)
    assert emulator.history >= 10_000


@pytest.mark.parametrize("widths", [(200, 40, 200), (40, 200, 40)])
def test_reflow_loses_no_line(widths):
    written = full_lines(10_000, widths[0])
    emulator = fed("\r\n".join(written), widths[0], 50, 10_000)
    for cols in widths[1:]:
        emulator.resize(Size(cols, 50))
        emulator.feed(b"\r\nmore")
        written.append("more")
        kept = lines(emulator)
        assert len(kept) == len(written)
        assert kept == written


def test_rows_that_leave_a_region_at_the_top_go_into_the_history():
    assert lines(fed("\x1b[4Hprompt\x1b[1;2r1\r\n2\r\n3\r\n4")) == ["1", "2", "3", "4", "", "prompt"]


def test_compressing_history_changes_no_text():
    emulator = fed("\r\n".join(written := full_lines(2000, 200)), 200, 50, 10_000)
    while emulator.compress_some():
        pass
    assert lines(emulator) == written


def test_a_snapshot_may_be_taken_at_any_byte_and_again_after_a_restore():
    data = "a\x1b[1;38;2;1;2;3m漢\x1b]2;title\x1b\\e\u0301\x1b]8;;a:1\az\x1b[?2004h\x1b[>1u".encode()
    whole = cells(fed(data), 0)
    for cut in range(len(data)):
        emulator = fed(data[:cut])
        for rest in (data[cut : cut + 1], data[cut + 1 :]):
            emulator = Emulator(emulator.size, 100, emulator.snapshot())
            emulator.feed(rest)
        assert (cells(emulator, 0), emulator.title, emulator.mode(2004), emulator.kitty_flags) == (
            whole,
            "title",
            True,
            1,
        )


@pytest.mark.parametrize("restored", [False, True])
def test_a_joined_emoji_takes_two_cells_even_after_a_reset(restored):
    emulator = Emulator(Size(20, 4), 100, fed("").snapshot() if restored else None)
    emulator.feed("\x1bc👩\u200d💻a".encode())
    assert cells(emulator, 0)[2].text == "a"


async def test_the_loop_runs_during_a_loan_and_a_failure_ends_it():
    emulator, released = fed("a"), threading.Event()

    def work():
        assert released.wait(5)
        raise ZeroDivisionError

    async def release():
        assert emulator.on_loan
        released.set()

    async with trio.open_nursery() as tasks:
        tasks.start_soon(release)
        with pytest.raises(ZeroDivisionError):
            await emulator.lend(work)
    assert not emulator.on_loan
