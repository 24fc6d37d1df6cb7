"""The foreman actor, which owns every job and run. A slot is claimed on disk, with its run, before anything starts."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import trio
from msgspec.structs import replace

from actors import Actor, Child, Ref, Refused, Restart, Serve, Supervisor
from hub.jobs import policy
from hub.jobs.accounts import Accounts
from hub.jobs.admission import admit
from hub.jobs.definition import TIMEOUT, seconds
from hub.jobs.keeping import discard, prune_daily, tidy
from hub.jobs.office import Office
from hub.jobs.run import Result, Run
from hub.jobs.triggers import Trigger
from hub.outbox.staff import NEVER_GIVE_UP
from hub.sessions.keeper_link import RUN_PREFIX, KeeperLink
from hub.settings.declared import PAUSE_AFTER
from hub.store.jobs import JobRecord, RunRecord
from hub.store.store import Store
from schedules.durations import spell_duration


class Foreman(Actor):
    def __init__(self, office: Office) -> None:
        self._office, self._services, self._store = office, office.services, office.services.store
        self._triggers: dict[str, Ref[Trigger]] = {}
        self._runs: dict[str, Ref[Run]] = {}
        self._accounts, self._timer = Accounts(office), trio.CancelScope()

    async def run(self, serve: Serve) -> None:
        office = self._office
        office.jobs = {record.id: record for record in await self._store.ask(Store.jobs)}
        office.active = {run.id: run for run in await self._store.ask(Store.active_runs)}
        office.last = {run.job: run for run in await self._store.ask(Store.last_runs)}
        self._last_id = await self._store.ask(Store.last_run_id)
        await self._accounts.load()
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(prune_daily, office)
            # As a message, because the pools that it fills start after this actor.
            self._tasks.start_soon(office.foreman.tell, Foreman._take_up)
            await serve()

    async def _take_up(self) -> None:
        for run in [run for run in self._office.active.values() if run.state == "running"]:
            await self._follow(run)
        for key in await self._services.keeper.ask(KeeperLink.programs):
            if key.startswith(RUN_PREFIX) and key.removeprefix(RUN_PREFIX) not in self._office.active:
                await self._services.keeper.ask(KeeperLink.release, key)
        for key in self._office.jobs.keys() - self._triggers.keys():
            await self._arm(key)
        await self.look_again()

    # Jobs

    async def put(self, record: JobRecord, env: Mapping[str, str] | None, new: bool) -> Ref[Trigger] | None:
        """Add a job, or change what it is. Its trigger, if it is not paused, says whether it could be armed."""
        before = next((each for each in self._office.jobs.values() if each.name == record.name), None)
        if before and new:
            raise Refused(
                f"there is a job named {record.name!r}; change it with `roost job edit`, or choose another name"
            )
        record = policy.redefined(before, record) if before else record
        if env is not None:
            await self._services.keeper.ask(KeeperLink.hold, record.id, dict(env))
        if record != before:
            await self._save(record, [])
            await self._arm(record.id)
            self._tell_of(record, "changed" if before else "added")
        return self._triggers.get(record.id)

    async def remove(self, key: str) -> None:
        if record := self._office.jobs.get(key):
            await self._drop_waiting(record, "its job was removed")
            await self._store.ask(Store.delete_job, key)
            del self._office.jobs[key]
            await self._arm(key, afresh=True)
            await self.stop_runs(key, "its job was removed")
            await self._services.keeper.ask(KeeperLink.hold, key, None)
            self._tell_of(record, "removed")

    async def pause(self, key: str, why: str) -> Ref[Trigger] | None:
        """With no reason, resume it. What would have fired in between is not made up for."""
        if (record := self._office.jobs.get(key)) and bool(record.paused) != bool(why):
            record = replace(record, paused=why, failures=0, through=max(record.through, time.time()))
            await (self._drop_waiting(record, "its job was paused") if why else self._save(record, []))
            await self._arm(key, afresh=True)
            self._tell_of(record, "paused" if why else "armed")
        return self._triggers.get(key)

    async def _drop_waiting(self, record: JobRecord, why: str) -> None:
        waiting = [run for run in self._office.active_of(record.id) if run.state == "waiting"]
        await self._save(record, [policy.over(run, "skipped", why, time.time()) for run in waiting])

    async def _arm(self, key: str, *, afresh: bool = False) -> None:
        office = self._office
        if ref := self._triggers.pop(key, None):
            await office.triggers.ask(Supervisor.remove, ref)
        for facts in (office.next, office.troubles):
            facts.pop(key, None)
        if afresh:
            await trio.to_thread.run_sync(discard, office.snapshot(key))
        if (record := office.jobs.get(key)) and not record.paused:
            self._triggers[key] = ref = Ref[Trigger](f"job {record.name}")
            claim, fire = self._line_to(Foreman.claim), self._line_to(Foreman.fire)
            await office.triggers.tell(
                Supervisor.add, Child(ref, partial(Trigger, office, key, claim, fire), budget=NEVER_GIVE_UP)
            )

    def _line_to(self, method: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
        """For a child to report by. It has nothing better to do than wait for the answer."""
        return partial(self._office.foreman.ask, method, timeout=math.inf)

    def _tell_of(self, record: JobRecord, state: str, detail: str = "") -> None:
        self._services.board.changed("job", id=record.id, name=record.name, state=state, detail=detail)

    # Runs

    async def claim(self, key: str, through: float, runs: list[RunRecord]) -> None:
        record = self._office.jobs.get(key)
        if record and not record.paused and through > record.through and not self._office.closing:
            await self._take(replace(record, through=through), runs[:-1], runs[-1])

    async def fire(self, run: RunRecord) -> RunRecord:
        if not (record := self._office.jobs.get(run.job)) or self._office.closing:
            raise Refused("its job has been removed, or Roost is shutting down")
        key = (await self._take(record, [], run)).id
        return self._office.active.get(key) or self._office.last[run.job]

    async def _take(self, record: JobRecord, missed: list[RunRecord], run: RunRecord) -> RunRecord:
        runs, replaced = policy.Overlap([run])
        if run.state == "waiting":
            runs, replaced = policy.on_firing(record.job, run, self._office.active_of(record.id), time.time())
        saved = await self._save(record, [*missed, *runs])
        for each in replaced:
            await self._stop(each, f"replaced by run {saved[-1].id}")
        await self.look_again()
        return saved[-1]

    async def stop_runs(self, key: str, why: str) -> list[str]:
        runs = self._office.active_of(key)
        for run in runs:
            await (
                self._stop(run, why)
                if run.state == "running"
                else self._save(None, [policy.over(run, "skipped", why, time.time())])
            )
        return [run.id for run in runs]

    async def _stop(self, run: RunRecord, why: str) -> None:
        await self._runs[run.id].tell(Run.stop, why)

    async def amend(self, key: str, change: Callable[[RunRecord], RunRecord]) -> None:
        if run := self._office.active.get(key):
            await self._save(None, [change(run)])
            await self.look_again()

    async def finish(self, key: str, result: Result) -> None:
        office, now = self._office, time.time()
        if not (run := office.active.get(key)):
            return
        run, record, retry = result.of(run, now), office.jobs.get(run.job), None
        if before := record:
            most = office.post.settings[PAUSE_AFTER]
            record, retry = policy.after_run(before, run, limited=result.limited, most_failures=most, now=now)
            record = policy.continued(record, run, result.usage)
            office.writers.extend([run] * policy.may_write(record.job))
        await self._save(record, [run, *filter(None, [retry])])
        self._runs.pop(key, None)
        await self._accounts.charge(record, run, result)
        if record and before and record.paused != before.paused:
            await self._drop_waiting(record, "its job was paused")
            await self._arm(record.id, afresh=True)
            self._tell_of(record, "paused", record.paused)
        await trio.to_thread.run_sync(tidy, office.folder(key))
        await self.look_again()

    async def look_again(self) -> None:
        """Start the waiting runs that may start."""
        office, now = self._office, time.time()
        verdicts, again_at = await admit(office, self._accounts, now)
        for run, hold in verdicts:
            if hold and hold.skip:
                await self._save(None, [policy.over(run, "skipped", hold.reason, now)])
            elif hold and office.holds.get(run.id) != hold.reason:
                office.holds[run.id] = hold.reason
                office.announce(run)
            elif not hold:
                await self._start(run, office.jobs[run.job])
        self._timer.cancel()
        self._timer = trio.CancelScope()
        if again_at < math.inf:
            self._tasks.start_soon(self._look_again_at, again_at, self._timer)

    async def _look_again_at(self, instant: float, scope: trio.CancelScope) -> None:
        with scope:
            await self._services.alarms.sleep_until(instant)
            await self._office.foreman.tell(Foreman.look_again)

    async def _start(self, run: RunRecord, record: JobRecord) -> None:
        job, now, held = record.job, time.time(), self._office.holds.get(run.id)
        note = run.note or (f"held for {spell_duration(now - run.due)}: {held}" if held and now > run.due + 1 else "")
        facts = {
            "started": now,
            "deadline": now + seconds(job.timeout, TIMEOUT),
            "cwd": job.cwd,
            "harness": job.harness,
        }
        await self._save(None, [run := replace(run, state="running", note=note, **facts)])
        self._office.to_launch.add(run.id)
        await self._follow(run)

    async def _follow(self, run: RunRecord) -> None:
        if run.id not in self._runs:
            self._runs[run.id] = ref = Ref[Run](f"run {run.id} of {run.name}")
            finish, amend = self._line_to(Foreman.finish), self._line_to(Foreman.amend)
            child = Child(ref, partial(Run, self._office, run.id, finish, amend), Restart.TRANSIENT, NEVER_GIVE_UP)
            await self._office.runs.tell(Supervisor.add, child)

    async def _save(self, record: JobRecord | None, runs: Sequence[RunRecord]) -> list[RunRecord]:
        """In one transaction."""
        office, numbered = self._office, []
        for run in runs:
            self._last_id += not run.id
            numbered.append(run if run.id else replace(run, id=str(self._last_id)))
        await self._store.ask(
            Store.save_job, record if record and record != office.jobs.get(record.id) else None, numbered
        )
        office.jobs |= {record.id: record} if record else {}
        for run in numbered:
            before = office.active.get(run.id)
            if run.ended:
                office.active.pop(run.id, None)
                office.last[run.job] = run
            else:
                office.active[run.id] = run
            if run.state != "waiting" and (not before or before.state != run.state):
                office.holds.pop(run.id, None)
                office.announce(run)
        self._services.board.changed()
        return numbered
