from contextlib import closing, contextmanager

import pytest

from hub.terminal.emulator import Point, Size
from hub.terminal.history import Mark, Search, around
from tests.hub.terminal.cells import fed


@contextmanager
def searched(emulator, needle):
    with closing(Search(emulator, needle)) as search:
        while search.work():
            pass
        yield search


def test_a_mark_stays_with_its_text_through_scrolling_and_reflow():
    emulator = fed("0123456789abcdef")
    with closing(Mark(emulator, Point(0, 12))) as mark:
        emulator.feed(b"\r\nmore" * 50)
        emulator.resize(Size(5, 4))
        assert (mark.point, emulator.text(mark.point, mark.point)) == (Point(2, 2), "c")


def test_a_mark_is_lost_with_its_line():
    emulator = fed("first", cols=200)
    with closing(Mark(emulator, Point(0, 0))) as mark:
        emulator.feed(b"\r\nmore" * 5000)
        assert mark.point is None


def test_a_mark_means_nothing_while_the_other_screen_is_shown():
    emulator = fed("text")
    with closing(Mark(emulator, Point(0, 1))) as mark:
        emulator.feed(b"\x1b[?1049h")
        assert mark.point is None
        emulator.feed(b"\x1b[?1049l")
        assert mark.point == Point(0, 1)


def test_a_mark_beyond_the_screen_is_put_on_its_last_cell():
    with closing(Mark(fed(""), Point(99, 99))) as mark:
        assert mark.point == Point(3, 19)


@pytest.mark.parametrize(("unit", "text"), [("word", "src/main.py"), ("line", "open src/main.py now")])
def test_a_word_or_a_line_is_found_across_a_wrap(unit, text):
    emulator = fed("open src/main.py now\r\nnext", cols=10)
    assert emulator.text(*around(emulator, Point(1, 1), unit), unwrap=True) == text
    assert around(emulator, Point(3, 5), unit) is None


def test_a_search_steps_from_the_newest_match_to_the_oldest_and_back():
    emulator = fed("Error\r\n" + "fine\r\n" * 3000 + "an ERROR\r\nerror", cols=200, scrollback=10_000)
    with searched(emulator, "error") as search:
        assert (search.selected, search.progress) == (None, (0, 3))
        seen = []
        for older in (True, True, True, False):
            search.step(older=older)
            seen.append((search.progress[0], emulator.text(*search.selected)))
        assert seen == [(1, "error"), (2, "ERROR"), (3, "Error"), (2, "ERROR")]
        assert (Point(0, 0), Point(0, 4)) in search.matches_near(0)


@pytest.mark.parametrize(("needle", "count"), [("a.c", 1), ("漢字", 1), ("c abc", 1), ("absent", 0), ("", 0)])
def test_a_search_is_for_plain_text_even_across_a_wrap(needle, count):
    with searched(fed("a.c abc 漢字", cols=5), needle) as search:
        assert search.progress == (0, count)
