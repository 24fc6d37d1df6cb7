"""A test's handle on a mock agent."""

import json
import os
import shlex
import sys
from pathlib import Path

from tests.support.roost import eventually

PROGRAM = Path(__file__).with_name("mock_agent.py")

HARNESS = """\
transcript = "roost"
account = ["MOCK_ACCOUNT"]

[launch]
program = "mock-agent"
model = ["--model={model}"]
resume = ["--resume", "{conversation}"]
latest = ["--latest"]

[hooks]

[status]
hooks = true

[input]
receipt_within = 3
steer = "Enter"
"""


def install(roost, more=""):
    """Make it a harness named `mock`, with hooks and a transcript. `more` is added to the file."""
    (roost.state / "harnesses").mkdir(parents=True, exist_ok=True)
    (roost.state / "harnesses" / "mock.toml").write_text(HARNESS + more)
    program = roost.bin / "mock-agent"
    folder = f'"{roost.home}/agents/$(cat {roost.home}/agents/"$ROOST_SESSION" 2>/dev/null || echo "$MOCK_NAME")"'
    program.write_text(f'#!/bin/sh\n{sys.executable} -I {PROGRAM} {folder} "$@"\n')
    program.chmod(0o755)


class Agent:
    """`how` is "command" for a program with only OSC 7501, "harness" for the `mock` harness, or "shell" or "by hand"
    for the same two started in a shell, or "script" for the first in one. `then` is what follows it there.
    `options` are more for `roost new mock`; with None, the test starts it in some other way.
    """

    def __init__(self, roost, name="agent", how="command", env=None, then="", options=(), **habits):
        self.roost, self.name, self.folder = roost, name, roost.home / "agents" / name
        self.folder.mkdir(parents=True)
        os.mkfifo(self.folder / "orders")
        (self.folder / "log").touch()
        (self.folder / "habits").write_text(json.dumps({"conversation": f"of-{name}" * (how == "harness")} | habits))
        self.command, env = [sys.executable, "-I", str(PROGRAM), str(self.folder)], {"MOCK_NAME": name, **(env or {})}
        if how in ("harness", "by hand") and not (roost.bin / "mock-agent").exists():
            install(roost)
        if options is None:
            return
        if how == "harness":
            self.id = roost.json("new", "mock", "--name", name, *options, env=env)["id"]
        elif how == "script":
            self.id = roost.new(name, "sh", "-c", shlex.join(self.command) + then, env=env)["id"]
        else:
            self.id = roost.new(name, *self.command * (how == "command"), env=env)["id"]
        (roost.home / "agents" / self.id).write_text(name)  # A resumed one has the same id, and another environment.
        if how in ("shell", "by hand"):
            roost.wait(name, until="idle")
            roost.type(name, shlex.join(self.command) + then if how == "shell" else "mock-agent")
        eventually(lambda: self.logged("state"))
        if habits.get("reports", True):
            eventually(lambda: roost.json("explain", name)["source"] == "OSC 7501")

    def do(self, what, **arguments):
        done = len(self.logged("obeyed"))
        (self.folder / "orders").write_text(json.dumps({"do": what, **arguments}) + "\n")
        if what != "exit":
            eventually(lambda: len(self.logged("obeyed")) > done)

    def becomes(self, state, **arguments):
        self.do("report", state=state, **arguments)
        self.roost.wait(self.name, until="idle" if state == "done" else state)

    def logged(self, kind):
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        return [line for line in map(json.loads, lines) if line["kind"] == kind]

    @property
    def submissions(self):
        return [line["text"] for line in self.logged("submission")]

    @property
    def pastes(self):
        return [line["text"] for line in self.logged("paste")]

    def has(self, *submissions):
        eventually(lambda: len(self.submissions) >= len(submissions))
        assert self.submissions == [*submissions]

    def send(self, text, *options, **more):
        return self.roost.json("send", self.name, text, *options, **more)["id"]


def awaited(roost, name):
    """One that some other command is to start, and the environment that this must be given."""
    return Agent(roost, name, how="harness", options=None), {"MOCK_NAME": name}
