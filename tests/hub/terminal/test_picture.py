"""Rows are checked by painting them into a second emulator, as a console paints them into the person's terminal."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hub.terminal.emulator import Size
from hub.terminal.picture import Cursor, Picture
from hub.terminal.rows import Highlight
from tests.hub.terminal.cells import cells, fed

COLS, ROWS = 40, 3
STYLES = [
    *("0", "1", "2", "3", "4", "4:3", "5", "7", "8", "9", "53", "31", "97", "42", "104", "39", "49"),
    *("38;5;200", "48;5;0", "48;5;17", "38;2;1;2;3", "48;2;0;0;0", "48;2;250;128;7", "58;5;9", "58;2;4;5;6"),
]
TEXTS = ["a", "two words", " ", "漢字", "e\u0301", " \u0301", "😀", "👩\u200d💻", "❤\ufe0f", "🇯🇵"]
MOVES = [
    "\r\n",
    "\r",
    "\t",
    *(f"\x1b[{code}" for code in ("3C", "2D", "A", "H", "K", "1K", "2K", "J", "4X", "2P", "2@", "L")),
]


def link(address, text):
    return f"\x1b]8;;{address}\x1b\\{text}\x1b]8;;\x1b\\"


def rainbow(count, text="x"):
    return "".join(f"\x1b[38;2;{number};9;9m{text}" for number in range(count))


LINKS = [link("a:1", "one"), link("a:1", "漢") + link("b:2", "two")]
pieces = st.sampled_from([*(f"\x1b[{style}m" for style in STYLES), *TEXTS * 2, *MOVES, *LINKS, rainbow(30)])
output = st.lists(pieces, min_size=4, max_size=25).map("".join)
# Full enough of styles for the fast path, which a gap or a cluster would rule out.
dense = st.lists(st.tuples(st.sampled_from(STYLES), st.sampled_from("xx 漢")), min_size=28, max_size=28).map(
    lambda runs: "".join(f"\x1b[{style};38;5;{number}m{text}" for number, (style, text) in enumerate(runs))
)


def painted(rows, width):
    """The cells of a pane that was full of something else, and has a border that must stay."""
    outer = fed("", width + 2, len(rows))
    for y, row in enumerate(rows, 1):
        outer.feed(b"\x1b[%dH\x1b[0m|%b|\x1b[%d;2H%b" % (y, b"#" * width, y, row))
    grid = [cells(outer, y) for y in range(len(rows))]
    assert all(row[0] == row[-1] == ("|", {}, b"") for row in grid)
    return [row[1:-1] for row in grid]


def texts(rows, width):
    return ["".join(cell.text for cell in row).rstrip() for row in painted(rows, width)]


def screen(emulator):
    return [cells(emulator, emulator.history + y) for y in range(emulator.size.rows)]


def picture_of(emulator):
    picture = Picture(emulator)
    picture.refresh()
    return picture


def comparable(grid):
    """Near the border a cluster may be cut to its first character, and the second half of a wide one is not drawn."""
    return [
        [
            cell.text and cell._replace(text=cell.text[:1] if x > len(row) - 4 else cell.text)
            for x, cell in enumerate(row)
        ]
        for row in grid
    ]


@given(st.lists(output | dense, min_size=1, max_size=2))
@example(["\x1b[44m\x1b[2K\x1b[0m\r\n\x1b[41ma\x1b[3Cb"])
@example([rainbow(30) + "\x1b[41m\x1b[3Cx", "\r\n" + rainbow(30) + "\x1b[K"])
@example([rainbow(COLS - 1) + "漢" + rainbow(30)])
@example(["\x1b[1;2;3;5;7;8;9;53;4:3m\x1b[38;2;1;2;3;48;2;4;5;6m\x1b[58;2;7;8;9mx"])  # Too much for one SGR.
def test_every_cell_is_painted_with_its_text_style_and_link_after_each_change(changes):
    emulator = fed("", COLS, ROWS)
    picture = Picture(emulator)
    for change in changes:
        emulator.feed(change.encode())
        picture.refresh()
        assert comparable(painted(picture.rows, COLS)) == comparable(screen(emulator))


@given(
    st.lists(
        st.binary(max_size=6)
        | pieces.map(str.encode)
        | st.sampled_from([b"\xc2\x9b", b"\xc2\x85", b"\x7f", b"\x1b]8;;a", b"\a", b"\x1b(0"]),
        max_size=30,
    )
)
@example([rainbow(30).encode(), b"\x7f\xc2\x9b2J"])
@example([b"\x1b]8;;a\x7f\xc2\x9b\ax"])
def test_no_output_puts_a_stray_control_character_in_a_row(parts):
    ours = r"\x1b\[[\d;:]*[mXC]|\x1b[78]|\x1b\]8;;|\x1b\\"
    for row in picture_of(fed(b"".join(parts), COLS, ROWS)).rows:
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", re.sub(ours, "", row.decode()))


@settings(max_examples=50)
@given(output | dense, st.integers(1, COLS))
def test_a_clipped_row_is_the_start_of_the_whole_row(data, width):
    emulator = fed(data, COLS, ROWS)
    clipped = painted(Picture(emulator).window(emulator.history, ROWS, width, {}), width)
    whole = [row[:width] for row in screen(emulator)]
    # The last cell may be half of a wide character, which is the next test's subject.
    assert [row[:-1] for row in comparable(clipped)] == [row[:-1] for row in comparable(whole)]


@pytest.mark.parametrize(("width", "shown"), [(1, "a"), (2, "a"), (3, "a漢"), (4, "a漢"), (5, "a漢😀"), (30, "a漢😀b")])
def test_a_wide_character_is_shown_whole_or_not_at_all(width, shown):
    assert texts(Picture(fed("a漢😀b")).window(0, 1, width, {}), width) == [shown]


def test_a_cluster_keeps_to_its_cells_on_a_terminal_that_draws_its_parts():
    outer = fed(b"\x1b[?2027l" + picture_of(fed("👩\u200d💻ab")).rows[0])
    assert [cell.text for cell in cells(outer, 0)[2:4]] == ["a", "b"]


def test_highlights_replace_the_style_of_their_cells_and_may_pass_the_text():
    marks = {0: [Highlight(1, 3, "\x1b[0;7m"), Highlight(4, 99, "\x1b[0;4m")]}
    (row,) = painted(Picture(fed("\x1b[1mhello")).window(0, 1, 7, marks), 7)
    assert "".join(cell.text for cell in row) == "hello  "
    assert [list(cell.look) for cell in row] == [["bold"], *[["inverse"]] * 2, ["bold"], *[["underline"]] * 3]


@pytest.mark.parametrize(("top", "height"), [(0, 2), (3, 11), (14, 4), (18, 9), (20, 3)])
def test_a_window_shows_any_rows_and_leaves_the_live_screen_alone(top, height):
    numbers = [str(number) for number in range(20)]
    picture = picture_of(fed("\r\n".join(numbers)))
    assert [row.decode() for row in picture.window(top, height, 20, {}, for_pane=False)] == numbers[top : top + height]
    picture.refresh()
    assert texts(picture.rows, 20) == numbers[-4:]


def test_a_window_does_not_hide_a_change_from_the_picture():
    picture = picture_of(emulator := fed("old"))
    emulator.feed(b"\rnew")
    picture.window(0, 4, 20, {})
    picture.refresh()
    assert texts(picture.rows, 20)[0] == "new"


def test_the_picture_follows_a_resize():
    picture = picture_of(emulator := fed("abcdefgh"))
    emulator.resize(Size(5, 3))
    picture.refresh()
    assert texts(picture.rows, 5) == ["abcde", "fgh", ""]


@pytest.mark.parametrize(
    ("data", "cursor"),
    [
        ("\r\n漢", Cursor(2, 1)),
        ("\x1b[?25l", Cursor(0, 0, visible=False)),
        *((f"\x1b[{shape} q", Cursor(0, 0, shape=shape)) for shape in range(1, 7)),
        ("\x1b[5 q\x1b[0 q", Cursor(0, 0)),
    ],
)
def test_the_cursor_has_the_persons_shape_unless_the_program_chose_one(data, cursor):
    assert picture_of(fed(data)).cursor == cursor
