"""The new-session dialog. Its answer is the arguments of the `new` command."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

import trio
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.layout import ConditionalContainer, Container, Dimension, HSplit, VSplit, Window

from actors import Wakeup
from harnesses.catalog import SHELL, Catalog, is_agent, shipped
from harnesses.launch import program_of
from hub.commands.call import Call
from hub.sessions.launching import find_program
from hub.terminal.keys import Key
from hub.ui.dialog import ENTER, Dialog, text_window
from hub.ui.lines import Span, cut, width_of
from hub.ui.prompts import MAIN_BUTTON, STEPS, Choice, buttons, list_rows, text_field

LABEL = 10
FOLDER_ROWS = 5
# The fields that each kind of session has, in order.
FIELDS = {
    "Agent": ("Kind", "Agent", "Model", "Folder", "Name", "Yolo"),
    "Shell": ("Kind", "Folder", "Name"),
    "Command": ("Kind", "Command", "Folder", "Name"),
}


class NewSession(Dialog[dict[str, Any]]):
    width = 68

    def __init__(self, call: Call, folder: str, catalog: Catalog) -> None:
        self._call, env = call, call.surroundings.env
        self._agents = {name: harness for name, harness in catalog.harnesses.items() if is_agent(name)}
        self._missing = {
            name for name, agent in self._agents.items() if not find_program(program_of(agent, env), folder, env)
        }
        agents = sorted(self._agents, key=lambda name: (name in self._missing, name))
        self._options = {
            "Kind": [kind for kind in FIELDS if agents or kind != "Agent"],
            "Agent": agents or [""],
            "Yolo": ["Off", "On"],
        }
        self._chosen = {field: options[0] for field, options in self._options.items()}
        self._chosen["Kind"] = "Shell" if self._missing == set(agents) else "Agent"

        texts = {"Model": "", "Command": "", "Folder": call.shorten(folder).rstrip("/") + "/", "Name": ""}
        fields = {field: text_field(text) for field, text in texts.items()}
        self._texts = {field: buffer for field, (buffer, _) in fields.items()}
        self._windows = {field: window for field, (_, window) in fields.items()} | {
            field: text_window(partial(self._option_spans, field), height=1, focusable=True) for field in self._options
        }
        self._folders: list[Choice[str]] = []
        self._highlighted, self._to_list, self._room = -1, Wakeup(), self.width
        self._texts["Folder"].on_text_changed += lambda _: self._folder_edited()

        rows = map(self._row, ("Kind", "Agent", "Model", "Command", "Folder", "Name", "Yolo"))
        advice = text_window(self._advice, height=1)
        super().__init__("New session", HSplit([*rows, _gap(), advice, _gap(), buttons(self, "Start")]))

    @property
    def _field(self) -> str:
        return next((field for field, window in self._windows.items() if window is self.layout.current_window), "Kind")

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        own = (
            (("↑↓", "folders"), ("→", "go in"))
            if self._field == "Folder"
            else (("←→", "choose"),) * (self._field in self._options)
        )
        return (*own, ("Tab", "next field"), ("Enter", "start"), ("Esc", "cancel"))

    def render(self, cols: int, rows: int) -> list[list[Span]]:
        self._room = min(self.width, cols) - 4 - LABEL
        return super().render(cols, rows)

    def _row(self, field: str) -> Container:
        def label() -> list[Span]:
            return [Span(f"▸ {field}", "fg:accent bold") if self._field == field else Span(f"  {field}", "fg:muted")]

        parts: list[Container] = [_gap(), VSplit([text_window(label, width=LABEL, height=1), self._windows[field]])]
        if field == "Folder":
            browser = text_window(self._folder_spans, height=Dimension(max=FOLDER_ROWS, preferred=FOLDER_ROWS))
            browsing = Condition(lambda: self._field == "Folder")
            parts.append(ConditionalContainer(VSplit([Window(width=LABEL), browser]), browsing))
        return ConditionalContainer(HSplit(parts), Condition(lambda: field in FIELDS[self._chosen["Kind"]]))

    def _option_spans(self, field: str) -> list[Span]:
        def choose(option: str) -> None:
            self._chosen[field] = option
            self.layout.focus(self._windows[field])

        def span(option: str) -> Span:
            chosen = option == self._chosen[field]
            style = "fg:muted" if not chosen else MAIN_BUTTON if self._field == field else "fg:accent bold"
            return Span(f" {'●' if chosen else '○'} {option} ", style, partial(choose, option))

        # As many as fit, with the chosen one and the next in sight.
        spans, at = [*map(span, self._options[field])], self._options[field].index(self._chosen[field])
        first = next((start for start in range(at) if width_of(spans[start : at + 2]) < self._room), at)
        return cut([Span("…" * bool(first), "fg:muted"), *spans[first:]], self._room)

    def _advice(self) -> list[Span]:
        agent = self._agents[self._chosen["Agent"]] if self._chosen["Kind"] == "Agent" else None
        if agent and self._chosen["Agent"] in self._missing:
            return [Span(f"Not installed: {agent.install}", "fg:error")]
        if agent and (self._chosen["Yolo"] == "On" or not agent.asks_first):
            return [Span(f"{agent.title} will run commands without asking you.", "fg:error")]
        examples = f", or such as {', '.join(agent.models)}" if agent and agent.models else ""
        advice = {"Model": f"Empty for the agent's default{examples}.", "Name": "Empty for a name from its program."}
        return [Span(advice.get(self._field, ""), "fg:muted")]

    # The folder browser

    async def work(self, changed: Callable[[], None]) -> None:
        while True:
            typed = self._texts["Folder"].text
            found = await trio.to_thread.run_sync(self._list, typed, abandon_on_cancel=True)
            if typed == self._texts["Folder"].text:
                self._folders = found
                changed()
            await self._to_list.wait()

    def _list(self, typed: str) -> list[Choice[str]]:
        parent, start = os.path.split(typed)
        folder = self._call.path(parent or ".")
        try:
            names = sorted((entry.name for entry in os.scandir(folder) if entry.is_dir()), key=str.lower)
        except (OSError, ValueError):
            names = []
        wanted = [name for name in names if name.lower().startswith(start.lower()) and (start or name[0] != ".")]
        paths = ((name, os.path.normpath(os.path.join(folder, name))) for name in [".."] * (not start) + wanted)
        return [Choice(self._call.shorten(path).rstrip("/") + "/", f"{name}/") for name, path in paths]

    def _folder_edited(self) -> None:
        self._folders, self._highlighted = [], -1
        self._to_list.set()

    def _folder_spans(self) -> list[Span]:
        return list_rows(self._folders, self._highlighted, FOLDER_ROWS, self._room, self._go_into)

    def _go_into(self, folder: Choice[str]) -> None:
        self._texts["Folder"].document = Document(folder.value)

    # Keys

    def on_key(self, key: Key) -> bool:
        field, order = self._field, FIELDS[self._chosen["Kind"]]
        at_end = field == "Folder" and self._texts["Folder"].document.is_cursor_at_the_end and self._folders
        if at_end and key in (Key("Up"), Key("Down")) and self._highlighted + STEPS[key] >= -1:
            self._highlighted = min(self._highlighted + STEPS[key], len(self._folders) - 1)
        elif at_end and (key == Key("Right") or (key == ENTER and self._highlighted >= 0)):
            self._go_into(self._folders[max(0, self._highlighted)])
        elif key in STEPS:
            self.layout.focus(self._windows[order[(order.index(field) + STEPS[key]) % len(order)]])
        elif field in self._options and key in (Key("Left"), Key("Right"), Key(" ")):
            options = self._options[field]
            self._chosen[field] = options[
                (options.index(self._chosen[field]) + (-1 if key.name == "Left" else 1)) % len(options)
            ]
        elif key == ENTER:
            self.close(self._answer())
        else:
            return False
        return True

    def _answer(self) -> dict[str, Any]:
        text = {field: buffer.text.strip() or None for field, buffer in self._texts.items()}
        common = {"cwd": text["Folder"] or ".", "name": text["Name"]}
        if self._chosen["Kind"] == "Agent":
            agent = self._chosen["Agent"]
            return common | {"harness": agent, "model": text["Model"], "yolo": self._chosen["Yolo"] == "On"}
        if self._chosen["Kind"] == "Shell" or not (line := text["Command"]):
            return common | {"harness": SHELL}
        return common | {"words": _words(line, program_of(shipped().find(SHELL), self._call.surroundings.env))}


def _gap() -> Window:
    return Window(height=Dimension(min=0, max=1, preferred=1))  # A short terminal squeezes these out first.


def _words(line: str, shell: str) -> list[str]:
    """A plain command is run as it is, and one with any shell syntax by the person's shell."""
    return line.split() if shlex.join(line.split()) == line and "=" not in line.split()[0] else [shell, "-c", line]
