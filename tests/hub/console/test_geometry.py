from itertools import count

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hub.console.geometry import SMALLEST, Rect, border_of, divide, fits, neighbour, place
from hub.sessions.layout import Split, members

NESTED = Split(False, ("a", Split(True, ("b", "c"), (0.5, 0.5))), (0.5, 0.5))
SCREEN = Rect(0, 0, 41, 20)


@st.composite
def trees(draw):
    names = map(str, count())

    def node(depth):
        if depth == 3 or (depth and draw(st.booleans())):
            return next(names)
        shares = draw(st.lists(st.floats(0.3, 1), min_size=2, max_size=3))
        return Split(draw(st.booleans()), tuple(node(depth + 1) for _ in shares), tuple(shares))

    return node(0)


def points(*rects):
    return sorted((rect.x + x, rect.y + y) for rect in rects for x in range(rect.cols) for y in range(rect.rows))


@given(trees(), st.builds(Rect, st.integers(0, 30), st.integers(0, 3), st.integers(20, 70), st.integers(10, 30)))
def test_panes_and_borders_tile_the_rectangle_exactly(tree, rect):
    panes, borders = place(tree, rect)
    assume(fits(panes))
    assert list(panes) == members(tree)
    # A border between stacked panes is the lower one's title row, and takes no room of its own.
    assert points(*panes.values(), *(border.rect for border in borders if not border.stacked)) == points(rect)


def test_a_screen_too_small_for_its_panes_is_known_to_be():
    assert [fits(place(NESTED, Rect(0, 0, *size))[0]) for size in ((5, 4), (4, 4), (5, 3), (0, 0))] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(("by", "left"), [(0, 20), (1, 21), (-7, 13), (99, 40 - SMALLEST), (-99, SMALLEST)])
def test_a_border_lands_where_it_is_dragged_but_crushes_no_pane(by, left):
    border = place(NESTED, SCREEN)[1][0]
    assert divide(40, border.moved(by)) == (left, 40 - left)


def test_a_neighbour_is_the_pane_across_the_border():
    panes, _ = place(NESTED, SCREEN)
    around = {key: [neighbour(panes, key, *way) for way in ((-1, 0), (1, 0), (0, -1), (0, 1))] for key in panes}
    assert around == {"a": [None, "b", None, None], "b": ["a", None, None, "c"], "c": ["a", None, "b", None]}


def test_a_pane_is_resized_by_the_border_after_it_or_else_the_one_before():
    panes, borders = place(NESTED, SCREEN)
    assert [border_of(borders, pane, stacked=False) for pane in panes.values()] == [borders[0]] * 3
    assert [border_of(borders, pane, stacked=True) for pane in panes.values()] == [None, borders[1], borders[1]]
