"""Choosing when a message goes: a preset, or a time as the command line takes it."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from prompt_toolkit.layout import HSplit, VSplit, Window

from hub.commands.call import BadUsage, Call
from hub.commands.send import when
from hub.console.wording import clock
from hub.outbox.limits import MARGIN
from hub.sessions.board import Entry
from hub.terminal.keys import Key
from hub.ui.dialog import ENTER, Dialog, text_window
from hub.ui.lines import Span, joined, wrapped
from hub.ui.prompts import STEPS, Choice, buttons, list_rows, text_field
from schedules.times import describe

ECHO_ROWS = 2
# Those that have passed are left out.
PRESETS = {
    "In 30 minutes": "in 30m",
    "In 2 hours": "in 2h",
    "This morning": "today 09:00",
    "This evening": "today 18:00",
    "Tonight": "today 23:00",
    "Tomorrow morning": "tomorrow 09:00",
}


class When(NamedTuple):
    at: str | None  # As for `--at`. None means after another session, which is yet to be chosen.


class TimePicker(Dialog[When]):
    width = 66

    def __init__(self, title: str, call: Callable[[], Call], targets: Iterable[Entry], *, offers_after: bool) -> None:
        self._call, self._zone = call, call().zone()
        presets = dict(PRESETS)
        resets = max((each.status.resets or 0 for each in targets if each.status.state == "limited"), default=0)
        if resets > time.time():
            lifted = datetime.fromtimestamp(resets + MARGIN, self._zone).isoformat(timespec="seconds")
            presets = {"When the limit resets": lifted} | presets
        self._choices: list[Choice[When]] = []
        for label, at in presets.items():
            with suppress(BadUsage):
                self._choices.append(Choice(When(at), label, clock(self._instant(at), self._zone)))
        self._choices += [Choice(When(None), "After another session…")] * offers_after
        self._chosen, self._room = 0, (self.width - 4, len(self._choices))
        self._typed, field = text_field()
        self._typed.on_text_changed += lambda _: setattr(self, "_chosen", -1 if self._typed.text.strip() else 0)
        prompt = text_window(lambda: [Span("  Or at  ", "fg:accent bold" if self._chosen < 0 else "fg:muted")], width=9)
        rows = (
            text_window(self._preset_spans, height=lambda: self._room[1]),
            Window(height=1),
            VSplit([prompt, field], height=1),
            text_window(self._echo, height=ECHO_ROWS),
            buttons(self, "Schedule"),
        )
        super().__init__(title, HSplit(rows))

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("↑↓", "choose"), ("Enter", "schedule"), ("Esc", "back")

    def render(self, cols: int, rows: int) -> list[list[Span]]:
        self._room = min(self.width, cols) - 4, max(1, min(len(self._choices), rows - 5 - ECHO_ROWS))
        return super().render(cols, rows)

    def _instant(self, at: str) -> float:
        due = when(self._call(), at, None)
        assert due is not None
        return due

    def _understood(self) -> When:
        """Raises BadUsage with the reason. A length of time needs no `in` before it."""
        if self._chosen >= 0:
            return self._choices[self._chosen].value
        typed = self._typed.text.strip()
        if typed[-1:].isalpha():
            with suppress(BadUsage):
                self._instant(f"in {typed}")
                return When(f"in {typed}")
        self._instant(typed)
        return When(typed)

    def _preset_spans(self) -> list[Span]:
        return list_rows(self._choices, self._chosen, self._room[1], self._room[0], lambda each: self.close(each.value))

    def _echo(self) -> list[Span]:
        if not self._typed.text.strip():
            text, style = "Type a time or a duration: 18:30, tomorrow 9am, 90m", "fg:muted"
        else:
            text, style = self._verdict()
        rows = wrapped(text, self._room[0] - 2, ECHO_ROWS)
        return joined([Span(f"  {row}", style)] for row in rows)

    def _verdict(self) -> tuple[str, str]:
        try:
            if (at := self._understood().at) is None:
                return "", ""
            due = datetime.fromtimestamp(int(self._instant(at)), self._zone)
        except BadUsage as refusal:
            return f"✗ {refusal}", "fg:error"
        return f"→ {describe(due, datetime.now(self._zone).replace(microsecond=0))}", "fg:working"

    def on_key(self, key: Key) -> bool:
        if key in STEPS:
            typed = bool(self._typed.text.strip())  # Then the field is one more row, whose index is -1.
            self._chosen = (self._chosen + typed + STEPS[key]) % (len(self._choices) + typed) - typed
        elif key == ENTER:
            with suppress(BadUsage):  # The echo says why.
                self.close(self._understood())
        return key in STEPS or key == ENTER
