"""Listing jobs and their runs, and running, pausing and removing them."""

import codecs
import math
import time
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import trio

from actors import Refused, Wakeup
from hub.commands import sessions, worktrees
from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.job_making import JobName
from hub.commands.outbox import preview
from hub.commands.table import Arg, command
from hub.jobs import definition
from hub.jobs.foreman import Foreman
from hub.jobs.office import iso
from hub.jobs.report import dollars
from hub.jobs.triggers import Trigger
from hub.pacing import paced
from hub.runner import DIFF, LOG
from hub.sessions.keeper_link import RUN_PREFIX
from hub.store.jobs import Job, RunRecord
from hub.store.store import Store
from hub.text import plain, plain_lines, without_escapes
from schedules.durations import spell_duration

MOST_LISTED = 10_000


RunId = Annotated[str | None, Arg("a run's id; by default, the latest that started", "ID")]


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:9]) <= MOST_LISTED):
        raise ValueError(f"{text!r} is not a number from 1 to {MOST_LISTED}")
    return int(text)


@command("job ls", "roost job ls", for_agents=True, repeatable=True)
async def ls(call: Call) -> Reply:
    """List the jobs, with their next firings and last outcomes."""
    records = sorted(call.office.jobs.values(), key=lambda record: record.name)
    rows = [call.office.job_row(record, call.zone()) async for record in paced(records)]
    if call.as_json or not rows:
        return Reply(rows, "No jobs. Add one with `roost job add`.")

    def cells(row: dict[str, Any], job: Job) -> tuple[str, ...]:
        trigger = job.cron or (f"every {job.every}" if job.every else f"watch {call.shorten(job.watch or '')}")
        action = job.harness or (f"to {job.to}" if job.to else preview(" ".join(job.command), 30))
        return row["name"], row["state"], trigger, action, _short(row["next"], call.zone()), row["last"], row["reason"]

    heading, jobs = ("NAME", "STATE", "TRIGGER", "ACTION", "NEXT", "LAST", "WHY"), [record.job for record in records]
    return Reply(rows, await trio.to_thread.run_sync(lambda: columns([heading, *map(cells, rows, jobs)])))


def _short(instant: str | None, zone: tzinfo) -> str:
    """A table names no zones, so all its times are the reader's."""
    return f"{datetime.fromisoformat(instant).astimezone(zone):%b %d %H:%M:%S}" if instant else ""


@command(
    "job next",
    "roost job next triage --count 5",
    "roost job next triage --from 2027-03-13",
    for_agents=True,
    repeatable=True,
)
async def next_firings(
    call: Call,
    name: JobName,
    *,
    from_: Annotated[datetime | None, Arg("count from here, and not from now", "ISO", datetime.fromisoformat)] = None,
    count: Annotated[int, Arg("how many", "N", _count)] = 3,
) -> Reply:
    """Print when a job will fire."""
    record = call.office.named(name)
    if record.job.watch:
        raise Refused(f"{name} has no times: it fires when {record.job.watch} changes")
    if from_ and not 1970 < from_.year < 3000:
        raise BadUsage("--from must be between 1971 and 2999")
    zone = definition.zone(record.job, call.zone())
    if from_:
        firings = definition.firings(record, from_.replace(tzinfo=from_.tzinfo or zone).timestamp())
    else:
        firings = definition.coming(record, time.time())
    times = await trio.to_thread.run_sync(lambda: [iso(each, zone) for each in islice(firings, count)])
    return Reply(times, times)


@command("job runs", "roost job runs triage", for_agents=True, repeatable=True)
async def runs(
    call: Call, name: JobName, *, count: Annotated[int, Arg("how many of the latest", "N", _count)] = 200
) -> Reply:
    """List a job's runs, the oldest first, with those that were skipped or missed."""
    record = call.office.named(name)
    zone, found = (
        definition.zone(record.job, call.zone()),
        await call.services.store.ask(Store.runs_of, record.id, count),
    )
    rows = [call.office.run_row(run, zone) async for run in paced(found)]

    branches = any(row["branch"] for row in rows)

    def cells(row: dict[str, Any]) -> tuple[str, ...]:
        took = spell_duration(row["duration"]) if row["duration"] else ""
        cost = dollars(row["cost"]) if row["cost"] else ""
        said = row["reason"] or preview(row["answer"] or "")
        return (
            row["id"],
            _short(row["due"], call.zone()),
            row["trigger"],
            row["state"],
            took,
            cost,
            *[row["branch"]] * branches,
            said,
        )

    heading = ("RUN", "DUE", "TRIGGER", "STATE", "TOOK", "COST", *["BRANCH"] * branches, "WHY OR ANSWER")
    table = await trio.to_thread.run_sync(lambda: columns([heading, *map(cells, rows)]))
    return Reply(rows, table if rows else f"{plain(name)} has not fired yet. Try it with `roost job run`.")


@command("job run", "roost job run triage --wait")
async def run(
    call: Call, name: JobName, *, wait: Annotated[bool, Arg("print its log, and fail unless it passes")] = False
) -> Reply | None:
    """Run a job now, even if it is paused."""
    record = call.office.named(name)
    fired = await call.office.foreman.ask(
        Foreman.fire, RunRecord(job=record.id, name=record.name, trigger="manual", due=time.time())
    )
    if not wait:
        return _reply(call, fired)
    await _print_log(call, fired, follow=True)
    fired = await find_run(call, name, fired.id)
    await call.emit(Reply(_reply(call, fired).data, plain_lines(fired.answer) if fired.message else ""))
    if fired.state != "passed":
        raise Refused(str(_reply(call, fired).text))
    return None


def _reply(call: Call, run: RunRecord) -> Reply:
    row = call.office.run_row(run, call.zone())
    state = f"{run.state} ({row['reason']})" if row["reason"] else run.state
    return Reply(row, plain(f"run {run.id} of {run.name}: {state}"))


@command("job stop", "roost job stop triage")
async def stop(call: Call, name: JobName) -> Reply:
    """End a job's run, with every process that it started. The job stays armed."""
    record = call.office.named(name)
    stopped = await call.office.foreman.ask(Foreman.stop_runs, record.id, "it was stopped by hand")
    await _until_ended(call, stopped)
    return Reply(call.office.job_row(record, call.zone()), "" if stopped else f"{plain(name)} is not running")


@command("job pause", "roost job pause triage", repeatable=True)
async def pause(call: Call, name: JobName) -> Reply:
    """Keep a job from firing. A run that is under way goes on."""
    await call.office.foreman.ask(Foreman.pause, call.office.named(name).id, "paused by hand")
    return Reply(call.office.job_row(call.office.named(name), call.zone()))


@command("job resume", "roost job resume triage", repeatable=True)
async def resume(call: Call, name: JobName) -> Reply:
    """Arm a paused job again. What would have fired in between is not made up for."""
    record = call.office.named(name)
    if not record.paused:
        await call.office.foreman.ask(Foreman.rewind, record.id)
    if trigger := await call.office.foreman.ask(Foreman.pause, record.id, ""):
        await trigger.ask(Trigger.trouble, timeout=math.inf)
    row = call.office.job_row(call.office.named(name), call.zone())
    return Reply(row, plain(row["reason"]) if row["state"] in ("troubled", "ended") else "")


@command("job rm", "roost job rm triage")
async def remove(call: Call, name: JobName) -> Reply:
    """Remove a job, and end its run. Its past runs stay in the report."""
    row = call.office.job_row(record := call.office.named(name), call.zone())
    await call.office.foreman.ask(Foreman.remove, record.id)
    await _until_ended(call, [each.id for each in call.office.active_of(record.id)])
    return Reply(row | {"state": "removed", "next": None})


async def _until_ended(call: Call, keys: list[str]) -> None:
    for key in keys:
        while key in call.office.active:
            await call.services.board.change_of(RUN_PREFIX + key).wait()


@command(
    "job logs",
    "roost job logs triage --follow",
    "roost job logs triage --run 14 --diff",
    for_agents=True,
    repeatable=True,
)
async def logs(
    call: Call,
    name: JobName,
    *,
    run: RunId = None,
    follow: Annotated[bool, Arg("go on until the run has ended")] = False,
    diff: Annotated[bool, Arg("print what it changed instead")] = False,
) -> Reply | None:
    """Print a run's log."""
    found = await find_run(call, name, call.resume.get("run", run))
    await call.remember(run=found.id)
    text = await _print_log(call, found, follow=follow, file=DIFF if diff else LOG)
    found = await find_run(call, name, found.id)
    if call.as_json:
        return Reply(_reply(call, found).data | {"diff" if diff else "log": text})
    if not text and not call.resume.get("offset"):
        await call.warn(f"{_reply(call, found).text}; it has no {'diff' if diff else 'log'}")
    elif follow:
        await call.warn(str(_reply(call, found).text))
    return None


async def find_run(call: Call, name: str, key: str | None) -> RunRecord:
    store = call.services.store
    if key is not None:
        found = await store.ask(Store.find_run, int(key)) if key.isascii() and key.isdigit() and len(key) < 18 else None
        if not found or name not in (found.name, found.job):
            raise Refused(f"{name} has no run {key!r}; see `roost job runs {name}`")
        return found
    latest = await store.ask(Store.runs_of, call.office.named(name).id, 100)
    if not (found := next((each for each in reversed(latest) if each.started), None)):
        raise Refused(f"{name} has not run yet; see `roost job runs {name}`")
    return found


async def _print_log(call: Call, run: RunRecord, *, follow: bool, file: str = LOG) -> str:
    """Return the text. It is printed too, unless JSON is wanted."""
    path, stirred, pieces = call.office.folder(run.id) / file, Wakeup(), []
    offset, decoder = int(call.resume.get("offset", 0)), codecs.getincrementaldecoder("utf-8")("replace")

    async def print_more() -> None:
        nonlocal offset
        data = await trio.to_thread.run_sync(_read_from, path, offset)
        offset += len(data)
        pieces.append(await trio.to_thread.run_sync(without_escapes, decoder.decode(data)))
        if data and not call.as_json:
            await call.tell_client({"out": pieces[-1]})
            await call.remember(offset=offset)

    async def keep_printing() -> None:
        while (active := call.office.active.get(run.id)) and not active.started:
            await call.services.board.change_of(RUN_PREFIX + run.id).wait()
        with suppress(OSError):  # A folder that is not there yet would only be polled.
            await trio.Path(path.parent).mkdir(parents=True, exist_ok=True)
        async with call.services.files.watching(path, stirred.set):
            while True:
                with trio.CancelScope(shield=True):
                    await print_more()
                await stirred.wait()

    if follow and run.id in call.office.active:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(keep_printing)
            await _until_ended(call, [run.id])
            tasks.cancel_scope.cancel()
    await print_more()
    return "".join(pieces)


def _read_from(path: Path, offset: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read()
    except OSError:
        return b""


@command("job open", "roost job open triage")
async def open_run(call: Call, name: JobName, *, run: RunId = None) -> Reply:
    """Open a finished run's conversation as a session."""
    found = await find_run(call, name, run)
    if not found.ended or not found.harness or not found.conversation:
        raise Refused(f"run {found.id} of {name} {'left no conversation' if found.ended else 'has not ended yet'}")
    # The env file may be what leads the agent to its account, and so to the conversation.
    job = record.job if (record := call.office.jobs.get(found.job)) else Job()
    model = job.model if job.harness == found.harness else None
    if found.worktree:  # Its conversation belongs to that folder.
        await worktrees.maker(call).restore(found.worktree, found.cwd, None, stage="kept")
    return await sessions.new(
        call, found.harness, cwd=found.cwd, model=model, resume=found.conversation, env_file=job.env_file
    )
