"""The common dialogs: a yes or no, a line of text, and a choice from a list."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.layout import BufferControl, HSplit, VSplit, Window

from hub.terminal.keys import CTRL, SHIFT, Key
from hub.ui.dialog import ENTER, Dialog, text_window
from hub.ui.lines import Span, line

T = TypeVar("T")

BUTTON, MAIN_BUTTON = "bg:selected", "fg:ink bg:accent bold"
STEPS = {Key("Down"): 1, Key("n", CTRL): 1, Key("Tab"): 1, Key("Up"): -1, Key("p", CTRL): -1, Key("Tab", SHIFT): -1}


def text_field(text: str = "") -> tuple[Buffer, Window]:
    buffer = Buffer(document=Document(text), multiline=False)
    return buffer, Window(BufferControl(buffer, focus_on_click=True), height=1, style="bg:surface")


def buttons(dialog: Dialog[T], word: str, key: Key = ENTER) -> Window:
    confirm = Span(f" {word} ", MAIN_BUTTON, partial(dialog.press, key))
    return text_window(lambda: [confirm, Span("  "), Span(" Cancel ", BUTTON, dialog.close)], height=1)


def button_row(
    commands: Mapping[str, str], run: Callable[[str], None], close: Callable[[], None], cols: int
) -> list[Span]:
    named = (Span(f" {word.capitalize()} ", BUTTON, partial(run, name)) for name, word in commands.items())
    return line(cols, [span for button in named for span in (button, Span(" "))], [Span(" Close ", BUTTON, close)])


def rows_moved(key: Key, page: int) -> int:
    """How far a key goes in a list that has no text field."""
    steps = {"Down": 1, "j": 1, "Up": -1, "k": -1, "PageDown": page, "PageUp": -page, "End": 1 << 60, "Home": -1 << 60}
    return 0 if key.mods else steps.get(key.name, 0)


class Confirm(Dialog[bool]):
    def __init__(self, title: str, question: str) -> None:
        text = text_window(lambda: [Span(question)], wrap_lines=True)
        super().__init__(title, HSplit([text, Window(height=1), buttons(self, "Yes", Key("y"))]))

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("y", "yes"), ("Esc", "no")

    def on_key(self, key: Key) -> bool:
        if key in (ENTER, Key("y"), Key("n")):
            self.close(key == Key("y"))  # Not Enter, which ends any line that was typed blind.
        return True


class AskText(Dialog[str]):
    def __init__(self, title: str, label: str, text: str = "") -> None:
        self._buffer, field = text_field(text)
        heading = text_window(lambda: [Span(label, "fg:muted")], height=1)
        super().__init__(title, HSplit([heading, field, Window(height=1), buttons(self, "OK")]))

    def on_key(self, key: Key) -> bool:
        if key == ENTER:
            self.close(self._buffer.text.strip())
        return key == ENTER


class Choice(NamedTuple, Generic[T]):
    value: T
    label: str
    note: str = ""


def best_matches(choices: Sequence[Choice[T]], query: str) -> list[Choice[T]]:
    """Those that hold every word of the query, with labels that begin with it first."""
    query = query.strip().lower()
    found = [each for each in choices if all(word in f"{each.label} {each.note}".lower() for word in query.split())]
    return sorted(found, key=lambda each: (not each.label.lower().startswith(query), query not in each.label.lower()))


def list_rows(
    choices: Sequence[Choice[T]], chosen: int, height: int, width: int, pick: Callable[[Choice[T]], None]
) -> list[Span]:
    """The part of a list that has the chosen row in it."""
    top, spans = max(0, min(chosen - height // 2, len(choices) - height)), []
    for index, each in enumerate(choices[top : top + height], top):
        marker, ground = ("▸ ", "bg:selected bold") if index == chosen else ("  ", "")
        row = line(
            width, [Span(marker, "fg:accent"), Span(each.label)], [Span(f" {each.note} ", "fg:muted nobold")], ground
        )
        spans += [*(span._replace(click=partial(pick, each)) for span in row), Span("\n")]
    return spans[:-1]


class Picker(Dialog[T]):
    width = 76
    ROWS = 14

    def __init__(self, title: str, choices: Sequence[Choice[T]], button: str = "") -> None:
        self._choices, self._chosen, self._room = choices, 0, (self.width - 4, self.ROWS)
        self._query, field = text_field()
        self._query.on_text_changed += lambda _: setattr(self, "_chosen", 0)
        search = VSplit([text_window(lambda: [Span("› ", "fg:accent bg:surface bold")], width=2), field])
        self._below = [Window(height=1), buttons(self, button)] if button else []
        super().__init__(title, HSplit([search, text_window(self._rows, height=lambda: self._room[1]), *self._below]))

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("↑↓", "choose"), *super().hints

    def render(self, cols: int, rows: int) -> list[list[Span]]:
        self._room = min(self.width, cols) - 4, max(1, min(self.ROWS, len(self._choices), rows - 3 - len(self._below)))
        return super().render(cols, rows)

    def _shown(self, choice: Choice[T]) -> Choice[T]:
        return choice

    def _pick(self, choice: Choice[T]) -> None:
        self.close(choice.value)

    def _rows(self) -> list[Span]:
        found = [*map(self._shown, best_matches(self._choices, self._query.text))]
        rows = list_rows(found, self._chosen, self._room[1], self._room[0], self._pick)
        return rows or [Span("  Nothing matches", "fg:muted")]

    def on_key(self, key: Key) -> bool:
        found = best_matches(self._choices, self._query.text)
        if key in STEPS and found:
            self._chosen = (self._chosen + STEPS[key]) % len(found)
        elif key == ENTER and found:
            self.close(found[self._chosen].value)
        return key in STEPS or key == ENTER


class Checklist(Picker[list[T]]):
    """Space or a click ticks a choice. With none ticked, the answer is the highlighted one."""

    def __init__(self, title: str, choices: Sequence[Choice[T]], ticked: Collection[T] = ()) -> None:
        super().__init__(title, [Choice([each.value], each.label, each.note) for each in choices], "Choose")
        self._ticked = [each.value for each in self._choices if each.value[0] in ticked]

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Space", "tick"), *super().hints

    def _is_ticked(self, choice: Choice[list[T]]) -> bool:
        return any(value is choice.value for value in self._ticked)

    def _shown(self, choice: Choice[list[T]]) -> Choice[list[T]]:
        return choice._replace(label=f"[{'✓' if self._is_ticked(choice) else ' '}] {choice.label}")

    def _pick(self, choice: Choice[list[T]]) -> None:
        others = [value for value in self._ticked if value is not choice.value]
        self._ticked = others if self._is_ticked(choice) else [*others, choice.value]

    def on_key(self, key: Key) -> bool:
        if key == Key(" "):
            for choice in best_matches(self._choices, self._query.text)[self._chosen :][:1]:
                self._pick(choice)
            self._query.text = ""
        elif key == ENTER and self._ticked:
            self.close([value for (value,) in self._ticked])
        else:
            return super().on_key(key)
        return True
