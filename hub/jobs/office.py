"""The jobs' fixed addresses, and what may be read of them without asking. Only the foreman changes jobs and runs."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import trio

from actors import Ref, Refused, Supervisor
from harnesses.catalog import Catalog, shipped
from hub.jobs.definition import ends, zone
from hub.jobs.loops import Loops
from hub.jobs.policy import is_ahead, may_write
from hub.outbox.post import Post
from hub.sessions.environment import login_environment
from hub.sessions.keeper_link import RUN_PREFIX, KeeperLink
from hub.sessions.services import Services
from hub.store.jobs import Job, JobRecord, RunRecord

if TYPE_CHECKING:
    from hub.jobs.foreman import Foreman


@dataclass
class Office:
    post: Post
    foreman: Ref["Foreman"] = field(default_factory=lambda: Ref("foreman"))
    triggers: Ref[Supervisor] = field(default_factory=lambda: Ref("triggers"))
    runs: Ref[Supervisor] = field(default_factory=lambda: Ref("runs"))

    jobs: dict[str, JobRecord] = field(default_factory=dict)
    active: dict[str, RunRecord] = field(default_factory=dict)  # Waiting or running, the oldest first.
    last: dict[str, RunRecord] = field(default_factory=dict)  # Each job's latest that has ended.
    holds: dict[str, str] = field(default_factory=dict)  # Why each waiting run waits.
    loops: Loops = field(default_factory=Loops)
    # A run's actor takes its id from here to start it, so no later actor or daemon starts it again.
    to_launch: set[str] = field(default_factory=set)
    # From the triggers.
    next: dict[str, float] = field(default_factory=dict)
    troubles: dict[str, str] = field(default_factory=dict)
    closing: bool = False

    _active_by_job: dict[str, dict[str, RunRecord]] = field(default_factory=dict)
    _login: Mapping[str, str] | None = None
    _asking_login: trio.Lock = field(default_factory=trio.Lock)

    @property
    def services(self) -> Services:
        return self.post.services

    def named(self, name: str) -> JobRecord:
        if record := next((each for each in self.jobs.values() if each.name == name), self.jobs.get(name)):
            return record
        raise Refused(f"no job is named {name!r}; see `roost job ls`")

    def active_of(self, job: str) -> list[RunRecord]:
        return [*self._active_by_job.get(job, {}).values()]

    def load(self, records: Iterable[JobRecord], runs: Iterable[RunRecord]) -> None:
        self.jobs = {record.id: record for record in records}
        self.active, self.last, self._active_by_job = {}, {}, {}
        for run in runs:
            self.enter(run)

    def enter(self, run: RunRecord) -> None:
        """Take note of a run as it has been stored."""
        own = self._active_by_job.setdefault(run.job, {})
        if not run.ended:
            self.active[run.id] = own[run.id] = run
            if run.started and (record := self.jobs.get(run.job)) and record.job.watch and may_write(record.job):
                self.loops.began(run, record.job)
            return
        self.loops.ended(run)
        self.active.pop(run.id, None)
        own.pop(run.id, None)
        self.last[run.job] = run

    def folder(self, run: str) -> Path:
        return Path(self.services.home.path("runs"), run)

    def snapshot(self, job: str) -> Path:
        return Path(self.services.home.path("watches"), job)

    async def environment(self, job: str) -> Mapping[str, str]:
        """Its maker's, which the keeper holds, or after a reboot the login shell's."""
        if (held := await self.services.keeper.ask(KeeperLink.held, job)) is not None:
            return held
        async with self._asking_login:
            self._login = self._login or await login_environment(os.environ)
        return self._login

    async def catalog(self, job: Job) -> Catalog:
        return await self.services.catalog(job.cwd) if job.harness else shipped()

    def state_of(self, record: JobRecord) -> tuple[str, str]:
        if record.paused:
            return "paused", record.paused
        if runs := self.active_of(record.id):
            return runs[0].state, self.reason_of(runs[0])
        if is_ahead(record, time.time()):
            used = f"its times up to {datetime.fromtimestamp(record.through):%Y-%m-%d %H:%M} are used up"
            return "troubled", f"the clock was set back, and {used}; `roost job resume` lets them fire again"
        if time.time() > ends(record.job) or (not record.job.watch and self.next.get(record.id, 0) > ends(record.job)):
            return "ended", "its end date has come"
        return ("troubled", trouble) if (trouble := self.troubles.get(record.id)) else ("armed", "")

    def reason_of(self, run: RunRecord) -> str:
        if run.state == "running" and (message := self.post.ledger.messages.get(run.message or "")):
            state, why = self.post.standing(message)
            return standing(message.id, state, why)
        return self.holds.get(run.id, "") if run.state == "waiting" else run.reason or run.note

    def job_row(self, record: JobRecord, callers: tzinfo | None) -> dict[str, Any]:
        (state, reason), last, job = self.state_of(record), self.last.get(record.id), record.job
        upcoming = None if state in ("paused", "ended") else self.next.get(record.id)
        return {
            "id": record.id,
            "name": record.name,
            "state": state,
            "reason": reason or None,
            "next": iso(upcoming, zone(job, callers)) if upcoming and upcoming <= ends(job) else None,
            "last": last and last.state,
            **msgspec.to_builtins(job),
        }

    def run_row(self, run: RunRecord, callers: tzinfo | None) -> dict[str, Any]:
        code = 128 - run.code if run.code and run.code < 0 else run.code
        return {
            "id": run.id,
            "job": run.name,
            "state": run.state,
            "due": iso(run.due, callers),
            "reason": self.reason_of(run) or None,
            "paths": run.paths,
            "exit_code": code,
            "trigger": run.trigger,
            "attempt": run.attempt,
            "started": run.started and iso(run.started, callers),
            "duration": round(run.ended - run.started, 3) if run.started and run.ended else None,
            "prompt": run.prompt or None,
            "answer": run.answer or None,
            "message": run.message,
            "conversation": run.conversation,
            "tokens": run.tokens,
            "cost": run.cost,
            "changed": run.changed,
            "branch": (run.worktree and run.worktree.branch) or None,
        }

    def announce(self, run: RunRecord) -> None:
        facts = {
            "id": run.id,
            "name": run.name,
            "state": run.state,
            "detail": self.reason_of(run),
            "trigger": run.trigger,
            "guard": run.guard,
        }
        self.services.board.changed("run", RUN_PREFIX + run.id, **facts)


def standing(message: str, state: str, why: str | None) -> str:
    return f"message {message} is {state}: {why}" if why else f"message {message} is {state}"


def iso(instant: float, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(instant, UTC).astimezone(zone).isoformat()
