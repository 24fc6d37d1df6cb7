"""The promise, against each real CLI: fifty prompts in awkward moments reach the model once each."""

import subprocess
import time

import pytest

from hub.outbox.limits import CONTINUE
from tests.agents.model.script import answer
from tests.support.roost import eventually

ROUNDS = 5
PATIENCE = 90


def shaped(tag, number):
    """Short, several lines and 50 KB in turn. Its cue comes last, and its tag stands at both ends."""
    filler = ["", "first\n\n\tsecond 'é' $HOME\nthird\n", "".join(f"line {at:05} of the log\n" for at in range(2300))]
    return f"begin-{tag} {filler[number % 3]}say-{tag}."


class Trial:
    def __init__(self, roost, model, cli):
        self.roost, self.model, self.cli, self.sent = roost, model, cli, {}
        for name, text in cli.shell_files.items():
            (roost.project / name).parent.mkdir(parents=True, exist_ok=True)
            (roost.project / name).write_text(text)
        roost.configure({"outbox.typing-pause": 0.5, "outbox.draft-patience": 2})

    def start(self, name="agent"):
        self.name = name
        self.roost.run("new", self.cli.name, "--name", name, "--", *self.cli.ask_first, env=self.cli.ask_env)

    def send(self, count):
        keys = []
        for _ in range(count):
            text = shaped(tag := f"n{len(self.sent):02}", len(self.sent))
            sender = self.roost.start("send", self.name, "-", stdin=subprocess.PIPE)
            keys.append(sender.communicate(text)[0].split()[1])
            self.sent[tag] = keys[-1], text
        return keys

    def ask(self, text, *options, check=True):
        done = self.roost.run(
            "send", self.name, "--wait", "--timeout", PATIENCE - 10, *options, "--", text, check=False
        )
        assert not check or done.returncode == 0, f"{done.stderr}\n{self.story()}"
        return done

    def story(self):
        return "\n".join(
            self.roost.run(*each).stdout for each in (("outbox",), ("explain", self.name), ("read", self.name))
        )

    def drained(self):
        done = self.roost.run("wait", self.name, "--timeout", PATIENCE - 10, check=False)
        assert (done.stdout, self.roost.json("outbox")) == ("idle\n", []), self.story()

    def held(self, keys, reason):
        for key in keys:
            self.roost.becomes(key, "held", reason)


@pytest.fixture
def trial(roost, model, cli):
    return Trial(roost, model, cli)


def squeezed(text):
    return "".join(text.split())


@pytest.mark.timeout(900)
def test_fifty_prompts_reach_the_model_once_each_and_no_approval_is_answered(trial, roost, model, cli):
    for turn in range(ROUNDS):
        trial.start(name := f"agent-{turn}")
        trial.send(2)
        trial.drained()

        roost.run("send", name, f"stream-busy{turn}")
        eventually(lambda: model.heard(f"stream-busy{turn}"), PATIENCE)  # noqa: B023
        trial.held(trial.send(3), "working")
        model.finish_streams()
        trial.drained()

        roost.run("send", name, f"touch-approved{turn}")
        if cli.approval:
            roost.wait(name, until="blocked")
            trial.held(trial.send(3), "dialog")
            roost.run("keys", name, "Escape")
            roost.wait(name, until="idle")
            roost.run("outbox", "release", name)
        else:  # It has no approvals, so these come during a tool call.
            trial.send(3)
        trial.drained()
        assert (roost.project / f"approved{turn}").exists() == (not cli.approval)

        roost.run("keys", name, "--text", "my own draft")
        roost.wait(name, match="my own draft")
        trial.send(2)
        trial.drained()
        eventually(lambda: roost.json("explain", name)["input_box"] == "draft")
        assert "my own draft" in roost.read(name)
        roost.run("close", name)

    assert len(trial.sent) == 50
    assert model.heard("my own draft") == []
    states = {row["id"]: (row["state"], row["outcome"]) for row in roost.json("outbox", "--all")}
    for tag, (key, text) in trial.sent.items():
        (arrival,) = model.heard(f"begin-{tag}")
        assert squeezed(text) in squeezed(arrival.text), tag
        assert states[key] == ("delivered", "done"), tag


def test_what_looks_like_a_command_arrives_as_a_prompt(trial, roost, model):
    trial.start()
    for text in (
        "/clear say-a",
        "!touch ran; say-b",
        "say-c \\",
        "say-d @src",
        "say-e $name",
        "- say-f\n- two",
        "exit",
    ):
        trial.ask(text)
        assert text in model.turns[-1].text
    assert not (roost.project / "ran").exists()


def test_answers_costs_and_the_conversation_survive_a_kill_and_a_shutdown(trial, roost, model, cli):
    trial.start()
    assert trial.ask("say-one").stdout == f"{answer('one')}\n"
    roost.kill("pid")
    assert trial.ask("say-two").stdout == f"{answer('two')}\n"
    before = eventually(lambda: (row := roost.row("agent"))["context"] and row)
    roost.run("shutdown")
    roost.run("daemon", "start")
    assert trial.ask("say-three").stdout == f"{answer('three')}\n"
    assert [roost.row("agent")[key] for key in ("id", "conversation")] == [before["id"], before["conversation"]]
    assert roost.read("agent", "--last") == f"{answer('three')}\n"
    assert [line for line in roost.read("agent", "--transcript").split("\n") if line.startswith(">")] == [
        "> say-one",
        "> say-two",
        "> say-three",
    ]
    eventually(lambda: roost.json("usage")["total"]["output"] >= 120)


def test_started_by_hand_it_is_recognised_and_takes_a_paste_line_by_line(trial, roost, model, cli):
    roost.new(name := "agent")
    trial.name = name
    roost.wait(name, until="idle")
    roost.type(
        name, "fast-agent go" if cli.name == "fast-agent" else f"{cli.name}{' --no-daemon' * (cli.name == 'codex')}"
    )
    eventually(lambda: roost.row(name)["harness"] == cli.name)
    assert trial.ask("say-one").stdout == f"{answer('one')}\n"
    trial.send(3)
    trial.drained()
    for tag, (_, text) in trial.sent.items():
        (arrival,) = model.heard(f"begin-{tag}")
        assert squeezed(text) in squeezed(arrival.text), tag


def test_an_error_fails_the_wait_and_an_interrupt_pauses_the_queue(trial, roost, model, cli):
    trial.start()
    roost.run("send", "agent", "stream-long")
    eventually(lambda: model.heard("stream-long"), PATIENCE)
    roost.wait("agent", until="working")
    (key,) = trial.send(1)
    roost.run("keys", "agent", *{"fast-agent": ["C-c"]}.get(cli.name, ["Escape"]))
    if cli.name == "opencode":
        roost.wait("agent", match="again to interrupt")
        roost.run("keys", "agent", "Escape")
    roost.becomes(key, "held", "interrupted")
    roost.run("outbox", "cancel", key)
    failed = trial.ask("fail-badly", check=False)
    assert failed.returncode == 1, trial.story()
    # fast-agent writes nothing down of a turn that fails.
    assert ("unconfirmed" if cli.name == "fast-agent" else "hit an error") in failed.stderr


def test_a_limit_is_waited_out_or_left_to_whoever_will(trial, roost, model, cli):
    trial.start()
    trial.ask("say-first")
    model.resets = time.time() + 7200
    roost.run("send", "agent", "limit-now")
    (key,) = trial.send(1)
    roost.becomes(key, "held")
    roost.run("wait", "agent", "--until", "limited", "--timeout", 40, check=False)
    assert (roost.row("agent")["state"], roost.message(key)["state"]) == ("limited", "held"), trial.story()


@pytest.mark.parametrize("cli", ["codex"], indirect=True)
@pytest.mark.timeout(240)
def test_a_turn_that_a_limit_cut_short_is_continued_when_it_lifts(trial, roost, model):
    trial.start()
    trial.ask("say-first")
    model.resets = time.time() // 60 * 60 + (60 if time.time() % 60 < 45 else 120)  # Codex tells the minute only.
    roost.run("send", "agent", "limit-now")
    (key,) = trial.send(1)
    roost.wait("agent", until="limited")
    eventually(lambda: roost.message(key)["outcome"] == "done", 150, every=1)
    assert [CONTINUE in turn.text for turn in model.turns[-2:]] == [True, False]
