"""The dialog in which a message is written. Its keys are commands, which `hub.console.sending` declares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from prompt_toolkit.layout import HSplit

from actors import Refused
from hub.commands.call import BadUsage
from hub.console.chrome import LOOKS
from hub.sessions.board import Board, Entry
from hub.sessions.turns import AT_REST
from hub.terminal.keys import Key
from hub.ui.dialog import Dialog, text_window
from hub.ui.editor import Editor
from hub.ui.lines import Span, line, wrapped
from hub.ui.prompts import BUTTON, MAIN_BUTTON
from schedules.durations import spell_duration

ADVICE_ROWS = 2


class SendBox(Dialog[bool]):
    """Its answer is true once its text is in the outbox. With `editing`, that is the id of a message that is there."""

    width, place = 84, "send"

    def __init__(
        self, board: Board, targets: list[Entry], text: str, run: Callable[[str], None], editing: str | None = None
    ) -> None:
        self.targets, self.editing, self.editor, self.steer = targets, editing, Editor(text), False
        self.expire: float | None = None  # Seconds after it is due.
        self.opened_for = targets[0].id
        self._board, self._run = board, run
        self._refusal, self._busy, self._cols = "", False, self.width - 4
        self.editor.buffer.on_text_changed += lambda _: setattr(self, "_refusal", "")
        rows = (
            text_window(self._heading, height=1),
            self.editor.window,
            text_window(self._advice, height=ADVICE_ROWS),
            text_window(self._buttons, height=1),
        )
        super().__init__(f"Edit message {editing}" if editing else "Send a message", HSplit(rows))

    @property
    def commands(self) -> dict[str, str]:
        if self.editing:
            return {"send-now": "save", "send-later": "new time", "send-newline": "new line"}
        more = {"send-newline": "new line", "send-to": "to", "send-steer": "steer", "send-expiry": "expiry"}
        more["send-editor"] = "editor"
        return {"send-now": "send", "send-later": "later", **more}

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return (("Esc", "cancel" if self.editing else "close"),)

    @property
    def recipients(self) -> list[Entry]:
        """As they are now."""
        return [self._board.sessions.get(each.id, each) for each in self.targets]

    @contextmanager
    def submitting(self) -> Iterator[None]:
        """It closes if the block ends well. Otherwise it shows why not, and keeps its text."""
        if self._busy:
            raise Refused("It is being queued")
        self._busy = True
        try:
            yield
            self.close(answer=True)
        except (Refused, BadUsage) as refusal:
            self._refusal = str(refusal)
        finally:
            self._busy = False

    def on_key(self, key: Key) -> bool:
        return self.editor.on_key(key)

    def paste(self, text: str) -> None:
        with self.as_current():
            self.editor.paste(text)

    def render(self, cols: int, rows: int) -> list[list[Span]]:
        self._cols = min(self.width, cols) - 4
        self.editor.fit(self._cols, rows - 4 - ADVICE_ROWS)
        return super().render(cols, rows)

    def _heading(self) -> list[Span]:
        choose = None if self.editing else partial(self._run, "send-to")
        spans = [Span("To", "fg:muted", choose)]
        for entry in self.recipients:
            symbol, colour = LOOKS[entry.status.state]
            spans += [Span(f"  {symbol} ", f"fg:{colour}", choose), Span(entry.name, "bold", choose)]
        return line(self._cols, spans, [Span(" change…", "fg:muted", choose)] * (not self.editing))

    def _advice(self) -> list[Span]:
        text, style = (f"✗ {self._refusal}", "fg:error") if self._refusal else (self._outlook(), "fg:muted")
        return [span for row in wrapped(text, self._cols, ADVICE_ROWS) for span in (Span(row, style), Span("\n"))][:-1]

    def _outlook(self) -> str:
        entries = self.recipients
        if self.editing:
            return ""
        if ended := [each.name for each in entries if not each.running]:
            return f"It waits until {', '.join(ended)} is resumed."
        if shells := [each.name for each in entries if each.watch and each.watch.shell and not each.takes_prompts]:
            return f"In {', '.join(shells)}, this runs as a command at the next prompt."
        if self.steer:
            deaf = [each.name for each in entries if not (each.agent and each.agent.harness.input.steer)]
            if deaf:
                return f"{', '.join(deaf)} cannot be steered, so it waits for the turn to end."
            return "It is handed over in mid-turn."
        busy = [f"{each.name} is {each.status.state}" for each in entries if each.status.state not in AT_REST]
        return f"It will wait: {', '.join(busy)}." if busy else ""

    def _buttons(self) -> list[Span]:
        def button(text: str, command: str, style: str = BUTTON) -> list[Span]:
            return [Span(f" {text} ", style, partial(self._run, command)), Span("  ")]

        send, later, close = ("Save", "New time…", "Cancel") if self.editing else ("Send", "Later…", "Close")
        left = [*button(send, "send-now", MAIN_BUTTON), *button(later, "send-later")]
        steer = Span(
            f" {'●' if self.steer else '○'} Steer",
            "fg:accent bold" if self.steer else "fg:muted",
            partial(self._run, "send-steer"),
        )
        expiry = Span(
            f"● Expires after {spell_duration(self.expire)} " if self.expire else "○ Expiry ",
            "fg:accent bold" if self.expire else "fg:muted",
            partial(self._run, "send-expiry"),
        )
        return line(self._cols, [*left, Span(f" {close} ", BUTTON, self.close)], [expiry, steer] * (not self.editing))
