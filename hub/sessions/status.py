"""What a session is doing, decided from the evidence. What is not recognised is `unknown`, never `idle`."""

import signal
from typing import Literal, NamedTuple, get_args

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


class Status(NamedTuple):
    state: State
    detail: str = ""
    finished: bool = False  # A turn ended, as opposed to never having begun.


def decide(report: Report | None, shell: Status | None, *, starting: bool) -> Status:
    """A shell at its prompt outranks a report, which must then come from a program that has gone."""
    if shell and shell.state == "idle":
        return shell
    if report:
        progress = "" if report.progress is None else f"{report.progress}%"
        detail = " ".join(filter(None, (report.message or report.kind or report.title, progress)))
        return Status(_REPORTED[report.state], detail, finished=report.state == "done")
    return shell or Status("starting" if starting else "unknown")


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
