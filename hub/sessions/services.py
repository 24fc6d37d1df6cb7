"""The daemon's fixed addresses, and what may be read without asking."""

import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from actors import Ref, Supervisor, Wakeup
from harnesses.catalog import Catalog, shipped
from hub.sessions.board import Board
from hub.sessions.keeper_link import KeeperLink
from hub.sessions.launching import project_of
from hub.sessions.processes import end_trees
from hub.settings.declared import CLOSE_GRACE
from hub.settings.file import SettingsFile
from hub.store.store import Store
from hub.terminal.sweeper import Sweeper
from hub.wire.home import Home
from schedules.clock import Alarms
from schedules.watching import FileWatcher

if TYPE_CHECKING:
    from hub.sessions.hub import Hub


@dataclass(frozen=True)
class Services:
    home: Home
    settings: SettingsFile
    board: Board = field(default_factory=Board)
    sweeper: Sweeper = field(default_factory=Sweeper)
    files: FileWatcher = field(default_factory=FileWatcher)
    alarms: Alarms = field(default_factory=Alarms)
    stopping: trio.Event = field(default_factory=trio.Event)
    edited: Wakeup = field(default_factory=Wakeup)  # Some agent has edited a file.
    project_locks: defaultdict[str, trio.Lock] = field(default_factory=lambda: defaultdict(trio.Lock))
    teams: trio.Lock = field(default_factory=trio.Lock)  # Held while one is brought up.
    root: Ref[Supervisor] = field(default_factory=lambda: Ref("roost"))
    store: Ref[Store] = field(default_factory=lambda: Ref("store"))
    keeper: Ref[KeeperLink] = field(default_factory=lambda: Ref("keeper"))
    hub: Ref["Hub"] = field(default_factory=lambda: Ref("hub"))
    sessions: Ref[Supervisor] = field(default_factory=lambda: Ref("sessions"))
    fronts: Ref[Supervisor] = field(default_factory=lambda: Ref("fronts"))

    def screen_folder(self, session: str) -> Path:
        return Path(self.home.path("screens"), session)

    def hooks_file(self, session: str) -> Path:
        return Path(self.home.path("hooks"), session)

    def shelf(self, session: str) -> Path:
        """Files for a session's agent, which is launched with leave to read them."""
        return Path(self.home.path("shelves"), session)

    def delete_files(self, session: str) -> None:
        shutil.rmtree(self.screen_folder(session), ignore_errors=True)
        self.hooks_file(session).unlink(missing_ok=True)

    def delete_files_but(self, kept: set[str]) -> None:
        for session in {
            path.name for folder in (self.screen_folder(""), self.hooks_file("")) for path in folder.glob("*")
        } - kept:
            self.delete_files(session)

    async def end_programs(self, keys: Sequence[str], since: float) -> None:
        """With all that they started, none of it before `since`."""
        programs = await self.keeper.ask(KeeperLink.programs)
        leaders = {
            key: programs[key].pid if key in programs and not programs[key].ended.is_set() else None for key in keys
        }
        ours = [os.getpid(), int((self.home.holder("keeper") or {}).get("pid", 0))]
        await end_trees(self.home.folder, leaders, since, ours, self.settings.read(os.environ)[CLOSE_GRACE])

    async def catalog(self, folder: str | None) -> Catalog:
        """Roost's harnesses, the person's, and those of the project that a folder is in, if that is trusted."""
        catalog = await trio.to_thread.run_sync(
            lambda: shipped().with_folder(self.settings.path.with_name("harnesses"))
        )
        if folder is None:
            return catalog
        project = await trio.to_thread.run_sync(lambda: project_of(os.path.realpath(folder)))
        own = Path(project, ".roost", "harnesses")
        if await self.store.ask(Store.is_trusted, project):
            return await trio.to_thread.run_sync(catalog.with_folder, own)
        why = f"it is the project's own; read {own}, then run `roost trust` there"
        return await trio.to_thread.run_sync(catalog.with_withheld, own, why)
