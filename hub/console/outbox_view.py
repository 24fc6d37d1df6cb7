"""The live list of messages. Its keys are commands, which `hub.console.outbox_actions` declares.

The list is put in order only when the board has changed, and only the rows in sight are built.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter

import trio

from actors import Refused
from hub.commands.call import Call
from hub.commands.outbox import preview
from hub.console.wording import clock, counted, without_commands
from hub.outbox.messages import TROUBLED, WAITING
from hub.sessions.board import Entry
from hub.store.records import Message
from hub.store.store import Store
from hub.terminal.keys import Key
from hub.ui.dialog import Sheet
from hub.ui.lines import Span, line, wrapped
from hub.ui.prompts import button_row, rows_moved

FINISHED = ("delivered", "cancelled")
FINISHED_SHOWN = 50
FEWEST_ROWS, MOST_ROWS = 5, 22
TEXT_ROWS, WHY_ROWS = 2, 2
WIDE = 96  # From here on, each row has room for its reason.

LOOKS = {
    "scheduled": ("◷", "idle"),
    "queued": ("≡", "text"),
    "held": ("‖", "accent"),
    "sending": ("●", "working"),
    "delivered": ("✓", "working"),
    "unconfirmed": ("!", "error"),
    "failed": ("✗", "error"),
    "expired": ("✗", "error"),
    "cancelled": ("·", "muted"),
}


class OutboxView(Sheet[None]):
    width, place = 132, "outbox"

    def __init__(self, call: Call, only: Entry | None, run: Callable[[str], None]) -> None:
        self._post, self._board, self._zone, self._run = call.post, call.services.board, call.zone(), run
        self._finished: dict[str, Message] = {}  # The ledger forgets these. The newest is last.
        self._listed: list[Message] = []
        self._listed_before: trio.Event | None = None
        self._at = self._top = self._waiting = self._troubled = 0
        self._cols, self._rows = self.width - 4, FEWEST_ROWS
        super().__init__("")
        self.show_only(only)

    def show_only(self, entry: Entry | None) -> None:
        self.only, self._listed_before = entry, None
        self.title = f"Outbox of {entry.name}" if entry else "Outbox"

    # What is listed

    async def work(self, changed: Callable[[], None]) -> None:
        events = self._board.events()
        with suppress(Refused):
            stored = await self._post.services.store.ask(Store.latest_messages)
            self._finished = {each.id: each for each in sorted(stored, key=_settled) if each.state in FINISHED}
        self._listed_before = None
        changed()
        async for event in events:
            if event["event"] == "message" and event["state"] in FINISHED:
                with suppress(Refused):
                    self._note_finished(await self._post.find(event["id"]))
                changed()

    def _note_finished(self, message: Message) -> None:
        self._finished.pop(message.id, None)
        self._finished[message.id], self._listed_before = message, None

    @property
    def selected(self) -> Message | None:
        """The selection stays with its message while others come, go and move."""
        if self._listed_before is not self._board.next_change:
            before = self._listed[self._at].id if self._listed else None
            self._listed, self._listed_before = self._list(), self._board.next_change
            if self._at >= len(self._listed) or self._listed[self._at].id != before:
                found = (at for at, each in enumerate(self._listed) if each.id == before)
                self._at = next(found, max(0, min(self._at, len(self._listed) - 1)))
        return self._listed[self._at] if self._listed else None

    def _list(self) -> list[Message]:
        """What went wrong, what is going, what is due, what is scheduled, and what is done."""
        ledger = self._post.ledger
        queues = [ledger.of(self.only.id)] if self.only else [*ledger.queues.values()]
        self._waiting, self._troubled = sum(each.waiting for each in queues), sum(len(each.troubled) for each in queues)
        in_hand = [message for each in queues for message in each.in_hand.values()]
        listed = [message for each in queues for message in each.troubled.values()]
        listed += [message for message in in_hand if message.state == "sending"]
        for each in queues:
            listed += each.due
        listed += sorted([message for each in queues for message in each.scheduled.values()], key=attrgetter("due"))
        done = [ledger.messages.get(key, each) for key, each in self._finished.items()]
        done += [message for message in in_hand if message.id not in self._finished]
        ours = [each for each in done if each.state in FINISHED and (not self.only or each.session == self.only.id)]
        return listed + ours[: -FINISHED_SHOWN - 1 : -1]

    def step(self, by: int) -> None:
        if self.selected:
            self._at = max(0, min(self._at + by, len(self._listed) - 1))

    def select(self, key: str) -> None:
        if self.selected:
            self._at = next((at for at, each in enumerate(self._listed) if each.id == key), self._at)

    # Keys

    @property
    def commands(self) -> dict[str, str]:
        """Those that mean something for the selected message."""
        message = self.selected
        state = message.state if message else ""
        is_open, aside = state in (*WAITING, *TROUBLED), bool(message and self._post.set_aside(message))
        offered = (
            ("outbox-edit", "edit", is_open),
            ("outbox-time", "time", is_open),
            (
                "outbox-retry",
                "now" if state == "scheduled" else "retry",
                state in ("scheduled", "cancelled", *TROUBLED),
            ),
            ("outbox-force", "force", state in WAITING),
            ("outbox-release", "release", state == "queued" and aside),
            ("outbox-cancel", "dismiss" if state in TROUBLED else "cancel", is_open or state == "sending"),
            ("outbox-up", "up", state == "queued"),
            ("outbox-down", "down", state == "queued"),
            ("outbox-scope", "all" if self.only else "filter", bool(self.only or message)),
        )
        return {name: word for name, word, applies in offered if applies}

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Esc", "close"), ("↑↓", "choose")

    def on_key(self, key: Key) -> bool:
        self.step(rows_moved(key, self._rows))
        return True

    # Drawing

    def rows(self, cols: int, rows: int) -> list[list[Span]]:
        self._cols, details = cols, rows >= 14
        self.step(0)
        room = rows - 2 - (TEXT_ROWS + WHY_ROWS + 1) * details
        # It never shrinks while it is open, so its buttons stay under the pointer.
        self._rows = max(1, min(max(self._rows, len(self._listed)), MOST_ROWS, room))
        self._top = max(0, self._at + 1 - self._rows, min(self._top, self._at, len(self._listed) - self._rows))
        in_sight = self._listed[self._top : self._top + self._rows]
        names = 0 if self.only else min(16, max([2, *(len(self._name(each)) for each in in_sight)]))
        dues = max([5, *(len(clock(each.due, self._zone)) for each in in_sight)])
        heading = self._columns(("  STATE", "fg:muted"), "TO", "DUE", "TEXT", "WHY", names=names, dues=dues)
        listed = [self._row(each, names, dues) for each in in_sight] or [[], [Span("  Nothing is queued.", "fg:muted")]]
        return [
            line(self._cols, [Span("  "), *heading], (), "fg:muted"),
            *(listed + [[]] * self._rows)[: self._rows],
            *(self._detail_rows() if details else ()),
            button_row(self.commands, self._run, self.close, cols),
        ]

    def _name(self, message: Message) -> str:
        entry = self._board.sessions.get(message.session)
        return entry.name if entry else message.to

    def _why(self, message: Message, reason: str) -> str:
        if not reason and message.after and message.state == "scheduled":
            other = self._board.sessions.get(message.after)
            reason = f"after {other.name}" if other else ""
        return "; ".join(filter(None, (message.evidence, without_commands(reason))))

    def _columns(
        self, state: tuple[str, str], to: str, due: str, text: str, why: str, *, names: int, dues: int
    ) -> list[Span]:
        rest = max(0, self._cols - 17 - (names + 2) * bool(names) - dues - 2)
        whys = rest * 2 // 5 if self._cols >= WIDE else 0
        cells = (
            (Span(*state), 15),
            (Span(to), names + 2 if names else 0),
            (Span(due, "fg:muted"), dues + 2),
            (Span(text), rest - whys),
            (Span(why, "fg:muted"), whys),
        )
        return [each for span, width in cells if width for each in line(width, [span], [Span("  ")])]

    def _row(self, message: Message, names: int, dues: int) -> list[Span]:
        state, reason = self._post.standing(message)
        (symbol, colour), chosen = LOOKS[state], message is self._listed[self._at]
        due = "after" if message.after and message.state == "scheduled" else clock(message.due, self._zone)
        text = "↯ " * message.steer + preview(message.text, self._cols)
        cells = self._name(message), due, text, self._why(message, reason)
        spans = self._columns((f"{symbol} {state}", f"fg:{colour}"), *cells, names=names, dues=dues)
        ground = "bg:selected" if chosen else "fg:muted" if state in FINISHED else ""
        row = line(self._cols, [Span("▸ " if chosen else "  ", "fg:accent"), *spans], (), ground)
        return [span._replace(click=partial(self.select, message.id)) for span in row]

    def _detail_rows(self) -> list[list[Span]]:
        totals = [f"{self._waiting:,} waiting"] + [f"{self._troubled:,} went wrong"] * bool(self._troubled)
        right = f" {self._at + 1:,} of {len(self._listed):,} ·" * (len(self._listed) > self._rows)
        right += f" {' · '.join(totals)}"
        left, text, why, colour = "", "", "", "muted"
        if message := self.selected:
            state, reason = self._post.standing(message)
            marks = (f"from {message.sender}" * bool(message.sender), "steer" * message.steer, "forced" * message.force)
            lines = message.text.count("\n") + 1
            left = (
                " · ".join(filter(None, (f"Message {message.id}", counted(lines, "line") * (lines > 1), *marks))) + " "
            )
            text, why = preview(message.text, self._cols * TEXT_ROWS), self._why(message, reason)
            colour = LOOKS[state][1]
        rule = Span("─" * max(0, self._cols - len(left) - len(right)), "fg:line")
        rows = [[Span(each)] for each in wrapped(text, self._cols, TEXT_ROWS)]
        rows += [[Span(each, f"fg:{colour}")] for each in wrapped(why, self._cols, WHY_ROWS)]
        heading = line(self._cols, [Span(left, "bold"), rule], [Span(right, "fg:muted")])
        return [heading, *(rows + [[]] * (TEXT_ROWS + WHY_ROWS))[: TEXT_ROWS + WHY_ROWS]]


def _settled(message: Message) -> float:
    return message.settled or 0
