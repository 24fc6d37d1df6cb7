import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.terminal.emulator import Emulator, Size
from hub.text import plain
from hub.ui.lines import Span, ansi, line
from hub.ui.theme import THEMES
from tests.hub.terminal.cells import cells

PIECES = [
    "a",
    "word ",
    "漢字",
    "e\u0301",
    "😀",
    "👩\u200d💻",
    "❤\ufe0f",
    "👍🏽",
    "\x1b[2J",
    "\r\n",
    "\t",
    "\x9b",
    "\u202e",
    "\udcff",
]
spans = st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join).map(Span), max_size=3)


@given(st.integers(0, 30), spans, spans)
def test_a_line_takes_exactly_its_width_on_a_terminal(width, left, right):
    terminal = Emulator(Size(40, 2), 100)
    terminal.feed(ansi(line(width, left, right, "bg:surface"), THEMES["dark"]) + b"|")
    assert [cell.text for cell in cells(terminal, 0)].index("|") == width


@pytest.mark.parametrize(
    ("width", "shown"), [(10, "a漢字   ok"), (7, "a漢字ok"), (6, "a漢…ok"), (5, "a …ok"), (2, "ok"), (1, "…")]
)
def test_the_left_is_cut_to_leave_room_for_the_right(width, shown):
    assert "".join(span.text for span in line(width, [Span("a漢字")], [Span("ok")])) == shown


def test_a_cut_span_keeps_its_style_and_its_click():
    assert line(3, [Span("session", "bold", "open")], ground="bg:raised") == [Span("se…", "bg:raised bold", "open")]


def test_controls_stay_text():
    assert line(9, [Span("\x1b]0;x\a\r\n\x9b")])[0].text == "�]0;x����"


def test_text_cannot_be_reordered():
    assert plain("a\u202eb\u2066c\u200fd") == "abcd"
