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
from hub.jobs.claims import Claim, Claims
from hub.jobs.keeping import discard, keep_pruning, tidy
from hub.jobs.office import Office
from hub.jobs.run import Result, Run
from hub.jobs.triggers import Trigger
from hub.outbox.staff import NEVER_GIVE_UP
from hub.sessions.keeper_link import RUN_PREFIX, KeeperLink
from hub.settings.declared import PAUSE_AFTER
from hub.store.jobs import JobRecord, RunRecord
from hub.store.store import Store


class Foreman(Actor):
    def __init__(self, office: Office) -> None:
        self._office, self._services, self._store = office, office.services, office.services.store
        self._triggers: dict[str, Ref[Trigger]] = {}
        self._runs: dict[str, Ref[Run]] = {}
        self._accounts, self._claims, self._timer = Accounts(office), Claims(), trio.CancelScope()

    async def run(self, serve: Serve) -> None:
        office = self._office
        runs = [*await self._store.ask(Store.last_runs), *await self._store.ask(Store.active_runs)]
        office.load(await self._store.ask(Store.jobs), runs)
        self._last_id = await self._store.ask(Store.last_run_id)
        await self._accounts.load()
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(keep_pruning, office)
            start = partial(office.foreman.tell, Foreman.look_again)
            self._tasks.start_soon(self._claims.pass_on, self._line_to(Foreman._claim), start)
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

    async def put(
        self, records: Sequence[JobRecord], env: Mapping[str, str] | None, new: bool
    ) -> list[Ref[Trigger] | None]:
        """Add jobs, or change what they are. The trigger of each that is not paused says whether it could be armed."""
        office, known = self._office, {each.name: each for each in self._office.jobs.values()}
        if new and (taken := next((each.name for each in records if each.name in known), None)):
            raise Refused(f"there is a job named {taken!r}; change it with `roost job edit`, or choose another name")
        records = [policy.redefined(known[each.name], each) if each.name in known else each for each in records]
        changed = [each for each in records if each != office.jobs.get(each.id)]
        await self._save([], *changed)
        if env is not None:
            shared = dict(env)
            for record in records:
                await self._services.keeper.ask(KeeperLink.hold, record.id, shared)
        for record in changed:
            await self._arm(record.id)
            self._tell_of(record, "changed" if record.name in known else "added")
        return [self._triggers.get(each.id) for each in records]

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
            if why:
                await self._drop_waiting(record, "its job was paused")
            else:
                await self._save([], record)
            await self._arm(key, afresh=True)
            self._tell_of(record, "paused" if why else "armed")
        return self._triggers.get(key)

    async def rewind(self, key: str) -> None:
        """Only a person can say that the clock was wrong before it was set back, and is not wrong now."""
        if (record := self._office.jobs.get(key)) and policy.is_ahead(record, now := time.time()):
            await self._save([], replace(record, through=now, anchor=min(record.anchor, now)))
            await self._arm(key)

    async def _drop_waiting(self, record: JobRecord, why: str) -> None:
        waiting = [run for run in self._office.active_of(record.id) if run.state == "waiting"]
        await self._save([policy.over(run, "skipped", why, time.time()) for run in waiting], record)

    async def _arm(self, key: str, *, afresh: bool = False) -> None:
        office = self._office
        if earlier := self._triggers.pop(key, None):
            await office.triggers.ask(Supervisor.remove, earlier)
        for facts in (office.next, office.troubles):
            facts.pop(key, None)
        if afresh:
            await trio.to_thread.run_sync(discard, office.snapshot(key))
        if (record := office.jobs.get(key)) and not record.paused:
            self._triggers[key] = ref = Ref[Trigger](f"job {record.name}")
            make = partial(Trigger, office, key, self._claims, self._line_to(Foreman.fire), edited=bool(earlier))
            await office.triggers.tell(Supervisor.add, Child(ref, make, budget=NEVER_GIVE_UP))

    def _line_to(self, method: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
        """For a child to report by. It has nothing better to do than wait for the answer."""
        return partial(self._office.foreman.ask, method, timeout=math.inf)

    def _tell_of(self, record: JobRecord, state: str, detail: str = "") -> None:
        self._services.board.changed("job", id=record.id, name=record.name, state=state, detail=detail)

    # Runs

    async def _claim(self, claims: Sequence[Claim]) -> None:
        office, now = self._office, time.time()
        records: dict[str, JobRecord] = {}
        runs: list[RunRecord] = []
        replaced: list[RunRecord] = []
        for claim in claims:
            record = office.jobs.get(claim.job)
            # A trigger that was restarted may ask for the same slots twice.
            if not record or record.paused or record.id in records or office.closing:
                continue
            if fresh := [run for run in claim.runs if run.due > record.through]:
                records[record.id] = replace(record, through=fresh[-1].due)
                overlap = policy.on_firing(record.job, fresh[-1], office.active_of(record.id), now)
                runs += (*fresh[:-1], *overlap.runs)
                replaced += overlap.replaced
        await self._save(runs, *records.values())
        await self._stop(replaced, policy.REPLACED)

    async def fire(self, run: RunRecord) -> RunRecord:
        """For a firing that has no slot: a change of files, or a person's wish."""
        office = self._office
        if not (record := office.jobs.get(run.job)) or office.closing:
            raise Refused("its job has been removed, or Roost is shutting down")
        overlap = policy.on_firing(record.job, run, office.active_of(record.id), time.time())
        saved = (await self._save(overlap.runs, *self._owing([each for each in overlap.runs if each.guard])))[-1]
        await self._stop(overlap.replaced, policy.REPLACED)
        await self.look_again()
        return office.active.get(saved.id) or office.last[run.job]

    async def stop_runs(self, key: str, why: str) -> list[str]:
        runs = self._office.active_of(key)
        await self._save([policy.over(run, "skipped", why, time.time()) for run in runs if run.state == "waiting"])
        await self._stop([run for run in runs if run.state == "running"], why)
        return [run.id for run in runs]

    async def _stop(self, runs: Sequence[RunRecord], why: str) -> None:
        for run in runs:
            await (await self._follow(run)).tell(Run.stop, why)

    async def amend(self, key: str, change: Callable[[RunRecord], RunRecord]) -> None:
        if run := self._office.active.get(key):
            await self._save([change(run)])
            await self.look_again()

    async def finish(self, key: str, result: Result) -> None:
        office, now = self._office, time.time()
        if not (run := office.active.get(key)):
            return
        run, before = result.of(run, now), office.jobs.get(run.job)
        if before:
            most = office.post.settings[PAUSE_AFTER]
            record, retry = policy.after_run(before, run, limited=result.limited, most_failures=most, now=now)
            record = policy.continued(record, run, result.usage, limited=result.limited)
            await self._save([run, retry] if retry else [run], record)
            if record.paused != before.paused:
                await self._drop_waiting(record, "its job was paused")
                await self._arm(record.id, afresh=True)
                self._tell_of(record, "paused", record.paused)
        else:
            await self._save([run])
        self._runs.pop(key, None)
        await self._accounts.charge(before, run, result)
        await trio.to_thread.run_sync(tidy, office.folder(key))
        await self.look_again()

    async def look_again(self) -> None:
        """Start the waiting runs that may start."""
        office, now = self._office, time.time()
        verdicts, again_at = await admit(office, self._accounts, now)
        self._timer.cancel()
        self._timer = trio.CancelScope()
        if again_at < math.inf:
            self._tasks.start_soon(self._look_again_at, again_at, self._timer)
        starting = [
            policy.started(run, office.jobs[run.job], office.holds.get(run.id), now)
            for run, hold in verdicts
            if not hold
        ]
        skipped = [policy.guarded(run, hold.guard, hold.reason, now) for run, hold in verdicts if hold and hold.guard]
        await self._save([*starting, *skipped], *self._owing([*starting, *skipped]))
        for run in starting:
            office.to_launch.add(run.id)
            await self._follow(run)
        for run, hold in verdicts:
            if hold and not hold.guard and office.holds.get(run.id) != hold.reason:
                office.holds[run.id] = hold.reason
                office.announce(run)
                await trio.lowlevel.checkpoint()

    def _owing(self, runs: Sequence[RunRecord]) -> list[JobRecord]:
        records: dict[str, JobRecord] = {}
        for run in runs:
            records[run.job] = policy.owing(records.get(run.job, self._office.jobs[run.job]), run)
        return [*records.values()]

    async def _look_again_at(self, instant: float, scope: trio.CancelScope) -> None:
        with scope:
            await self._services.alarms.sleep_until(instant)
            await self._office.foreman.tell(Foreman.look_again)

    async def _follow(self, run: RunRecord) -> Ref[Run]:
        if run.id not in self._runs:
            self._runs[run.id] = ref = Ref[Run](f"run {run.id} of {run.name}")
            finish, amend = self._line_to(Foreman.finish), self._line_to(Foreman.amend)
            child = Child(ref, partial(Run, self._office, run.id, finish, amend), Restart.TRANSIENT, NEVER_GIVE_UP)
            await self._office.runs.tell(Supervisor.add, child)
        return self._runs[run.id]

    async def _save(self, runs: Sequence[RunRecord], *records: JobRecord) -> list[RunRecord]:
        """In one transaction. New runs get their ids."""
        office, numbered = self._office, [run if run.id else replace(run, id=self._next_id()) for run in runs]
        changed = [record for record in records if record != office.jobs.get(record.id)]
        if not changed and not runs:
            return []
        await self._store.ask(Store.save_jobs, changed, numbered)
        office.jobs |= {record.id: record for record in changed}
        for run in numbered:
            before = office.active.get(run.id)
            office.enter(run)
            if run.state != "waiting" and (not before or before.state != run.state):
                office.holds.pop(run.id, None)
                office.announce(run)
        self._services.board.changed()
        return numbered

    def _next_id(self) -> str:
        self._last_id += 1
        return str(self._last_id)
