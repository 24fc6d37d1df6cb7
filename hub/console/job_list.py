"""The automation tab's list of jobs, as rows of spans. Only the rows in sight are built."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from hub.console.chrome import SURFACE
from hub.console.wording import clock, without_commands
from hub.jobs.definition import ends
from hub.jobs.office import Office
from hub.jobs.policy import FAILURES
from hub.store.jobs import JobRecord
from hub.ui.lines import Rows, Span, line, width_of

ROWS_EACH = 2
SHORTEST_NAME = 8

# Of jobs and of runs. Never a colour alone: each state has a symbol too.
LOOKS = {
    "armed": ("○", "idle"),
    "waiting": ("◌", "accent"),
    "running": ("●", "working"),
    "paused": ("‖", "muted"),
    "troubled": ("▲", "attention"),
    "ended": ("·", "muted"),
    "passed": ("✓", "working"),
    "failed": ("✗", "error"),
    "timed-out": ("✗", "error"),
    "interrupted": ("■", "attention"),
    "skipped": ("·", "muted"),
    "missed": ("!", "attention"),
    "due": ("◷", "idle"),
}


class ShowJob(NamedTuple):
    """What a click means."""

    job: str


def went_wrong(office: Office, record: JobRecord) -> bool:
    """Until a run passes, or a person pauses it, which clears its count of failures."""
    if record.failures or record.paused:
        return bool(record.failures)
    last = office.last.get(record.id)
    return bool(office.troubles.get(record.id) or (last and last.state in FAILURES))


def look_of(office: Office, record: JobRecord) -> tuple[str, str, Span]:
    """Its state, the reason for that, and its symbol."""
    state, why = office.state_of(record)
    symbol, colour = LOOKS[state]
    colour = "error" if state in ("paused", "armed") and went_wrong(office, record) else colour
    return state, without_commands(why), Span(symbol, f"fg:{colour}")


def rows_of(office: Office, records: Sequence[JobRecord], chosen: str | None, zone: tzinfo, width: int) -> Rows:
    rows: Rows = []
    for record in records:
        (state, why, symbol), here = look_of(office, record), record.id == chosen
        name, ahead = Span(record.name, "bold" * here), Span(f" {_ahead(office, record, state, zone)}", symbol.style)
        if 4 + min(width_of([name]), SHORTEST_NAME) + width_of([ahead]) > width:
            ahead = ahead._replace(text=ahead.text.rpartition(" ")[0])  # A day says more than an hour.
        below = (
            ([Span(f"  {why}", symbol.style)], [])
            if why and why != "paused by hand"
            else _last(office, record, zone, width)
        )
        for left, right in (([symbol, Span(" "), name], [ahead]), below):
            row = line(
                width, [Span("▌", symbol.style), *left], [*right, Span(" ")], f"{SURFACE} {'bg:selected' * here}"
            )
            rows.append([span._replace(click=ShowJob(record.id)) for span in row])
    return rows


def _ahead(office: Office, record: JobRecord, state: str, zone: tzinfo) -> str:
    if state == "armed" and record.job.watch:
        return "watching"
    upcoming = office.next.get(record.id)
    return clock(upcoming, zone) if state == "armed" and upcoming and upcoming < ends(record.job) else state


def _last(office: Office, record: JobRecord, zone: tzinfo, width: int) -> tuple[list[Span], list[Span]]:
    if not (run := office.last.get(record.id)):
        return [Span("  first run" if office.active_of(record.id) else "  not run yet", "fg:muted")], []
    symbol, colour = LOOKS[run.state]
    left = [Span(f"  {symbol} ", f"fg:{colour}"), Span(run.state, "fg:error" if run.state in FAILURES else "fg:muted")]
    right = [Span(f" {clock(run.ended or run.due, zone)}", "fg:muted")]
    return left, right * (width_of(left + right) + 2 <= width)
