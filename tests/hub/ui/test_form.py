from hypothesis import given
from hypothesis import strategies as st

from hub.ui.form import in_sight


@given(st.lists(st.integers(1, 6), min_size=1, max_size=25), st.integers(0, 30), st.integers(-3, 30), st.data())
def test_the_focused_field_is_in_sight_with_as_many_others_as_fit(heights, top, room, data):
    focused = data.draw(st.integers(0, len(heights) - 1))
    top, end = in_sight(heights, focused, top, room)
    assert top <= focused < end
    assert sum(heights[top:end]) <= room or end == top + 1
    assert end == len(heights) or sum(heights[top : end + 1]) > room
    assert top == 0 or sum(heights) > room
