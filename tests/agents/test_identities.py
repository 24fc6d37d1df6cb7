"""An identity reaches each real CLI's model, and stays with it."""

import pytest

from tests.agents.clis import EVERY_CLI
from tests.agents.test_launching import definition
from tests.support.roost import eventually

MOTTO = "Always sign as the heron."
TEXT = f'- "Quotes", a \\ and {{file}} stay 🐦.\n\n{MOTTO}'
# What begins a new conversation, and what compacts one.
COMMANDS = {
    "claude": ("/clear", "/compact"),
    "codex": ("/new", "/compact"),
    "copilot": ("/clear", "/compact"),
    "gemini": ("/clear", None),
    "opencode": ("/new", "/compact"),
    "pi": ("/new", "/compact"),
    "qwen": ("/clear", None),
    "fast-agent": ("/session new", None),
}


def times_told(roost, model, tag):
    done = roost.run("send", "bird", f"say-{tag}", "--wait", "--timeout", 80, check=False)
    assert done.returncode == 0, f"{done.stderr}\n{roost.read('bird')}"
    return model.heard(f"say-{tag}")[-1].request.count(MOTTO)


def command(roost, line):
    roost.run("keys", "bird", f"--text={line}")
    roost.wait("bird", match=line)
    roost.run("keys", "bird", "End")
    roost.run("keys", "bird", "Enter")


@pytest.fixture
def bird(roost, model, cli):
    (roost.state / "identities").mkdir(parents=True)
    front = f"harness: {cli.name}\nmodel: {cli.provider}chosen-model"
    (roost.state / "identities" / "heron.md").write_text(f"---\n{front}\n---\n{TEXT}\n")
    roost.run("new", cli.name, "--name", "bird", "--identity", "heron", "--prompt", "say-first")
    roost.run("wait", "bird", "--match", "Answer to first", "--timeout", 90)
    (first,) = model.heard("say-first")
    assert (first.model, first.request.count(MOTTO)) == ("chosen-model", 1)
    assert (MOTTO in first.earlier) == (definition(cli.name).instructions is None)


@pytest.mark.timeout(300)
@pytest.mark.usefixtures("bird")
@pytest.mark.parametrize("cli", EVERY_CLI, indirect=True)
def test_it_holds_through_a_reboot_and_a_new_conversation(roost, model, cli):
    assert times_told(roost, model, "second") == 1
    (roost.state / "identities" / "heron.md").unlink()
    roost.run("shutdown")
    roost.run("daemon", "start")
    assert times_told(roost, model, "rebooted") == 1
    command(roost, COMMANDS[cli.name][0])
    eventually(lambda: "Answer to rebooted" not in roost.read("bird") or cli.name == "fast-agent")
    assert times_told(roost, model, "cleared") == 1
    assert "say-rebooted" not in model.heard("say-cleared")[-1].earlier


@pytest.mark.timeout(300)
@pytest.mark.usefixtures("bird")
@pytest.mark.parametrize("cli", [name for name, (_, compact) in COMMANDS.items() if compact], indirect=True)
def test_it_holds_through_a_compaction(roost, model, cli):
    assert times_told(roost, model, "second") == 1
    command(roost, COMMANDS[cli.name][1])
    roost.wait("bird", match="(?i)compacted|compaction")
    assert times_told(roost, model, "compacted") >= 1
