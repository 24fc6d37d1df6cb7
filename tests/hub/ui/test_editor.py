import pytest
from prompt_toolkit.layout import HSplit

from hub.terminal.keys import Key
from hub.ui.dialog import Dialog
from hub.ui.editor import Editor


class Box(Dialog[None]):
    width = 24

    def __init__(self, text):
        self.editor = Editor(text)
        super().__init__("", HSplit([self.editor.window]))

    def on_key(self, key):
        return self.editor.on_key(key)

    @property
    def rows(self):
        self.editor.fit(self.width - 4, 20)
        return ["".join(span.text for span in row).strip("│ ") for row in self.render(80, 24)[1:-1]]


def test_rows_break_between_words_and_the_arrows_follow_them():
    box = Box("the quick brown foxes jump over it\nend")
    assert box.rows == ["the quick brown", "foxes jump over it", "end", ""]
    for name in ("Up", "1", "Up", "2", "Up", "Down", "Down", "3"):
        box.press(Key(name))
    assert box.editor.text == "the 2quick brown fox1es jump over it\nend3"


@pytest.mark.parametrize("text", ["x" * 1_000_000, "a\r\n\t漢\x1b\n" * 100_000, "\n" * 5000])
def test_a_long_text_is_folded_and_comes_back_exactly(text):
    box = Box(text)
    assert len(box.editor.buffer.text) < 500
    assert box.editor.text == text


def test_a_fold_is_deleted_as_one_character():
    box = Box("a\nb\nc\n" + "x" * 5000 + "\n" * 4)
    for _ in range(4):
        box.press(Key("BSpace"))
    assert box.editor.text == "a\nb\nc\n"
