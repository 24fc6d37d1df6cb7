"""A prompt arrives once, or the person is told why it did not."""

import os
import shutil
import subprocess

import pytest

from tests.support.agent import Agent, install
from tests.support.roost import eventually

LINES = "\n".join(f"line {number}" for number in range(120))


@pytest.fixture(params=[True, False], ids=["echo", "silent"])
def echo(request):
    return request.param


def test_a_prompt_for_an_agent_that_is_already_idle_arrives_with_evidence(roost, echo):
    agent = Agent(roost, echo=echo)
    message = roost.becomes(agent.send("hello"), "delivered")
    assert (agent.submissions, len(agent.logged("enter"))) == (["hello"], 1)
    assert "OSC 7501" in message["evidence"]
    roost.wait("agent")
    assert roost.json("outbox") == []


def test_a_swallowed_enter_is_pressed_again_and_the_text_is_not_pasted_again(roost, echo):
    agent = Agent(roost, echo=echo, deaf_for=0.8)
    roost.becomes(agent.send(LINES), "delivered")
    assert agent.submissions == agent.pastes == [LINES]


def test_an_earlier_turn_is_no_receipt_and_does_not_end_the_wait(roost):
    agent = Agent(roost, deaf_for=1000)
    agent.becomes("working")
    waiting = roost.start("send", "agent", "hello", "--wait")
    eventually(lambda: [row["state"] for row in roost.json("outbox")] == ["held"])
    agent.do("report", state="done")
    assert waiting.wait(60) == 1
    assert "unconfirmed" in waiting.stderr.read()
    assert agent.pastes == ["hello"]
    agent.becomes("working")
    agent.becomes("done")
    assert [row["state"] for row in roost.json("outbox")] == ["unconfirmed"]


def test_an_unconfirmed_prompt_is_not_sent_again_and_is_not_glued_to_the_next(roost, echo):
    agent = Agent(roost, echo=echo, deaf_for=1000)
    first = agent.send("first")
    roost.becomes(first, "unconfirmed")
    agent.do("set", deaf_for=0)
    roost.becomes(agent.send("second"), "delivered")
    assert (agent.submissions, roost.message(first)["state"]) == (["second"], "unconfirmed")
    roost.run("outbox", "retry", first)
    agent.has("second", "first")


def test_an_unconfirmed_prompt_is_not_glued_to_the_next_after_a_restart_either(roost, echo):
    agent = Agent(roost, echo=echo, deaf_for=1000)
    roost.becomes(agent.send("first"), "unconfirmed")
    roost.kill("pid")
    agent.do("set", deaf_for=0)
    agent.send("second")
    agent.has("second")


def test_evidence_of_a_text_is_none_of_what_it_was_edited_to(roost):
    agent = Agent(roost, how="harness", receipts=False)
    roost.becomes(key := agent.send("old"), "unconfirmed")
    roost.run("outbox", "edit", key, "new")
    agent.do("acknowledge", text="old")
    agent.do("set", receipts=True)
    roost.run("send", "agent", "next", "--wait")
    assert roost.message(key)["state"] == "unconfirmed"


def test_a_persons_enter_on_an_unconfirmed_paste_delivers_it(roost):
    agent = Agent(roost, deaf_for=1000)
    key = agent.send("first")
    roost.becomes(key, "unconfirmed", "still in the input box")
    agent.do("set", deaf_for=0)
    roost.run("keys", "agent", "Enter")
    roost.becomes(key, "delivered")


def test_with_hooks_only_its_own_text_is_a_receipt_however_late(roost):
    agent = Agent(roost, how="harness")
    assert "hook" in roost.becomes(agent.send("same"), "delivered")["evidence"]
    agent.do("set", receipts=False)
    key = agent.send("same")
    roost.becomes(key, "unconfirmed")
    agent.do("acknowledge", text="the same and more")
    agent.do("finish")
    roost.wait("agent")
    assert roost.message(key)["state"] == "unconfirmed"
    agent.do("acknowledge", text=" same\n")
    roost.becomes(key, "delivered")
    assert agent.submissions == ["same", "same"]


@pytest.mark.parametrize(
    ("text", "arrives"), [("a\nb\nc", "a\nb\nc"), ("a\x1b[201~\rb", "a [201~\nb"), ("é\t😀\r\n", "é\t😀")]
)
def test_any_text_is_one_paste_and_one_submission(roost, text, arrives):
    agent = Agent(roost)
    roost.becomes(agent.send(text), "delivered")
    assert agent.pastes == agent.submissions == [arrives]


def test_a_large_text_is_written_whole_and_enter_waits_until_it_has_been_read(roost):
    agent, text = Agent(roost), "0123456789 é\n" * 100_000 + "end"
    agent.do("set", reading=False)
    sender = roost.start("send", "agent", "-", stdin=subprocess.PIPE)
    sender.communicate(text)
    roost.becomes("1", "sending", "not reading")
    agent.do("set", reading=True)
    roost.becomes("1", "delivered")
    assert agent.submissions == [text]


def test_lines_are_not_sent_to_a_program_that_takes_no_pastes(roost):
    agent = Agent(roost)
    agent.do("print", text="\x1b[?2004l")
    roost.becomes(agent.send("a\nb"), "held", "not taking pastes")
    agent.do("print", text="\x1b[?2004h")
    agent.has("a\nb")


# Dialogs and shells


def test_nothing_is_typed_into_a_dialog_even_by_force(roost):
    agent = Agent(roost)
    agent.do("dialog")
    roost.becomes(agent.send("hello", "--force"), "held", "dialog: Run it?")
    assert agent.pastes == agent.logged("enter") == []
    agent.do("report", state="idle")
    agent.has("hello")


def test_a_dialog_between_the_paste_and_the_enter_is_waited_out(roost, echo):
    agent = Agent(roost, echo=echo, on_paste={"do": "dialog"})
    key = agent.send("hello")
    roost.becomes(key, "sending", "dialog")
    assert agent.logged("enter") == []
    agent.do("report", state="idle")
    roost.becomes(key, "delivered")
    assert (agent.pastes, agent.submissions, agent.logged("approval")) == (["hello"], ["hello"], [])


def test_a_paste_that_waits_for_a_dialog_can_be_cancelled(roost):
    agent = Agent(roost, on_paste={"do": "dialog"})
    key = agent.send("never")
    roost.becomes(key, "sending", "dialog")
    roost.run("outbox", "cancel", key)
    agent.do("report", state="idle")
    agent.send("next")
    agent.has("next")


def test_a_paste_that_waits_for_a_dialog_expires(roost):
    agent = Agent(roost, on_paste={"do": "dialog"})
    roost.becomes(agent.send("never", "--expire", 3), "expired", "dialog")
    agent.do("report", state="idle")
    agent.send("next")
    agent.has("next")


def test_a_dialog_after_a_swallowed_enter_gets_no_second_one(roost):
    agent = Agent(roost, deaf_for=1000)
    key = agent.send("hello")
    eventually(lambda: agent.logged("enter"))
    agent.do("dialog")
    roost.becomes(key, "unconfirmed")
    assert agent.logged("approval") == []


def test_a_sub_task_that_waits_for_a_person_holds_messages_but_is_not_the_sessions_state(roost):
    agent = Agent(roost)
    agent.do("print", text="\x1b]7501;state=blocked:id=helper:kind=question\x1b\\")
    roost.becomes(agent.send("hello"), "held", "sub-task")
    assert roost.row("agent")["state"] == "idle"
    agent.do("print", text="\x1b]7501;state=clear:id=helper\x1b\\")
    agent.has("hello")


def test_an_agent_that_exits_after_the_paste_leaves_its_shell_no_enter(roost):
    agent = Agent(roost, how="shell", on_paste={"do": "exit"})
    roost.becomes(agent.send("touch ran"), "failed", "Enter was not pressed")
    roost.becomes(agent.send("touch ran", "--force"), "held", "exited to the shell")
    assert not (roost.project / "ran").exists()


@pytest.mark.parametrize(("how", "then"), [("shell", ""), ("script", "; exec bash --norc")])
def test_an_agent_that_dies_in_the_middle_of_a_paste_leaves_its_shell_no_line_to_run(roost, how, then):
    agent = Agent(roost, how=how, then=then, on_input={"do": "exit"})
    roost.becomes(agent.send("\n".join(["touch ran"] * 2000)), "failed", "Enter was not pressed")
    roost.run("keys", "agent", "C-c")
    roost.type("agent", "echo $((6 * 7))")
    roost.wait("agent", match="^42")
    assert not (roost.project / "ran").exists()


def test_many_lines_reach_an_agent_in_a_shell_as_one_paste(roost):
    agent = Agent(roost, how="shell")
    roost.becomes(agent.send(LINES), "delivered")
    assert agent.submissions == agent.pastes == [LINES]


@pytest.mark.parametrize("how", ["shell", "script"])
def test_what_a_dead_agent_said_does_not_count_for_the_program_after_it(roost, how):
    agent = Agent(roost, how=how, then="; sh -c 'echo Type a name; head -c1 >answer'")
    agent.do("exit")
    roost.wait("agent", match="Type a name")
    key = agent.send("hello")
    roost.becomes(key, "held", "working" if how == "shell" else "unknown")
    assert (roost.project / "answer").read_text() == ""


@pytest.mark.parametrize("by", ["keys", "send"])
def test_a_prompt_for_an_agent_that_fails_to_start_is_not_run_by_the_shell(roost, by):
    roost.configure({"outbox.typing-pause": 0})
    install(roost)
    (roost.bin / "mock-agent").unlink()
    roost.new("sh")
    roost.wait("sh", until="idle")
    roost.type("sh", "cd . && mock-agent") if by == "keys" else roost.run("send", "sh", "A=1 mock-agent")
    failed = roost.run("send", "sh", "touch ran", "--wait", check=False)
    assert "exited to the shell" in failed.stderr
    assert not (roost.project / "ran").exists()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_nothing_is_added_to_a_persons_unfinished_command(roost, shell):
    if not (path := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    (roost.home / ".zshrc").touch()
    roost.configure({"outbox.typing-pause": 0})
    roost.new("sh", env={"SHELL": path})
    roost.wait("sh", until="idle")
    roost.type("sh", "echo 'one")
    key = roost.json("send", "sh", "cat out")["id"]
    roost.becomes(key, "held", "unfinished command")
    roost.type("sh", "two' > out")
    roost.becomes(key, "delivered")
    assert (roost.project / "out").read_text() == "one\ntwo\n"


def test_a_prompt_for_an_agent_never_reaches_its_shell_and_holds_up_no_command(roost):
    roost.configure({"outbox.typing-pause": 0})
    agent = Agent(roost, how="shell")
    agent.becomes("working")
    key = agent.send("touch ran")
    agent.do("exit")
    roost.becomes(key, "held", "exited to the shell")
    roost.run("keys", "agent", "C-c")
    roost.type("agent", "true")
    assert roost.run("send", "agent", "echo mine", "--wait").stdout == "mine\n"
    assert roost.message(key)["state"] == "held"
    assert not (roost.project / "ran").exists()


def test_what_was_sent_to_an_unknown_agent_does_not_reach_its_shell_either(roost):
    roost.configure({"outbox.typing-pause": 0})
    agent = Agent(roost, how="shell", reports=False)
    roost.wait("agent", match="^>")
    key = agent.send("touch ran")
    agent.do("exit")
    roost.becomes(key, "held", "exited to the shell")
    assert roost.run("send", "agent", "ls", "--wait").stdout == ""


def test_a_command_that_falls_back_on_a_shell_gets_no_prompt(roost):
    script = r"printf '\033]7501;state=idle\033\\'; exec bash --norc"
    roost.new("agent", "sh", "-c", script)
    roost.wait("agent", match=r"bash.*[$#]")
    roost.becomes(roost.json("send", "agent", "touch ran")["id"], "held", "exited to the shell")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "dash"])
def test_a_shell_runs_each_text_at_its_next_prompt(roost, shell):
    if not (path := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    (roost.home / ".zshrc").touch()
    roost.new("sh", env={"SHELL": path})
    roost.run("send", "sh", "sleep 0.3; echo one >> out")
    roost.run("send", "sh", "echo two >> out")
    assert roost.run("send", "sh", "cat out", "--wait").stdout == "one\ntwo\n"


def test_a_shell_gets_nothing_while_its_start_up_files_run(roost):
    (roost.home / ".bashrc").write_text("until [ -e go ]; do echo waiting; read -t 0.1 <> fifo; done\n")
    os.mkfifo(roost.project / "fifo")
    roost.new("sh")
    roost.wait("sh", match="(waiting\n){3}")
    key = roost.json("send", "sh", "true")["id"]
    roost.becomes(key, "held")
    (roost.project / "go").touch()
    roost.becomes(key, "delivered")


def test_a_command_that_fails_or_is_incomplete_says_so(roost):
    roost.new("sh")
    failed = roost.run("send", "sh", "echo before; (exit 3)", "--wait", check=False)
    assert (failed.returncode, failed.stdout) == (1, "before\n")
    assert "status 3" in failed.stderr
    assert "unclosed quote" in roost.run("send", "sh", "echo it's", "--wait", check=False).stderr
    assert "a part of it ran" in roost.run("send", "sh", "true\necho it's", "--wait", check=False).stderr
    assert roost.run("send", "sh", "echo 'a\nb'", "--wait").stdout == "a\nb\n"
    assert "as a shell command" in roost.run("send", "sh", "ls", "--in", "1h").stdout


# Drafts


def test_a_draft_holds_a_message_until_it_is_erased_and_a_hint_does_not(roost, echo):
    roost.configure({"outbox.typing-pause": 0.3})
    agent = Agent(roost, echo=echo, hint="Try this")
    roost.run("keys", "agent", "--text", "half")
    key = agent.send("hello", "--in", "0.1")
    roost.becomes(key, "held", "draft")
    roost.run("keys", "agent", *["BSpace"] * 3)
    roost.becomes(key, "held", "draft")
    assert agent.pastes == []
    roost.run("keys", "agent", "BSpace")
    agent.has("hello")


def test_a_draft_whose_enter_was_swallowed_is_still_a_draft(roost):
    roost.configure({"outbox.typing-pause": 0})
    agent = Agent(roost, deaf_for=1e12)
    roost.run("keys", "agent", "--text", "half")
    roost.wait("agent", match="half")
    roost.run("keys", "agent", "Enter")
    roost.becomes(agent.send("hello"), "held", "draft")
    agent.do("set", deaf_for=0)
    roost.run("keys", "agent", "Enter")
    agent.has("half", "hello")


def test_nothing_is_sent_just_after_a_persons_key(roost):
    roost.configure({"outbox.typing-pause": 60})
    agent = Agent(roost)
    roost.run("keys", "agent", "Left")
    key = agent.send("hello")
    roost.becomes(key, "held", "typing")
    roost.run("outbox", "retry", key, "--force")
    agent.has("hello")


def test_a_draft_is_still_known_after_the_daemon_is_killed(roost, echo):
    roost.configure({"outbox.typing-pause": 0})
    agent = Agent(roost, echo=echo)
    roost.run("keys", "agent", "--text", "half")
    key = agent.send("hello")
    roost.becomes(key, "held", "draft")
    roost.kill("pid")
    roost.becomes(key, "held", "draft")
    roost.run("keys", "agent", "Enter")
    agent.has("half", "hello")


def test_a_forgotten_draft_makes_way_and_comes_back(roost):
    roost.configure({"outbox.typing-pause": 0, "outbox.draft-patience": 1})
    agent = Agent(roost)
    roost.run("keys", "agent", "--text", "half")
    agent.send("one")
    agent.send("two")
    agent.has("one", "two")
    roost.wait("agent", match="^> half$", until="idle")
    roost.type("agent", " done")
    agent.has("one", "two", "half done")


def test_a_draft_that_cannot_be_read_exactly_is_left_alone(roost):
    roost.configure({"outbox.typing-pause": 0, "outbox.draft-patience": 0})
    agent = Agent(roost)
    roost.run("keys", "agent", "Left", "--text", "half")
    roost.becomes(agent.send("hello", "--force"), "held", "cannot be put aside")
    roost.run("keys", "agent", "Enter")
    agent.has("half", "hello")


def test_keys_that_a_dialog_or_a_command_used_up_are_no_draft(roost):
    roost.configure({"outbox.typing-pause": 0})
    agent = Agent(roost)
    agent.do("dialog")
    roost.wait("agent", until="blocked")
    roost.run("keys", "agent", "y")
    agent.do("report", state="idle")
    agent.send("hello")
    agent.has("hello")
    roost.new("sh")
    roost.run("send", "sh", "stty -icanon -echo; head -c1 >/dev/null; stty sane")
    eventually(lambda: roost.row("sh")["detail"] == "head")
    roost.run("keys", "sh", "q")
    assert roost.run("send", "sh", "echo hi", "--wait", "--timeout", 20).stdout == "hi\n"


def test_what_was_typed_ahead_at_a_shell_is_a_draft(roost):
    roost.configure({"outbox.typing-pause": 0})
    roost.new("sh")
    roost.run("send", "sh", "until [ -e go ]; do sleep 0.05; done")
    roost.wait("sh", until="working")
    roost.run("keys", "sh", "--text", "rm -rf ")
    key = roost.json("send", "sh", "echo hi")["id"]
    (roost.project / "go").touch()
    roost.becomes(key, "held", "draft")


# The daemon's death


def test_a_queue_survives_a_restart_in_order(roost):
    agent = Agent(roost)
    agent.becomes("working")
    for text in ("one", "two", "three"):
        agent.send(text)
    roost.run("daemon", "restart")
    agent.do("report", state="idle")
    agent.has("one", "two", "three")


DIE_AT = """
import inspect, os, pathlib
from hub.outbox import hands, outbox
def dying(owner, name, when, after):
    real, flag = getattr(owner, name), pathlib.Path(os.environ["HOME"], "died")
    def die(*args):
        if when(*args) and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), 9)
    def plain(self, *args):
        after or die(*args)
        real(self, *args)
        die(*args)
    async def slow(self, *args):
        after or die(*args)
        result = await real(self, *args)
        die(*args)
        return result
    setattr(owner, name, slow if inspect.iscoroutinefunction(real) else plain)
def saving(state):
    return lambda changed: any(each.state == state for each in changed)
"""


@pytest.mark.parametrize("how", ["command", "harness"])
@pytest.mark.parametrize(
    ("step", "after"),
    [
        ("outbox.Outbox, '_save', saving('queued')", False),
        ("outbox.Outbox, '_save', saving('queued')", True),
        ("hands.Hands, 'paste', lambda *_: True", False),
        ("hands.Hands, 'paste', lambda *_: True", True),
        ("hands.Hands, 'submit', bool", False),
        ("hands.Hands, 'submit', bool", True),
        ("outbox.Outbox, '_save', saving('delivered')", False),
    ],
)
def test_whenever_the_daemon_is_killed_a_prompt_arrives_once_or_is_unconfirmed(roost, how, step, after):
    roost.env |= roost.patched(f"{DIE_AT}dying({step}, {after})\n")
    agent = Agent(roost, how=how)
    key = agent.send("first")
    roost.becomes(agent.send("second"), "delivered")
    assert (roost.home / "died").exists()
    assert agent.submissions in (["first", "second"], ["second"])
    assert agent.pastes.count("first") <= 1
    state, arrived = roost.message(key)["state"], "first" in agent.submissions
    assert state == "unconfirmed" or (state == "delivered" and arrived)
    assert len(roost.json("outbox", "--all")) == 2
    if how == "harness":
        assert (state == "delivered") == arrived
