"""The stored shapes of jobs and their runs. A new field with a default needs no migration."""

from typing import Literal

from msgspec import Struct, field

from harnesses.conversation import Usage
from harnesses.definition import Allow
from hub.store.worktrees import Worktree
from schedules.trees import Kind

OverlapRule = Literal["skip", "queue", "replace"]
Trigger = Literal["cron", "catch-up", "watch", "manual", "retry"]
Guard = Literal["overlap", "loop", "spending"]
RunState = Literal["waiting", "running", "passed", "failed", "skipped", "missed", "timed-out", "interrupted"]


class Job(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, rename="kebab"):
    """What a person wrote. Its keys are the options of `roost job add`, and those of a file of jobs."""

    cron: str | None = None
    tz: str | None = None
    every: str | None = None
    watch: str | None = None
    glob: tuple[str, ...] = ()
    events: tuple[Kind, ...] = ()
    debounce: str | None = None
    rounds: int | None = None
    until: str | None = None
    overlap: OverlapRule | None = None

    harness: str | None = None
    to: str | None = None
    command: tuple[str, ...] = ()
    prompt: str | None = None
    cwd: str = "."
    worktree: bool = False
    setup: str | None = None
    model: str | None = None
    allow: Allow | None = None
    allow_command: tuple[str, ...] = ()
    continue_: bool = field(default=False, name="continue")
    if_: str | None = field(default=None, name="if")
    timeout: str | None = None
    retries: int = 0
    backoff: str | None = None
    env_file: str | None = None

    @property
    def kind(self) -> Literal["agent", "send", "command"]:
        return "agent" if self.harness else "send" if self.to else "command"


class JobRecord(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    job: Job
    anchor: float  # What `every` counts from.
    through: float  # Every slot up to this instant has been claimed.
    umask: int
    open_files: int
    session: str | None = None  # That `to` named.
    to_agent: bool = False
    paused: str = ""  # Why.
    failures: int = 0  # In a row.
    owed: tuple[str, ...] = ()  # Changed paths that no run has dealt with. The next to start takes them.
    conversation: str | None = None
    used: tuple[Usage, ...] = ()  # In that conversation so far.


class RunRecord(Struct, frozen=True, kw_only=True):
    id: str = ""
    job: str
    name: str
    trigger: Trigger
    due: float
    state: RunState = "waiting"
    reason: str = ""
    guard: Guard | None = None  # That skipped it.
    note: str = ""  # Why it began late.
    paths: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()  # The jobs whose runs seem to have led to it by changing files, in order.
    attempt: int = 1
    not_before: float = 0
    started: float | None = None
    deadline: float | None = None
    ended: float | None = None
    cwd: str = ""
    worktree: Worktree | None = None  # With no branch, if it left nothing in it.
    harness: str | None = None
    code: int | None = None
    prompt: str = ""
    answer: str = ""
    message: str | None = None
    conversation: str | None = None
    tokens: int = 0
    cost: float | None = None
    changed: tuple[str, ...] | None = None  # None if it could not be told.
    lines: tuple[int, int] = (0, 0)  # Added and removed.
