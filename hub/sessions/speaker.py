"""Whose word a session's state is. An agent that has died must not be taken to speak for what runs after it."""

import os
from contextlib import suppress

import psutil

from hub.sessions.processes import runs
from hub.sessions.shell import foreground_of
from hub.terminal.terminal import Terminal


class Speaker:
    """The process that sent the latest status report."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._heard, self._group = terminal, 0, 0
        self._under_script: list[psutil.Process] = []

    def has_gone(self) -> bool:
        terminal = self._terminal
        if self._heard != terminal.screen.reports_heard:
            self._heard = terminal.screen.reports_heard
            if self._differs() or not self._under_script:
                self._group, self._under_script = terminal.foreground, self._run_by_script()
        return bool(self._group and terminal.foreground) and self._differs()

    def _differs(self) -> bool:
        script_moved_on = bool(self._under_script) and not any(map(runs, self._under_script))
        return script_moved_on or self._terminal.foreground != self._group

    def _run_by_script(self) -> list[psutil.Process]:
        """What a wrapper runs shares its process group, so the terminal does not change hands when that ends."""
        front = foreground_of(self._terminal)
        with suppress(psutil.Error, OSError):
            if front.is_script and self._terminal.takes_pastes:
                return [each for each in psutil.Process(front.pid).children() if os.getpgid(each.pid) == front.pid]
        return []
