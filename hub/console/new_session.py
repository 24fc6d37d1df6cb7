"""The new-session dialog. Its answer is the arguments of the `new` command, or of `taken_up` if it has `taken`."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import trio

from actors import Wakeup
from harnesses.catalog import SHELL, Catalog, is_agent, shipped
from harnesses.launch import program_of
from hub.commands.call import Call
from hub.console.launchpad import Launchpad
from hub.context.identities import IdentityFile, identities_in
from hub.context.missions import Mission
from hub.sessions.launching import find_program
from hub.terminal.keys import Key
from hub.ui.dialog import ENTER
from hub.ui.form import Field, Form
from hub.ui.lines import Rows, Span, cut
from hub.ui.prompts import BUTTON, MAIN_BUTTON, STEPS

BACKGROUND = "Background"  # Choosing it closes this form, for the job form to take its place.
NO_IDENTITY = "None"  # No identity is so named, since their names are in lower case.
FOOT_ROWS = 5  # With the frame.
# The fields that each kind of session has, in order.
FIELDS = {
    "Agent": (
        "Kind",
        "Agent",
        "Model",
        "Folder",
        "Name",
        "Yolo",
        "Worktree",
        "Set-up",
        "Identity",
        "Mission",
        "Prompt",
    ),
    "Shell": ("Kind", "Folder", "Name", "Worktree", "Set-up"),
    "Command": ("Kind", "Command", "Folder", "Name", "Worktree", "Set-up"),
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

    def __init__(self, call: Call, folder: str, agents: Agents, identities: Mapping[str, IdentityFile]) -> None:
        self._call, self._agents, self._identities = call, agents, identities
        self._launchpad, self._to_load = Launchpad(call), Wakeup()
        self._identities_of = self._first_folder = folder
        self._agent_chosen, self._rows = False, 0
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
            "Identity": Field("choice", "Standing instructions, from a Markdown file.", (NO_IDENTITY, *identities)),
            "Mission": Field(advice="Type a new one, or take up a recent one with a hand-off. Empty for none."),
            "Prompt": Field(advice="More about what to do. It may be empty."),
        }
        kind = "Shell" if agents.missing == {*agents.names} else "Agent"
        super().__init__("New session", fields, {"Kind": kind, "Folder": as_typed(call, folder)}, call)

    def shown(self) -> Sequence[str]:
        hidden = {"Set-up": self["Worktree"] == "Off", "Prompt": not self["Mission"]}
        return [label for label in FIELDS[self["Kind"]] if not hidden.get(label)]

    def edited(self, label: str) -> None:
        super().edited(label)
        self._agent_chosen |= label == self.field == "Agent"
        if label == "Mission":
            self._launchpad.typed(self["Mission"])
        if label in ("Identity", "Mission") and not self._agent_chosen:
            self._suggest_agent()
        if self["Kind"] == BACKGROUND:
            self.close()

    def _suggest_agent(self) -> None:
        identity, taken = self._identities.get(self["Identity"]), self._launchpad.taken
        wanted = identity and identity.harness, taken and taken.entry.harness, *self._agents.names[:1]
        self["Agent"] = next(name for name in wanted if name and name in self._agents.names)

    # Identities and missions, which depend on the folder

    @property
    def _folder(self) -> str:
        return self._call.path(self["Folder"] or ".")

    def focus(self, label: str) -> None:
        super().focus(label)
        self._launchpad.at = -1
        self._to_load.set()

    async def work(self, changed: Callable[[], None]) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(super().work, changed)
            while True:
                async with trio.open_nursery() as loading:
                    if self.field != "Folder":
                        loading.start_soon(self._load, changed)
                    await self._to_load.wait()
                    loading.cancel_scope.cancel()  # A long transcript must not keep the next mission waiting.

    async def _load(self, changed: Callable[[], None]) -> None:
        if (folder := self._folder) != self._identities_of:
            self._identities, self._identities_of = await identities_in(self._call.services, folder), folder
            # One that was chosen stays, to be refused by name if this folder lacks it.
            self.offer("Identity", [*dict.fromkeys((NO_IDENTITY, *self._identities, self["Identity"]))])
            changed()
        if self.field == "Mission":  # Only then, so that a plain session waits for no transcript.
            await self._launchpad.load(folder, changed)

    def render(self, cols: int, rows: int) -> Rows:
        self._rows = rows
        return super().render(cols, rows)

    def under(self, label: str, cols: int) -> Rows:
        if label != "Mission":
            return []
        if self.field == label:
            return self._launchpad.rows(cols, self._rows - len(self.shown()) - FOOT_ROWS, self._take)
        if not (taken := self._launchpad.taken):
            return []
        elsewhere = self._folder == self._first_folder and taken.entry.record.cwd != self._folder
        where = f", in {self._call.shorten(taken.entry.record.cwd)}" * elsewhere
        return [cut([Span(f"Taken up from {taken.entry.name}{where}", "fg:muted")], cols)]

    def _take(self, mission: Mission) -> None:
        self._launchpad.taken = mission
        self["Mission"] = mission.title
        self.edited("Mission")  # Also if the text was the same.
        self._buffers["Mission"].cursor_position = 0  # A long title is known by its start.
        self.focus("Prompt")

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        browse = (("↑↓", "browse"),) * (self.field == "Mission" and bool(self._launchpad.matching))
        return ("Enter", "take up" if self._launchpad.highlighted else "start"), *browse, *super().hints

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
        identity = self._identities.get(self["Identity"])
        if identity and identity.problem and self.field == "Identity":
            return Span(identity.problem[0].upper() + identity.problem[1:], "fg:error")
        if missing := self._agents.if_missing(name):
            return missing
        if self["Yolo"] == "On" or not agent.asks_first:
            return Span(f"{agent.title} will run commands without asking you.", "fg:error")
        model = identity.model_for(name) if identity and not self["Model"] else None
        if identity and self.field == "Identity":
            return Span(" · ".join(filter(None, (model, identity.description or identity.text))), "fg:muted")
        if self.field == "Model":
            return Span(f"Empty for the identity's, {model}.", "fg:muted") if model else self._agents.of_models(name)
        return super().advice()

    def on_key(self, key: Key) -> bool:
        if self.field == "Mission" and key in (Key("Up"), Key("Down")) and self._launchpad.move(STEPS[key]):
            self._to_load.set()
        elif key == ENTER and (mission := self._launchpad.highlighted):
            self._take(mission)
        elif not super().on_key(key):
            if key != ENTER:
                return False
            self.close(self._answer())
        return True

    def _answer(self) -> dict[str, Any]:
        common: dict[str, Any] = {"cwd": self["Folder"] or ".", "name": self["Name"] or None}
        if self["Worktree"] == "On":
            common |= {"worktree": True, "setup": self["Set-up"] or None}
        if self["Kind"] == "Agent":
            agent = {"harness": self["Agent"], "model": self["Model"] or None, "yolo": self["Yolo"] == "On"}
            return common | agent | self._purpose()
        if self["Kind"] == "Shell" or not self["Command"]:
            return common | {"harness": SHELL}
        return common | {"words": words_of(self._call, self["Command"])}

    def _purpose(self) -> dict[str, Any]:
        purpose: dict[str, Any] = {} if self["Identity"] == NO_IDENTITY else {"identity": self["Identity"]}
        if taken := self._launchpad.taken:
            purpose |= {"taken": taken} | ({"cwd": None} if self._folder == self._first_folder else {})
        elif self["Mission"]:
            purpose["mission"] = self["Mission"]
        return purpose | ({"prompt": self["Prompt"] or None} if self["Mission"] else {})


def as_typed(call: Call, folder: str) -> str:
    return call.shorten(folder).rstrip("/") + "/"


def words_of(call: Call, line: str) -> tuple[str, ...]:
    """A plain command is run as it is, and one with any shell syntax by the person's shell."""
    if shlex.join(words := line.split()) == line and "=" not in words[0]:
        return tuple(words)
    return program_of(shipped().find(SHELL), call.surroundings.env), "-c", line
