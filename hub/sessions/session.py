"""The session actor: one terminal, and the state of the program in it.

It does not own the program, which is the keeper's child. A restart replays the recording and carries on reading.
"""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import trio

from actors import Actor, Refused, Serve, Wakeup
from harnesses import program_status
from harnesses.catalog import is_agent
from harnesses.shells import is_interactive_shell
from hub.sessions.keeper_link import Program
from hub.sessions.shell import ShellWatch
from hub.sessions.status import Status, decide
from hub.store.records import SessionRecord
from hub.terminal.emulator import Colours, Size
from hub.terminal.encode import encode_key, encode_text
from hub.terminal.keys import Key
from hub.terminal.screen import Screen
from hub.terminal.sweeper import Sweeper
from hub.terminal.terminal import Terminal

STARTS_WITHIN = 15  # An agent that has reported nothing by then is `unknown`.
REPORT_EVERY = 0.02  # However fast a program changes its mind, the hub hears no more often than this.

# One at a time, so that if the emulator crashes the daemon, only the session that did it is blamed.
_restoring = trio.CapacityLimiter(1)


@dataclass(frozen=True)
class Sighting:
    terminal: Terminal
    status: Status
    cwd: str | None
    rang: bool = False
    ended: Program | None = None


class Session(Actor):
    def __init__(
        self,
        record: SessionRecord,
        program: Program | None,
        folder: Path,
        scrollback: int,
        colours: Colours,
        sweeper: Sweeper,
        report: Callable[[Sighting], Awaitable[None]],
    ) -> None:
        self._record, self._program, self._sweeper, self._report = record, program, sweeper, report
        self._screen_facts = folder, Size(*record.size), scrollback, colours
        self._shell: ShellWatch | None = None
        self._stirred, self._rang = Wakeup(), False
        self._reported: Sighting | None = None

    async def run(self, serve: Serve) -> None:
        fresh = not self._screen_facts[0].exists()
        screen = await trio.to_thread.run_sync(Screen, *self._screen_facts, limiter=None if fresh else _restoring)
        program = self._program if self._program and self._program.master >= 0 else None
        self._terminal = Terminal(screen, os.dup(program.master) if program else None, self._sweeper)
        screen.on_status, self._terminal.on_unheard_bell = self._stirred.set, self._on_bell
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._terminal.run)
            if program and is_interactive_shell(self._record.harness, self._record.arguments):
                self._shell = ShellWatch(self._terminal, program.pid, self._stirred.set)
                await tasks.start(self._shell.run)
            await self._report_changes()
            if program:
                tasks.start_soon(self._follow, program)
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

    def _on_bell(self) -> None:
        self._rang = True
        self._stirred.set()

    async def _follow(self, program: Program) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._keep_reporting)
            await program.ended.wait()
            tasks.cancel_scope.cancel()
        last = self._shell.status if self._shell else Status("unknown")
        await self._terminal.drain()
        await self._report(Sighting(self._terminal, last, None, ended=program))

    async def _keep_reporting(self) -> None:
        while True:
            with trio.move_on_after(self._start_ends_in() or float("inf")):
                await self._stirred.wait()
            await self._report_changes()
            await trio.sleep(REPORT_EVERY)

    def _start_ends_in(self) -> float:
        return max(0, self._record.created + STARTS_WITHIN - time.time()) if is_agent(self._record.harness) else 0

    async def _report_changes(self) -> None:
        report, shell = program_status.deciding(self._terminal.screen.reports), self._shell
        status = decide(report, shell.status if shell else None, starting=self._start_ends_in() > 0)
        sighting = Sighting(self._terminal, status, shell.cwd if shell else None, self._rang)
        if sighting.rang or sighting != self._reported:
            self._reported, self._rang = sighting, False
            await self._report(sighting)
