"""The automation tab's state: which job is chosen, what may be done with it, and what has been read of it."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from operator import attrgetter

import trio

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.commands.call import Call
from hub.console.job_fields import FIELDS, values_of
from hub.console.job_list import went_wrong
from hub.console.job_page import Details
from hub.console.wording import clock
from hub.jobs import definition
from hub.store.jobs import JobRecord, RunRecord
from hub.store.store import Store

RUNS_READ = 30
READ_PAUSE = 0.05


class JobsTab:
    def __init__(self, call: Call) -> None:
        self._call, self.office = call, call.office
        self.chosen: str | None = None
        self._at = 0
        self._read, self._read_for, self._to_read = Details(), tuple[object, ...](), Wakeup()

    @property
    def records(self) -> list[JobRecord]:
        return sorted(self.office.jobs.values(), key=attrgetter("name"))

    @property
    def wrong(self) -> list[JobRecord]:
        return [record for record in self.office.jobs.values() if went_wrong(self.office, record)]

    @property
    def record(self) -> JobRecord | None:
        """If the chosen job has gone, the one that took its place."""
        if self.chosen not in self.office.jobs:
            self.step(0)
        return self.office.jobs.get(self.chosen or "")

    def place_in(self, records: list[JobRecord]) -> int:
        found = (at for at, each in enumerate(records) if each.id == self.chosen)
        self._at = next(found, min(self._at, len(records) - 1)) if records else 0
        return self._at

    def step(self, by: int) -> None:
        if records := self.records:
            self.chosen = records[max(0, min(self.place_in(records) + by, len(records) - 1))].id

    @property
    def latest(self) -> RunRecord | None:
        """The chosen job's latest run that has started."""
        runs = [*reversed(self.office.active_of(self.chosen or "")), self.office.last.get(self.chosen or "")]
        return next((run for run in (*runs, *self.details.runs) if run and run.started), None)

    @property
    def offers(self) -> dict[str, str]:
        """The commands that mean something for the chosen job, each with a word for it, the most wanted first."""
        if not (record := self.record):
            return {}
        busy, latest = bool(self.office.active_of(record.id)), self.latest
        offered = (
            ("job-stop", "stop", busy),
            ("job-run", "run now", not busy),
            ("job-watch", "watch", latest and not record.job.to),
            ("job-open", "open", latest and latest.ended and latest.conversation and latest.harness),
            ("job-runs", "runs", busy or record.id in self.office.last),
            ("job-pause", "resume" if record.paused else "pause", True),
            ("job-edit", "edit", True),
            ("job-remove", "remove", True),
        )
        return {name: word for name, word, applies in offered if applies}

    # What is read in the background

    @property
    def details(self) -> Details:
        """As last read. Asking for them is what has them read again, so a hidden tab reads nothing."""
        key, office = self.chosen or "", self.office
        now = office.jobs.get(key), office.next.get(key), office.last.get(key), office.active_of(key)
        if now != self._read_for:
            self._read_for = now
            self._to_read.set()
        return self._read if self._read.job == key else Details()

    async def keep_reading(self, changed: Callable[[], None]) -> None:
        while True:
            await self._to_read.wait()
            if record := self.record:
                with suppress(Refused, NoReply, ActorStopped):
                    runs = await self._call.services.store.ask(Store.runs_of, record.id, RUNS_READ)
                    self._read = Details(record.id, await self._facts(record), tuple(reversed(runs)))
                    changed()
            await trio.sleep(READ_PAUSE)

    async def _facts(self, record: JobRecord) -> tuple[tuple[str, str], ...]:
        call, job = self._call, record.job
        firings = await trio.to_thread.run_sync(lambda: [*islice(definition.coming(record, time.time()), 3)])
        try:
            does = definition.action_in_words(job, await self.office.catalog(job))
        except Refused as refusal:  # Its harness has changed or gone.
            does = str(refusal)
        values = values_of(call, record.name, job)
        told = ("Zone", "Events", "May run")
        lesser = (label for label, each in FIELDS.items() if each.lesser and values[label] and label not in told)
        return (
            ("When", definition.trigger_in_words(record).replace(job.watch or "", values["Watch"])),
            ("Next", ", ".join(clock(each, call.zone()) for each in firings) * (not record.paused)),
            ("Does", does.replace(f" in {job.cwd}", f" in {call.shorten(job.cwd)}")),
            ("Prompt", job.prompt or ""),
            ("Options", " · ".join(f"{label.lower()} {values[label]}" for label in lesser)),
        )
