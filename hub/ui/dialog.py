"""Dialogs: prompt_toolkit lays them out and edits their text, on a screen that the host paints where it likes.

No prompt_toolkit event loop runs. Keys are fed in and handled at once, so none of this needs asyncio.
"""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Any, Generic, TypeVar

import trio
from prompt_toolkit.application import Application
from prompt_toolkit.application.current import set_app
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input import DummyInput
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import Container, FormattedTextControl, Layout, Window
from prompt_toolkit.layout.mouse_handlers import MouseHandlers
from prompt_toolkit.layout.screen import Screen, WritePosition
from prompt_toolkit.mouse_events import MouseButton, MouseEvent, MouseEventType
from prompt_toolkit.output import DummyOutput

from hub.terminal.keys import ALT, CTRL, SHIFT, Key
from hub.text import plain
from hub.ui.lines import Span, click_at, line

T = TypeVar("T")

GROUND = "fg:text bg:raised"
LONGEST_PASTE = 4096
ESCAPE, ENTER = Key("Escape"), Key("Enter")

_PROMPT_TOOLKIT_NAMES = {"BSpace": "c-h", " ": "@"}


class _Host(Application[None]):
    def invalidate(self) -> None:
        pass

    def create_background_task(self, coroutine: Coroutine[Any, Any, None]) -> Any:
        coroutine.close()  # Only history and completion ask for these, and dialogs here use neither.
        return _NoTask()


class _NoTask:
    def add_done_callback(self, _: object) -> None:
        pass

    def cancel(self) -> None:
        pass


class Dialog(Generic[T]):
    """Subclasses give a body and handle their own keys. Escape always leaves, with no answer."""

    width = 64
    place = ""  # Where its keys are bound, if they are commands that a person can rebind.
    fills_screen = False  # Then it stays in sight behind the dialogs that it opens.
    holds_work = False  # Then a stray click beside it does not close it.

    def __init__(self, title: str, body: Container) -> None:
        self.title = title
        self.answer: T | None = None
        self.closed = trio.Event()
        self.cursor: tuple[int, int] | None = None
        self._host = _Host(Layout(body), input=DummyInput(), output=DummyOutput())
        self._host.timeoutlen = None  # type: ignore[assignment]  # Its timer needs asyncio.
        self.layout = self._host.layout
        self._mouse = MouseHandlers()

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Enter", "confirm"), ("Esc", "cancel")

    @property
    def commands(self) -> dict[str, str]:
        """Those of its place that apply now, each with a word for it."""
        return {}

    def as_current(self) -> AbstractContextManager[None]:
        """prompt_toolkit edits text only while it has an application."""
        return set_app(self._host)

    async def work(self, changed: Callable[[], None]) -> None:
        """Whatever it does in the background while it is open."""

    def close(self, answer: T | None = None) -> None:
        self.answer = answer
        self.closed.set()

    def on_key(self, key: Key) -> bool:
        """Handle a key of the dialog's own, and say so. Other keys go to the text that is being edited."""
        return False

    def press(self, key: Key) -> None:
        with self.as_current():
            if key == ESCAPE:
                self.close()
            elif not self.on_key(key) and self.layout.buffer_has_focus:
                self._host.key_processor.reset()  # A key that begins a longer binding must not swallow the next.
                self._host.key_processor.feed_multiple(_key_presses(key))
                self._host.key_processor.process_keys()

    def paste(self, text: str) -> None:
        with self.as_current():
            if buffer := self.layout.current_buffer:
                buffer.insert_text(plain(" ".join(text[:LONGEST_PASTE].splitlines())))

    def wheel(self, by: int) -> None:
        self.press(Key("Up" if by < 0 else "Down"))

    def click(self, x: int, y: int) -> None:
        with self.as_current():
            for kind in (MouseEventType.MOUSE_DOWN, MouseEventType.MOUSE_UP):
                event = MouseEvent(Point(x - 2, y - 1), kind, MouseButton.LEFT, frozenset())
                self._mouse.mouse_handlers[y - 1][x - 2](event)

    def render(self, cols: int, rows: int) -> list[list[Span]]:
        """The dialog in its frame, no larger than it needs or than it may be."""
        inner = max(1, min(self.width, cols) - 4)

        def framed(left: str, middle: list[Span], right: str) -> list[Span]:
            return line(inner + 4, [Span(left, "fg:accent"), *middle], [Span(right, "fg:accent")], GROUND)

        title = line(inner, [Span(f" {self.title} ", "bold")])
        top = [title[0], *(Span("─" * len(rest.text), "fg:accent") for rest in title[1:])]
        bottom = [Span("─" * inner, "fg:accent")]
        return [
            framed("╭─", top, "─╮"),
            *(framed("│ ", row, " │") for row in self._body(inner, max(1, rows - 2))),
            framed("╰─", bottom, "─╯"),
        ]

    def _body(self, cols: int, rows: int) -> list[list[Span]]:
        screen, self._mouse, body = Screen(), MouseHandlers(), self.layout.container
        with self.as_current():
            self._host.render_counter += 1
            height = max(1, min(body.preferred_height(cols, rows + 2).preferred, rows))
            body.write_to_screen(screen, self._mouse, WritePosition(0, 0, cols, height), GROUND, False, None)
            screen.draw_all_floats()
            self.layout.update_parents_relations()
        cursor = screen.cursor_positions.get(self.layout.current_window) if self.layout.buffer_has_focus else None
        self.cursor = (cursor.x + 2, cursor.y + 1) if cursor else None

        def row(y: int) -> list[Span]:
            cells = (screen.data_buffer[y][x] for x in range(cols))
            return [
                Span("".join(cell.char for cell in run), style)
                for style, run in groupby(cells, lambda cell: cell.style)
            ]

        return [*map(row, range(height))]


class Sheet(Dialog[T]):
    """A dialog with no text to edit. Its rows skip prompt_toolkit's layout, which works cell by cell."""

    def __init__(self, title: str) -> None:
        super().__init__(title, Window())
        self._shown: list[list[Span]] = []

    def rows(self, cols: int, rows: int) -> list[list[Span]]:
        """A span's `click` is a function to call."""
        raise NotImplementedError

    def _body(self, cols: int, rows: int) -> list[list[Span]]:
        self._shown = self.rows(cols, rows)[:rows]
        return self._shown

    def click(self, x: int, y: int) -> None:
        if x >= 2 and 0 < y <= len(self._shown) and callable(act := click_at(self._shown[y - 1], x - 2)):
            act()


def _key_presses(key: Key) -> list[KeyPress]:
    escape = [KeyPress(Keys.Escape)] if key.mods & ALT else []
    if len(key.name) == 1 and not key.mods & CTRL:
        return [*escape, KeyPress(key.name, key.name)] if key.name.isprintable() else []
    held = "c-" * bool(key.mods & CTRL) + "s-" * bool(key.mods & SHIFT)
    name = held + _PROMPT_TOOLKIT_NAMES.get(key.name, key.name.lower())
    # Only what edits a line. prompt_toolkit's other defaults search, suspend or open an editor.
    edits = {
        *(f"c-{letter}" for letter in "abdefhkuwy_"),
        "left",
        "right",
        "c-left",
        "c-right",
        "home",
        "end",
        "delete",
    }
    return [*escape, KeyPress(Keys(name))] if name in edits else []


def text_window(spans: Callable[[], list[Span]], **options: Any) -> Window:
    """Styled text in a dialog. A span's `click` is a function to call."""

    def fragment(span: Span) -> Any:
        def handle(event: MouseEvent) -> None:
            if event.event_type is MouseEventType.MOUSE_UP and callable(span.click):
                span.click()

        return span.style, span.text if span.text == "\n" else plain(span.text), handle

    def fragments() -> StyleAndTextTuples:
        return [*map(fragment, spans())]

    return Window(FormattedTextControl(fragments, focusable=options.pop("focusable", False)), **options)
