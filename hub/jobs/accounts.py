"""What runs have spent, and which accounts they have found limited."""

import time
from contextlib import suppress
from datetime import date, datetime

import trio

from actors import Refused
from hub.jobs.office import Office
from hub.jobs.run import Result
from hub.outbox.limits import RETRY
from hub.sessions.agent import account_of
from hub.sessions.environment import read_env_file
from hub.sessions.launching import project_of
from hub.store.jobs import JobRecord, RunRecord
from hub.store.records import Spent, UsageRow
from hub.store.store import Store


class Accounts:
    def __init__(self, office: Office) -> None:
        self._office, self._store, self._limits = office, office.services.store, office.post.limits
        self._spent: dict[date, float] = {}

    async def load(self) -> None:
        midnight = datetime.combine(today := date.today(), datetime.min.time()).timestamp()
        self._spent = {today: await self._store.ask(Store.runs_cost, midnight)}

    def spent_today(self) -> float:
        return self._spent.get(date.today(), 0)

    async def limited_until(self, record: JobRecord) -> float:
        return self._limits.until(await self._account(record)) if self._limits.resets else 0

    async def charge(self, record: JobRecord | None, run: RunRecord, result: Result) -> None:
        self._spent = {date.today(): self.spent_today() + (run.cost or 0)}
        if record and result.limited:
            now = time.time()
            resets = result.resets if result.resets and result.resets > now else now + RETRY
            self._limits.hit(await self._account(record), resets)
            self._office.services.board.changed()
        if not result.usage:
            return
        # Under the name that a session would count it by, so that opening the conversation does not count it twice.
        folder = run.worktree.project if run.worktree else run.cwd  # The worktree may have gone.
        project, day = await trio.to_thread.run_sync(project_of, folder), date.today().isoformat()
        whose = f"{run.harness} {run.conversation or run.id}", f"job {run.name}", project
        spent = [
            Spent(day, each.model, (each.input, each.output, each.cache_read, each.cache_write), each.cost)
            for each in result.usage
        ]
        with suppress(Refused):
            await self._store.ask(Store.add_usage, [UsageRow(*whose, each) for each in spent])

    async def _account(self, record: JobRecord) -> str:
        job, env = record.job, await self._office.environment(record.id)
        with suppress(Refused):  # Its run will say what is wrong.
            env = {**env, **await trio.to_thread.run_sync(read_env_file, job.env_file)}
            return account_of(job.harness or "", (await self._office.catalog(job)).find(job.harness or ""), env)
        return ""
