"""The preview of a hand-off. Its keys are commands, which `hub.console.transferring` declares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from textwrap import wrap

from actors import Refused
from hub.commands.call import BadUsage
from hub.console.wording import without_commands
from hub.context.handoff import FILE, Handoff, Wishes
from hub.context.sources import Notebook
from hub.masking import MASK
from hub.sessions.board import Entry
from hub.terminal.keys import Key
from hub.ui.dialog import Sheet
from hub.ui.lines import Span, line, wrapped
from hub.ui.prompts import BUTTON, MAIN_BUTTON, rows_moved

LONGEST_LINE = 600  # A longer one is shown as several, so that scrolling by lines reaches all of it.
HEAD_ROWS, FOOT_ROWS = 2, 3


@dataclass
class Preview:
    lines: list[str]
    size: str

    @classmethod
    def of(cls, text: str, size: str) -> "Preview":
        lines = text.expandtabs(4).split("\n")
        return cls(
            [each[at : at + LONGEST_LINE] for each in lines for at in range(0, len(each) + 1, LONGEST_LINE)], size
        )


class TransferView(Sheet[bool]):
    """Its answer is true once the hand-off is in the outbox."""

    width, place = 110, "transfer"

    def __init__(self, handoff: Handoff, wishes: Wishes, entry: Entry | None, run: Callable[[str], None]) -> None:
        super().__init__(f"Hand over {handoff.source.origin.title}")
        self.handoff, self.wishes, self.entry = handoff, wishes, entry
        self.preview = Preview([], "")
        self.is_verbatim = False  # A selection, or edited by hand: making it again would lose that.
        self.has_edits = False
        self.targets: list[Entry | str] = []  # Sessions, or harnesses to start.
        self.at: str | None = None
        self._run, self._top, self._page = run, 0, 1
        self._doing, self._refusal = "", ""

    @property
    def commands(self) -> dict[str, str]:
        offered = {
            "transfer-send": "send" if self.targets else "to whom",
            "transfer-note": "note",
            "transfer-edit": "edit",
        }
        if self.targets:
            offered["transfer-targets"] = "to whom"
        if not self.is_verbatim and isinstance(self.handoff.source.content, Notebook):
            offered |= {"transfer-turns": "turns", "transfer-sections": "sections"}
        if not self.is_verbatim:
            offered["transfer-budget"] = "size"
        offered |= {"transfer-later": "later", "transfer-file": "file"}
        if self.handoff.only_new:
            offered["transfer-again"] = "all of it"
        if not self.is_verbatim and self.entry and self.entry.agent and self.entry.status.state != "limited":
            offered["transfer-brief"] = "brief"
        return offered

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("↑↓", "scroll"), ("Esc", "close")

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        """If it is refused, the reason is shown and nothing is lost."""
        if self._doing:
            raise Refused(self._doing)
        self._doing, self._refusal = what, ""
        try:
            yield
        except (Refused, BadUsage) as refusal:
            self._refusal = without_commands(str(refusal))
        finally:
            self._doing = ""

    def on_key(self, key: Key) -> bool:
        self._top = max(0, min(self._top + rows_moved(key, self._page), len(self.preview.lines) - 1))
        return True

    def rows(self, cols: int, rows: int) -> list[list[Span]]:
        lines, height = self.preview.lines, max(1, rows - HEAD_ROWS - FOOT_ROWS)
        self._top, self._page = min(self._top, max(len(lines) - 1, 0)), max(1, height // 2)
        body = [*islice((row for each in lines[self._top : self._top + height] for row in _rows(each, cols)), height)]
        body += [line(cols, [], (), "bg:surface")] * (min(height, len(lines) + 4) - len(body))
        where = Span(f"line {self._top + 1:,} of {len(lines):,}", "fg:muted")
        left_out = f"Left out: {self.handoff.left_out}" if self.handoff.left_out else ""
        return [
            line(cols, [Span(self.preview.size.capitalize(), "bold")], [where]),
            line(cols, [Span(left_out, "fg:muted")]),
            *body,
            *self._status(cols),
            self._buttons(cols),
        ]

    def _status(self, cols: int) -> list[list[Span]]:
        if self._refusal:
            said = [[Span(row, "fg:error")] for row in wrapped(f"✗ {self._refusal}", cols, 2)]
            return [line(cols, row) for row in [*said, []][:2]]
        names = ", ".join(f"a new {each}" if isinstance(each, str) else each.name for each in self.targets)
        plan = f"{f'To {names}' if names else ''} {f'at {self.at}' if self.at else ''}".strip()
        note = Span(self.wishes.note) if self.wishes.note else Span("none, so it takes up the work", "fg:muted")
        write = partial(self._run, "transfer-note")
        with_file = FILE not in self.wishes.without
        file = Span(
            f"[{'✓' if with_file else ' '}] all of it as a file", "fg:muted", partial(self._run, "transfer-file")
        )
        return [
            line(cols, [Span("Note  ", "fg:muted", write), note._replace(click=write)]),
            line(cols, [Span(f"{self._doing}…", "fg:accent") if self._doing else Span(plan, "bold")], [file]),
        ]

    def _buttons(self, cols: int) -> list[Span]:
        spans: list[Span] = []
        for name, word in self.commands.items():
            if name == "transfer-file":  # It has its tick.
                continue
            spans += [
                Span(f" {word.capitalize()} ", BUTTON if spans else MAIN_BUTTON, partial(self._run, name)),
                Span(" "),
            ]
        return line(cols, spans, [Span(" Close ", BUTTON, self.close)])


def _rows(text: str, cols: int) -> Iterator[list[Span]]:
    style = "fg:accent bold" if text.startswith("## ") else ""
    wide = not text.isascii() and any(character > "\u2e7f" for character in text)
    for row in wrap(text, max(4, cols // 2 if wide else cols), subsequent_indent="  ") or [""]:
        spans = [span for part in row.split(MASK) for span in (Span(part, style), Span(MASK, "fg:attention"))]
        yield line(cols, spans[:-1], (), "bg:surface")
