"""Telling what a shell is doing from who has its terminal, and cleaning up after the programs that it runs."""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import psutil
import trio

from harnesses.catalog import COMMAND
from harnesses.shells import EDIT_LINES, SHELLS, is_interactive_shell
from hub.sessions.status import Status
from hub.terminal.encode import FOCUS_EVENTS, PASTE_END, wants_extended_keys
from hub.terminal.screen import Marks
from hub.terminal.terminal import Terminal

SETTLE = 0.04  # Between reading a line and starting its command, a shell still has the terminal.
QUIET_LOOKS = (0.2, 1.0)  # A command may take the terminal without a word.

_INPUT_MODES_OFF = b"\x1b[?9;1000;1002;1003;1005;1006;1015;1016;1004l\x1b[<99u\x1b[=0u\x1b[>4m\x1b[?25h"
_CLEAR_REPORTS = b"\x1b]7501;state=clear\x1b\\"


class Foreground(NamedTuple):
    """The process that has a terminal."""

    pid: int
    name: str = ""
    command: tuple[str, ...] = ()
    is_shell: bool = False

    @property
    def is_script(self) -> bool:
        return bool(self.command) and os.path.basename(self.command[0]) in SHELLS and not self.is_shell


def foreground_of(terminal: Terminal) -> Foreground:
    if pid := terminal.foreground:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            name, command = process.name(), tuple(process.cmdline())
            return Foreground(pid, name, command, is_interactive_shell(COMMAND, [name.lstrip("-"), *command[1:]]))
    return Foreground(pid)


def leads_session(pid: int) -> bool:
    """If so, the terminal ends with it."""
    with suppress(OSError):
        return os.getsid(pid) == pid
    return False


class ShellWatch:
    def __init__(
        self,
        terminal: Terminal,
        pid: int,
        on_change: Callable[[], None],
        on_front: Callable[[Foreground], Awaitable[None]],
    ) -> None:
        self.status = Status("starting")
        self.cwd: str | None = None
        self._terminal, self._pid, self._on_change, self._on_front = terminal, pid, on_change, on_front
        self.foreground = Foreground(pid, is_shell=True)
        self._line_editors: set[str] = set()
        self._answered = terminal.screen.written > 0
        self._entered_at = self._output_at = 0.0
        self._marks_at_enter: Marks | None = None
        self._stirred = trio.Event()
        terminal.listeners.append(self._on_output)

    def on_input(self, data: bytes) -> None:
        # So that `keys ... Enter` and then `wait` cannot find the prompt that was there before.
        entered = (b"\r" in data or b"\n" in data) and not data.endswith(PASTE_END)
        if b"\x03" in data:  # Not every shell marks the prompt that follows Ctrl+C.
            self._marks_at_enter = None
        if entered and self.status.state in ("idle", "starting"):
            self._answered, self._entered_at = False, time.monotonic()
            self._marks_at_enter = self._terminal.screen.marks
            self._set(Status("working"))

    @property
    def asks_more(self) -> bool:
        """Whether its prompt is for the rest of a command, as after an unclosed quote."""
        screen = self._terminal.screen
        ran_nothing = screen.marks is self._marks_at_enter and screen.marks.running is False
        return self.status.state == "idle" and (screen.asks_more or ran_nothing)

    def _on_output(self) -> None:
        self._answered, self._output_at = True, time.monotonic()
        if self.foreground.is_shell or self.foreground.pid != self._terminal.foreground:
            self._stirred.set()

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        if self._answered:  # It was running before this daemon was, and must not seem to be starting again.
            await self._look()
        task_status.started()
        while True:
            for patience in (*QUIET_LOOKS, float("inf")):
                await trio.sleep(SETTLE)
                self._stirred = trio.Event()
                await self._look()
                with trio.move_on_after(patience):
                    await self._stirred.wait()
                    break

    async def _look(self) -> None:
        if time.monotonic() - self._entered_at < SETTLE:
            self._stirred.set()
            return
        # Asked each time, because a shell can start another, or become something else by `exec`.
        self.foreground = foreground_of(self._terminal)
        pid, name, _, in_shell = self.foreground
        with suppress(psutil.Error):
            self.cwd = psutil.Process(pid if in_shell else self._pid).cwd()
        await self._on_front(self.foreground)
        if not in_shell:
            self._set(Status("working", name))
        elif self._at_prompt(name):
            self._set(Status("idle"))
            await self._clean_up()
        elif self._answered:
            self._set(Status("working"))

    def _at_prompt(self, shell: str) -> bool:
        """A line editor's raw mode tells a prompt from a builtin or a subshell, where the shell has one."""
        if raw := self._terminal.raw:
            self._line_editors.add(shell)
        # What its start-up files print is no prompt, and what is sent then would run later than it seems to.
        starting = shell in EDIT_LINES and time.monotonic() < self._output_at + QUIET_LOOKS[-1]
        by_line = self.foreground.pid == self._pid and shell not in self._line_editors and not starting
        return self._answered and (raw or by_line)

    async def _clean_up(self) -> None:
        """A program that died left its modes on, and the shell would show each mouse move and key as junk."""
        emulator = self._terminal.emulator
        if self._terminal.screen.reports:
            await self._terminal.inject(_CLEAR_REPORTS)
        left_on = emulator.wants_mouse or emulator.mode(FOCUS_EVENTS) or wants_extended_keys(emulator)
        if (
            left_on
            and not await trio.to_thread.run_sync(self._runs_a_widget)
            and self._terminal.foreground == self.foreground.pid
        ):
            await self._terminal.inject(_INPUT_MODES_OFF)

    def _runs_a_widget(self) -> bool:
        """A history picker that the line editor runs shares the shell's process group, and its modes are wanted."""
        shell = self.foreground.pid
        with suppress(psutil.Error, OSError):
            return any(os.getpgid(child.pid) == shell for child in psutil.Process(shell).children())
        return False

    def _set(self, status: Status) -> None:
        self.status = status._replace(source="shell")
        self._on_change()
