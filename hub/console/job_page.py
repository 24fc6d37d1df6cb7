"""What the stage shows of the job that is chosen in the automation tab, as rows of spans."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import NamedTuple

from hub.console.chrome import KeysFor, invitation
from hub.console.job_list import LOOKS, look_of
from hub.console.wording import clock, without_commands
from hub.jobs.office import Office
from hub.store.jobs import JobRecord, RunRecord
from hub.ui.lines import Rows, Span, line, width_of, wrapped
from schedules.durations import spell_duration

LABEL = 10
BUTTON = "fg:text bg:selected"


class Details(NamedTuple):
    """What takes the store or a thread to find out."""

    job: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    runs: tuple[RunRecord, ...] = ()  # The newest first.


class ShowRun(NamedTuple):
    """What a click means."""

    run: str


class JobPage(NamedTuple):
    office: Office
    record: JobRecord
    details: Details
    zone: tzinfo
    width: int

    def rows(self, offers: Mapping[str, str], height: int) -> Rows:
        state, why, symbol = look_of(self.office, self.record)
        title = [Span(" "), symbol, Span(f" {self.record.name}", "bold"), Span(f"  {state}", symbol.style)]
        rows = [line(self.width, title, (), "fg:text bg:selected"), [], *self._buttons(offers), []]
        most = 2 if height < 30 else 4
        for label, text, style in (("Why", why, symbol.style), *((*fact, "") for fact in self.details.facts)):
            for number, row in enumerate(wrapped(text, self.width - LABEL - 1, most + (label in ("Why", "Does")))):
                rows.append([Span(f" {'' if number else label}".ljust(LABEL), "fg:muted"), Span(row, style)])
        if runs := self.details.runs[: max(0, height - len(rows) - 2)]:
            due = max(len(clock(run.due, self.zone)) for run in runs)
            rows += [[], [Span(" Latest runs", "fg:muted bold", "job-runs")], *(self._run(run, due) for run in runs)]
        return [line(self.width, row) for row in (rows + [[]] * height)[:height]]

    def _run(self, run: RunRecord, due: int) -> list[Span]:
        symbol, colour = LOOKS[run.state]
        took = spell_duration(run.ended - run.started) if run.started and run.ended else ""
        amounts = " · ".join(filter(None, (took, f"${run.cost:.2f}" if run.cost else "")))
        said = without_commands(self.office.reason_of(run)) or run.answer
        left = [
            Span(f" {clock(run.due, self.zone):>{due}}  ", "fg:muted"),
            Span(f"{symbol} {run.state:<12}", f"fg:{colour}"),
            Span(" ".join(said[: self.width * 2].split())),
        ]
        row = line(self.width, left, [Span(f" {amounts} ", "fg:muted")])
        return [span._replace(click=ShowRun(run.id)) for span in row]

    def _buttons(self, offers: Mapping[str, str]) -> Rows:
        rows: Rows = [[]]
        for name, word in offers.items():
            button = [Span(" "), Span(f" {word.capitalize()} ", BUTTON, name)]
            rows += [[]] * (width_of(rows[-1] + button) > self.width)
            rows[-1] = rows[-1] + button
        return rows


def no_jobs(keys: KeysFor, width: int, height: int) -> Rows:
    steps = {"new-job": "Add a job", "show-report": "See the report", "show-sessions": "Go back to the sessions"}
    motto = "Work that runs by the clock or on a change."
    return invitation("Automation", motto, steps, "roost job add --help", keys, width, height)
