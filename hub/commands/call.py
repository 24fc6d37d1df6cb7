"""What a command is given, and what it gives back."""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, NamedTuple

from rich.cells import cell_len

from actors import Ref, Refused
from harnesses.catalog import is_agent
from hub.jobs.office import Office
from hub.outbox.post import Post
from hub.sessions.board import Entry
from hub.sessions.environment import SESSION_VARIABLE, Surroundings
from hub.sessions.hub import Hub
from hub.sessions.keeper_link import RUN_PREFIX
from hub.sessions.launching import Launching
from hub.sessions.services import Services
from hub.sessions.session import Session
from hub.settings.declared import SCROLLBACK
from hub.settings.file import Settings
from hub.store.records import Message
from hub.store.store import Store
from hub.text import plain
from hub.wire.frames import Frame
from schedules.times import zone_of


class BadUsage(Exception):
    pass


class TimedOut(Refused):
    pass


class Reply(NamedTuple):
    data: Any  # For --json.
    text: str | list[str] = ""  # For people. A long one comes as lines, so that the loop never has to join it whole.


class Caller(NamedTuple):
    name: str
    yolo: bool


@dataclass
class Call:
    office: Office
    surroundings: Surroundings
    settings: Settings
    tell_client: Callable[[Frame], Awaitable[None]]
    hear_client: Callable[[], Awaitable[Frame]]
    interactive: bool
    began: float  # When the client first asked, which may have been of an earlier daemon.
    emit: Callable[[Reply], Awaitable[None]]  # For commands that answer more than once.
    resume: dict[str, Any] = field(default_factory=dict)  # What it told the client, under that earlier daemon.
    as_json: bool = False
    repeatable: bool = False
    ends_daemon: bool = False
    client_gone: bool = False
    _zone: tzinfo | None = None

    @property
    def post(self) -> Post:
        return self.office.post

    @property
    def services(self) -> Services:
        return self.post.services

    @property
    def inside(self) -> Entry | None:
        """The session that the call came from, if any."""
        return self.services.board.sessions.get(self.surroundings.env.get(SESSION_VARIABLE, ""))

    @property
    def from_agent(self) -> bool:
        return self.agent is not None

    @property
    def agent(self) -> Caller | None:
        """The agent that the call came from: a session's, or a job's."""
        if (entry := self.inside) and is_agent(entry.harness):
            return Caller(entry.name, entry.yolo)
        key = self.surroundings.env.get(SESSION_VARIABLE, "")
        if not key.startswith(RUN_PREFIX):
            return None
        if not (run := self.office.active.get(key.removeprefix(RUN_PREFIX))):
            return Caller(f"what {key} left behind", yolo=False)  # It may be an agent's.
        record = self.office.jobs.get(run.job)
        yolo = bool(record and record.job.allow == "all")
        return Caller(f"{run.harness} of job {run.name}", yolo) if run.harness else None

    def path(self, typed: str, base: str | None = None) -> str:
        if typed == "~" or typed.startswith("~/"):
            typed = self.surroundings.env.get("HOME", "~") + typed[1:]
        return os.path.normpath(os.path.join(base or self.surroundings.cwd, typed))

    def shorten(self, path: str) -> str:
        home = self.surroundings.env.get("HOME", "").rstrip("/")
        return "~" + path.removeprefix(home) if home and f"{path}/".startswith(f"{home}/") else path

    def zone(self) -> tzinfo:
        """The caller's, for showing times. If their TZ is nonsense, the machine's."""
        if not self._zone:
            with suppress(ValueError):
                self._zone = zone_of(self.surroundings.env)
            self._zone = self._zone or zone_of({})
        return self._zone

    def message_row(self, message: Message) -> dict[str, Any]:
        return self.post.row(message, self.zone())

    async def launching(self, folder: str, prompt: str | None = None) -> Launching:
        return Launching(self.surroundings, await self.services.catalog(folder), self.settings[SCROLLBACK], prompt)

    async def remember(self, **facts: object) -> None:
        """Have the client bring these along if it must ask the next daemon."""
        if self.repeatable:
            self.resume |= facts
            await self.tell_client({"resume": self.resume})

    async def read_input(self, most: int) -> str:
        await self.tell_client({"input": most})
        return str((await self.hear_client())["input"])

    async def warn(self, text: str) -> None:
        await self.tell_client({"err": f"roost: {plain(text)}\n"})

    async def confirm(self, question: str) -> bool:
        if not self.interactive or self.as_json:
            return False
        await self.tell_client({"question": plain(question)})
        return bool((await self.hear_client())["yes"])

    async def session(self, name: str) -> Entry:
        """By name or id, closed sessions included."""
        if entry := self.services.board.named(name):
            return entry
        if name.isprintable() and (record := await self.services.store.ask(Store.find_session, name)):
            return Entry(record)
        raise Refused(f"no session is named {name!r}; see `roost ls --all`")

    async def actor(self, name: str) -> Ref[Session]:
        return await self.services.hub.ask(Hub.actor, (await self.session(name)).id)


def columns(rows: Sequence[Sequence[object]]) -> str:
    """Not rich's `Table`, which would hold up the loop for a long list and wrap what people pipe to grep."""
    cells = [[plain("" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (zip(row, widths, strict=True) for row in cells)
    return "\n".join("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in row).rstrip() for row in padded)
