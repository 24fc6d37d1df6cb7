"""The patch parser and comments, against patches that difflib writes."""

from difflib import unified_diff

from hypothesis import assume, given
from hypothesis import strategies as st

from hub.worktrees.patch import both_versions, parse
from hub.worktrees.review import comment_on, placed

# Lines that look like a patch's own.
LINES = st.lists(
    st.sampled_from(["a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\"]), max_size=40
)


def patch_of(old, new):
    return parse(["diff --git a/x y b/x y", *unified_diff(old, new, lineterm="")])


@given(LINES, LINES)
def test_each_line_has_its_numbers_and_the_new_file_can_be_rebuilt(old, new):
    assume(old != new)
    patch = patch_of(old, new)
    (file,) = patch.files
    assert (file.path, file.added - file.removed) == ("x y", len(new) - len(old))
    for version, numbers in ((old, patch.old), (new, patch.new)):
        assert all(version[number - 1] == line[1:] for number, line in zip(numbers, patch.lines, strict=True) if number)
    assert both_versions(patch, file, "".join(f"{line}\n" for line in old))[1] == [*new, ""]


def test_a_patch_that_is_too_long_says_so():
    patch = parse(["diff --git a/x b/x", "@@ -0,0 +1,9 @@", *["+x"] * 9], most=5)
    assert (patch.cut, patch.files[0].added) == (True, 3)


def test_a_comment_on_a_removed_line_has_its_old_number_and_outlives_its_code():
    patch = patch_of(["a", "b", "c"], ["new", "a", "c"])
    at = patch.lines.index("-b")
    comment = comment_on(patch, patch.files[0], at, at)
    assert (comment.first, comment.removed, comment.quote) == (2, True, ("-b",))
    assert placed(patch, comment) == (at, comment)
    assert placed(patch_of(["a", "b"], ["b"]), comment) == (0, comment)
    assert placed(parse([]), comment) == (None, comment)
