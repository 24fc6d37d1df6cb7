"""The stored shapes of worktrees."""

from typing import Literal

from msgspec import Struct

# making   Git is making it, and nobody has been let in
# used     its session or run has it
# kept     that is over, and it holds work
# removed  its folder has gone, and its branch or something that was saved is left
Stage = Literal["making", "used", "kept", "removed"]

WORKTREE_VARIABLES = "ROOST_PROJECT", "ROOST_WORKTREE", "ROOST_BRANCH"
PROJECT_MARK = "roost-project"  # A file in a worktree's Git folder, with the path of its project.


class Worktree(Struct, frozen=True, kw_only=True):
    owner: str  # A session's id, or `run-` and a run's.
    name: str  # Of its session or job, when it was made.
    project: str  # The checkout that it was made from.
    path: str
    branch: str  # Empty once it is deleted.
    base: str | None  # The branch that it came from.
    start: str  # The commit.
    git_dir: str = ""
    setup: str = ""
    setup_given: bool = False  # By an option. Otherwise it is looked up again for each try.
    stage: Stage = "making"
    saved: tuple[str, ...] = ()  # What was put aside when it was removed, and where, in words.

    @property
    def variables(self) -> dict[str, str]:
        return dict(zip(WORKTREE_VARIABLES, (self.project, self.path, self.branch), strict=True))
