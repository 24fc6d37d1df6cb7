"""Editing a text of many lines in a dialog.

prompt_toolkit goes over the whole text for every key, on the loop that every session shares. So the middle of a long
paste is folded into one character, which is shown as a label and deleted like any other.
"""

import re
from bisect import bisect_right
from itertools import accumulate

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.layout import BufferControl, Window
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.utils import get_cwidth

from hub.terminal.keys import Key
from hub.text import plain

LONGEST_UNFOLDED, SHOWN_AT_EACH_END, LINES_AT_EACH_END = 4000, 200, 3
FEWEST_ROWS, MOST_ROWS = 4, 14
FOLD_STYLE = "fg:accent bg:selected"

# Lone surrogates stand for the folds, since no text that was decoded can hold one.
_FIRST_FOLD, _FOLDS = 0xD800, 0x800
_FOLD = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"[^\s\u2e80-\U0010ffff]+ ?|.", re.DOTALL)


class Editor(Processor):
    def __init__(self, text: str = "") -> None:
        self.buffer = Buffer(multiline=True)
        self._folds: dict[str, str] = {}
        self._cols, self._rows = 80, FEWEST_ROWS
        self.cut_short = False  # Whether some of the text is out of sight.
        control = BufferControl(
            self.buffer, input_processors=[self], include_default_input_processors=False, focus_on_click=True
        )
        self.window = Window(control, height=lambda: self._rows, wrap_lines=True, style="bg:surface")
        self._insert(text)

    @property
    def text(self) -> str:
        return _FOLD.sub(lambda fold: self._folds[fold[0]], self.buffer.text)

    def fit(self, cols: int, rows: int, fewest: int = FEWEST_ROWS) -> int:
        """Grow with the text, within this room, and return the height."""
        self._cols = max(1, cols)
        wanted = sum(self._cells(each)[-1] // self._cols + 1 for each in self.buffer.document.lines[:MOST_ROWS])
        self.cut_short = wanted > min(MOST_ROWS, rows) or self.buffer.document.line_count > MOST_ROWS
        self._rows = max(1, min(max(fewest, wanted), MOST_ROWS, rows))
        return self._rows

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
        document, by = self.buffer.document, -1 if key == Key("Up") else 1
        number, cells = document.cursor_position_row, self._cells(document.current_line)
        row, column = divmod(cells[document.cursor_position_col], self._cols)
        if not 0 <= (row := row + by) <= cells[-1] // self._cols:
            if not 0 <= (number := number + by) < document.line_count:
                return True
            cells = self._cells(document.lines[number])
            row = 0 if by > 0 else cells[-1] // self._cols
        at = bisect_right(cells, row * self._cols + column) - 1
        self.buffer.cursor_position = document.translate_row_col_to_index(number, at)
        return True

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        text = "".join(fragment[1] for fragment in transformation_input.fragments)
        shown = self._laid_out(text)
        starts = [0, *accumulate(map(len, shown))]
        return Transformation(
            [(FOLD_STYLE * (character in self._folds), each) for character, each in zip(text, shown, strict=True)],
            source_to_display=lambda at: starts[min(at, len(text))],
            display_to_source=lambda at: bisect_right(starts, at) - 1,
        )

    def _cells(self, text: str) -> list[int]:
        """Where each character of a line starts, and where the line ends."""
        return [0, *accumulate(map(get_cwidth, self._laid_out(text)))]

    def _laid_out(self, text: str) -> list[str]:
        """What each character of a line shows as. prompt_toolkit wraps anywhere, so a row is filled up with spaces
        before a word that it would cut.
        """
        shown: list[str] = []
        column = 0
        for word in _WORD.findall(text):
            pieces = [*word] if word.isascii() and word.isprintable() else [*map(self._shown, word)]
            whole = "".join(pieces)
            if column and self._cols - column < get_cwidth(whole.rstrip()) <= self._cols:
                shown[-1] += " " * (self._cols - column)
                column = 0
            shown += pieces
            column = (column + get_cwidth(whole)) % self._cols
        return shown

    def _shown(self, character: str) -> str:
        if character in self._folds:
            return f" … {len(self._folds[character]):,} more characters … "
        return "    " if character == "\t" else plain(character)
