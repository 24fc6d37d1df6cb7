"""Which session stands for a member of a team, and what `roost up` does about it.

A seat belongs to a name in a project, not to a file, so a team's file can be moved or copied. It is stored before its
session is started, so that a daemon that is killed halfway leaves nothing that the next cannot find.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harnesses.catalog import COMMAND
from hub.sessions import layout
from hub.sessions.launching import free_name
from hub.sessions.layout import Group, Layout
from hub.store.records import SessionRecord

Step = Literal["start", "resume", "leave"]


class Seat(Struct, frozen=True):
    session: str = ""
    # From the file. If one of these changes, it is another member, for whom the old conversation is of no use.
    role: tuple[str, ...] = ()
    owed_prompt: bool = False
    owed_place: bool = False


def role_of(draft: SessionRecord, *, worktree: bool) -> tuple[str, ...]:
    return draft.harness, draft.identity.name if draft.identity else "", draft.cwd, "worktree" * worktree


def lookalike(draft: SessionRecord, project: str, records: Iterable[SessionRecord]) -> SessionRecord | None:
    """One that a person started, as were those that a file was saved from."""
    same = (
        each
        for each in records
        if (each.name, each.project, each.harness) == (draft.name, project, draft.harness)
        and (each.harness != COMMAND or each.arguments == draft.arguments)
        and each.phase in ("running", "interrupted")
    )
    return next(same, None)


def step_for(draft: SessionRecord, record: SessionRecord | None, *, anew: bool, asked: float) -> Step:
    """`anew` if its role has changed or a fresh start is wanted. `asked` is when `roost up` was run."""
    if not record:
        return "start"
    # What has ended since then was started by another `roost up` at the same moment.
    if record.phase == "running" or record.launched >= asked:
        return "leave"
    if anew:
        return "start"
    finished = record.harness == COMMAND and record.code == 0 and record.arguments == draft.arguments
    return "leave" if finished else "resume"


def brought_up_to(record: SessionRecord, draft: SessionRecord) -> SessionRecord:
    kept_up = "model", "yolo", "asks_first", "arguments", "env_file"
    return replace(record, **{key: getattr(draft, key) for key in kept_up})


def arranged(before: Layout, groups: Sequence[Group], ids: Mapping[str, str]) -> Layout:
    """`ids` has the session of each member that is on show."""
    for group in groups:
        if root := layout.translated(group.root, ids):
            before = layout.with_group(before, Group(root))
            if group.name:  # Another project's team may have it.
                name = free_name(group.name, {each.name or "" for each in before.groups})
                before = layout.named(before, layout.members(root)[0], name)
    return before
