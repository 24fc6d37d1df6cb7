"""A job's actor, which waits for its times or its files and tells the foreman. Killing one loses nothing."""

import math
import time
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from actors import Actor, Refused, Serve
from hub.jobs import policy
from hub.jobs.claims import Claims
from hub.jobs.definition import DEBOUNCE, ends, schedule_of, seconds
from hub.jobs.office import Office
from hub.store.jobs import RunRecord
from schedules.trees import Burst, Watched, watch_tree

RETRY = 30
# A thousand triggers start together, and each thread that runs Python makes the loop wait its turn.
_ONE_THREAD = trio.CapacityLimiter(1)

Fire = Callable[[RunRecord], Awaitable[object]]


class Trigger(Actor):
    def __init__(self, office: Office, key: str, claims: Claims, fire: Fire, *, edited: bool) -> None:
        self._office, self._key, self._claims, self._fire = office, key, claims, fire
        self._settled = trio.Event()
        self._found = f"the changes were made {'before the job was edited' if edited else 'while Roost was stopped'}"

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._keep_armed)
            await self._settled.wait()
            await serve()

    async def trouble(self) -> str:
        """Asking waits until it is armed, or has failed to be."""
        return self._office.troubles.get(self._key, "")

    async def _keep_armed(self) -> None:
        while record := self._office.jobs.get(self._key):
            try:
                await (self._watch if record.job.watch else self._keep_time)()
                break
            except* Refused as refusals:
                self._note(_first(refusals))
            self._settled.set()
            await trio.sleep(RETRY)
        self._settled.set()

    def _note(self, trouble: str) -> None:
        if trouble != self._office.troubles.get(self._key, ""):
            self._office.troubles[self._key] = trouble
            self._office.services.board.changed()

    async def _keep_time(self) -> None:
        office = self._office
        schedule = await trio.to_thread.run_sync(schedule_of, office.jobs[self._key], limiter=_ONE_THREAD)
        while schedule and not office.closing and (record := office.jobs.get(self._key)):
            office.next[self._key] = slot = schedule.next_after(record.through) or math.inf
            self._settled.set()
            self._note("")
            office.services.board.changed()
            if slot > ends(record.job) or slot == math.inf:
                return
            following = schedule.next_after(slot) or math.inf  # Worked out now, while there is no hurry.
            await office.services.alarms.sleep_until(slot)
            now, count, latest = time.time(), 1, [slot]
            if now >= following:
                since = partial(schedule.between, record.through, min(now, ends(record.job)), policy.MISSED_LISTED + 1)
                count, latest = await trio.to_thread.run_sync(since, limiter=_ONE_THREAD)
            if now >= slot:  # Unless the clock has been set back.
                await self._claims.make(self._key, policy.for_slots(record, count, latest, now))

    async def _watch(self) -> None:
        office, job = self._office, self._office.jobs[self._key].job
        assert job.watch
        kinds = job.events or Watched._field_defaults["kinds"]
        watched = Watched(job.watch, job.glob, kinds, seconds(job.debounce, DEBOUNCE), (office.services.home.folder,))
        if time.time() > ends(job):
            return
        await trio.Path(office.snapshot(self._key).parent).mkdir(exist_ok=True)
        async with trio.open_nursery() as tasks:
            self._note("")
            await tasks.start(watch_tree, watched, office.snapshot(self._key), self._on_burst, self._note)
            self._settled.set()
            if not job.until:
                await trio.sleep_forever()
            await office.services.alarms.sleep_until(ends(job))
            tasks.cancel_scope.cancel()
        office.services.board.changed()

    async def _on_burst(self, burst: Burst) -> None:
        office = self._office
        if not (record := office.jobs.get(self._key)):
            return
        causes, rounds = office.loops.judge(record.id, record.job, burst)
        run = RunRecord(
            job=record.id,
            name=record.name,
            trigger="watch",
            due=time.time(),
            note=self._found if burst.while_down else "",
            paths=await trio.to_thread.run_sync(lambda: tuple(sorted(burst.changes))),
            causes=causes,
        )
        await self._fire(policy.looped(run, rounds, time.time()) if rounds else run)


def _first(group: BaseException) -> str:
    return _first(group.exceptions[0]) if isinstance(group, BaseExceptionGroup) else str(group)
