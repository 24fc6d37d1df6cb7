"""Real agents in a worktree that must be set up first, and side by side in one checkout."""

import json

from tests.agents.model.script import WRITTEN
from tests.support.repository import Repository
from tests.support.roost import eventually


def unasked(cli):
    # Claude Code refuses yolo to root.
    return ("--", *cli.ask_first, "--allowedTools=Write") if cli.name == "claude" else ("--yolo",)


def test_a_first_prompt_waits_for_the_setup_and_its_work_lands(roost, model, cli):
    project = Repository.create(roost, {".gitignore": ".fast-agent/\n"})
    model.subjects["note"] = "note.txt"
    options = "--worktree", "--setup", "echo asking; read answer", "--prompt", "scribble-note", *unasked(cli)
    row = roost.json("new", cli.name, "--name", "api", *options)
    roost.env |= cli.set_up(roost.home, row["cwd"], model.url)  # Which trusts that folder.
    roost.wait("api", "^asking")
    roost.becomes("1", "held", "setting up")
    roost.type("api", "go on")
    eventually(lambda: roost.message("1")["outcome"], 100, every=0.5)
    assert len(model.heard("scribble-note")) == 1
    assert [each["path"] for each in roost.json("diff", "api")["files"]] == ["note.txt"]
    roost.run("land", "api", "--commit")
    assert project.read("note.txt").strip() == WRITTEN


def test_two_of_them_writing_one_file_are_told_of(roost, model, cli):
    model.subjects["note"] = str(roost.project / "note.txt")
    window = roost.console("events", "--json")
    for name in ("one", "two"):
        (roost.project / "note.txt").unlink(missing_ok=True)  # Some refuse to overwrite what they have not read.
        roost.run("new", cli.name, "--name", name, *unasked(cli))
        roost.run("send", name, "scribble-note", "--wait", "--timeout", 80)
    window.until(lambda: b'"clash"' in window.output and window.output.endswith(b"\n"))
    events = map(json.loads, window.output.splitlines())
    assert [each["detail"] for each in events if each["event"] == "clash"] == ["note.txt"]
