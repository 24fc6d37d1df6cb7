"""What the hub knows, laid out for commands and consoles to read. Only the hub actor changes it."""

import math
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import trio

from harnesses.catalog import is_agent
from harnesses.shells import is_interactive_shell
from hub.sessions.agent import Agent
from hub.sessions.digest import Gauge
from hub.sessions.layout import Layout
from hub.sessions.status import Status, after_exit, exit_code
from hub.sessions.watch import Watch
from hub.store.records import AgentFacts, SessionRecord
from hub.terminal.terminal import Terminal

Event = dict[str, Any]

EVENTS_KEPT = 1000


@dataclass(frozen=True)
class Entry:
    record: SessionRecord
    seen: Status = field(default=Status("starting"))  # What its actor last saw.
    watch: Watch | None = None  # None until its screen is back.
    gauge: Gauge = field(default=Gauge())

    @property
    def terminal(self) -> Terminal | None:
        return self.watch.terminal if self.watch else None

    @property
    def agent(self) -> Agent | None:
        return self.watch.agent if self.watch and self.running else None

    @property
    def harness(self) -> str:
        """An agent's, also while one that a person started runs in a shell."""
        return (self.running and self.record.agent.by_hand) or self.record.harness

    @property
    def facts(self) -> AgentFacts:
        return self.watch.facts if self.watch and self.running else self.record.agent

    @property
    def is_shell(self) -> bool:
        return is_interactive_shell(self.record.harness, self.record.arguments)

    @property
    def hosting(self) -> bool:
        """It is a shell, and what is sent to it now is meant for an agent."""
        return self.watch.hosting if self.watch and self.running else self.record.agent.hosted_until == math.inf

    @property
    def takes_prompts(self) -> bool:
        return is_agent(self.harness) or self.status.source == "OSC 7501"

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def running(self) -> bool:
        return self.record.phase == "running"

    @property
    def failed(self) -> bool:
        """It stays on show as a card until a person dismisses it."""
        return self.record.phase == "ended" and self.record.code != 0 and not self.record.left

    @property
    def on_show(self) -> bool:
        return self.running or self.failed

    @property
    def yolo(self) -> bool:
        """It runs commands without asking, by a person's choice or by its nature."""
        return self.record.never_asks or bool(self.agent and self.agent.run.yolo)

    @property
    def would_exit_on_ctrl_c(self) -> bool:
        exits = self.agent.harness.ctrl_c_exits if self.agent else self.record.ctrl_c_exits
        return exits == "always" or (exits == "idle" and self.status.state not in ("working", "blocked"))

    @property
    def status(self) -> Status:
        return self.seen if self.running else after_exit(self.record)

    def row(self) -> dict[str, Any]:
        record = self.record
        return {
            "id": record.id,
            "name": record.name,
            "harness": self.harness,
            "state": self.status.state,
            "pid": record.pid,
            "cwd": record.cwd,
            "branch": record.worktree and record.worktree.branch,
            "exit_code": exit_code(record),
            "detail": self.status.detail,
            "unseen": record.unseen,
            "yolo": self.yolo,
            "identity": record.identity.name if record.identity else None,
            "mission": record.mission or None,
            "conversation": record.agent.conversation,
            "model": self.gauge.model or record.model,
            "context": self.gauge.context,
            "window": self.gauge.window,
            "cost": self.gauge.cost,
        }


class Board:
    def __init__(self) -> None:
        self.sessions: dict[str, Entry] = {}  # All that are not closed, by id, the oldest first.
        self.layout = Layout()
        self.settings_changes = 0
        self.next_change = trio.Event()
        self._events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        self._changes: dict[str, trio.Event] = {}
        self._count = 0

    @property
    def running(self) -> list[Entry]:
        return [entry for entry in self.sessions.values() if entry.running]

    def named(self, name: str) -> Entry | None:
        """By id or name. An ended session gives up its name to a newer one."""
        same_name = [entry for entry in self.sessions.values() if entry.name == name]
        newest = max(same_name, key=lambda entry: (entry.running, entry.record.created), default=None)
        return self.sessions.get(name) or newest

    def change_of(self, session: str) -> trio.Event:
        """Like `next_change`, for one session and its messages."""
        return self._changes.setdefault(session, trio.Event())

    def changed(self, event: str | None = None, session: str = "", /, **details: Any) -> None:
        if (change := self._changes.pop(session, None)) is not None:
            change.set()
        if event:
            self._events.append({"time": datetime.now().astimezone().isoformat(), "event": event, **details})
            self._count += 1
        self.next_change.set()
        self.next_change = trio.Event()

    def events(self) -> AsyncIterator[Event]:
        """Events from now on. A reader that falls behind holds nobody up: it is told how many it missed."""

        async def after(read: int) -> AsyncIterator[Event]:
            while True:
                if (behind := self._count - read) > len(self._events):
                    read += (missed := behind - len(self._events))
                    yield {"time": self._events[0]["time"], "event": "lagged", "missed": missed}
                elif behind:
                    read += 1
                    yield self._events[-behind]
                else:
                    await self.next_change.wait()

        return after(self._count)
