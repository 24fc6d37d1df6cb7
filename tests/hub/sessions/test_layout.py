import msgspec
from hypothesis import given
from hypothesis import strategies as st

from hub.sessions.layout import (
    Group,
    Layout,
    Split,
    group_of,
    members,
    named,
    side_by_side,
    with_shares,
    with_split,
    without,
)

sessions = st.sampled_from("abcde")


def split(layout, beside, session, stacked):
    return with_split(layout, beside, session, stacked=stacked)


operations = st.one_of(
    st.tuples(st.just(split), sessions, sessions, st.booleans()),
    st.tuples(st.just(without), sessions),
    st.tuples(st.just(side_by_side), st.lists(sessions, unique=True)),
    st.tuples(st.just(named), sessions, st.sampled_from([None, "work"])),
    st.tuples(
        st.just(with_shares),
        sessions,
        st.sampled_from([(), (0,), (1,), (1, 5)]),
        st.sampled_from([(0.2, 0.8), (0.1, 0.2, 0.7)]),
    ),
)


def splits(node):
    return [] if isinstance(node, str) else [node, *(inner for part in node.parts for inner in splits(part))]


def nested():
    return split(split(Layout(), "a", "b", False), "b", "c", True)


@given(st.lists(operations, min_size=5, max_size=20))
def test_no_operations_put_a_session_in_two_places_or_leave_a_split_of_one(steps):
    layout = Layout()
    for operation, *arguments in steps:
        layout = operation(layout, *arguments)
        placed = [member for group in layout.groups for member in members(group.root)]
        assert len(placed) == len(set(placed))
        for group in layout.groups:
            assert group.name or isinstance(group.root, Split)
            assert all(len(each.shares) == len(each.parts) >= 2 for each in splits(group.root))
    assert msgspec.convert(msgspec.to_builtins(layout), Layout) == layout


def test_a_split_the_same_way_joins_the_row_and_one_the_other_way_nests():
    inner = Split(True, ("b", "c"), (0.5, 0.5))
    assert split(nested(), "a", "d", False).groups == (Group(Split(False, ("a", "d", inner), (1 / 3,) * 3)),)


def test_removing_a_pane_keeps_the_others_shares():
    layout = with_shares(nested(), "a", (), (0.2, 0.8))
    assert without(layout, "b").groups == (Group(Split(False, ("a", "c"), (0.2, 0.8))),)


def test_a_name_lasts_as_long_as_its_group_has_a_member():
    layout = without(without(named(nested(), "a", "work"), "a"), "b")
    assert group_of(layout, "c") == Group("c", "work")
    assert without(layout, "c") == Layout()


def test_attaching_to_the_same_sessions_again_keeps_their_arrangement():
    assert side_by_side(nested(), ["a", "b", "c"]) == nested()
    assert side_by_side(nested(), ["c", "a"]).groups == (Group(Split(False, ("c", "a"), (0.5, 0.5))),)
