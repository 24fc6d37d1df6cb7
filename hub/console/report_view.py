"""The report, what is going to fire, or one job's runs, as a live list. `hub.console.report_actions` has its keys."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

import trio

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.commands.call import BadUsage, Call
from hub.commands.report import gathered
from hub.console import job_list, outbox_view
from hub.console.wording import clock, counted, without_commands
from hub.jobs import report
from hub.jobs.report import Entry, Row
from hub.masking import secrets_in
from hub.store.jobs import JobRecord
from hub.store.store import Store
from hub.terminal.keys import Key
from hub.text import plain
from hub.ui.dialog import Sheet
from hub.ui.lines import Rows, Span, line, width_of, wrapped
from hub.ui.prompts import MAIN_BUTTON, button_row, rows_moved
from schedules.durations import parse_duration

PERIODS = ("1h", "12h", "24h", "7d", "30d")
LOOKS = outbox_view.LOOKS | job_list.LOOKS | {"paused": ("‖", "attention")}
RUNS_LISTED = 500
FEWEST_ROWS, MOST_ROWS, DETAIL_ROWS = 10, 24, 7
LABEL = 9
READING_SHARE = 1 / 10  # Of the time, at most, while runs keep coming.


class Listing(NamedTuple):
    headline: str
    entries: list[Entry]
    runs: dict[str, Row]


class ReportView(Sheet[None]):
    width, place = 132, "report"

    def __init__(
        self, call: Call, run: Callable[[str], None], only: JobRecord | None = None, chosen: str | None = None
    ) -> None:
        super().__init__(f"Runs of {only.name}" if only else "Report")
        self._call, self._run, self.only, self._wanted = call, run, only, chosen
        self.ahead, self._periods = False, {False: "24h", True: "12h"}
        self._listing: Listing | None = None
        self._at = self._top = 0
        self._rows, self._asked_anew = FEWEST_ROWS, Wakeup()
        self.loaded = trio.Event()

    @property
    def period(self) -> str:
        return self._periods[self.ahead]

    def show(self, period: str | None = None, *, ahead: bool | None = None) -> None:
        self.ahead = self.ahead if ahead is None else ahead
        self._periods[self.ahead] = period or self.period
        self._listing, self.loaded = None, trio.Event()
        self._asked_anew.set()

    def step_period(self, by: int) -> None:
        at = PERIODS.index(self.period) + by if self.period in PERIODS else -(by > 0)
        self.show(PERIODS[at % len(PERIODS)])

    # Reading

    async def work(self, changed: Callable[[], None]) -> None:
        while True:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._keep_current, changed)
                await self._asked_anew.wait()
                tasks.cancel_scope.cancel()

    async def _keep_current(self, changed: Callable[[], None]) -> None:
        while True:
            events, began, loaded = self._call.services.board.events(), time.monotonic(), self.loaded
            try:
                listing = await (self._runs(self.only) if self.only else self._coming() if self.ahead else self._past())
            except (Refused, BadUsage, ValueError, NoReply, ActorStopped) as refusal:  # A period may be mistyped.
                listing = Listing(f"✗ {refusal}", [], {})
            if loaded is self.loaded:
                self._take(listing)
                changed()
            await trio.sleep((time.monotonic() - began) / READING_SHARE)
            async for event in events:
                if event["event"] in ("run", "job", "message", "held", "lagged"):
                    break

    def _take(self, listing: Listing) -> None:
        """The selection stays with its entry. At first it is the one nearest to now."""
        before, entries = self.selected, listing.entries
        same = (
            at
            for at, each in enumerate(entries)
            if (each[:2] == before[:2] if before else self._wanted and each.run == self._wanted)
        )
        nearest = min(self._at, len(entries) - 1) if before else 0 if self.ahead else len(entries) - 1
        self._listing, self._at = listing, next(same, max(0, nearest))
        self.loaded.set()

    async def _past(self) -> Listing:
        data = await gathered(self._call, self.period)
        entries, now = await trio.to_thread.run_sync(report.timeline, data), datetime.now(self._call.zone())
        standing = [
            Entry(now, plain(job["name"]), job["state"], "job", [("why", job["reason"])]) for job in data["jobs"]
        ]
        return Listing(report.headline(data), standing + entries, {row["id"]: row for row in data["runs"]})

    async def _runs(self, record: JobRecord) -> Listing:
        call = self._call
        runs = await call.services.store.ask(Store.runs_of, record.id, RUNS_LISTED)
        since = min((run.due for run in runs), default=record.anchor)
        data = await report.gather(call.office, since, call.zone(), secrets_in(call.surroundings.env), runs)
        entries = await trio.to_thread.run_sync(lambda: [report.of_runs([row]) for row in data["runs"]])
        return Listing(report.headline(data), entries, {row["id"]: row for row in data["runs"]})

    async def _coming(self) -> Listing:
        office = self._call.office
        rows = await report.upcoming(office, time.time() + parse_duration(self.period), self._call.zone())

        def entry(row: Row) -> Entry:
            name = "to " * (row["kind"] == "message") + row["name"]
            return Entry(datetime.fromisoformat(row["time"]), plain(name), "due", row["kind"], [("what", row["text"])])

        first = "The first " * (len(rows) == report.MOST_FIRINGS)
        watching = [each.name for each in office.jobs.values() if each.job.watch and not each.paused]
        headline = f"{first}{counted(len(rows), 'firing')} in the next {self.period}"
        headline += f" · waiting for changes: {', '.join(watching[:20])}" * bool(watching)
        return Listing(headline, [*map(entry, rows)], {})

    # The selection, and keys

    @property
    def _entries(self) -> list[Entry]:
        return self._listing.entries if self._listing else []

    @property
    def selected(self) -> Entry | None:
        return self._entries[self._at] if self._entries else None

    @property
    def selected_run(self) -> Row | None:
        return self._listing.runs.get(self.selected.run or "") if self._listing and self.selected else None

    def _select(self, at: int) -> None:
        self._at = max(0, min(at, len(self._entries) - 1))

    @property
    def _offers(self) -> dict[str, str]:
        run = self.selected_run or {}
        offered = (
            ("report-log", "log", run.get("started") and not run.get("message")),
            ("report-watch", "watch", run.get("state") == "running" and not run.get("message")),
            ("report-diff", "diff", run.get("changed") or run.get("branch")),
            ("report-open", "open", run.get("conversation") and run.get("duration") is not None),
            ("report-entry", "details", self.selected),
        )
        return {name: word for name, word, applies in offered if applies}

    @property
    def commands(self) -> dict[str, str]:
        if self.only:
            return self._offers
        periods = {"report-longer": "longer", "report-shorter": "shorter", "report-period": "period"}
        return self._offers | {"report-turn": "past" if self.ahead else "upcoming", **periods}

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Esc", "close"), ("↑↓", "choose")

    def on_key(self, key: Key) -> bool:
        self._select(self._at + rows_moved(key, self._rows))
        return True

    # Drawing

    def rows(self, cols: int, rows: int) -> Rows:
        headline = self._listing.headline if self._listing else "Reading…"
        head = [self._period_row(cols)] * (not self.only)
        head += [[Span(row, "bold")] for row in wrapped(headline, cols, 2)]
        head += [[]] * (3 - len(head) - bool(self.only))
        details = DETAIL_ROWS if rows >= 18 else 0
        entries = self._entries
        # It never shrinks while it is open, so its buttons stay under the pointer.
        self._rows = max(1, min(max(self._rows, len(entries)), MOST_ROWS, rows - len(head) - details - 2))
        self._top = max(0, self._at + 1 - self._rows, min(self._top, self._at, len(entries) - self._rows))
        in_sight = entries[self._top : self._top + self._rows]
        times = max((len(self._time(each)) for each in in_sight), default=0)
        names = 0 if self.only else min(18, max((width_of([Span(each.name)]) for each in in_sight), default=0)) + 2
        listed = [self._row(at, cols, times, names) for at in range(self._top, self._top + len(in_sight))]
        empty = "  Nothing is due." if self.ahead else "  Nothing has happened."
        listed = listed or [[], [Span(empty * bool(self._listing), "fg:muted")]]
        return [
            *head,
            *(listed + [[]] * self._rows)[: self._rows],
            self._rule(cols),
            *(self._details(cols) + [[]] * details)[:details],
            button_row(self._offers, self._run, self.close, cols),
        ]

    def _period_row(self, cols: int) -> list[Span]:
        def chip(text: str, act: Callable[[], None], *, chosen: bool) -> Span:
            return Span(f" {text} ", MAIN_BUTTON if chosen else "fg:muted", act)

        ways = [
            chip(word, partial(self.show, ahead=way), chosen=way == self.ahead)
            for way, word in ((False, "Past"), (True, "Upcoming"))
        ]
        periods = [chip(each, partial(self.show, each), chosen=each == self.period) for each in PERIODS]
        own = self.period not in PERIODS
        return line(
            cols,
            ways,
            [*periods, chip(self.period if own else "other…", partial(self._run, "report-period"), chosen=own)],
        )

    def _time(self, entry: Entry) -> str:
        return "now" if entry.summary == "job" and not self.ahead else clock(entry.time.timestamp(), self._call.zone())

    def _row(self, at: int, cols: int, times: int, names: int) -> list[Span]:
        entry, chosen = self._entries[at], at == self._at
        (symbol, colour), details = LOOKS[entry.state], dict(entry.details)
        said = next(
            (details[label] for label in ("why", "result", "what", "changed", "prompt") if label in details), ""
        )
        cells = [
            Span("▸ " if chosen else "  ", "fg:accent"),
            Span(f"{self._time(entry):>{times}}  ", "fg:muted"),
            *line(names, [Span(entry.name, "bold" * chosen)], [Span("  ")]),
            Span(f"{symbol} {entry.state:<12}" * (not self.ahead), f"fg:{colour}"),
            Span(" ".join(without_commands(said[: cols * 2]).split())),
        ]
        summary = (
            entry.summary if cols >= outbox_view.WIDE else entry.summary.partition(" · ")[0].partition(" until")[0]
        )
        row = line(cols, cells, [Span(f"  {summary} ", "fg:muted")], "bg:selected" * chosen)
        return [span._replace(click=partial(self._select, at)) for span in row]

    def _rule(self, cols: int) -> list[Span]:
        entry, count = self.selected, len(self._entries)
        left = [Span(f"{entry.name} · {entry.summary} " if entry else "", "bold")]
        right = [Span(f" {self._at + 1:,} of {count:,}" * (count > self._rows), "fg:muted")]
        return line(cols, [*left, Span("─" * (cols - width_of(left + right)), "fg:line")], right)

    def _details(self, cols: int) -> Rows:
        """A row for each, and the spare ones for those that need them."""
        details, rows = self.selected.details if self.selected else [], list[list[Span]]()
        for number, (label, text) in enumerate(details, 1):
            most = max(1, DETAIL_ROWS - len(rows) - (len(details) - number))
            for at, row in enumerate(wrapped(without_commands(text) if label == "why" else text, cols - LABEL, most)):
                rows.append([Span(("" if at else label).ljust(LABEL), "fg:muted"), Span(row)])
        return rows
