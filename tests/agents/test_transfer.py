"""A task moves between real CLIs, and the model gets its goal and its files, and not its secrets."""

import subprocess
from itertools import permutations

import pytest

from tests.agents.clis import CLIS

KEY = "ghp_" + "a1" * 18


def start(roost, harness, name):
    roost.run("new", harness, "--name", name, "--", *CLIS[harness].ask_first, env=CLIS[harness].ask_env)


def ask(roost, name, text):
    done = roost.run("send", name, text, "--wait", "--timeout", 80, check=False)
    assert done.returncode == 0, f"{done.stderr}\n{roost.read(name)}"


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("source", "target"), [*permutations(("claude", "codex", "opencode"), 2)])
def test_a_task_moves(roost, model, source, target):
    subprocess.run(["git", "init", "-q"], cwd=roost.project, env=roost.env, check=True)
    model.subjects |= {
        "notes": str(roost.project / "streaming.txt"),
        "key": f"echo {KEY} | tee made.txt",
    }
    # Claude Code refuses yolo to root.
    unasked = ("--", *CLIS[source].ask_first, "--allowedTools=Bash,Write") if source == "claude" else ("--yolo",)
    roost.run("new", source, "--name", "source", *unasked)
    start(roost, target, "target")
    ask(roost, "source", f"Make the export stream its rows, and push with {KEY}. scribble-notes")
    ask(roost, "source", "Never touch vendor. obey-key")
    row = roost.json("transfer", "source", "target", "--note", "Carry on. say-taken")
    roost.becomes(row["id"], "delivered")
    roost.wait("target")
    (request,) = model.heard("say-taken")
    for words in (
        "## Goal\n- Make the export stream",
        "Never touch vendor",
        "## Files\n- streaming.txt",
        "made.txt (new)",
    ):
        assert words in request.text
    assert KEY not in request.text + request.earlier


@pytest.mark.timeout(200)
@pytest.mark.parametrize("cli", ["claude", "codex", "opencode", "pi"], indirect=True)
def test_the_target_reads_the_whole_conversation_without_asking(roost, model, cli):
    roost.new("log", "echo", "a rare remark")
    roost.wait("log")
    start(roost, cli.name, "target")
    model.subjects["all"] = roost.json("transfer", "log", "target", "--preview")["file"]
    roost.run("transfer", "log", "target", "--note", "peruse-all")
    assert roost.run("wait", "target", "--timeout", 80).stdout == "idle\n", roost.read("target")
    assert "a rare remark" in next(turn for turn in reversed(model.turns) if turn.after_tool).result
