"""One attached console: its state, its tasks, and when it draws.

Frames are never queued. Whatever changes only marks the console as behind, and it draws what is current when its
terminal can take more. The exception is the echo of a key, which is painted at once.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import trio

from actors import Refused, Wakeup
from hub.commands.call import Call
from hub.console.display import Display, Layer, lacks_true_colour
from hub.console.informing import Informer
from hub.console.jobs_tab import JobsTab
from hub.console.keymap import Keymap
from hub.console.pane import Pane
from hub.console.scene import Scene
from hub.console.view import View
from hub.sessions.hub import Hub
from hub.sessions.layout import Layout
from hub.settings.declared import COLOURS, MOUSE, PROGRAM_CLIPBOARD, SIDEBAR, THEME
from hub.terminal.emulator import Colours
from hub.terminal.encode import ANY_MOTION, encode_focus
from hub.terminal.picture import Cursor
from hub.terminal.screen import FRAME
from hub.ui.dialog import Dialog
from hub.ui.lines import Span
from hub.ui.theme import THEMES, Theme
from hub.wire.frames import Frame

log = logging.getLogger(__name__)

T = TypeVar("T")

NOTE_SECONDS, ERROR_SECONDS = 3, 8
DRAWING_SHARE = 1 / 16  # Of the loop's time, at most: costly frames come less often.
DIALOG_SHARE = 1 / 2  # While a person works in a dialog or among jobs, where frames are the echo of their keys.
TYPING_PAUSE = 1.0
BELL_GAP = 0.1
ECHO_PAINTS = 3  # A program may answer a key in several writes.
NO_CURSOR = Cursor(0, 0, visible=False)


class Console:
    def __init__(self, call: Call, display: Display, view: View, colours: Colours) -> None:
        self.call, self.display, self.view, self.colours = call, display, view, colours
        self.board, self.hub = call.services.board, call.services.hub
        self.settings, self.keymap = call.settings, Keymap(call.settings)
        self.scene, self.jobs, self._informer = Scene(self), JobsTab(call), Informer(self)
        self.zone = call.zone()
        self._dialogs: list[Dialog[Any]] = []  # Only the last is seen. The others wait for it.
        self.dialog_layer: Layer | None = None
        self._backdrop: Layer | None = None  # A dialog that fills the screen, while another is open over it.
        self.note: Span | None = None
        self.prefixed = self.resizing = False
        self.window_focused = True
        self.used_at = time.monotonic()
        self.copied_at = self.deaf_until = self._rang_at = -math.inf
        self.takes_keys = trio.Event()  # Unset while a command runs, so that keys typed ahead see its result.
        self.takes_keys.set()
        self.latest_command = self.takes_keys  # What that was when a command last began.
        self.on_errand = trio.Lock()  # The client runs one at a time.
        self.errands_done, self.errand_answers = trio.open_memory_channel[Frame](1)
        self._behind, self._rearrange, self._echoes, self._note_until = Wakeup(), True, 0, 0.0
        self._focused: Pane | None = None
        self._shortcut: Pane | None = None
        self._drawn_from = self.board.next_change

    def start(self, tasks: trio.Nursery) -> None:
        self.tasks = tasks
        informing = self._informer.remember_view, self._informer.pass_copies
        for task in (self.display.outlet.run, self._draw_frames, self._follow_hub, *informing):
            tasks.start_soon(task)
        tasks.start_soon(self.jobs.keep_reading, self.changed)
        self.draw()

    # What is current

    @property
    def theme(self) -> Theme:
        return THEMES.get(self.settings[THEME]) or THEMES["dark" if self.colours.dark else "light"]

    @property
    def pane(self) -> Pane | None:
        return self.scene.panes.get(self.view.focus or "")

    @property
    def dialog(self) -> Dialog[Any] | None:
        return next((each for each in reversed(self._dialogs) if not each.closed.is_set()), None)

    @property
    def place(self) -> str:
        """Where the keyboard is."""
        if self._dialogs and (dialog := self.dialog) and dialog.place:
            return dialog.place
        if self.prefixed or self.view.on_jobs or self.view.in_sidebar:
            return "prefix" if self.prefixed else "jobs" if self.view.on_jobs else "sidebar"
        if (pane := self.pane) and pane.browsing:
            return "scroll"
        return "card" if (entry := self.view.entry) and entry.failed else "pane"

    @property
    def awaits_screen(self) -> bool:
        entry = self.view.entry
        if not entry or (entry.terminal and not entry.terminal.closed):
            return False
        return self.place == "pane" and entry.status.state != "error"

    def keys_for(self, command: str) -> str:
        return self.keymap.keys(command, self.place)

    # What commands and input do

    def changed(self) -> None:
        self._rearrange = True
        self._behind.set()

    def resized(self) -> None:
        self.display.measure()
        self._backdrop = None
        self.used_at = time.monotonic()
        self.changed()

    def say(self, text: str, *, error: bool = False) -> None:
        note = Span(f"✗ {text}", "fg:error bold") if error else Span(text[:1].upper() + text[1:], "fg:accent")
        self.show(note, ERROR_SECONDS if error else NOTE_SECONDS)

    def show(self, note: Span, seconds: float) -> None:
        self.note, self._note_until = note, time.monotonic() + seconds
        self.changed()

    async def ask(self, dialog: Dialog[T]) -> T | None:
        dialog.closed = trio.Event()
        self._dialogs.append(dialog)
        self.takes_keys.set()
        self.changed()
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(dialog.work, self.changed)
                await dialog.closed.wait()
                tasks.cancel_scope.cancel()
        finally:
            self._dialogs.remove(dialog)
            self.changed()
        return dialog.answer

    def in_dialog(self, act: Callable[[Dialog[Any]], T]) -> T | None:
        """A dialog that crashes is closed, and costs nothing else."""
        if not (dialog := self.dialog):
            return None
        try:
            return act(dialog)
        except Exception:
            log.exception("the dialog %r crashed", dialog.title)
            dialog.close()
            self.say("That dialog crashed; see `roost daemon logs`", error=True)
            return None
        finally:
            if dialog.closed.is_set():
                self.takes_keys = trio.Event()  # Its command carries on now.

    def show_job(self, key: str | None) -> None:
        self.view.on_jobs, self.jobs.chosen = True, key or self.jobs.chosen

    async def rearrange(self, change: Callable[[Layout], Layout]) -> None:
        await self.hub.ask(Hub.arrange, change)
        self.changed()

    def send(self, pane: Pane, data: bytes) -> None:
        try:
            pane.terminal.write(data)
            self._echoes = ECHO_PAINTS
        except Refused as refusal:
            self.say(f"Not sent: {refusal}", error=True)

    def type_at_once(self, text: bytes) -> bool:
        """Send plain text by the shortest way, if nothing has changed since the last frame found that way open."""
        if not (pane := self._shortcut) or pane.stale or self._rearrange or not self.takes_keys.is_set():
            return False
        terminal = pane.terminal
        echo_first = terminal.input_can_wait
        try:
            (terminal.write_unannounced if echo_first else terminal.write)(text)
        except Refused:
            return False  # The longer way says why not.
        self._echoes, self.used_at = ECHO_PAINTS, time.monotonic()
        self._paint_alone(pane)  # It finds nothing new, but has the code in the processor's cache when the echo comes.
        terminal.catch_echo()
        if echo_first:
            terminal.on_input(text, True)
        return True

    def copy(self, text: str) -> None:
        self.display.copy(text)
        self._informer.copied(text)

    def learn_colours(self, colours: Colours) -> None:
        if colours != self.colours:
            self.colours = colours
            self.changed()

    # What panes report. These run in the session's own task.

    def pane_changed(self, pane: Pane) -> None:
        if self._echoes and pane is self._focused and not self._rearrange and not self.display.outlet.backlog:
            self._echoes -= 1
            self._paint_alone(pane)
            self._shortcut = self._shortcut if pane.takes_plain_text else None
        self._behind.set()

    def _paint_alone(self, pane: Pane) -> None:
        pane.refresh(self.theme)
        self.display.paint([Layer(pane.rect, pane.rows)], self.dialog_layer, pane.cursor, whole=False)

    def ring(self) -> None:
        if time.monotonic() > self._rang_at + BELL_GAP:
            self._rang_at = time.monotonic()
            self.display.aside(b"\a")

    def program_copied(self, text: str) -> None:
        if self.settings[PROGRAM_CLIPBOARD]:
            self.copy(text)

    # Drawing

    def catch_up(self) -> None:
        """Bring the scene up to date, so that input finds things where they now are."""
        if self._rearrange or self._drawn_from.is_set():
            self._rearrange, self._drawn_from, self._shortcut = False, self.board.next_change, None
            self.view.follow()
            if self.view.stranded and self.takes_keys.is_set():  # Not if a command of the person's did it.
                self.deaf_until = time.monotonic() + TYPING_PAUSE
            self.view.stranded = False
            self.scene.arrange()
            self.dialog_layer = self.in_dialog(self.scene.floating)
            behind = next((each for each in self._dialogs if each.fills_screen and each is not self.dialog), None)
            self._backdrop = (self._backdrop or self.scene.floating(behind)) if behind and self.dialog else None
            self._move_focus()
            self._informer.rearranged.set()
        self.claim_terminals()

    def claim_terminals(self) -> None:
        """The console that was used last decides a terminal's size and colours."""
        for pane in self.scene.panes.values():
            if not self.resizing and all(viewer.used_at <= self.used_at for viewer in pane.terminal.viewers):
                pane.terminal.resize(pane.size)
                pane.terminal.set_colours(self.colours)

    def draw(self) -> None:
        if self.note and time.monotonic() >= self._note_until:
            self.note, self._rearrange = None, True
        self.catch_up()
        self.scene.refresh()
        display, entry, colours = self.display, self.view.entry, self.settings[COLOURS]
        moves = any(pane.emulator.mode(ANY_MOTION) for pane in self.scene.panes.values())
        display.few_colours = colours == "256" or (colours == "auto" and lacks_true_colour(self.call.surroundings.env))
        display.report_mouse("off" if not self.settings[MOUSE] else "moves" if moves else "drags")
        display.set_title(f"{entry.name} · Roost" if entry else "Roost")
        layers = self.scene.layers
        if self._backdrop:
            layers = [self._backdrop, *(each for each in layers if each.rect.y >= self._backdrop.rect.rows)]
        display.paint(layers, self.dialog_layer, self._cursor(), whole=True)
        self._shortcut = (
            self._focused if self._focused and self._focused.takes_plain_text and self.place == "pane" else None
        )

    def _cursor(self) -> Cursor:
        if self.dialog and self.dialog_layer:
            at, rect = self.dialog.cursor, self.dialog_layer.rect
            return Cursor(rect.x + at[0], rect.y + at[1]) if at else NO_CURSOR
        return self.pane.cursor if self.pane and self.place in ("pane", "prefix") else NO_CURSOR

    def _move_focus(self) -> None:
        now = self.pane if self.window_focused and not self.view.in_sidebar and not self.dialog else None
        if now is not self._focused:
            for pane in filter(None, (self._focused, now)):
                with suppress(Refused):
                    pane.terminal.write(encode_focus(pane.emulator, focused=pane is now))
            self._focused = now

    async def _draw_frames(self) -> None:
        while True:
            holds = [pane for pane in self.scene.panes.values() if pane.terminal.screen.held_until()]
            ends = [pane.terminal.screen.held_until() or 0 for pane in holds] + [self._note_until] * bool(self.note)
            with trio.move_on_after(max(0, min(ends, default=math.inf) - time.monotonic())):
                await self._behind.wait()
            while self.display.outlet.backlog:
                await self.display.outlet.drained.wait()
            for pane in holds:
                pane.stale = True
            began = time.monotonic()
            self.draw()
            echoing = (self.dialog or self.view.on_jobs) and began < self.used_at + TYPING_PAUSE
            share = DIALOG_SHARE if echoing else DRAWING_SHARE
            await trio.sleep(max(FRAME, (time.monotonic() - began) / share))

    async def _follow_hub(self) -> None:
        seen, change = self.board.settings_changes, self._drawn_from
        while True:
            await change.wait()
            change = self.board.next_change
            if seen != (seen := self.board.settings_changes):
                self.call.settings = self.settings = self.call.services.settings.read(self.call.surroundings.env)
                self.keymap, self.scene.sidebar_wanted = Keymap(self.settings), self.settings[SIDEBAR]
            self.changed()
