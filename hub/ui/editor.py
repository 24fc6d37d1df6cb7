"""Editing a text of many lines in a dialog.

prompt_toolkit goes over the whole text for every key, on the loop that every session shares. So the middle of a long
paste is folded into one character, which is shown as a label and deleted like any other.
"""

import re
from itertools import accumulate

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout import BufferControl, Window
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput

from hub.terminal.keys import Key
from hub.text import plain

LONGEST_UNFOLDED, SHOWN_AT_EACH_END, LINES_AT_EACH_END = 4000, 200, 3
FEWEST_ROWS, MOST_ROWS = 4, 14

# Lone surrogates stand for the folds, since no text that was decoded can hold one.
_FIRST_FOLD, _FOLDS = 0xD800, 0x800
_FOLD = re.compile("[\ud800-\udfff]")


class Editor(Processor):
    def __init__(self, text: str = "") -> None:
        self.buffer = Buffer(multiline=True)
        self._folds: dict[str, str] = {}
        self._cols, self._rows = 80, FEWEST_ROWS
        control = BufferControl(
            self.buffer, input_processors=[self], include_default_input_processors=False, focus_on_click=True
        )
        self.window = Window(control, height=lambda: self._rows, wrap_lines=True, style="bg:surface")
        self._insert(text)

    @property
    def text(self) -> str:
        return _FOLD.sub(lambda fold: self._folds[fold[0]], self.buffer.text)

    def fit(self, cols: int, rows: int) -> None:
        """Grow with the text, within this room."""
        self._cols = max(1, cols)
        wanted = sum(len(each) // self._cols + 1 for each in self.buffer.document.lines[:MOST_ROWS])
        self._rows = max(1, min(max(FEWEST_ROWS, wanted), MOST_ROWS, rows))

    def paste(self, text: str) -> None:
        self._insert(text.replace("\r\n", "\n").replace("\r", "\n"))  # Terminals paste a line's end as Enter.

    def _insert(self, text: str) -> None:
        if len(text) > LONGEST_UNFOLDED and len(self._folds) < _FOLDS:
            fold = chr(_FIRST_FOLD + len(self._folds))
            head = "".join(text[:SHOWN_AT_EACH_END].splitlines(keepends=True)[:LINES_AT_EACH_END])
            tail = "".join(text[-SHOWN_AT_EACH_END:].splitlines(keepends=True)[-LINES_AT_EACH_END:])
            self._folds[fold], text = text[len(head) : -len(tail)], head + fold + tail
        self.buffer.save_to_undo_stack()
        self.buffer.insert_text(text)

    def on_key(self, key: Key) -> bool:
        """Up and Down go by the rows on screen, of which a long line has several."""
        if key not in (Key("Up"), Key("Down")):
            return False
        document, cols = self.buffer.document, self._cols
        at, length = document.cursor_position_col, len(document.current_line)
        if key == Key("Up") and at >= cols:
            self.buffer.cursor_position -= cols
        elif key == Key("Up"):
            self.buffer.cursor_up()
        elif at // cols < length // cols:
            self.buffer.cursor_position += min(cols, length - at)
        else:
            self.buffer.cursor_down()
        return True

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        text = "".join(fragment[1] for fragment in transformation_input.fragments)
        if text.isascii() and text.isprintable():
            return Transformation(transformation_input.fragments)
        shown: StyleAndTextTuples = [*map(self._shown, text)]
        starts = [0, *accumulate(len(fragment[1]) for fragment in shown)]
        return Transformation(
            shown,
            source_to_display=lambda at: starts[min(at, len(text))],
            display_to_source=lambda at: sum(start <= at for start in starts[1:]),
        )

    def _shown(self, character: str) -> tuple[str, str]:
        if character in self._folds:
            return "fg:accent bg:selected", f" … {len(self._folds[character]):,} more characters … "
        return "", "    " if character == "\t" else plain(character)
