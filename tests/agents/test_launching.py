"""Each launch definition, against the CLI that it describes."""

import re
import tomllib
from fnmatch import filter as matching
from importlib.resources import files

import msgspec
import pytest

from harnesses.definition import Harness
from tests.agents.clis import EVERY_CLI
from tests.agents.model.script import answer
from tests.agents.person import attach, see_answer, submit


def definition(name):
    text = files("harnesses").joinpath("definitions", f"{name}.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), Harness)


def only(condition):
    """Run a test for the CLIs that, with their definitions, meet the condition."""
    names = [name for name, cli in EVERY_CLI.items() if condition(cli, definition(name))]
    return pytest.mark.parametrize("cli", names, indirect=True)


def first_answer(roost, cli, tag):
    # The wait includes the start, which takes OpenCode over 30 s on a busy machine.
    done = roost.run("wait", cli.name, "--match", re.escape(answer(tag)), "--timeout", 80, check=False)
    assert done.returncode == 0, f"{done.stderr}\n{roost.read(cli.name)}"


@pytest.mark.parametrize("cli", EVERY_CLI, indirect=True)
def test_a_typed_prompt_reaches_the_chosen_model_once(roost, model, cli):
    roost.run("new", cli.name, "--name", cli.name, "--model", f"{cli.provider}chosen-model")
    window = attach(roost, cli.name)

    submit(window, "say-plum")

    see_answer(roost, window, cli.name, "plum")
    assert [(turn.api, turn.model) for turn in model.heard("say-plum")] == [(cli.api, "chosen-model")]


@only(lambda cli, harness: harness.launch.prompt)
def test_a_first_prompt_reaches_the_model(roost, model, cli):
    roost.run("new", cli.name, "--name", cli.name, "--prompt", "please say-date")

    first_answer(roost, cli, "date")
    assert len(model.heard("please say-date")) == 1


@only(lambda cli, harness: harness.launch.prompt)
def test_a_first_prompt_that_looks_like_an_option_reaches_the_chosen_model(roost, model, cli):
    roost.run("new", cli.name, "--name", cli.name, "--prompt=-x say-date", "--model", f"{cli.provider}chosen-model")

    first_answer(roost, cli, "date")
    assert [turn.model for turn in model.heard("-x say-date")] == ["chosen-model"]


@only(lambda cli, harness: not harness.asks_first)
def test_a_harness_that_does_not_ask_first_runs_a_command_unasked(roost, cli):
    for name, text in cli.shell_files.items():
        (roost.project / name).parent.mkdir(parents=True)
        (roost.project / name).write_text(text)
    roost.run("new", cli.name, "--name", cli.name)
    window = attach(roost, cli.name)

    submit(window, "touch-kiwi")

    see_answer(roost, window, cli.name, "kiwi")
    assert (roost.project / "kiwi").exists()


@only(lambda cli, harness: cli.approval and not cli.reports_state)
def test_without_yolo_a_command_waits_for_approval(roost, cli):
    roost.run("new", cli.name, "--name", cli.name, env=cli.ask_env)
    window = attach(roost, cli.name)

    submit(window, "touch-kiwi")

    window.expect(cli.approval)
    assert not (roost.project / "kiwi").exists()


@only(lambda cli, harness: not cli.reports_state)
def test_with_yolo_a_command_runs_and_sees_the_markers(roost, cli):
    harness = definition(cli.name)
    roost.run("new", cli.name, "--name", cli.name, *(["--yolo"] if harness.launch.yolo else []), env=cli.ask_env)
    window = attach(roost, cli.name)

    submit(window, "env-kiwi")

    see_answer(roost, window, cli.name, "kiwi")
    seen = dict(line.partition("=")[::2] for line in (roost.project / "kiwi").read_text().splitlines())
    assert [marker for marker in harness.environment.markers if not matching(seen, marker)] == []
    assert harness.environment.imposed.items() <= seen.items()


@only(lambda cli, harness: harness.launch.shelf)
def test_an_agent_reads_its_shelf_without_a_dialog(roost, model, cli):
    session = roost.json("new", cli.name, "--name", cli.name, "--", *cli.ask_first)
    (notes := roost.state / "state/shelves" / session["id"] / "notes").write_text("Quinces ripen late.\n")
    model.subjects = {"notes": str(notes)}

    done = roost.run("send", cli.name, "peruse-notes", "--wait", "--timeout", 45, check=False)

    assert done.returncode == 0, f"{done.stderr}\n{roost.read(cli.name)}"
    assert "Quinces ripen late." in model.turns[-1].result
