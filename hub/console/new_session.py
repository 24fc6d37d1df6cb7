"""The new-session dialog. Its answer is the arguments of the `new` command."""

import shlex
from collections.abc import Sequence
from functools import partial
from typing import Any

from harnesses.catalog import SHELL, Catalog, is_agent, shipped
from harnesses.launch import program_of
from hub.commands.call import Call
from hub.sessions.launching import find_program
from hub.terminal.keys import Key
from hub.ui.dialog import ENTER
from hub.ui.form import Field, Form
from hub.ui.lines import Span
from hub.ui.prompts import BUTTON, MAIN_BUTTON

BACKGROUND = "Background"  # Choosing it closes this form, for the job form to take its place.
# The fields that each kind of session has, in order.
FIELDS = {
    "Agent": ("Kind", "Agent", "Model", "Folder", "Name", "Yolo", "Worktree"),
    "Shell": ("Kind", "Folder", "Name", "Worktree"),
    "Command": ("Kind", "Command", "Folder", "Name", "Worktree"),
    BACKGROUND: ("Kind",),
}


class Agents:
    """Those that a form offers, the installed ones first."""

    def __init__(self, call: Call, folder: str, catalog: Catalog) -> None:
        env = call.surroundings.env
        self.harnesses = {name: harness for name, harness in catalog.harnesses.items() if is_agent(name)}
        self.missing = {
            name for name, agent in self.harnesses.items() if not find_program(program_of(agent, env), folder, env)
        }
        self.names = sorted(self.harnesses, key=lambda name: (name in self.missing, name))
        self.kinds = [kind for kind in FIELDS if self.names or kind != "Agent"]

    def if_missing(self, name: str) -> Span | None:
        return Span(f"Not installed: {self.harnesses[name].install}", "fg:error") if name in self.missing else None

    def of_models(self, name: str) -> Span:
        models = self.harnesses[name].models
        return Span(f"Empty for the agent's default{', or such as ' * bool(models)}{', '.join(models)}.", "fg:muted")


class NewSession(Form[dict[str, Any]]):
    width = 78

    def __init__(self, call: Call, folder: str, agents: Agents) -> None:
        self._call, self._agents = call, agents
        fields = {
            "Kind": Field(
                "choice", "Background makes a job, which runs by the clock or when files change.", agents.kinds
            ),
            "Agent": Field("choice", options=agents.names or [""]),
            "Model": Field(),
            "Command": Field(),
            "Folder": Field("folder"),
            "Name": Field(advice="Empty for a name from its program."),
            "Yolo": Field("choice", options=("Off", "On")),
            "Worktree": Field("choice", "A Git worktree and a branch of its own, from the last commit.", ("Off", "On")),
            "Set-up": Field(advice="A command to run there first, such as npm ci. Empty for the usual one."),
        }
        kind = "Shell" if agents.missing == {*agents.names} else "Agent"
        super().__init__("New session", fields, {"Kind": kind, "Folder": as_typed(call, folder)}, call)

    def shown(self) -> Sequence[str]:
        labels = FIELDS[self["Kind"]]
        return (*labels, "Set-up") if "Worktree" in labels and self["Worktree"] == "On" else labels

    def edited(self, label: str) -> None:
        super().edited(label)
        if self["Kind"] == BACKGROUND:
            self.close()

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("Enter", "start"), *super().hints

    def buttons(self, cols: int) -> list[Span]:
        return [
            Span(" Start ", MAIN_BUTTON, partial(self.press, ENTER)),
            Span("  "),
            Span(" Cancel ", BUTTON, self.close),
        ]

    def advice(self) -> Span:
        if self["Kind"] != "Agent":
            return super().advice()
        agent = self._agents.harnesses[name := self["Agent"]]
        if missing := self._agents.if_missing(name):
            return missing
        if self["Yolo"] == "On" or not agent.asks_first:
            return Span(f"{agent.title} will run commands without asking you.", "fg:error")
        return self._agents.of_models(name) if self.field == "Model" else super().advice()

    def on_key(self, key: Key) -> bool:
        if not (handled := super().on_key(key)) and key == ENTER:
            self.close(self._answer())
        return handled or key == ENTER

    def _answer(self) -> dict[str, Any]:
        common: dict[str, Any] = {"cwd": self["Folder"] or ".", "name": self["Name"] or None}
        if self["Worktree"] == "On":
            common |= {"worktree": True, "setup": self["Set-up"] or None}
        if self["Kind"] == "Agent":
            return common | {"harness": self["Agent"], "model": self["Model"] or None, "yolo": self["Yolo"] == "On"}
        if self["Kind"] == "Shell" or not self["Command"]:
            return common | {"harness": SHELL}
        return common | {"words": words_of(self._call, self["Command"])}


def as_typed(call: Call, folder: str) -> str:
    return call.shorten(folder).rstrip("/") + "/"


def words_of(call: Call, line: str) -> tuple[str, ...]:
    """A plain command is run as it is, and one with any shell syntax by the person's shell."""
    if shlex.join(words := line.split()) == line and "=" not in words[0]:
        return tuple(words)
    return program_of(shipped().find(SHELL), call.surroundings.env), "-c", line
