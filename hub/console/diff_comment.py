"""The dialog in which a comment on a diff is written. However it is left, its text is kept."""

from functools import partial

from prompt_toolkit.layout import HSplit, Window

from hub.console.diff_colours import as_shown
from hub.console.diff_rows import SIGNS
from hub.terminal.keys import ALT, CTRL, Key
from hub.ui.dialog import ENTER, Dialog, text_window
from hub.ui.editor import Editor
from hub.ui.lines import Rows, Span, joined, line
from hub.ui.prompts import BUTTON, MAIN_BUTTON
from hub.worktrees.review import Comment

QUOTED_ROWS = 6
SEND, NEW_LINE = Key("s", CTRL), (Key("j", CTRL), Key("Enter", ALT))


class CommentBox(Dialog[bool]):
    """Its answer is whether to send the comments now."""

    width, holds_work = 96, True

    def __init__(self, comment: Comment) -> None:
        self.editor, self._quote, self._cols = Editor(comment.text), comment.quote[-QUOTED_ROWS:], self.width - 4
        buttons = [
            Span(" Keep ", MAIN_BUTTON, self.close),
            Span("  "),
            Span(" Send all now ", BUTTON, partial(self.close, answer=True)),
        ]
        quote = [text_window(self._quoted, height=len(self._quote))] * bool(self._quote)
        rows = *quote, self.editor.window, Window(height=1), text_window(lambda: buttons, height=1)
        super().__init__(f"Comment on {comment.place}", HSplit(rows))

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Enter", "keep"), (str(SEND), "send all now"), (str(NEW_LINE[0]), "new line")

    def on_key(self, key: Key) -> bool:
        if key in (ENTER, SEND):
            self.close(key == SEND)
        elif key in NEW_LINE:
            self.editor.paste("\n")
        else:
            return self.editor.on_key(key)
        return True

    def paste(self, text: str) -> None:
        with self.as_current():
            self.editor.paste(text)

    def render(self, cols: int, rows: int) -> Rows:
        self._cols = min(self.width, cols) - 4
        self.editor.fit(self._cols, rows - 4 - len(self._quote))
        return super().render(cols, rows)

    def _quoted(self) -> list[Span]:
        rows = (line(self._cols, [Span(as_shown(each))], (), SIGNS.get(each[:1], ("", ""))[1]) for each in self._quote)
        return joined(rows)
