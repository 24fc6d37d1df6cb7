"""The form in which a job is made or changed: the new-session dialog's background mode."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, cast
from zoneinfo import ZoneInfo

import trio
from msgspec.structs import replace

from actors import Refused, Wakeup
from harnesses.definition import Allow
from harnesses.headless import permissions_in_words
from hub.commands import job_making
from hub.commands.call import BadUsage, Call, Reply
from hub.console import job_fields
from hub.console.job_fields import ACTION, FIELDS, REQUIRED
from hub.console.new_session import BACKGROUND, Agents, as_typed
from hub.console.wording import without_commands
from hub.jobs import definition
from hub.jobs.definition import BadJob, spelled
from hub.store.jobs import Job, JobRecord
from hub.ui.form import Field, Form
from hub.ui.lines import Rows, Span, line, wrapped
from hub.ui.prompts import BUTTON, MAIN_BUTTON
from schedules.cron import machine_zone_name
from schedules.zones import iana_name

ECHO_ROWS = 3
TIMING = ("Trigger", "Cron", "Every", "Zone")


class JobForm(Form[Reply]):
    """Its answer is what `job add` or `job edit` said. Choosing another kind of session closes it with none."""

    width, height, place, advice_rows = 78, 23, "form", 2

    def __init__(
        self, call: Call, folder: str, agents: Agents, run: Callable[[str], None], editing: JobRecord | None = None
    ) -> None:
        self._call, self._agents, self._run, self._editing = call, agents, run, editing
        self._echo, self._retimed, self._busy = list[Span](), Wakeup(), False
        self.more = False
        headless = [name for name in agents.names if agents.harnesses[name].launch.headless is not None]
        values = {
            "Kind": BACKGROUND,
            "Action": "Agent" if {*headless} - agents.missing else "Command",
            **dict.fromkeys(("Folder", "Watch"), as_typed(call, folder)),
        }
        if editing:
            values |= {
                label: text for label, text in job_fields.values_of(call, editing.name, editing.job).items() if text
            }
        running = sorted(call.services.board.running, key=lambda entry: not entry.takes_prompts)
        offered = {"Agent": headless, "Session": [entry.name for entry in running if not entry.record.viewing]}
        fields = {"Kind": Field("choice", "A job runs by the clock or when files change.", agents.kinds)}
        fields |= {label: each.field for label, each in FIELDS.items()}
        for label, names in offered.items():  # What the job names is on offer even if it has gone.
            options = [*dict.fromkeys(filter(None, (*names, values.get(label))))]
            fields[label] = fields[label]._replace(options=options or [""])
        actions = [word for word in ACTION if word not in offered or fields[word].options[0]]
        fields["Action"] = fields["Action"]._replace(options=actions)
        super().__init__(f"Edit job {editing.name}" if editing else "New job", fields, values, call)
        self._at_first = self._options()

    def _options(self) -> dict[str, Any]:
        return job_fields.options_of(self._call, self.__getitem__)

    def shown(self) -> Sequence[str]:
        labels = [label for label in job_fields.applying(self.__getitem__) if self.more or not FIELDS[label].lesser]
        return labels[1:] if self._editing else ["Kind", *labels]

    def show_more(self, *, more: bool) -> None:
        self.more = more
        lesser = [label for label in self.shown() if label in FIELDS and FIELDS[label].lesser]
        if lesser or self.field not in self.shown():
            self.focus(lesser[0] if lesser else self.shown()[0])

    def edited(self, label: str) -> None:
        super().edited(label)
        if self["Kind"] != BACKGROUND:
            self.close()
        if label in TIMING:
            self._retimed.set()

    # Saving

    async def save(self, call: Call) -> None:
        """It closes if that goes well. Otherwise it says why not, at the field that is at fault."""
        options = self._options()
        needed = (label for label in job_fields.applying(self.__getitem__) if FIELDS[label].option in REQUIRED)
        if empty := next((label for label in needed if not self[label]), None):
            self._refuse(f"{empty} is empty, and a job needs it", FIELDS[empty].option)
            return
        if self._busy:
            raise Refused("It is being saved")
        self._busy = True
        try:
            if self._editing:
                reply = await job_making.edit(call, self._editing.id, **job_fields.changes(self._at_first, options))
            else:
                reply = await job_making.add(call, **options)
        except (Refused, BadUsage) as refusal:
            at_fault = refusal.__cause__.key if isinstance(refusal.__cause__, BadJob) else ""
            self._refuse(without_commands(str(refusal)), at_fault or "name" * (repr(self["Name"]) in str(refusal)))
        else:
            self.close(reply)
        finally:
            self._busy = False

    def _refuse(self, why: str, option: str) -> None:
        self.refusal = why
        for label in job_fields.applying(self.__getitem__):
            if option and spelled(FIELDS[label].option) == option:
                self.more |= FIELDS[label].lesser
                self.focus(label if label in self.shown() else self.field)

    # What the trigger means

    async def work(self, changed: Callable[[], None]) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(super().work, changed)
            while True:
                self._echo = await trio.to_thread.run_sync(self._meaning, self._options(), abandon_on_cancel=True)
                changed()
                await self._retimed.wait()

    def _meaning(self, options: dict[str, Any]) -> list[Span]:
        cron, every, now = options.get("cron"), options.get("every"), time.time()
        if not cron and not every:
            return []
        try:
            job = Job(
                cron=cron,
                every=every,
                tz=cron and (options.get("tz") or machine_zone_name(self._call.surroundings.env)),
            )
            record = JobRecord(id="", name="", job=job, anchor=now, through=now, umask=0, open_files=0)
            if self._editing and every == self._editing.job.every:
                record = replace(record, anchor=self._editing.anchor)
            meaning, firings = definition.trigger_in_words(record), [*islice(definition.firings(record, now), 3)]
        except ValueError as error:
            return [Span(f"✗ {error}", "fg:error")]
        zone = ZoneInfo(iana_name(job.tz)) if job.tz else self._call.zone()
        return [
            Span(f"→ {meaning}", "fg:working"),
            Span(_times([datetime.fromtimestamp(at, zone) for at in firings]), "fg:muted"),
        ]

    def under(self, label: str, cols: int) -> Rows:
        if label not in ("Cron", "Every"):
            return []
        rows: Rows = []
        for after, span in zip(range(len(self._echo) - 1, -1, -1), self._echo, strict=True):
            rows += [[span._replace(text=row)] for row in wrapped(span.text, cols, ECHO_ROWS - len(rows) - after)]
        return rows + [[]] * (ECHO_ROWS - 1 - len(rows))

    # Advice and keys

    def advice(self) -> Span:
        name = self["Agent"]
        if self._busy:
            return Span("Saving…", "fg:muted")
        if self["Action"] != "Agent" or name not in self._agents.harnesses:
            return super().advice()
        if self.field == "Model":
            return self._agents.of_models(name)
        if self.field not in ("Agent", "May"):
            return super().advice()
        allow, commands = cast("Allow", self["May"]), self._options().get("allow_command", ())
        try:
            may = permissions_in_words(self._agents.harnesses[name], allow, commands)
        except Refused as refusal:
            return Span(str(refusal), "fg:error")
        return self._agents.if_missing(name) or Span(may, "fg:error" if allow == "all" else "fg:muted")

    @property
    def commands(self) -> dict[str, str]:
        newline = {"form-newline": "new line"} if self.field in ("Prompt", "Command") else {}
        return {
            "form-save": "save" if self._editing else "add",
            "form-more": "fewer" if self.more else "more",
            **newline,
        }

    def buttons(self, cols: int) -> list[Span]:
        save = Span(" Save " if self._editing else " Add job ", MAIN_BUTTON, partial(self._run, "form-save"))
        more = Span(f" {'Fewer' if self.more else 'More'} options ", BUTTON, partial(self._run, "form-more"))
        return line(cols, [save, Span("  "), Span(" Cancel ", BUTTON, self.close)], [more])


def _times(firings: list[datetime]) -> str:
    """Each with no more of its date than tells it from the one before."""
    if not firings:
        return ""
    said, before = [], datetime.now(firings[0].tzinfo)
    close = len(firings) > 1 and (firings[1] - firings[0]).total_seconds() % 60
    for each in firings:
        day = f"{each:%a %b} {each.day} " + f"{each.year} " * (each.year != before.year)
        said.append(day * (each.date() != before.date()) + f"{each:%H:%M}" + f":{each:%S}" * bool(close))
        before = each
    return f"Next: {', '.join(said)}"
