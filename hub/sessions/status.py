"""What a session is doing, decided from the evidence. What is not recognised is `unknown`, never `idle`."""

import math
import signal
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from harnesses.definition import Continuer, Rule
from harnesses.program_status import Report
from hub.store.records import SessionRecord

State = Literal["starting", "idle", "working", "blocked", "limited", "error", "exited", "unknown"]
STATES: tuple[State, ...] = get_args(State)
NEEDS_A_PERSON: tuple[State, ...] = ("blocked", "limited", "error")

_REPORTED: dict[str, State] = {
    "idle": "idle",
    "done": "idle",
    "working": "working",
    "blocked": "blocked",
    "error": "error",
}
_HOOKED: dict[str, State] = {
    **dict.fromkeys(("started", "switched", "done", "interrupted"), "idle"),
    **dict.fromkeys(("prompt", "working"), "working"),
    **dict.fromkeys(("retrying", "limited"), "limited"),
    "blocked": "blocked",
    "error": "error",
}
LONGEST_DETAIL = 300


class Status(NamedTuple):
    state: State
    detail: str = ""
    finished: bool = False  # A turn ended, as opposed to never having begun.
    source: str = ""
    resets: float | None = None  # When a limit lifts, and who then takes the turn up again.
    continued_by: Continuer = "roost"
    interrupted: bool = False

    @property
    def in_turn(self) -> bool:
        return self.state in ("working", "blocked") or (self.state, self.continued_by) == ("limited", "itself")


SETTING_UP = Status("starting", "setting up its worktree")


class Signal(NamedTuple):
    """What one source says."""

    status: Status
    at: float = math.inf  # When it said so, on the monotonic clock. A title or a screen is saying it now.
    decides: bool = True  # If not, it misses some changes, and is believed only about a dialog or a limit.


def decide(signals: Sequence[Signal], *, starting: bool) -> Status:
    """From the strongest source to the weakest. A weaker one can raise an alarm, and never give the all-clear."""
    strongest = next((each for each in signals if each.decides), None)
    base = strongest or Signal(Status("starting" if starting else "unknown"), -math.inf)
    alarms = [each.status for each in signals if each is strongest or _still_holds(each, base)]
    if limits := [status for status in alarms if status.state == "limited"]:
        # One source may know the time, and another that the agent will go on by itself.
        chosen = max(limits, key=lambda status: (status.continued_by != "roost", bool(status.detail)))
        return chosen._replace(resets=next((status.resets for status in limits if status.resets), None))
    return next((status for status in alarms if status.state == "blocked"), base.status)


def _still_holds(weaker: Signal, stronger: Signal) -> bool:
    if weaker.status.state == "limited" and stronger.status.state in ("idle", "error"):
        return True  # Both tell of the same turn's end, in either order.
    return weaker.at >= stronger.at


def from_report(report: Report, part: Report | None) -> Status:
    progress = "" if report.progress is None else f"{report.progress}%"
    detail = " ".join(filter(None, (report.message or report.kind or report.title, progress)))
    if part and report.state != "blocked":
        detail = f"a sub-task waits: {part.message or part.kind or part.id}"
    return Status(_REPORTED[report.state], detail, report.state == "done", "OSC 7501")


def from_event(means: str, text: str, resets: float | None, source: str) -> Status:
    """A hook's line, or a transcript's prompt or end of a turn."""
    state = _HOOKED[means]
    detail = " ".join(text[:LONGEST_DETAIL].split()) if state in NEEDS_A_PERSON else ""
    continued_by: Continuer = "itself" if means == "retrying" else "roost"
    return Status(state, detail, means == "done", source, resets, continued_by, means == "interrupted")


def from_rule(rule: Rule, source: str) -> Status:
    return Status(rule.state, rule.detail[:LONGEST_DETAIL], source=source, continued_by=rule.continued_by)


def after_exit(record: SessionRecord) -> Status:
    if record.note or record.code is None:
        return Status("exited", record.note or "exit code unknown")
    if record.code < 0:
        name = signal.Signals(-record.code).name if -record.code in set(signal.Signals) else f"signal {-record.code}"
        return Status("exited", f"killed by {name}")
    return Status("exited", f"exit code {record.code}")


def exit_code(record: SessionRecord) -> int | None:
    """As a shell would give it: 128 and the signal's number for a program that was killed."""
    return 128 - record.code if record.code and record.code < 0 else record.code
