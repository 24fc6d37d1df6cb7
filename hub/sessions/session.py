"""The session actor: one terminal, and the state of the program in it.

It does not own the program, which is the keeper's child. A restart replays the recording and carries on reading.
"""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import trio

from actors import Actor, Refused, Serve, Wakeup
from harnesses.catalog import COMMAND, Catalog, is_agent, shipped
from harnesses.launch import recognise, starts_agent
from harnesses.shells import is_interactive_shell
from hub.runner import setup
from hub.sessions.agent import Agent, Run
from hub.sessions.digest import Gauge
from hub.sessions.keeper_link import Program
from hub.sessions.launching import awaits_setup
from hub.sessions.services import Services
from hub.sessions.shell import Foreground, ShellWatch
from hub.sessions.status import SETTING_UP, Status
from hub.sessions.watch import Watch
from hub.store.records import AgentFacts, SessionRecord
from hub.terminal.emulator import Colours, Size
from hub.terminal.encode import encode_key, encode_text
from hub.terminal.keys import Key
from hub.terminal.screen import Screen
from hub.terminal.terminal import Terminal

# However fast a program changes its mind, the hub hears no more often than this. Reading a screen costs more.
REPORT_EVERY, READ_EVERY = 0.02, 0.05

# One at a time, so that if the emulator crashes the daemon, only the session that did it is blamed.
_restoring = trio.CapacityLimiter(1)


@dataclass(frozen=True)
class Sighting:
    launched: float  # It tells this run of the session from one before a resume.
    watch: Watch
    status: Status
    facts: AgentFacts
    gauge: Gauge
    cwd: str | None = None
    rang: bool = False
    ended: Program | None = None


class Session(Actor):
    def __init__(
        self,
        services: Services,
        record: SessionRecord,
        program: Program | None,
        scrollback: int,
        colours: Colours,
        report: Callable[[Sighting], Awaitable[None]],
    ) -> None:
        entry = services.board.sessions.get(record.id)  # After a restart, it has the newer facts.
        self._services, self._record, self._program = services, entry.record if entry else record, program
        self._screen_facts = services.screen_folder(record.id), Size(*record.size), scrollback, colours
        self._report, self._rang = report, False
        self._reported: Sighting | None = None
        self._catalog: Catalog | None = None
        self._following, self._in_front = trio.CancelScope(), Foreground(0)

    async def run(self, serve: Serve) -> None:
        record, folder = self._record, self._screen_facts[0]
        fresh = not folder.exists()
        screen = await trio.to_thread.run_sync(Screen, *self._screen_facts, limiter=None if fresh else _restoring)
        program = self._program if self._program and self._program.master >= 0 else None
        self._terminal = Terminal(screen, os.dup(program.master) if program else None, self._services.sweeper)
        self._terminal.on_unheard_bell, self._watch = self._on_bell, Watch(record, self._terminal, folder)
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(self._terminal.run)
            if program:
                await self._tasks.start(self._watch.box.run)
                await self._tasks.start(self._after_setup, program)
            await self._report_changes()
            if program:
                self._tasks.start_soon(self._follow, program)
            await serve()

    async def terminal(self) -> Terminal:
        """Asking also waits until the screen is back, and until the hub has heard of everything so far."""
        await self._report_changes()
        return self._terminal

    async def read(self, scrollback: bool, ansi: bool) -> list[str]:
        return await self._terminal.on_thread(lambda: self._terminal.screen.lines(scrollback=scrollback, ansi=ansi))

    async def type(self, text: str, keys: Sequence[Key]) -> None:
        emulator = self._terminal.emulator
        try:
            self._terminal.write(encode_text(emulator, text) + b"".join(encode_key(emulator, key) for key in keys))
        except Refused as refusal:
            raise Refused(f"cannot type into {self._record.name}: {refusal}") from None

    # Which agent is in it

    async def _after_setup(self, program: Program, task_status: trio.TaskStatus[None]) -> None:
        """Until a worktree is set up, what is on the screen is no agent's and no shell's."""
        tree, began, waited = self._record.worktree, self._record.launched, False
        if tree and tree.setup:
            marked, done_at = Wakeup(), partial(setup.marked_at, tree.git_dir, setup.DONE)
            async with self._services.files.watching(Path(tree.git_dir, setup.DONE), marked.set):
                while not (done := await trio.to_thread.run_sync(done_at)):
                    if not waited:
                        self._watch.setting_up = waited = True
                        task_status.started()
                    await marked.wait()
            began = max(began, done)
        await self._find_out_what_runs(program, began)
        self._watch.setting_up = False
        if waited:
            self._watch.stirred.set()
        else:
            task_status.started()

    async def _find_out_what_runs(self, program: Program, began: float) -> None:
        record = self._record
        if is_interactive_shell(record.harness, record.arguments):
            self._watch.shell = ShellWatch(self._terminal, program.pid, self._watch.stirred.set, self._look_for_agent)
            self._watch.set_agent(None)
            await self._tasks.start(self._watch.shell.run)
            return
        catalog = await self._harnesses()
        name = recognise(catalog, record.arguments) if record.harness == COMMAND else record.harness
        # A mistake made in its file since the launch must not leave a running agent unread.
        if name and is_agent(name) and (harness := catalog.harnesses.get(name) or shipped().harnesses.get(name)):
            by_hand = record.arguments if name != record.harness else ()
            await self._take_on(Run(name, harness, program.pid, program.env, record.cwd, began, by_hand))

    async def _look_for_agent(self, front: Foreground) -> None:
        line, self._watch.command_line = self._watch.command_line, ""
        if line and starts_agent(await self._harnesses(), line):
            self._watch.expect_agent()
        agent, before, self._in_front = self._watch.agent, self._in_front, front
        if front == before or (agent and agent.run.pid == front.pid):  # An agent may rename itself.
            return
        run = None
        if not front.is_shell and (name := recognise(catalog := await self._harnesses(), front.command)):
            with suppress(psutil.Error):
                process = psutil.Process(front.pid)
                env = {**(self._program.env if self._program else {}), **process.environ()}
                facts = front.pid, env, process.cwd(), process.create_time(), front.command
                run = Run(name, catalog.harnesses[name], *facts)
        if run or agent:
            await self._take_on(run)

    async def _harnesses(self) -> Catalog:
        self._catalog = self._catalog or await self._services.catalog(self._record.cwd)
        return self._catalog

    async def _take_on(self, run: Run | None) -> None:
        async def follow(agent: Agent, scope: trio.CancelScope, task_status: trio.TaskStatus[None]) -> None:
            with scope:
                await agent.follow(task_status)

        self._following.cancel()
        self._following = trio.CancelScope()
        agent = run and Agent(self._services, self._record, self._watch.facts, run, self._watch.stirred.set)
        self._watch.set_agent(agent)
        if agent:
            await self._tasks.start(partial(follow, agent, self._following))

    # Telling the hub

    def _on_bell(self) -> None:
        self._rang = True
        self._watch.stirred.set()

    async def _follow(self, program: Program) -> None:
        watch = self._watch
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._keep_reporting)
            await program.ended.wait()
            tasks.cancel_scope.cancel()
        watch.setting_up = watch.setting_up and await trio.to_thread.run_sync(awaits_setup, self._record)
        last = watch.shell.status if watch.shell else SETTING_UP if watch.setting_up else Status("unknown")
        await self._terminal.drain()
        await self._report(Sighting(self._record.launched, watch, last, watch.facts, self._gauge(), ended=program))
        if watch.agent:
            await watch.agent.catch_up(transcript_too=True)  # Its last words may hold a receipt, and what it cost.
        self._following.cancel()

    async def _keep_reporting(self) -> None:
        while True:
            with trio.move_on_at(self._watch.look_again_at):
                await self._watch.stirred.wait()
            await self._report_changes()
            await trio.sleep(READ_EVERY if self._watch.agent else REPORT_EVERY)

    async def _report_changes(self) -> None:
        watch = self._watch
        status, cwd = watch.look(), watch.shell.cwd if watch.shell else None
        watch.tell_listeners()
        sighting = Sighting(self._record.launched, watch, status, watch.facts, self._gauge(), cwd, self._rang)
        if sighting.rang or sighting != self._reported:
            self._reported, self._rang = sighting, False
            await self._report(sighting)

    def _gauge(self) -> Gauge:
        return self._watch.agent.gauge if self._watch.agent else Gauge()
