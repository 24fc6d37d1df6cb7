"""How sessions are arranged, as values and pure functions.

A session is in at most one group, and one that is in none is shown alone. So all that a console needs, to know what
to show, is the session that it has in focus.
"""

from collections.abc import Mapping, Sequence
from typing import Union

from msgspec import Struct
from msgspec.structs import replace


class Split(Struct, frozen=True):
    stacked: bool  # Top to bottom, and not side by side.
    parts: tuple[Union[str, "Split"], ...]
    shares: tuple[float, ...]


Node = str | Split  # A session's id, or a split.
Path = tuple[int, ...]


class Group(Struct, frozen=True):
    root: Node
    name: str | None = None


class Layout(Struct, frozen=True):
    groups: tuple[Group, ...] = ()
    sidebar_width: int | None = None
    # Where the console that was used last was left.
    focus: str | None = None
    zoomed: bool = False


def members(node: Node) -> list[str]:
    return [node] if isinstance(node, str) else [member for part in node.parts for member in members(part)]


def group_of(layout: Layout, session: str) -> Group:
    return next((group for group in layout.groups if session in members(group.root)), Group(session))


def without(layout: Layout, session: str) -> Layout:
    group = group_of(layout, session)
    others = {each: each for each in members(group.root) if each != session}
    return _with_root(layout, group, translated(group.root, others))


def with_split(layout: Layout, beside: str, session: str, *, stacked: bool) -> Layout:
    """Move a session to the right of another, or below it."""
    if session == beside:
        return layout
    layout = without(layout, session)
    group = group_of(layout, beside)
    return _with_root(layout, group, _insert(group.root, beside, session, stacked))


def side_by_side(layout: Layout, sessions: Sequence[str]) -> Layout:
    """Give these sessions a group of their own, unless they already have one."""
    if len(sessions) < 2 or members(group_of(layout, sessions[0]).root) == list(sessions):
        return layout
    return with_group(layout, Group(_even(sessions, stacked=False)))


def with_group(layout: Layout, group: Group) -> Layout:
    """Its sessions leave the groups that they were in."""
    for session in members(group.root):
        layout = without(layout, session)
    return _swap_group(layout, group, group)


def named(layout: Layout, session: str, name: str | None) -> Layout:
    group = group_of(layout, session)
    return _swap_group(layout, group, Group(group.root, name))


def with_shares(layout: Layout, session: str, path: Path, shares: Sequence[float]) -> Layout:
    """Resize the split at `path` in a session's group, unless another console has changed that split since."""

    def change(node: Node, path: Path) -> Node:
        if isinstance(node, str):
            return node
        if not path:
            return replace(node, shares=tuple(shares)) if len(shares) == len(node.parts) else node
        parts = tuple(change(part, path[1:]) if index == path[0] else part for index, part in enumerate(node.parts))
        return replace(node, parts=parts)

    group = group_of(layout, session)
    return _with_root(layout, group, change(group.root, path))


def translated(node: Node, names: Mapping[str, str]) -> Node | None:
    """With each session under its other name, and without those that have none."""
    if isinstance(node, str):
        return names.get(node)
    kept = [
        (rest, share) for part, share in zip(node.parts, node.shares, strict=True) if (rest := translated(part, names))
    ]
    if len(kept) < 2:
        return kept[0][0] if kept else None
    parts, shares = zip(*kept, strict=True)
    return Split(node.stacked, parts, shares)


def _even(parts: Sequence[Node], *, stacked: bool) -> Split:
    return Split(stacked, tuple(parts), (1 / len(parts),) * len(parts))


def _insert(node: Node, beside: str, session: str, stacked: bool) -> Node:
    if isinstance(node, str):
        return _even([node, session], stacked=stacked) if node == beside else node
    if node.stacked == stacked and beside in node.parts:
        after = node.parts.index(beside) + 1
        return _even([*node.parts[:after], session, *node.parts[after:]], stacked=stacked)
    return replace(node, parts=tuple(_insert(part, beside, session, stacked) for part in node.parts))


def _with_root(layout: Layout, group: Group, root: Node | None) -> Layout:
    return _swap_group(layout, group, Group(root, group.name) if root else None)


def _swap_group(layout: Layout, old: Group, new: Group | None) -> Layout:
    groups = layout.groups if old in layout.groups else (*layout.groups, old)
    swapped = (new if group == old else group for group in groups)
    kept = (group for group in swapped if group and (group.name or isinstance(group.root, Split)))
    return replace(layout, groups=tuple(kept))
