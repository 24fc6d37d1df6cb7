"""A dialog of labelled fields. Which of them are shown may depend on what they hold, and a long form scrolls."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, Protocol, TypeVar

import trio
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.layout import Container, DynamicContainer, HSplit, VSplit, Window

from actors import Wakeup
from hub.terminal.keys import Key
from hub.ui.dialog import ENTER, Dialog, text_window
from hub.ui.editor import Editor
from hub.ui.lines import Rows, Span, cut, joined, line, width_of, wrapped
from hub.ui.prompts import MAIN_BUTTON, STEPS, Choice, list_rows, text_field

T = TypeVar("T")

LABEL = 11
BROWSER_ROWS, EDITOR_ROWS = 5, 3


class Field(NamedTuple):
    kind: Literal["text", "lines", "folder", "path", "choice"] = "text"
    advice: str = ""
    options: Sequence[str] = ()
    apart: bool = False  # It begins a section.


class Paths(Protocol):
    def path(self, typed: str) -> str: ...

    def shorten(self, path: str) -> str: ...


class Form(Dialog[T]):
    """Fields go by their labels. Subclasses say which are shown, and what stands under them."""

    advice_rows, holds_work = 1, True
    height = 0  # If set, it keeps to this whatever is shown, so that nothing moves from under the pointer.

    def __init__(self, title: str, fields: Mapping[str, Field], values: Mapping[str, str], paths: Paths) -> None:
        self._fields, self._paths = fields, paths
        self.refusal = ""
        self._chosen: dict[str, str] = {}
        self._buffers: dict[str, Buffer] = {}
        self._editors: dict[str, Editor] = {}
        self._windows = {label: self._control(label, values.get(label, "")) for label in fields}
        self._browsed: list[Choice[str]] = []
        self._highlighted, self._to_list = -1, Wakeup()
        self._top, self._cols = 0, self.width - 4
        self._laid_out: Container = HSplit([*self._windows.values()])
        super().__init__(title, DynamicContainer(lambda: self._laid_out))
        self.field = self.shown()[0]
        self.focus(self.field)

    def shown(self) -> Sequence[str]:
        raise NotImplementedError

    def buttons(self, cols: int) -> list[Span]:
        raise NotImplementedError

    def under(self, label: str, cols: int) -> Rows:
        return []

    def advice(self) -> Span:
        return Span(self._fields[self.field].advice, "fg:muted")

    def edited(self, label: str) -> None:
        self.refusal = ""

    # Values

    def _control(self, label: str, value: str) -> Window:
        field = self._fields[label]
        if field.kind == "choice":
            self._chosen[label] = value or field.options[0]
            return text_window(partial(self._option_spans, label), height=1, focusable=True)
        if field.kind == "lines":
            self._editors[label] = editor = Editor(value)
            buffer, window = editor.buffer, editor.window
        else:
            buffer, window = text_field(value)
        self._buffers[label] = buffer
        buffer.on_text_changed += lambda _: self._text_changed(label)
        return window

    def _text_changed(self, label: str) -> None:
        self._browse_again()
        self.edited(label)

    def __getitem__(self, label: str) -> str:
        if label in self._chosen:
            return self._chosen[label]
        return (self._editors.get(label) or self._buffers[label]).text.strip()

    def __setitem__(self, label: str, value: str) -> None:
        if label in self._chosen:
            self._chosen[label] = value
            self.edited(label)
        else:
            self._buffers[label].document = Document(value)

    def offer(self, label: str, options: Sequence[str]) -> None:
        """Other options for a choice, among which is the one that is chosen."""
        self._fields = {**self._fields, label: self._fields[label]._replace(options=options)}

    def focus(self, label: str) -> None:
        self.field, self.layout.current_window = label, self._windows[label]
        self._browse_again()

    # Drawing

    def render(self, cols: int, rows: int) -> Rows:
        self._cols, rows, labels = min(self.width, cols) - 4, min(rows, self.height or rows), self.shown()
        text, style, _ = Span(f"✗ {self.refusal}", "fg:error") if self.refusal else self.advice()
        advice = [[Span(row, style)] for row in wrapped(text, self._cols, self.advice_rows + bool(self.refusal))]
        advice += [[]] * (self.advice_rows - len(advice))
        room, blocks = rows - 4 - len(advice), {label: self._block(label) for label in labels}
        heights = [height for _, height in blocks.values()]
        # Blank rows set apart its sections, or else all its fields, and are the first to go.
        sections = [label for label in labels if self._fields[label].apart]
        spaced = next(
            (each for each in (sections or labels, []) if sum(heights) + len(each) + (each is labels) <= room), []
        )
        self._top, end = in_sight(heights, labels.index(self.field), self._top, room)
        parts: list[Container] = []
        for label in labels[self._top : end]:
            parts += [*[Window(height=1)] * (label in spaced), blocks[label][0]]
        hidden = (("↑", self._top, self._top - 1), ("↓", len(labels) - end, end))
        more = [
            Span(f" {arrow} {count} more", "fg:accent", partial(self.focus, labels[next_one]))
            for arrow, count, next_one in hidden
            if count
        ]
        spare = room - sum(heights[self._top : end]) - len(spaced) - (spaced is labels)
        filler: Rows = [[]] * (spare if more or self.height else 0)
        foot = [*filler, line(self._cols, [], more), *advice, *[[]] * (spaced is labels), self.buttons(self._cols)]
        self._laid_out = HSplit([*parts, _rows_window(foot)])
        return super().render(cols, rows)

    def _block(self, label: str) -> tuple[Container, int]:
        cols, here = max(1, self._cols - LABEL), label == self.field
        height = self._editors[label].fit(cols, EDITOR_ROWS) if label in self._editors else 1
        below = self.under(label, cols)
        parts = [self._windows[label], *[_rows_window(below)] * bool(below)]
        if browsing := here and self._browses:
            spans = list_rows(self._browsed, self._highlighted, BROWSER_ROWS, cols, self._go_into)
            parts.append(text_window(lambda: spans, height=BROWSER_ROWS))
        name = Span(
            f"{'▸' if here else ' '} {label}", "fg:accent bold" if here else "fg:muted", partial(self.focus, label)
        )
        block = VSplit([text_window(lambda: [name], width=LABEL), HSplit(parts)])
        return block, height + len(below) + BROWSER_ROWS * browsing

    def _option_spans(self, label: str) -> list[Span]:
        def choose(option: str) -> None:
            self.focus(label)
            self[label] = option

        def span(option: str) -> Span:
            chosen = option == self[label]
            style = "fg:muted" if not chosen else MAIN_BUTTON if self.field == label else "fg:accent bold"
            return Span(f" {'●' if chosen else '○'} {option} ", style, partial(choose, option))

        # As many as fit, with the chosen one and the next in sight.
        options, room = self._fields[label].options, self._cols - LABEL
        spans, at = [*map(span, options)], options.index(self[label])
        first = next((start for start in range(at) if width_of(spans[start : at + 2]) < room), at)
        shown = [spans[first - 1]._replace(text="…")] * bool(first) + spans[first:]
        while width_of(shown) > room and len(shown) > at - first + bool(first) + 2:
            shown[-2:] = [shown[-2]._replace(text="…")]  # A click on it chooses the first that is out of sight.
        return cut(shown, room)

    # Browsing for a path

    @property
    def _browses(self) -> bool:
        return self._fields[self.field].kind in ("folder", "path")

    def _browse_again(self) -> None:
        self._browsed, self._highlighted = [], -1
        self._to_list.set()

    async def work(self, changed: Callable[[], None]) -> None:
        while True:
            if self._browses:
                asked = self[self.field], self._fields[self.field].kind == "path"
                found = await trio.to_thread.run_sync(_listing, self._paths, *asked, abandon_on_cancel=True)
                if asked[0] == self[self.field]:
                    self._browsed = found
                    changed()
            await self._to_list.wait()

    def _go_into(self, path: Choice[str]) -> None:
        self[self.field] = path.value

    def take_highlighted(self) -> bool:
        """What Enter does first, if a path in the browser is highlighted."""
        if taken := self._highlighted >= 0:
            self._go_into(self._browsed[self._highlighted])
        return taken

    # Input

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        own = (("↑↓", "browse"), ("→", "go in")) * self._browses + (("←→", "choose"),) * (self.field in self._chosen)
        return *own, ("Tab", "next"), ("Esc", "cancel")

    def click(self, x: int, y: int) -> None:
        super().click(x, y)
        clicked = next(label for label, window in self._windows.items() if window is self.layout.current_window)
        if clicked != self.field:
            self.focus(clicked)

    def paste(self, text: str) -> None:
        if editor := self._editors.get(self.field):
            with self.as_current():
                editor.paste(text)
        else:
            super().paste(text)

    def on_key(self, key: Key) -> bool:
        label, order = self.field, self.shown()
        at_end = self._browsed and self._buffers[label].document.is_cursor_at_the_end
        if at_end and key in (Key("Up"), Key("Down")) and self._highlighted + STEPS[key] >= -1:
            self._highlighted = min(self._highlighted + STEPS[key], len(self._browsed) - 1)
        elif at_end and key == Key("Right"):
            self._go_into(self._browsed[max(0, self._highlighted)])
        elif key in STEPS:
            if not self._moves_in_text(key):
                self.focus(order[(order.index(label) + STEPS[key]) % len(order)])
        elif label in self._chosen and key in (Key("Left"), Key("Right"), Key(" ")):
            options = self._fields[label].options
            self[label] = options[(options.index(self[label]) + (-1 if key.name == "Left" else 1)) % len(options)]
        else:
            return key == ENTER and self.take_highlighted()
        return True

    def _moves_in_text(self, key: Key) -> bool:
        if not (editor := self._editors.get(self.field)):
            return False
        before = editor.buffer.cursor_position
        return editor.on_key(key) and editor.buffer.cursor_position != before


def in_sight(heights: Sequence[int], focused: int, top: int, room: int) -> tuple[int, int]:
    """The range of fields that fits and holds the focused one, having scrolled as little as it could."""
    top = min(top, focused)
    while top < focused and sum(heights[top : focused + 1]) > room:
        top += 1
    while top and sum(heights[top - 1 :]) <= room:
        top -= 1
    ends = (end for end in range(len(heights), focused, -1) if sum(heights[top:end]) <= room)
    return top, next(ends, focused + 1)


def _rows_window(rows: Rows) -> Window:
    return text_window(lambda: joined(rows), height=len(rows))


def _listing(paths: Paths, typed: str, files_too: bool) -> list[Choice[str]]:
    parent, start = os.path.split(typed)
    folder = paths.path(parent or ".")
    try:
        found = {entry.name: entry.is_dir() for entry in os.scandir(folder)}
    except (OSError, ValueError):
        found = {}
    names = [name for name in found if name.lower().startswith(start.lower()) and (start or name[0] != ".")]
    names = sorted(
        (name for name in names if found[name] or files_too), key=lambda name: (not found[name], name.lower())
    )

    def choice(name: str) -> Choice[str]:
        slash = "/" * found.get(name, True)
        return Choice(paths.shorten(os.path.normpath(os.path.join(folder, name))).rstrip("/") + slash, name + slash)

    return [*map(choice, [".."] * (not start) + names)]
