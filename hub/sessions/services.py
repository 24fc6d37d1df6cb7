"""The daemon's fixed addresses, and what may be read without asking."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import trio

from actors import Ref, Supervisor
from hub.sessions.board import Board
from hub.sessions.keeper_link import KeeperLink
from hub.settings.file import SettingsFile
from hub.store.store import Store
from hub.terminal.sweeper import Sweeper
from hub.wire.home import Home

if TYPE_CHECKING:
    from hub.sessions.hub import Hub


@dataclass(frozen=True)
class Services:
    home: Home
    settings: SettingsFile
    board: Board = field(default_factory=Board)
    sweeper: Sweeper = field(default_factory=Sweeper)
    stopping: trio.Event = field(default_factory=trio.Event)
    root: Ref[Supervisor] = field(default_factory=lambda: Ref("roost"))
    store: Ref[Store] = field(default_factory=lambda: Ref("store"))
    keeper: Ref[KeeperLink] = field(default_factory=lambda: Ref("keeper"))
    hub: Ref["Hub"] = field(default_factory=lambda: Ref("hub"))
    sessions: Ref[Supervisor] = field(default_factory=lambda: Ref("sessions"))
    fronts: Ref[Supervisor] = field(default_factory=lambda: Ref("fronts"))
