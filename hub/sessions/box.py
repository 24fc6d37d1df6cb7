"""A program's input box: whether it is empty, and if not, whose text is in it.

Where the harness can find the box on the screen, the screen decides. Otherwise the person's keys do, and the cursor's
row settles what keys cannot.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import trio

from actors import Wakeup
from harnesses.definition import Input
from harnesses.screens import box_text
from hub.sessions.draft import EMPTIES, ENTER, Draft, after
from hub.sessions.receipts import squeezed
from hub.terminal.decoder import Decoder, Event, Paste, Text
from hub.terminal.emulator import CURSOR_SHOWN
from hub.terminal.io import keyboards
from hub.terminal.keys import Key
from hub.terminal.terminal import Terminal

Content = Literal["hidden", "empty", "draft", "ours"]

TAIL = 16
TAKEN_WITHIN = 0.5  # A draft that still shows this long after its Enter has stayed in the box.
FOUND_WITHIN = 2  # An agent may say that it is idle before it has drawn its box.


class Entered(NamedTuple):
    at: float
    starts: int  # How many turns had begun by then.


class Pasted:
    """Roost's own text, from its paste until it is known to have left the box."""

    def __init__(self, text: str, row_before: str | None) -> None:
        self.text, self.row_before = text, row_before
        self.row: str | None = None  # How it was seen before any Enter: the box's text, or the cursor's row.
        self.seen = False
        self.touched = False  # A person has typed since.
        self.cleared = False  # The keys that should remove it have been pressed.
        self.entered: Entered | None = None


class InputBox:
    def __init__(self, terminal: Terminal, folder: Path) -> None:
        """Notes in `folder` tell the next daemon what is in the box. None holds keys, which may be a password."""
        self.rules = Input()
        self.found = False  # The rules have matched a screen of this run.
        self.reports_state = False
        self.stuck_since: float | None = None
        self.draft, self.last_key = Draft(), -math.inf
        self.pasted: Pasted | None = None
        self._terminal, self._decoder = terminal, Decoder()
        self._draft_note, self._paste_note = trio.Path(folder, "draft"), trio.Path(folder, "leftover")
        self._paste_noted = False
        self._ended: tuple[str, Entered] | None = None  # The last draft, and the key that should have emptied the box.
        self._empty_row: str | None = None
        self._written_then, self._doubtful, self._to_note = 0, False, Wakeup()

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        with suppress(OSError):
            row = await self._draft_note.read_text(errors="replace")
            self._empty_row = None if row == self._row() else row  # A program that shows no typing shows no erasing.
            self.draft, self.last_key = Draft("?", exact=False), time.monotonic()
        with suppress(OSError):
            self.pasting(await self._paste_note.read_text(errors="replace"), earlier=True)
            self._paste_noted = True
        noted, note = bool(self.draft), self._draft_note
        task_status.started()
        while True:
            await self._to_note.wait()
            with suppress(OSError):
                if noted != (noted := bool(self.draft)):
                    await (note.write_text(self._empty_row or "", errors="replace") if noted else note.unlink())
            with suppress(OSError):
                if self._paste_noted and not self.pasted:
                    self._paste_noted = False
                    await self._paste_note.unlink()

    # The person

    def keys_in(self, data: bytes) -> list[Event]:
        """Those of the events in some input that are typing, as opposed to the mouse or a change of focus."""
        events = [*self._decoder.feed(data), *(self._decoder.flush() if self._decoder.unsure else ())]
        if typed := [event for event in events if isinstance(event, Key | Text | Paste)]:
            self.last_key = keyboards.used_at = time.monotonic()
        return [*typed]

    def take(self, event: Event) -> None:
        """A key that went to the box, and not to a dialog."""
        self._settle_doubt()
        if (stayed := self._stayed()) and time.monotonic() > stayed[1].at + TAKEN_WITHIN:
            self.draft = Draft(stayed[0])  # Not by `_set`, which would take the present row for the empty one.
            self._to_note.set()
        self._ended = (self.draft.text, self._entered()) if event in EMPTIES else None
        if pasted := self.pasted:
            if event == ENTER and not pasted.touched:
                self.entering()
            pasted.touched |= event != ENTER
        self._set(after(self.draft, event))

    def _stayed(self) -> tuple[str, Entered] | None:
        """The last draft, if the program has done nothing about the key that ended it."""
        ended = self._ended
        waits = ended and ended[1].starts == self._terminal.screen.starts and self._terminal.ready
        return ended if ended and waits and self._before_cursor(ended[0]) else None

    def doubt(self) -> None:
        """A program has had the keyboard, and may have used the keys up."""
        self._doubtful, self._empty_row, self._terminal.input_can_wait = bool(self.draft), None, False

    def _settle_doubt(self) -> None:
        if self._doubtful and self._terminal.ready and not self._before_cursor(self.draft.text):
            self._set(Draft())
        self._doubtful = False

    def put_aside(self) -> None:
        self._set(Draft())

    def put_back(self, draft: Draft) -> None:
        self._set(draft)

    def _set(self, draft: Draft) -> None:
        if draft and not self.draft:
            self._empty_row, self._written_then = self._row(), self._terminal.screen.written
        if bool(draft) != bool(self.draft):
            self._to_note.set()
        self.draft = draft
        # A draft's first key is judged by the screen as it was before that key.
        self._terminal.input_can_wait = bool(draft.text) and not self._doubtful

    # Roost

    def pasting(self, text: str, *, earlier: bool = False) -> None:
        """If it was pasted `earlier`, by another daemon, whatever else the box may hold is taken for a person's."""
        self.pasted, self._ended = Pasted(text, None if earlier else self._row()), None
        self.pasted.touched = earlier and (bool(self.draft) or not self._may_show(text))

    def entering(self) -> None:
        if self.pasted:
            self.pasted.entered = self._entered()

    def _entered(self) -> Entered:
        return Entered(time.monotonic(), self._terminal.screen.starts)

    async def leave_paste(self) -> None:
        """It may stay in the box for longer than this daemon runs."""
        if self.pasted:
            with suppress(OSError):
                await self._paste_note.write_text(self.pasted.text, errors="replace")
                self._paste_noted = True

    def paste_is_gone(self) -> None:
        self.pasted = None
        self._to_note.set()

    # Looking

    @property
    def is_read(self) -> bool:
        """If the rules have never matched, the agent's looks have changed. One that reports its state goes without."""
        return bool(self.rules.box) and (self.found or not self.reports_state)

    @property
    def is_busy(self) -> bool:
        return not self._terminal.ready or bool(self._terminal.screen.held_until())

    @property
    def settle(self) -> float:
        return max(self.rules.settle, FOUND_WITHIN if self.rules.box and not self.found else 0)

    def try_rules(self) -> None:
        if self.rules.box and not self.found and not self.is_busy:
            self.found = self._text() is not None

    def look(self) -> Content:
        if self.is_busy:
            return "hidden"
        return self._look_at_box() if self.is_read else self._look_at_cursor()

    def exact_draft(self) -> str | None:
        """The draft, if both the keys and the screen say the same of it."""
        text = self.draft.text
        if not text or not self.draft.exact or self.is_busy:
            return None
        if self.is_read:
            return text if squeezed(self._text() or "") == squeezed(text) else None
        if self.pasted:
            return None
        return text if self._before_cursor(text) else None

    def is_as_before(self) -> Callable[[], bool]:
        """A test for whether the present draft has gone from the screen, to be used once it is put aside."""
        row = self._empty_row
        return (lambda: self.look() == "empty") if self.is_read else (lambda: self._row() == row)

    def _look_at_box(self) -> Content:
        if (text := self._text()) is None:
            return "hidden"
        # After an Enter, other text may be a draft that the agent has brought back.
        if (
            text
            and (pasted := self.pasted)
            and not pasted.touched
            and (not pasted.entered or squeezed(text) == pasted.row)
        ):
            pasted.row, pasted.seen = squeezed(text), True
            return "ours"
        if not text and time.monotonic() > self.last_key + 1:
            self._set(Draft())
        return "draft" if text else "empty"

    def _look_at_cursor(self) -> Content:
        row = self._row()
        self._settle_doubt()
        if not self.draft.exact and self._looks_erased(row):
            self._set(Draft())
        if self.draft or self._stayed():
            return "draft"
        if not (pasted := self.pasted):
            return "empty"
        if pasted.row is None and pasted.entered is None and pasted.row_before not in (None, row):
            pasted.row = row
        shown = (row == pasted.row and bool(row)) or (row != pasted.row_before and self._before_cursor(pasted.text))
        pasted.seen |= shown
        return ("draft" if pasted.touched else "ours") if shown else "empty"

    def _looks_erased(self, row: str | None) -> bool:
        if not self.draft.text:
            return self._empty_row in (row, None)
        redrawn = self._terminal.screen.written > self._written_then and self._terminal.emulator.mode(CURSOR_SHOWN)
        return redrawn and row == self._empty_row

    def _text(self) -> str | None:
        return box_text(self.rules, self._terminal.screen.glance())

    def _may_show(self, text: str) -> bool:
        return not self.is_read or self.is_busy or squeezed(self._text() or "") in squeezed(text)

    def _before_cursor(self, text: str) -> bool:
        row, line = squeezed(self._terminal.screen.before_cursor()), squeezed(text[-1000:].rpartition("\n")[2])
        return bool(row and line) and (row.endswith(line[-TAIL:]) or line.endswith(row))

    def _row(self) -> str | None:
        return self._terminal.screen.cursor_row() if self._terminal.ready else None
