"""What an agent is doing, has said and has cost."""

import pytest

from tests.support.agent import Agent
from tests.support.probe import Probe
from tests.support.roost import eventually

# An agent that reports nothing, and so is read by its screen alone.
RULES = r"""
[[status.screen]]
state = "blocked"
match = '^Do you want to proceed\?\n1\. Yes'

[[status.screen]]
state = "working"
match = '^\* Working'

[[status.screen]]
state = "idle"
match = '^ready\Z'

[input]
box = '^> ?(?P<text>.*)\n(?:ready|\* Working[^>]*)\Z'
"""
CLEAR = "\x1b[2J\x1b[H\x1b[?2004h"


def on_screen(roost, size="80x24"):
    probe = Probe(roost, start=False)
    (roost.state / "harnesses").mkdir(parents=True, exist_ok=True)
    (roost.state / "harnesses" / "drawn.toml").write_text(f'[launch]\nprogram = "{probe.command[0]}"\n{RULES}')
    roost.run("new", "drawn", "--name", "probe", "--size", size, "--", *probe.command[1:])
    probe.print(f"{CLEAR}> \r\nready")
    roost.wait("probe", until="idle")
    return probe


def test_a_menu_in_new_wording_is_not_idle_and_holds_even_a_forced_prompt(roost):
    probe = on_screen(roost)
    probe.print(f"{CLEAR}Shall I go ahead?\r\n1. Surely\r\n2. Never")
    roost.wait("probe", until="unknown")
    key = roost.json("send", "probe", "hello")["id"]
    roost.becomes(key, "held", "unknown")
    roost.run("outbox", "retry", key, "--force")
    roost.becomes(key, "held", "not on screen")
    assert probe.heard == b""


def test_a_program_that_says_nothing_gets_a_prompt_only_by_force_and_not_at_a_question(roost):
    probe = Probe(roost)
    probe.print(f"{CLEAR}Overwrite? [y/N] ")
    roost.wait("probe", match="Overwrite")
    key = roost.json("send", "probe", "hello")["id"]
    roost.becomes(key, "held", "unknown")
    roost.run("outbox", "retry", key, "--force")
    roost.becomes(key, "held", "question")
    probe.print(f"{CLEAR}> ")
    roost.becomes(key, "unconfirmed")
    assert probe.heard.rstrip(b"\r") == b"\x1b[200~hello\x1b[201~"


def test_prose_and_a_quoted_menu_above_the_input_box_are_no_dialog(roost):
    probe, menu = on_screen(roost), "Do you want to proceed?\r\n1. Yes\r\n2. No\r\n"
    probe.print(f"{CLEAR}{menu}")
    roost.wait("probe", until="blocked")
    assert roost.json("explain", "probe")["source"] == "screen"
    probe.print(f"{CLEAR}Would you like to add tests? Say yes.\r\n{menu}> \r\nready")
    roost.wait("probe", until="idle")


@pytest.mark.parametrize("columns", [120, 48, 40, 24])
def test_a_busy_footer_is_never_idle_at_any_width(roost, columns):
    probe, footer = on_screen(roost, f"{columns}x24"), "* Working on the parser (12s · 3.4k tokens · esc to interrupt)"
    for number, shown in enumerate((footer, footer[: columns - 1] + "…", "…" + footer[1 - columns :])):
        probe.print(f"{CLEAR}frame {number}\r\n> \r\n{shown}")
        roost.wait("probe", match=f"frame {number}")
        assert roost.json("explain", "probe")["state"] in ("working", "unknown")


def test_a_sub_tasks_end_is_not_the_sessions(roost):
    agent = Agent(roost)
    agent.becomes("working")
    agent.do("print", text="\x1b]7501;state=done:id=helper\x1b\\printed")
    roost.wait("agent", match="printed")
    assert roost.row("agent")["state"] == "working"


def test_explain_names_the_deciding_evidence_and_hooks_stand_in_for_reports(roost):
    loud, quiet = Agent(roost, "loud", how="harness"), Agent(roost, "quiet", how="harness", reports=False)
    loud.becomes("working")
    for agent in (loud, quiet):
        agent.do("hook", event="done")
    roost.wait("quiet", until="idle")
    said = lambda name: [(each["source"], each["state"]) for each in roost.json("explain", name)["evidence"]]  # noqa: E731
    eventually(lambda: said("loud") == [("OSC 7501", "working"), ("hook", "idle")])
    assert roost.run("explain", "loud").stdout.startswith("loud is working, by OSC 7501")
    quiet.do("hook", event="blocked", text="Run make?")
    roost.wait("quiet", until="blocked")
    assert roost.run("explain", "quiet").stdout.startswith("quiet is blocked (Run make?), by hook")


def test_an_agent_started_by_hand_is_recognised_while_it_runs(roost):
    agent = Agent(roost, how="by hand")
    eventually(lambda: roost.row("agent")["harness"] == "mock")
    assert "may not" in roost.run("keys", "agent", "a", env={"ROOST_SESSION": agent.id}, check=False).stderr
    roost.configure({"outbox.typing-pause": 0})
    roost.becomes(agent.send("hello"), "delivered")
    agent.do("exit")
    eventually(lambda: roost.row("agent")["harness"] == "shell")


def test_answers_transcripts_and_costs_follow_the_conversation_and_outlast_the_session(roost):
    agent = Agent(roost, how="harness")
    assert "no transcript yet" in roost.run("read", "agent", "--last", check=False).stderr
    roost.run("send", "agent", "one", "--wait")
    agent.do("switch", conversation="next")
    for text in ("two", "three"):
        roost.run("send", "agent", text, "--wait")
    eventually(lambda: roost.row("agent")["cost"] == 0.5)
    row = roost.row("agent")
    assert (row["conversation"], row["model"], row["context"], row["window"]) == ("next", "mock", 110, 1000)
    roost.run("daemon", "restart")
    roost.run("close", "agent")
    assert roost.read("agent", "--last") == "Answer to three\n"
    assert roost.read("agent", "--transcript") == "> two\n\nAnswer to two\n\n> three\n\nAnswer to three\n\n"
    usage = roost.json("usage")
    assert (usage["total"]["input"], usage["total"]["cost"]) == (300, 0.75)
    assert [each["session"] for each in usage["session"]] == ["agent"]
    assert [each["project"] for each in usage["project"]] == [str(roost.project)]
    assert "$0.75" in roost.run("usage", "--by", "day").stdout


def test_an_answer_cannot_drive_the_readers_terminal(roost):
    agent = Agent(roost, how="harness")
    agent.do("record", kind="answer", text="a\x1b]52;c;eA==\x07\tb\nc")
    assert roost.read("agent", "--last") == "a\ufffd]52;c;eA==\ufffd\tb\nc\n"
