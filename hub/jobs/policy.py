"""What becomes of a firing, and what follows from a run's end. Pure: the time is an argument."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harnesses.conversation import Usage
from hub.jobs.definition import BACKOFF, TIMEOUT, ends, seconds
from hub.store.jobs import Guard, Job, JobRecord, RunRecord, RunState
from schedules.durations import spell_duration

ON_TIME = 5  # Seconds. A slot that is older is caught up with.
SET_BACK = 60  # Seconds. A smaller step of the clock is not worth telling of.
MISSED_LISTED = 50
MOST_QUEUED = 20
LONGEST_BACKOFF = 6 * 3600

REPLACED = "replaced by a later firing"
FAILURES: tuple[RunState, ...] = ("failed", "timed-out")


def over(run: RunRecord, state: RunState, reason: str, now: float) -> RunRecord:
    return replace(run, state=state, reason=reason, ended=now)


def guarded(run: RunRecord, guard: Guard, reason: str, now: float) -> RunRecord:
    return replace(over(run, "skipped", reason, now), guard=guard)


def looped(run: RunRecord, rounds: int, now: float) -> RunRecord:
    why = f"files changed during each of {rounds} runs in a row; the next outside change starts it again"
    return guarded(run, "loop", f"stopped a loop: {why}. If the changes were yours, raise its --rounds", now)


def started(run: RunRecord, record: JobRecord, held_by: str | None, now: float) -> RunRecord:
    job = record.job
    if record.owed:
        run = replace(run, paths=_merged(record.owed, run.paths))
    if held_by and not run.note and now > run.due + 1:
        run = replace(run, note=f"held for {spell_duration(now - run.due)}: {held_by}")
    deadline = now + seconds(job.timeout, TIMEOUT)
    return replace(run, state="running", started=now, deadline=deadline, cwd=job.cwd, harness=job.harness)


def for_slots(record: JobRecord, count: int, latest: Sequence[float], now: float) -> list[RunRecord]:
    """The runs for slots that have come, of which `latest` are the last few. Only the very last may run."""
    *missed, last = (RunRecord(job=record.id, name=record.name, trigger="cron", due=slot) for slot in latest)
    why = "Roost was stopped or asleep"
    if now - last.due > ON_TIME and now > ends(record.job):
        last = over(last, "missed", f"{why}, and the job has since ended", now)
    elif now - last.due > ON_TIME or missed:
        last = replace(last, trigger="catch-up", note=f"late by {spell_duration(now - last.due)}: {why}")
    missed = [over(run, "missed", why, now) for run in missed]
    if missed and (unlisted := count - len(latest)):
        missed[0] = replace(missed[0], reason=f"{why}, as it was for {unlisted:,} slots before this")
    return [*missed, last]


def is_ahead(record: JobRecord, now: float) -> bool:
    """Whether times that are yet to come have been claimed."""
    return not record.job.watch and record.through > now + SET_BACK


class Overlap(NamedTuple):
    runs: list[RunRecord]  # To be stored. The last stands for the firing.
    replaced: Sequence[RunRecord] = ()  # To be stopped.


def on_firing(job: Job, run: RunRecord, active: Sequence[RunRecord], now: float) -> Overlap:
    if run.ended:
        return Overlap([run])
    # One whose prompt lies in the outbox is no obstacle: the next will join it there, or follow it.
    busy = [each for each in active if not each.message]
    waiting = [each for each in active if each.state == "waiting"]
    overlap = job.overlap or ("queue" if job.watch or job.to else "skip")
    if not busy:
        return Overlap([run])
    if overlap == "replace":
        paths = _merged(*(each.paths for each in busy), run.paths)
        dropped = [over(each, "skipped", REPLACED, now) for each in waiting]
        return Overlap([*dropped, replace(run, paths=paths)], [each for each in busy if each.state == "running"])
    if overlap == "skip" or len(waiting) >= MOST_QUEUED:
        return Overlap([guarded(run, "overlap", f"run {busy[0].id} was still {busy[0].state}", now)])
    if waiting and job.watch:
        follow_up = waiting[-1]
        # A change from outside, which has no causes, begins the rounds again.
        causes = follow_up.causes and run.causes and max(follow_up.causes, run.causes, key=len)
        return Overlap([replace(follow_up, paths=_merged(follow_up.paths, run.paths), causes=causes)])
    if waiting and job.to:
        return Overlap([over(run, "skipped", f"joined run {waiting[-1].id}, which still waited", now)])
    return Overlap([run])


def _merged(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for paths in lists for path in paths))


def owing(record: JobRecord, run: RunRecord) -> JobRecord:
    """The job once a run of it has been skipped by a guard, or has started and so taken what was owed."""
    return _owes(record, run) if run.guard else replace(record, owed=())


def _owes(record: JobRecord, run: RunRecord) -> JobRecord:
    return replace(record, owed=_merged(record.owed, run.paths)) if record.job.watch else record


def may_write(job: Job) -> bool:
    writes = not job.harness or bool(job.allow in ("edit", "all") or job.allow_command or job.if_)
    return writes and not job.worktree


def after_run(
    record: JobRecord, run: RunRecord, *, limited: bool, most_failures: int, now: float
) -> tuple[JobRecord, RunRecord | None]:
    """The job as it then stands, and the retry if there is one. A usage limit is not the job's failure."""
    job = record.job
    if (run.state == "interrupted" or limited) and not run.message:
        record = _owes(record, run)
    if run.state not in FAILURES:
        return replace(record, failures=0) if run.state == "passed" else record, None
    # A prompt that may have arrived is never sent again unasked.
    if run.attempt <= job.retries and not record.paused and not run.message:
        wait = min(seconds(job.backoff, BACKOFF) * 2 ** (run.attempt - 1), LONGEST_BACKOFF)
        again = RunRecord(job=run.job, name=run.name, trigger="retry", due=now + wait, not_before=now + wait)
        return record, replace(again, paths=run.paths, causes=run.causes, attempt=run.attempt + 1)
    if limited:
        return record, None
    record = replace(record, failures=record.failures + 1)
    if most_failures and record.failures >= most_failures and not record.paused:
        return replace(record, paused=f"it failed {record.failures} times in a row, last with: {run.reason}"), None
    return record, None


def continued(record: JobRecord, run: RunRecord, usage: Sequence[Usage], *, limited: bool) -> JobRecord:
    """With the conversation that its next run goes on with, and what that has used so far."""
    if not record.job.continue_ or run.harness != record.job.harness:
        return record
    # It never reached the model. A conversation that cannot be opened any more must not fail every run from then on.
    if run.state == "failed" and not usage and not limited:
        return replace(record, conversation=None, used=())
    if not run.conversation:
        return record
    earlier = record.used if run.conversation == record.conversation else ()
    return replace(record, conversation=run.conversation, used=_summed([*earlier, *usage]))


def _summed(usage: Sequence[Usage]) -> tuple[Usage, ...]:
    if not usage:
        return ()
    counts = {
        name: sum(getattr(each, name) for each in usage) for name in ("input", "output", "cache_read", "cache_write")
    }
    return (replace(Usage("", usage[-1].model), **counts),)


def redefined(before: JobRecord, new: JobRecord) -> JobRecord:
    """The same job with other keys. Its claimed slots stay claimed, and a new schedule starts from now."""
    old, job = before.job, new.job
    record = replace(before, job=job, session=new.session, to_agent=new.to_agent)
    if (old.cron, old.tz, old.every, old.until) != (job.cron, job.tz, job.every, job.until):
        record = replace(record, through=max(before.through, new.through))
    if (old.watch, old.glob) != (job.watch, job.glob):
        record = replace(record, owed=())
    if old.every != job.every:
        record = replace(record, anchor=new.anchor)
    if not job.continue_ or (old.harness, old.cwd) != (job.harness, job.cwd):
        record = replace(record, conversation=None, used=())
    return record
