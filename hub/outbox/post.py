"""The outbox's fixed addresses, and how its messages are shown."""

import math
import os
import time
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from actors import Ref, Refused, Supervisor
from hub.outbox.after import awaited
from hub.outbox.holds import next_of, set_aside_in
from hub.outbox.ledger import Ledger
from hub.outbox.limits import Limits
from hub.outbox.messages import TROUBLED
from hub.sessions.board import Entry
from hub.sessions.services import Services
from hub.settings.file import Settings
from hub.store.records import Message
from hub.store.store import Store
from schedules.durations import spell_duration

if TYPE_CHECKING:
    from hub.outbox.outbox import Outbox

SETTINGS_KEPT = 5


@dataclass
class Post:
    services: Services
    ledger: Ledger = field(default_factory=Ledger)
    limits: Limits = field(default_factory=Limits)
    outbox: Ref["Outbox"] = field(default_factory=lambda: Ref("outbox"))
    couriers: Ref[Supervisor] = field(default_factory=lambda: Ref("couriers"))
    schedules: Ref[Supervisor] = field(default_factory=lambda: Ref("schedules"))
    _settings: tuple[Settings, int, float] = field(default_factory=lambda: (Settings(), 0, -math.inf))

    @property
    def settings(self) -> Settings:
        settings, changes, read_at = self._settings
        if changes != self.services.board.settings_changes or time.monotonic() > read_at + SETTINGS_KEPT:
            settings = self.services.settings.read(os.environ)
            self._settings = settings, self.services.board.settings_changes, time.monotonic()
        return settings

    async def find(self, key: str) -> Message:
        message = self.ledger.messages.get(key)
        if not message and key.isascii() and key.isdigit() and len(key) < 18:
            message = await self.services.store.ask(Store.find_message, int(key))
        if not message:
            raise Refused(f"no message has the id {key!r}; see `roost outbox --all`")
        return message

    async def finished(self, key: str, *, or_stalled: bool = False) -> Message:
        """Wait until its turn has ended, or it is clear that it starts none, or perhaps none without a person."""
        session = (await self.find(key)).session
        while True:
            changed, message = self.services.board.change_of(session), await self.find(key)
            stalled = or_stalled and (message.stuck or (message.state == "queued" and self.set_aside(message)))
            if stalled or message.outcome or message.state in (*TROUBLED, "cancelled"):
                return message
            await changed.wait()

    def set_aside(self, message: Message) -> str:
        entry = self.services.board.sessions.get(message.session)
        if not entry or not entry.running:
            return f"its session is gone; run `roost resume {entry.name if entry else message.to}`"
        return set_aside_in(entry, message)

    def has_work(self, entry: Entry) -> bool:
        """Whether a message is due, or has started a turn that is not over."""
        queue = self.ledger.of(entry.id)
        under_way = (each.state in ("sending", "delivered") and not each.outcome for each in queue.in_hand.values())
        return any(under_way) or next_of(entry, queue) is not None

    def standing(self, message: Message) -> tuple[str, str]:
        """Its state as people see it, and the reason."""
        sessions, queue = self.services.board.sessions, self.ledger.of(message.session)
        if message.state == "scheduled" and message.after and message.due <= time.time():
            hold = awaited(message, sessions.get(message.after), self.ledger.of(message.after))
            if hold and hold.kind == "failure":
                return "held", f"{hold.reason}; `roost outbox retry {message.id}` sends it anyway"
            return "held" if hold and hold.kind == "person" else "scheduled", hold.reason if hold else ""
        if message.state == "queued":
            reason = self.set_aside(message) or queue.hold
            return ("held" if reason else "queued"), reason
        if message.state == "sending":
            return "sending", queue.hold
        late = (
            f"late by {spell_duration(message.late)}: Roost was stopped or asleep when it was due"
            if message.late
            else ""
        )
        return message.state, message.reason or late

    def row(self, message: Message, zone: tzinfo | None = None) -> dict[str, Any]:
        state, reason = self.standing(message)
        entry = self.services.board.sessions.get(message.session)
        return {
            "id": message.id,
            "to": entry.name if entry else message.to,
            "text": message.text,
            "state": state,
            "reason": reason or None,
            "evidence": message.evidence or None,
            "due": datetime.fromtimestamp(message.due).astimezone(zone).isoformat(),
            "session": message.session,
            "sender": message.sender or None,
            "late": round(message.late),
            "outcome": message.outcome,
            "draft": message.draft or None,
        }

    def announce(self, event: str | None, message: Message) -> None:
        row = self.row(message)
        facts = {"id": message.id, "name": row["to"], "state": row["state"], "detail": row["reason"]}
        facts |= {"sender": row["sender"]}
        self.services.board.changed(event, message.session, **facts)
