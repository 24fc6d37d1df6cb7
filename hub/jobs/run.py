"""The actor of one run. The process is the keeper's child, so a new actor or daemon only picks up the waiting."""

import json
import math
import os
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial

import msgspec
import trio
from msgspec.structs import replace

from actors import Actor, Refused, Serve
from harnesses.catalog import Catalog
from harnesses.conversation import Usage
from harnesses.headless import output_format
from hub.jobs import sending
from hub.jobs.definition import agent_line, zone
from hub.jobs.office import Office, iso
from hub.masking import masked
from hub.runner import ORDER, RESULT
from hub.sessions.environment import OWNER_VARIABLE, session_environment
from hub.sessions.keeper_link import RUN_PREFIX, KeeperLink, Program
from hub.store.jobs import JobRecord, RunRecord, RunState
from hub.wire.frames import Frame
from hub.worktrees.making import Maker, Wish
from hub.worktrees.removing import remove
from schedules.durations import spell_duration
from schedules.times import find_reset, zone_of

STORE_RETRY = 5
# Nobody is there to page, and a log holds no colours. What Python holds back from a pipe would be lost to a timeout.
UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """What the runner leaves."""

    state: RunState
    reason: str = ""
    ended: float | None = None
    code: int | None = None
    prompt: str = ""
    answer: str = ""
    conversation: str | None = None
    limited: bool = False
    resets: float | None = None
    usage: tuple[Usage, ...] = ()
    changed: tuple[str, ...] | None = None
    lines: tuple[int, int] = (0, 0)

    def of(self, run: RunRecord, now: float) -> RunRecord:
        same = ("state", "reason", "code", "answer", "conversation", "changed", "lines")
        costs = [each.cost for each in self.usage if each.cost is not None]
        return replace(
            run,
            **{name: getattr(self, name) for name in same},
            ended=max(self.ended or now, run.started or 0),  # The clock may have been set back.
            prompt=self.prompt or run.prompt,
            tokens=sum(each.input + each.output + each.cache_read + each.cache_write for each in self.usage),
            cost=sum(costs) if costs else None,
        )


Finish = Callable[[str, Result], Awaitable[object]]
Amend = Callable[[str, Callable[[RunRecord], RunRecord]], Awaitable[object]]


class Run(Actor):
    def __init__(self, office: Office, key: str, finish: Finish, amend: Amend) -> None:
        self._office, self._services, self._key, self._program_key = office, office.services, key, RUN_PREFIX + key
        self._finish, self._amend = finish, amend
        self._stop, self._why = trio.Event(), ""

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while run := self._office.active.get(self._key):
                try:
                    result = await self._see_through(run)
                    await self._leave_worktree()
                    await self._finish(self._key, result)
                except Refused:  # The store cannot be written to.
                    await trio.sleep(STORE_RETRY)
            await self._services.keeper.ask(KeeperLink.release, self._program_key)
            tasks.cancel_scope.cancel()

    async def stop(self, why: str) -> None:
        self._why = why
        self._stop.set()

    async def _see_through(self, run: RunRecord) -> Result:
        record = self._office.jobs.get(run.job)
        if run.message:
            return await self._follow_message(run.message)
        if run.id in self._office.to_launch and record:
            self._office.to_launch.remove(run.id)
            try:
                await self._launch(record, run)
            except Refused as refusal:
                return Result(state="failed", reason=str(refusal))
        result = await self._await_result(run)
        if record and record.job.to and result.state == "passed" and not self._why:
            return await self._send(record, run, result)
        if result.limited and not result.resets:
            return replace(result, resets=await self._reset_in_words(run, result))
        return result

    async def _reset_in_words(self, run: RunRecord, result: Result) -> float | None:
        env = await self._office.environment(run.job)
        with suppress(ValueError):
            said_at = datetime.fromtimestamp(result.ended or time.time(), zone_of(env))
            if reset := await trio.to_thread.run_sync(find_reset, result.reason, said_at):
                return reset.timestamp()
        return None

    async def _launch(self, record: JobRecord, run: RunRecord) -> None:
        env, catalog = await self._office.environment(record.id), await self._office.catalog(record.job)
        paths = (*sending.earlier_paths(self._office, run), *run.paths)
        if record.job.worktree:
            wish = Wish(self._program_key, f"{record.name}-{self._program_key}", record.job.cwd, setup=record.job.setup)
            tree, cwd = await Maker(self._services, self._office.post.settings, env).make(wish)
            await self._amend(run.id, partial(replace, worktree=tree, cwd=cwd))
            run = replace(run, worktree=tree, cwd=cwd)
        order = await trio.to_thread.run_sync(self._write_order, record, replace(run, paths=paths), env, catalog)
        if not self._office.closing:  # A shutdown ends only the programs that there were when it began.
            await self._services.keeper.ask(KeeperLink.spawn, self._program_key, order)

    async def _leave_worktree(self) -> None:
        """It goes, with its branch, unless the run left work in it."""
        if (run := self._office.active.get(self._key)) and (tree := run.worktree):
            env = await self._office.environment(run.job)
            outcome = await remove(self._services, tree.owner, env, save=False)
            if not outcome or (outcome.removed and not outcome.notes):
                await self._amend(run.id, partial(replace, worktree=replace(tree, branch="")))

    def _write_order(self, record: JobRecord, run: RunRecord, env: Mapping[str, str], catalog: Catalog) -> Frame:
        tree, folder = run.worktree, self._office.folder(run.id)
        job = replace(record.job, cwd=run.cwd) if tree else record.job
        if not os.path.isdir(job.cwd):
            raise Refused(f"its folder {job.cwd} is gone; create it, or run `roost job edit {record.name} --cwd`")
        env = session_environment(self._program_key, job.cwd, env, job.env_file, catalog) | UNATTENDED
        env |= tree.variables if tree else {}
        argv, added = agent_line(job, env, catalog, record.conversation) if job.harness else ([*job.command], {})
        order = {
            "kind": job.kind,
            "umask": record.umask,
            "job": record.name,
            "time": iso(int(run.due), zone(job, None)),
            "paths": [*dict.fromkeys(run.paths)],
            "prompt": job.prompt or "",
            "check": job.if_,
            "worktree": tree
            and {"setup": tree.setup, "path": tree.path, "git_dir": tree.git_dir, "of": record.job.cwd},
            "argv": argv,
            "format": job.harness and output_format(catalog.find(job.harness)),
            "model": job.model,
            "used": msgspec.to_builtins(record.used),
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ORDER).write_text(json.dumps(order))
        except OSError as error:
            raise Refused(f"cannot write in {folder}: {error.strerror}") from error
        return {
            "argv": [sys.executable, "-I", "-m", "hub.runner", str(folder)],
            "cwd": job.cwd,
            "env": env | added | {OWNER_VARIABLE: self._services.home.folder},
            "size": (80, 24),
            "umask": 0o077,  # For the runner's own files.
            "open_files": record.open_files,
        }

    async def _await_result(self, run: RunRecord) -> Result:
        program = (await self._services.keeper.ask(KeeperLink.programs)).get(self._program_key)
        deadline = run.deadline or math.inf
        if program:
            await _first_of(program.ended.wait, self._stop.wait, partial(self._services.alarms.sleep_until, deadline))
        result = await trio.to_thread.run_sync(self._read_result)
        cut_short = not result and program is not None and not program.ended.is_set()
        if not result:  # Whatever it started must not outlive it.
            await self._services.end_programs([self._program_key], run.started or 0)
            result = await trio.to_thread.run_sync(self._read_result)
        result = result or Result(state="interrupted", reason=await self._last_words(program))
        if self._why and cut_short:
            return replace(result, state="interrupted", reason=self._why)
        interrupted = result.state == "interrupted"
        if cut_short or (interrupted and (result.ended or 0) >= deadline):
            allowed = spell_duration(deadline - (run.started or 0))
            return replace(result, state="timed-out", reason=f"it ran for over {allowed}")
        if interrupted and self._office.closing:
            return replace(result, reason="Roost was shut down")
        return result

    def _read_result(self) -> Result | None:
        try:
            result = msgspec.convert(json.loads((self._office.folder(self._key) / RESULT).read_text()), Result)
        except (OSError, ValueError):
            return None
        # A failure's reason quotes the program, and goes out in notifications.
        return replace(result, reason=masked(result.reason)) if result.state == "failed" else result

    async def _last_words(self, program: Program | None) -> str:
        """If the runner itself failed, its terminal has why."""
        if not program:
            return "it was lost to a shutdown, a reboot or a crash before it could say how it ended"
        with suppress(OSError):
            os.set_blocking(program.master, False)
            if said := os.read(program.master, 1 << 16).decode(errors="replace").strip():
                return f"its runner failed: {said.splitlines()[-1][:200]}"
        return "its runner was killed"

    async def _send(self, record: JobRecord, run: RunRecord, result: Result) -> Result:
        try:
            earlier, message = await sending.send_or_join(self._office, record, run, result.prompt)
        except Refused as refusal:
            return replace(result, state="failed", reason=str(refusal))
        if earlier:
            await self._amend(
                earlier.id,
                partial(replace, paths=tuple(dict.fromkeys((*earlier.paths, *run.paths))), prompt=result.prompt),
            )
            return replace(result, state="skipped", reason=f"joined run {earlier.id}, whose message still waited")
        await self._amend(run.id, partial(replace, message=message, prompt=result.prompt))
        await self._services.keeper.ask(KeeperLink.release, self._program_key)
        return await self._follow_message(message)

    async def _follow_message(self, key: str) -> Result:
        post = self._office.post
        await _first_of(partial(post.finished, key), self._stop.wait)
        if self._why:
            await sending.withdraw(post, key, self._why)
            return Result(state="interrupted", reason=self._why)
        message = await post.find(key)
        state, reason = sending.verdict(message)
        return Result(state=state, reason=reason, prompt=message.text, answer=message.answer)


async def _first_of(*waits: Callable[[], Awaitable[object]]) -> None:
    async def wait_and_end(wait: Callable[[], Awaitable[object]]) -> None:
        await wait()
        tasks.cancel_scope.cancel()

    async with trio.open_nursery() as tasks:
        for wait in waits:
            tasks.start_soon(wait_and_end, wait)
