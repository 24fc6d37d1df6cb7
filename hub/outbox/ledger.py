"""The messages that are not done with, laid out for reading. Only the outbox actor puts messages in it."""

from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass, field

from actors import Wakeup
from hub.outbox.messages import TROUBLED, WAITING, closes_at, in_hand
from hub.store.records import Message


def place(message: Message) -> tuple[float, int]:
    return message.order, int(message.id)


@dataclass(eq=False)
class Queue:
    """One session's. A long one costs nothing, because all that is looked at often has its own index."""

    due: list[Message] = field(default_factory=list)  # In order.
    scheduled: dict[str, Message] = field(default_factory=dict)
    following: dict[str, Message] = field(default_factory=dict)  # Those of the scheduled that wait for a session.
    urgent: dict[str, Message] = field(default_factory=dict)  # Those of the due that may pass the others.
    in_hand: dict[str, Message] = field(default_factory=dict)
    troubled: dict[str, Message] = field(default_factory=dict)
    continuing: dict[str, Message] = field(default_factory=dict)
    changed: Wakeup = field(default_factory=Wakeup)
    # The courier's: why nothing goes out, and whether a message lies pasted, with no Enter pressed yet.
    hold: str = ""
    unsubmitted: bool = False

    @property
    def waiting(self) -> int:
        return len(self.due) + len(self.scheduled)

    @property
    def empty(self) -> bool:
        return not (self.waiting or self.in_hand or self.troubled)

    def add(self, message: Message) -> None:
        if message.state == "queued":
            insort(self.due, message, key=place)
        for index, belongs in self._indexes(message):
            if belongs:
                index[message.id] = message

    def remove(self, message: Message) -> None:
        if message.state == "queued":
            del self.due[bisect_left(self.due, place(message), key=place)]
        for index, _ in self._indexes(message):
            index.pop(message.id, None)

    def _indexes(self, message: Message) -> list[tuple[dict[str, Message], bool]]:
        return [
            (self.scheduled, message.state == "scheduled"),
            (self.following, message.state == "scheduled" and bool(message.after)),
            (self.urgent, message.state == "queued" and (message.force or message.steer)),
            (self.in_hand, in_hand(message)),
            (self.continuing, message.continues and message.state in WAITING),
            (self.troubled, message.state in TROUBLED),
        ]


class Ledger:
    def __init__(self) -> None:
        self.messages: dict[str, Message] = {}
        self.queues: defaultdict[str, Queue] = defaultdict(Queue)
        self.touched: dict[str, None] = {}  # The ids that have been put since the staff last looked.
        self.changed = Wakeup()

    def clear(self) -> None:
        self.messages.clear()
        self.queues.clear()

    def put(self, message: Message, now: float) -> None:
        queue = self.queues[message.session]
        if before := self.messages.pop(message.id, None):
            queue.remove(before)
        if (closes := closes_at(message)) is None or closes > now:
            self.messages[message.id] = message
            queue.add(message)
        self.touched[message.id] = None
        queue.changed.set()
        self.changed.set()

    def of(self, session: str) -> Queue:
        return self.queues.get(session) or Queue()
