"""The part of the send box in which one types: a field for each section or, in the raw view, one for the whole text."""

from collections.abc import Callable, Sequence
from functools import partial

from prompt_toolkit.layout import Container, HSplit

from hub.context.drafts import INSTRUCTION, SECTIONS, Sections, exactly, merged, sections_in, written
from hub.ui.dialog import text_window
from hub.ui.editor import FEWEST_ROWS, Editor
from hub.ui.lines import Span, line


def shared(wanted: Sequence[int], favoured: int, room: int) -> list[int]:
    """Heights of at least a row. Where they do not all fit, the favoured one gets two rows for each of another's."""
    heights = [1] * len(wanted)
    for _ in range(min(room, sum(wanted)) - len(wanted)):
        short = (at for at, height in enumerate(heights) if height < wanted[at])
        heights[min(short, key=lambda at: heights[at] / (1 + (at == favoured)))] += 1
    return heights


class SectionFields:
    def __init__(
        self,
        sections: Sections,
        on_change: Callable[[], None],
        on_focus: Callable[[Editor], None],
        remove: Callable[[str], None],
    ) -> None:
        self.editors: dict[str, Editor] = {}
        self.body: Container = HSplit([])
        self._on_change, self._on_focus, self._remove = on_change, on_focus, remove
        self._before_raw: dict[str, str] | None = None
        self._removed: dict[str, str] = {}  # Adding one again brings its text back.
        self._cols, self._focus = 80, INSTRUCTION
        self._show({INSTRUCTION: "", **sections})

    @property
    def raw(self) -> bool:
        return self._before_raw is not None

    @property
    def sections(self) -> dict[str, str]:
        texts = {name: editor.text for name, editor in self.editors.items()}
        if self._before_raw is None:
            return texts
        return self._before_raw if texts[INSTRUCTION] == written(self._before_raw) else exactly(texts[INSTRUCTION])

    @property
    def focused(self) -> Editor:
        return self.editors[self._focus]

    @property
    def focused_name(self) -> str:
        return self._focus

    def focus(self, name: str) -> None:
        self._focus = name
        self._on_focus(self.focused)

    def step(self, by: int, *, around: bool) -> None:
        names = [*self.editors]
        if 0 <= (at := names.index(self._focus) + by) < len(names) or around:
            self.focus(names[at % len(names)])

    def replace(self, sections: Sections, focus: str | None = None) -> None:
        """It leaves the raw view."""
        self._before_raw = None
        self._show({INSTRUCTION: "", **sections})
        self.focus(focus or (self._focus if self._focus in self.editors else INSTRUCTION))
        self._on_change()

    def append(self, name: str, text: str, *, focus: bool) -> None:
        before = {name: self._removed.pop(name, "")} if name not in self.sections and not text else {}
        self.replace(merged(self.sections, before, {name: text} if text else {}), name if focus else None)

    def remove(self, name: str) -> None:
        sections = dict(self.sections)
        self._removed[name] = sections.pop(name, "")
        self.replace(sections)

    def toggle_raw(self) -> None:
        if self._before_raw is None:
            before = self.sections
            self.replace({INSTRUCTION: written(before)})
            self._before_raw = before
        else:
            text = self.focused.text
            self.replace(self._before_raw if text == written(self._before_raw) else sections_in(text))

    @property
    def fewest_rows(self) -> int:
        return 2 * len(self.editors) if len(self.editors) > 1 else 1

    def fit(self, cols: int, rows: int) -> None:
        self._cols = cols
        if len(self.editors) == 1:
            self.focused.fit(cols, rows)
            return
        wanted = [each.fit(cols, rows, fewest=FEWEST_ROWS // 2) for each in self.editors.values()]
        heights = shared(wanted, [*self.editors].index(self._focus), rows - len(wanted))
        for editor, height in zip(self.editors.values(), heights, strict=True):
            editor.fit(cols, height, fewest=height)

    def _show(self, sections: Sections) -> None:
        self.editors = {name: self._editor(name, sections[name]) for name in SECTIONS if name in sections}
        rows = [
            window
            for name, editor in self.editors.items()
            for window in (text_window(partial(self._label, name), height=1), editor.window)
        ]
        self.body = HSplit(rows if len(self.editors) > 1 else rows[1:])

    def _editor(self, name: str, text: str) -> Editor:
        """One whose text stays keeps its cursor."""
        if name in self.editors and self.editors[name].text == text:
            return self.editors[name]
        editor = Editor(text)
        editor.buffer.on_text_changed += lambda _: self._on_change()
        return editor

    def _label(self, name: str) -> list[Span]:
        focus, style = partial(self.focus, name), "fg:accent bold" if name == self._focus else "bold"
        left = [Span(name.capitalize(), style, focus), Span(f"  {SECTIONS[name]}", "fg:muted", focus)]
        more = [Span(" ↕ more ", "fg:muted", focus)] * self.editors[name].cut_short
        remove = [Span(" × ", "fg:muted", partial(self._remove, name))] * (name != INSTRUCTION)
        return line(self._cols, left, more + remove)
