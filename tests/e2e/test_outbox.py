"""When messages go, in what order, and what a person can do about it."""

import json
import os
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from hub.outbox.limits import MARGIN, STAGGER
from tests.support.agent import Agent
from tests.support.roost import eventually


def actors(node):
    return [node, *(each for child in node["children"] for each in actors(child))]


def test_a_scheduled_message_blocks_nothing_and_killing_its_actor_loses_nothing(roost):
    agent = Agent(roost)
    later = agent.send("later", "--in", "3s")
    agent.send("now")
    eventually(lambda: f"send {later}" in roost.run("tree").stdout)
    tree = roost.json("tree", "--kill", f"send {later}")
    assert f"send {later}" in [each["name"] for each in actors(tree)]
    agent.has("now", "later")
    assert agent.logged("submission")[1]["at"] >= datetime.fromisoformat(roost.message(later)["due"]).timestamp()
    assert roost.message(later)["late"] == 0
    eventually(lambda: f"send {later}" not in roost.run("tree").stdout)


@pytest.mark.parametrize("actor", ["courier agent", "session agent"])
def test_killing_an_actor_in_mid_delivery_repeats_nothing(roost, actor):
    agent = Agent(roost, on_paste={"do": "dialog"})
    key = agent.send("first")
    agent.send("second")
    roost.becomes(key, "sending", "dialog")
    roost.run("tree", "--kill", actor)
    agent.do("report", state="idle")
    eventually(lambda: "second" in agent.submissions)
    assert (agent.pastes, agent.logged("approval")) == (["first", "second"], [])
    assert agent.submissions == ["first", "second"][roost.message(key)["state"] == "unconfirmed" :]


def test_a_time_is_read_and_echoed_in_the_callers_zone(roost):
    agent, tokyo = Agent(roost), {"TZ": "Asia/Tokyo"}
    passed = (datetime.now(ZoneInfo("Asia/Tokyo")) - timedelta(minutes=5)).replace(second=0, microsecond=0)
    assert "Asia/Tokyo" in roost.run("send", "agent", "hi", "--at", f"{passed:%H:%M}", env=tokyo).stdout
    (row,) = roost.json("outbox", env=tokyo)
    assert (row["state"], row["due"]) == ("scheduled", (passed + timedelta(days=1)).isoformat())
    roost.run("outbox", "retry", row["id"])
    agent.has("hi")


def test_what_fell_due_in_downtime_goes_out_in_order_and_late_unless_it_has_expired(roost):
    agent = Agent(roost)
    second, first = agent.send("second", "--in", "4"), agent.send("first", "--in", "3")
    stale = agent.send("stale", "--in", "3", "--expire", "0.5")
    last_due = datetime.fromisoformat(roost.message(second)["due"]).timestamp()
    roost.run("daemon", "stop")
    eventually(lambda: time.time() > last_due + 1.5)
    roost.run("daemon", "start")
    agent.has("first", "second")
    roost.becomes(first, "delivered", "late by")
    roost.becomes(stale, "expired", "stopped or asleep")
    assert f"Failed or expired: {stale}" in roost.run("outbox").stdout


def test_a_held_message_expires_with_the_reason_and_a_long_hold_is_announced(roost):
    roost.configure({"outbox.long-hold": 0.3})
    agent = Agent(roost)
    agent.do("dialog")
    with roost.start("events", "--json") as events:
        eventually(lambda: "(events)" in roost.run("tree").stdout)
        key = agent.send("hello", "--expire", "2")
        held = next(event for event in map(json.loads, events.stdout) if event["event"] == "held")
        events.terminate()
    assert (held["id"], held["name"], held["detail"]) == (key, "agent", "blocked on a dialog: Run it?")
    roost.becomes(key, "expired", "dialog")


def test_after_waits_for_the_other_sessions_queued_turns(roost):
    builder, reviewer = Agent(roost, "builder", turn=None), Agent(roost, "reviewer")
    builder.send("one")
    builder.send("two")
    key = reviewer.send("review", "--after", "builder")
    reviewer.send("meanwhile")
    reviewer.has("meanwhile")
    builder.has("one")
    builder.do("finish")
    builder.has("one", "two")
    roost.becomes(key, "scheduled", "after builder")
    builder.do("finish", outcome="error", text="out of memory")
    roost.becomes(key, "held", "out of memory")
    builder.send("again")
    builder.has("one", "two", "again")
    builder.do("finish")
    roost.wait("builder")
    roost.run("daemon", "restart")
    roost.becomes(key, "held", f"roost outbox retry {key}")
    assert reviewer.submissions == ["meanwhile"]
    roost.run("outbox", "release", "reviewer")
    reviewer.has("meanwhile", "review")


def test_after_holds_if_any_of_the_commands_before_it_fails(roost):
    Agent(roost)
    roost.new("sh")
    roost.run("send", "sh", "until [ -e go ]; do sleep 0.05; done; false")
    last = roost.json("send", "sh", "true")["id"]
    waiting = roost.start("send", "agent", "review", "--after", "sh", "--wait")
    eventually(lambda: roost.json("outbox", "--to", "agent"))
    (roost.project / "go").touch()
    assert waiting.wait(30) == 1
    assert "status 1" in waiting.stderr.read()
    roost.becomes(last, "delivered")
    roost.wait("sh")
    assert [row["state"] for row in roost.json("outbox")] == ["held"]


@pytest.mark.parametrize("how", ["close", "shutdown"])
def test_after_holds_if_the_turn_is_cut_off_though_the_session_comes_back(roost, how):
    Agent(roost, "builder", how="harness", turn=None)
    reviewer = Agent(roost, "reviewer", how="harness")
    roost.type("builder", "build")
    roost.wait("builder", until="working")
    key = reviewer.send("review", "--after", "builder")
    for command in (
        (("close", "builder"), ("resume", "builder")) if how == "close" else (("shutdown",), ("daemon", "start"))
    ):
        roost.run(*command)
    roost.wait("builder", until="idle")
    roost.becomes(key, "held", "sends it anyway")
    roost.run("outbox", "retry", key)
    reviewer.has("review")


def test_after_holds_while_an_earlier_prompt_is_unconfirmed(roost):
    builder, reviewer = Agent(roost, "builder", deaf_for=1000), Agent(roost, "reviewer")
    roost.becomes(lost := builder.send("build"), "unconfirmed")
    roost.becomes(reviewer.send("review", "--after", "builder"), "held", "unconfirmed")
    roost.run("outbox", "cancel", lost)
    reviewer.has("review")


def test_a_turn_that_is_done_just_before_its_program_exits_ended_well(roost):
    script = r"s() { printf '\033]7501;state=%s\033\\' $1; }; s idle; read x; s working; read x <go; echo ok; s done"
    os.mkfifo(roost.project / "go")
    roost.new("once", "sh", "-c", script)
    waiting = roost.start("send", "once", "hello", "--wait")
    eventually(lambda: [row["state"] for row in roost.json("outbox", "--all")] == ["delivered"])
    (roost.project / "go").write_text("\n")
    assert (waiting.wait(30), waiting.stdout.read()) == (0, "ok\n")


def test_after_a_command_waits_for_it_to_pass(roost):
    agent = Agent(roost)
    keys = {}
    for name in ("true", "false"):
        roost.new(name, "sh", "-c", f"read go; {name}")
        keys[name] = agent.send(name, "--after", name)
        roost.run("keys", name, "Enter")
    roost.becomes(keys["false"], "held", "exit code 1")
    agent.has("true")


@pytest.mark.parametrize("how", ["command", "harness"])
def test_wait_prints_the_answer_of_its_own_turn(roost, how):
    agent = Agent(roost, how=how, turn=0.3)
    agent.send("first")
    printed = roost.run("send", "agent", "second", "--wait").stdout
    assert "Answer to second" in printed
    assert "first" not in printed


def test_wait_fails_with_the_turn_and_outlasts_the_daemon(roost):
    agent = Agent(roost, how="harness", turn=None)
    waiting = roost.start("send", "agent", "-", "--wait", stdin=subprocess.PIPE)
    waiting.stdin.write("hello\n")
    waiting.stdin.close()
    agent.has("hello")
    roost.becomes("1", "delivered")
    roost.kill("pid")
    agent.do("finish", outcome="error", text="overloaded")
    assert waiting.wait(30) == 1
    assert "overloaded" in waiting.stderr.read()
    assert agent.submissions == ["hello"]


def test_send_and_then_wait_cannot_race(roost):
    agent = Agent(roost, turn=0.2)
    for text in ("one", "two"):
        agent.send(text)
    roost.run("wait", "agent")
    assert [line["state"] for line in agent.logged("state")] == ["idle", *["working", "done"] * 2]


def test_steering_passes_the_queue_only_where_the_harness_takes_it(roost):
    able, unable = Agent(roost, "able", how="harness", turn=None), Agent(roost, "unable", turn=None)
    for agent in (able, unable):
        agent.send("task")
        agent.has("task")
        agent.send("follow-up")
    said = roost.run("send", "able,unable", "steer", "--steer").stdout.splitlines()
    assert ["mid-turn" in line for line in said] == [False, True]
    able.has("task", "steer")
    assert [row["state"] for row in roost.json("outbox", "--to", "unable")] == ["held", "held"]


@pytest.mark.parametrize("setback", ["interrupted", "error"])
def test_after_a_setback_what_was_due_pauses_and_what_is_new_goes(roost, setback):
    roost.configure({"outbox.typing-pause": 0.2})
    agent = Agent(roost, turn=None)
    agent.send("task")
    agent.has("task")
    key = agent.send("paused")
    agent.do("set", turn=0.05)
    roost.run("keys", "agent", "Escape") if setback == "interrupted" else agent.do("finish", outcome="error")
    roost.becomes(key, "held", setback)
    roost.run("daemon", "restart")
    roost.run("send", "agent", "new", "--wait")
    roost.becomes(key, "held", setback)
    roost.type("agent", "mine") if setback == "interrupted" else roost.run("outbox", "release", "agent")
    agent.has("task", "new", *["mine"] * (setback == "interrupted"), "paused")


def test_a_transcript_that_is_ahead_of_the_hooks_does_not_pause_the_queue_a_second_time(roost):
    agent = Agent(roost, how="harness", turn=None)
    agent.send("task")
    agent.has("task")
    key = agent.send("next")
    agent.do("finish", outcome="interrupted")
    roost.becomes(key, "held", "interrupted")
    roost.configure({"outbox.typing-pause": 60})
    roost.run("keys", "agent", "Right")
    roost.run("outbox", "release", "agent")
    agent.do("record", kind="prompt", text="more")
    agent.do("record", kind="usage", id="1", model="later", output=1)
    eventually(lambda: roost.row("agent")["model"] == "later")
    assert "typing" in roost.message(key)["reason"]


def test_messages_can_be_edited_moved_and_cancelled_until_they_are_sent(roost):
    agent = Agent(roost)
    agent.becomes("working")
    one, two, three, four = map(agent.send, ("one", "two", "three", "four"))
    roost.run("outbox", "edit", one, "uno")
    roost.run("outbox", "cancel", two)
    roost.run("outbox", "move", four, "up")
    roost.run("outbox", "move", one, "last")
    roost.run("daemon", "restart")
    agent.do("report", state="idle")
    agent.has("four", "three", "uno")
    roost.wait("agent")
    for action in (("edit", three, "x"), ("cancel", three), ("retry", three)):
        assert "is delivered" in roost.run("outbox", *action, check=False).stderr
    assert "no message has the id" in roost.run("outbox", "cancel", "nine", check=False).stderr


def test_several_targets_get_a_receipt_each(roost):
    left, right = Agent(roost, "left"), Agent(roost, "right")
    right.do("dialog")
    first, second = roost.json("send", "left, right,left", "hello")
    roost.becomes(first["id"], "delivered")
    roost.becomes(second["id"], "held", "dialog")
    assert (left.submissions, right.submissions) == (["hello"], [])


def test_bad_input_is_refused_with_the_cause_and_queues_nothing(roost):
    Agent(roost)
    for arguments, cause in [
        (("nobody", "hi"), "no session is named 'nobody'"),
        (("agent,nobody", "hi"), "no session is named 'nobody'"),
        (("agent", " \n"), "empty"),
        (("agent", "-"), "empty"),
        (("agent", "hi", "--after", ""), "no session is named ''"),
        (("agent", "hi", "--timeout", "5"), "only with --wait"),
        (("agent", "hi", "--expire", "0"), "never be sent"),
        (("agent", "hi", "--at", "2020-01-01T09:00"), "past"),
        (("agent", "hi", "--at", "6"), "morning or evening"),
        (("agent", "hi", "--at", "6pm", "--in", "5m"), "not both"),
        (("agent", "hi", "--in", "soon"), "not a duration"),
        (("agent", "hi", "--after", "nobody"), "no session is named 'nobody'"),
    ]:
        refused = roost.run("send", *arguments, check=False)
        assert refused.returncode
        assert cause in refused.stderr
    for data, cause in [
        (b"x" * (5 << 20), "over 4 MiB"),
        (b"caf\xe9", "not UTF-8"),
        ("hi".encode("utf-16-le"), "UTF-16"),
    ]:
        (file := roost.home / "text").write_bytes(data)
        with file.open("rb") as stdin:
            assert cause in roost.run("send", "agent", "-", stdin=stdin, check=False).stderr
    assert roost.json("outbox", "--all") == []


def test_an_agent_may_prompt_another_but_not_a_shell_and_not_by_force(roost):
    sender, peer = Agent(roost, "sender", how="harness"), Agent(roost, "peer", how="harness")
    roost.new("sh")
    inside = {"ROOST_SESSION": sender.id}
    assert roost.message(peer.send("hello", env=inside))["sender"] == "sender"
    for arguments in (("sh", "true"), ("peer", "hello", "--force")):
        assert "an agent may send only" in roost.run("send", *arguments, env=inside, check=False).stderr


def test_a_first_prompt_goes_through_the_outbox_where_no_argument_takes_it(roost):
    roost.run("new", "--name", "sh", "--prompt", "touch ran")
    roost.run("wait", "sh")
    assert (roost.project / "ran").exists()


# Usage limits


def limited(roost, resets):
    agent = Agent(roost, how="harness", turn=None)
    agent.send("task")
    agent.has("task")
    agent.do("set", turn=0.05)
    agent.send("queued")
    agent.do("finish", outcome="limited", text="You've hit your limit", resets=resets)
    roost.wait("agent", until="limited")
    return agent


def test_a_limit_holds_its_account_and_then_the_turn_and_the_queues_go_on_staggered(roost):
    same, other = Agent(roost, "same", how="harness"), Agent(roost, "other", how="harness", env={"MOCK_ACCOUNT": "2"})
    agent = limited(roost, resets := time.time() + 8)
    roost.becomes(same.send("hello"), "held", "account is limited")
    roost.run("send", "other", "hello", "--wait")
    assert other.logged("submission")[0]["at"] < resets
    roost.kill("pid")
    agent.has("task", "The usage limit has reset. Continue where you left off.", "queued")
    same.has("hello")
    times = agent.logged("submission")[1]["at"], same.logged("submission")[0]["at"]
    assert min(times) > resets + MARGIN
    assert max(times) > resets + MARGIN + STAGGER


def test_a_reset_time_is_read_from_the_agents_words(roost):
    agent = Agent(roost, how="harness")
    agent.do("finish", outcome="limited", text="You've hit your limit · resets 8pm (Asia/Tokyo)")
    (planned,) = eventually(lambda: roost.json("outbox", env={"TZ": "Asia/Tokyo"}))
    assert (planned["sender"], planned["due"][11:16]) == ("roost", "20:00")
    roost.type("agent", "I bought more")
    roost.becomes(planned["id"], "cancelled")


def test_roost_stands_back_where_the_agent_goes_on_by_itself(roost):
    agent = Agent(roost, how="harness", turn=None)
    waiting = roost.start("send", "agent", "task", "--wait")
    agent.has("task")
    agent.do("hook", event="retrying", text="retrying in 2h", resets=time.time() + 7200)
    roost.wait("agent", until="limited")
    agent.do("finish")
    assert (waiting.wait(30), waiting.stdout.read()) == (0, "Answer to task\n")
    assert len(roost.json("outbox", "--all")) == 1


def test_a_setting_leaves_a_limit_to_the_person(roost):
    roost.configure({"outbox.continue-after-limit": "false"})
    same = Agent(roost, "same", how="harness")
    limited(roost, time.time() + 7200)
    roost.run("send", "same", "hello", "--wait")
    assert same.submissions == ["hello"]
    assert [(row["text"], row["state"]) for row in roost.json("outbox")] == [("queued", "held")]
