"""The dialog in which a prompt is built. Its keys are commands, which `sending` and `building` declare."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio
from prompt_toolkit.layout import DynamicContainer, HSplit

from actors import Refused, Wakeup
from hub.commands.call import BadUsage
from hub.commands.send import can_take
from hub.console import running
from hub.console.chrome import LOOKS
from hub.console.console import Console
from hub.console.mention_list import MentionList
from hub.console.section_fields import SectionFields
from hub.context.drafts import Draft, with_images
from hub.context.images import label_of, readings_as_paths
from hub.context.mentions import index_of
from hub.outbox.preamble import is_owed, preamble_for
from hub.sessions.board import Entry
from hub.sessions.turns import AT_REST
from hub.settings.declared import PREAMBLE
from hub.store.records import Preamble
from hub.terminal.keys import Key
from hub.ui.dialog import ESCAPE, Dialog, text_window
from hub.ui.editor import Editor
from hub.ui.lines import Rows, Span, cut, flowed, joined, line, wrapped
from hub.ui.prompts import BUTTON, MAIN_BUTTON
from schedules.durations import spell_duration

ADVICE_ROWS, CHIP_ROWS, PREAMBLE_ROWS, TOOL_ROWS = 2, 2, 3, 2
LONGEST_CHIP_LABEL = 20
ARROWS = {Key("Up"): -1, Key("Down"): 1}
CHIP = "fg:text bg:selected"
# The footer of a narrow window has no room for these, so the box shows them too.
TOOLS = {
    "send-add": "add",
    "send-preset": "preset",
    "send-image": "image",
    "send-editor": "editor",
    "send-recall": "recall",
    "send-raw": "raw",
    "send-skills": "skills",
    "send-next": "next",
    "send-remove": "remove",
}


class SendBox(Dialog[bool]):
    """Its answer is true once its text is in the outbox. With `editing`, that is the id of a message that is there."""

    width = 84

    def __init__(self, console: Console, target: Entry, draft: Draft, editing: str | None = None) -> None:
        self.targets, self.opened_for, self.editing, self.steer = [target], target, editing, False
        self.images, self.preamble_again = draft.images, draft.preamble_again
        self.expire: float | None = None  # Seconds after it is due.
        self.edited = Wakeup()
        self.folder = target.agent.run.cwd if target.agent else target.record.cwd
        self.fields = SectionFields(draft.sections, self.changed, self._focus, partial(self._run, "send-remove"))
        self.stored: Draft | None = self.draft  # None while that is not known.
        self.mentions = MentionList(self._others, partial(index_of, self.folder, console.call.surroundings.env))
        self._console, self._busy, self._stale = console, trio.Lock(), Wakeup()
        self._sizes: dict[str, int] = {}
        self._owed: list[str] = []  # The names of the targets whose conversations have not had the preamble.
        self._refusal, self._cols = "", self.width - 4
        self._above: Rows = []
        self._below: Rows = []
        rows = (
            text_window(lambda: joined(self._above), height=lambda: len(self._above)),
            DynamicContainer(lambda: self.fields.body),
            text_window(lambda: joined(self._below), height=lambda: len(self._below)),
        )
        self._title = f"Edit message {editing}" if editing else "Send a message"
        super().__init__(self._title, HSplit(rows))

    # What it holds

    @property
    def draft(self) -> Draft:
        return Draft(self.fields.sections, self.images, self.preamble_again)

    def load(self, draft: Draft) -> None:
        self.images, self.preamble_again = draft.images, draft.preamble_again
        self.fields.replace(draft.sections)

    def changed(self) -> None:
        self._refusal = ""
        self.edited.set()
        self._stale.set()

    @property
    def recipients(self) -> list[Entry]:
        """As they are now."""
        return [self._console.board.sessions.get(each.id, each) for each in self.targets]

    @property
    def for_agents(self) -> bool:
        """To a shell, an `@` and a path are parts of a command."""
        return any(map(can_take, self.recipients))

    @property
    def preamble(self) -> Preamble | None:
        return "again" if self.preamble_again else "once" if self._console.settings[PREAMBLE] else None

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """One thing at a time, so that it is not sent while an image is on its way. A refusal is shown in the box."""
        async with self._busy:
            try:
                yield
            except (Refused, BadUsage) as refusal:
                self._refusal = str(refusal)

    async def work(self, changed: Callable[[], None]) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self.mentions.work, changed)
            looked_at = None
            while True:
                if looked_at != (looked_at := (self.images, [each.id for each in self.targets])):
                    self._sizes = await trio.to_thread.run_sync(_sizes_of, self.images)
                    with suppress(Refused):
                        post = self._console.call.post
                        self._owed = [each.name for each in self.recipients if await is_owed(post, each)]
                    changed()
                await self._stale.wait()

    def _others(self) -> list[Entry]:
        mine = [each.id for each in self.targets]
        return [each for each in self._console.board.sessions.values() if each.on_show and [each.id] != mine]

    # Keys and the mouse

    @property
    def place(self) -> str:  # type: ignore[override]
        return "mention" if self.mentions.choices else "send"

    @property
    def commands(self) -> dict[str, str]:
        if self.mentions.choices:
            return {"mention-take": "insert"}
        tools = {**self._tools, "send-image-file": "image file", "send-save-preset": "save preset"}
        if self.editing:
            return {"send-now": "save", "send-later": "new time", "send-newline": "new line", **tools}
        own = {"send-now": "send", "send-later": "later", "send-newline": "new line"}
        own |= {"send-to": "to", "send-steer": "steer", "send-expiry": "expiry"}
        return {**own, **tools, "send-preamble": "preamble"}

    @property
    def _tools(self) -> dict[str, str]:
        several = len(self.fields.editors) > 1
        applies = {"send-next": several, "send-remove": several or bool(self.images)}
        tools = {name: word for name, word in TOOLS.items() if applies.get(name, True)}
        return tools | ({"send-raw": "sections"} if self.fields.raw else {})

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        if self.mentions.choices:
            return ("↑↓", "choose"), ("Esc", "keep as typed")
        return (("Esc", "cancel" if self.editing else "close"),)

    @property
    def holds_work(self) -> bool:  # type: ignore[override]
        return bool(self.editing)  # Otherwise its draft is stored.

    def press(self, key: Key) -> None:
        if self.mentions.choices and key in ARROWS:
            self.mentions.step(ARROWS[key])
        elif self.mentions.choices and key == ESCAPE:
            self.mentions.close()
        else:
            buffer = self.fields.focused.buffer
            before = buffer.text
            super().press(key)
            typed = buffer.text != before and self.for_agents
            self.mentions.follow(buffer.document.text_before_cursor if typed else "")

    def on_key(self, key: Key) -> bool:
        editor = self.fields.focused
        before = editor.buffer.cursor_position
        if (moved := editor.on_key(key)) and editor.buffer.cursor_position == before:
            self.fields.step(ARROWS[key], around=False)
        return moved

    def paste(self, text: str) -> None:
        if self.for_agents and readings_as_paths(text):
            self._run("send-image-file", text)
        else:
            self.insert(text)

    def insert(self, text: str) -> None:
        self.mentions.close()
        with self.as_current():
            self.fields.focused.paste(text)

    def click(self, x: int, y: int) -> None:
        before = self.fields.focused.window, self.fields.focused.buffer.cursor_position
        super().click(x, y)
        for name, editor in self.fields.editors.items():
            if editor.window is self.layout.current_window and editor is not self.fields.focused:
                self.fields.focus(name)
                super().click(x, y)  # The first only gave it the keyboard.
        if before != (self.fields.focused.window, self.fields.focused.buffer.cursor_position):
            self.mentions.close()

    def _focus(self, editor: Editor) -> None:
        self.mentions.close()
        self.layout.current_window = editor.window

    def _run(self, name: str, *arguments: object) -> None:
        running.start(self._console, name, *arguments)

    # Drawing

    def render(self, cols: int, rows: int) -> Rows:
        self._cols, raw = min(self.width, cols) - 4, self.fields.raw
        self.title = self._title + " · raw" * raw
        self._above = [self._heading(), *self._preamble_rows() * raw]
        attached = self._image_lines() if raw else self._chips()
        spare = rows - 2 - len(self._above) - self.fields.fewest_rows - len(attached) - ADVICE_ROWS - 1
        controls = [*self._tool_rows()[: max(0, spare)], *self._advice(), self._buttons()]
        if self.mentions.choices:  # In their place, so that the box keeps its size.
            controls = self.mentions.rows(self._cols, len(controls), partial(self._run, "mention-take"))
        self._below = attached + controls
        self.fields.fit(self._cols, rows - 2 - len(self._above) - len(self._below))
        return super().render(cols, rows)

    def _heading(self) -> list[Span]:
        choose = None if self.editing else partial(self._run, "send-to")
        spans = [Span("To", "fg:muted", choose)]
        for entry in self.recipients:
            symbol, colour = LOOKS[entry.status.state]
            spans += [Span(f"  {symbol} ", f"fg:{colour}", choose), Span(entry.name, "bold", choose)]
        return line(self._cols, spans, [Span(" change…", "fg:muted", choose)] * (not self.editing))

    def _preamble_rows(self) -> Rows:
        names = [each.name for each in self.recipients] if self.preamble_again else self._owed
        text = preamble_for(names[0]) if names and self.preamble and not self.editing else ""
        return [[Span(row, "fg:muted")] for row in wrapped(text, self._cols, PREAMBLE_ROWS)]

    def _image_lines(self) -> Rows:
        lines = with_images("", [*map(self._console.call.shorten, self.images)]).splitlines()
        if len(lines) > CHIP_ROWS + 1:
            lines[CHIP_ROWS:] = [f"and {len(lines) - CHIP_ROWS} more"]
        return [cut([Span(each, "fg:muted")], self._cols) for each in lines]

    def _chips(self) -> Rows:
        def chip(spans: list[Span], what: str) -> list[Span]:
            return [*spans, Span("× ", f"{CHIP} fg:muted", partial(self._run, "send-remove", what))]

        def image(label: str, path: str) -> list[Span]:
            size = self._sizes.get(path, 0)
            said = Span(" · gone ", f"{CHIP} fg:error") if size < 0 else Span(f" · {_spelled(size)} ", CHIP)
            return chip([*cut([Span(f" {label}", CHIP)], LONGEST_CHIP_LABEL), said], path)

        again = [chip([Span(" preamble ", CHIP)], "preamble")] * self.preamble_again
        named = flowed(again + [image(f"▣ {label_of(path)}", path) for path in self.images], self._cols)
        numbered = again + [image(str(number), path) for number, path in enumerate(self.images, 1)]
        return named if len(named) <= CHIP_ROWS else flowed(numbered, self._cols)

    def _tool_rows(self) -> Rows:
        def tool(keys: str, word: str, click: Callable[[], None]) -> list[Span]:
            return [Span(f"{keys} " * bool(keys), "fg:accent", click), Span(f"{word} ", "fg:muted", click)]

        keymap = self._console.keymap
        tools = [tool(keymap.keys(name, "send"), word, partial(self._run, name)) for name, word in self._tools.items()]
        return [*flowed([*tools, tool("@", "mention", self._begin_mention)], self._cols), []][:TOOL_ROWS]

    def _begin_mention(self) -> None:
        if self.fields.focused.buffer.document.current_line_before_cursor[-1:].strip():
            self.press(Key(" "))
        self.press(Key("@"))

    def _advice(self) -> Rows:
        text, style = (f"✗ {self._refusal}", "fg:error") if self._refusal else (self._outlook(), "fg:muted")
        rows = [[Span(row, style)] for row in wrapped(text, self._cols, ADVICE_ROWS)]
        return rows + [[]] * (ADVICE_ROWS - len(rows))

    def _outlook(self) -> str:
        entries = self.recipients
        if self.editing:
            return ""
        if ended := [each.name for each in entries if not each.running]:
            return f"It waits until {', '.join(ended)} is resumed."
        if shells := [each.name for each in entries if each.watch and each.watch.shell and not each.takes_prompts]:
            return f"In {', '.join(shells)}, this runs as a command at the next prompt."
        if self.steer:
            deaf = [each.name for each in entries if not (each.agent and each.agent.harness.input.steer)]
            if deaf:
                return f"{', '.join(deaf)} cannot be steered, so it waits for the turn to end."
            return "It is handed over in mid-turn."
        busy = [f"{each.name} is {each.status.state}" for each in entries if each.status.state not in AT_REST]
        return f"It will wait: {', '.join(busy)}." if busy else ""

    def _buttons(self) -> list[Span]:
        def button(text: str, command: str, style: str = BUTTON) -> list[Span]:
            return [Span(f" {text} ", style, partial(self._run, command)), Span("  ")]

        send, later, close = ("Save", "New time…", "Cancel") if self.editing else ("Send", "Later…", "Close")
        left = [*button(send, "send-now", MAIN_BUTTON), *button(later, "send-later")]
        steer = Span(
            f" {'●' if self.steer else '○'} Steer",
            "fg:accent bold" if self.steer else "fg:muted",
            partial(self._run, "send-steer"),
        )
        expiry = Span(
            f"● Expires after {spell_duration(self.expire)} " if self.expire else "○ Expiry ",
            "fg:accent bold" if self.expire else "fg:muted",
            partial(self._run, "send-expiry"),
        )
        return line(self._cols, [*left, Span(f" {close} ", BUTTON, self.close)], [expiry, steer] * (not self.editing))


def _sizes_of(paths: Sequence[str]) -> dict[str, int]:
    """Less than nothing for one that is gone."""
    sizes = dict.fromkeys(paths, -1)
    for path in paths:
        with suppress(OSError):
            sizes[path] = os.path.getsize(path)
    return sizes


def _spelled(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size > 999_000 else f"{-(-size // 1000)} kB"
