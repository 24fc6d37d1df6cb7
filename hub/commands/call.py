"""What a command is given, and what it gives back."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import trio
from rich.cells import cell_len

from actors import Ref, Refused
from harnesses.catalog import Catalog, is_agent, shipped
from hub.sessions.board import Entry
from hub.sessions.environment import SESSION_VARIABLE, Surroundings
from hub.sessions.hub import Hub
from hub.sessions.launching import project_of
from hub.sessions.services import Services
from hub.sessions.session import Session
from hub.settings.file import Settings
from hub.store.store import Store
from hub.text import plain
from hub.wire.frames import Frame


class TimedOut(Refused):
    pass


class Reply(NamedTuple):
    data: Any  # For --json.
    text: str | list[str] = ""  # For people. A long one comes as lines, so that the loop never has to join it whole.


@dataclass
class Call:
    services: Services
    surroundings: Surroundings
    settings: Settings
    tell_client: Callable[[Frame], Awaitable[None]]
    hear_client: Callable[[], Awaitable[Frame]]
    interactive: bool
    began: float  # When the client first asked, which may have been of an earlier daemon.
    emit: Callable[[Reply], Awaitable[None]]  # For commands that answer more than once.
    resume: dict[str, Any] = field(default_factory=dict)  # What it told the client, under that earlier daemon.
    ends_daemon: bool = False
    client_gone: bool = False

    @property
    def inside(self) -> Entry | None:
        """The session that the call came from, if any."""
        return self.services.board.sessions.get(self.surroundings.env.get(SESSION_VARIABLE, ""))

    @property
    def from_agent(self) -> bool:
        return bool(self.inside and is_agent(self.inside.record.harness))

    def path(self, typed: str) -> str:
        if typed == "~" or typed.startswith("~/"):
            typed = self.surroundings.env.get("HOME", "~") + typed[1:]
        return os.path.normpath(os.path.join(self.surroundings.cwd, typed))

    def shorten(self, path: str) -> str:
        home = self.surroundings.env.get("HOME", "").rstrip("/")
        return "~" + path.removeprefix(home) if home and f"{path}/".startswith(f"{home}/") else path

    async def catalog(self, folder: str | None) -> Catalog:
        """Roost's harnesses, the person's, and those of the project that a folder is in, if that is trusted."""
        catalog = await trio.to_thread.run_sync(
            shipped().with_folder, self.services.settings.path.with_name("harnesses")
        )
        if folder is None:
            return catalog
        project = await trio.to_thread.run_sync(lambda: project_of(os.path.realpath(folder)))
        own = Path(project, ".roost", "harnesses")
        if await self.services.store.ask(Store.is_trusted, project):
            return await trio.to_thread.run_sync(catalog.with_folder, own)
        why = f"it is the project's own; read {own}, then run `roost trust` there"
        return await trio.to_thread.run_sync(catalog.with_withheld, own, why)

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
