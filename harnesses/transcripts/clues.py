"""What is known of a session when its conversation is looked for."""

import os
import pwd
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Clues(NamedTuple):
    env: Mapping[str, str]  # The agent's own.
    cwd: str  # Where it was launched.
    pid: int | None = None  # The session's process, which may be a wrapper around the agent.
    since: float = 0  # When that started.
    known: str | None = None  # The conversation that it is believed to be in.
    taken: frozenset[str] = frozenset()  # Conversations of other sessions.
    turns: tuple[float, ...] = ()  # When its recent turns began or ended.

    @property
    def project(self) -> str:
        """The launch folder as the agent sees it."""
        return os.path.realpath(self.cwd)

    def path(self, text: str) -> Path:
        """A path as the agent would take it."""
        if text == "~" or text.startswith("~/"):
            text = (self.env.get("HOME") or pwd.getpwuid(os.getuid()).pw_dir) + text[1:]
        return Path(self.project, text)

    def folder(self, variable: str, default: str) -> Path:
        return self.path(self.env.get(variable) or default)
