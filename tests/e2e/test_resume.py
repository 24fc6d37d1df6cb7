"""Sessions come back with their ids, their names and their own conversations."""

import os

from tests.support.agent import Agent
from tests.support.roost import eventually


def started(agent, times):
    eventually(lambda: len(agent.logged("start")) == times)
    return agent.logged("start")[-1]


def test_each_agent_comes_back_in_its_own_conversation_and_folder_and_a_missing_one_is_an_error(roost):
    a, b, closed = (Agent(roost, name, how="harness") for name in ("a", "b", "closed"))
    a.do("switch", conversation="c")
    a.do("chdir", folder="/")
    b.do("hook", event="started", conversation="d")
    roost.run("send", "a,b,closed", "hello", "--wait")
    b.do("hook", event="prompt", conversation="d", text="nested")
    roost.run("close", "closed")
    roost.run("shutdown")
    roost.run("daemon", "start")
    assert started(a, 2) | {"at": 0} == {
        "kind": "start",
        "at": 0,
        "arguments": ["--resume", "c"],
        "cwd": str(roost.project),
    }
    assert started(b, 2)["arguments"] == ["--resume", "of-b"]
    assert [(row["id"], row["name"]) for row in roost.json("ls")] == [(a.id, "a"), (b.id, "b")]

    roost.run("shutdown")
    os.unlink(a.folder.parent / "c.jsonl")
    roost.run("daemon", "start")
    started(b, 3)
    assert "its conversation is gone" in roost.row("a")["detail"]
    assert "Failed: a" in roost.run("ls").stdout
    assert "--fresh" in roost.run("resume", "a", check=False).stderr
    roost.run("resume", "a", "--fresh")
    assert started(a, 3)["arguments"] == []
    assert len(closed.logged("start")) == 1


def test_only_one_session_of_a_folder_falls_back_on_the_latest(roost):
    agents = [Agent(roost, name, how="harness", conversation=None) for name in ("a", "b")]
    roost.run("send", "a,b", "hello", "--wait")
    roost.run("shutdown")
    roost.run("daemon", "start")
    assert started(agents[0], 2)["arguments"] == ["--latest"]
    assert "latest may be a's" in roost.row("b")["detail"]


def test_closing_parks_the_queue_and_resume_asks_before_it_is_released(roost):
    agent = Agent(roost, how="harness")
    agent.becomes("working")
    parked = agent.send("parked")
    roost.run("close", "agent")
    roost.becomes(parked, "held", "gone")
    agent.send("sent since")
    assert "1 message is waiting" in roost.run("resume", "agent").stderr
    agent.has("sent since")
    roost.becomes(parked, "held", "parked")
    assert "is running" in roost.run("resume", "agent", check=False).stderr

    roost.run("close", "agent")
    window = roost.console("resume", "agent")
    window.expect(r"Send now\? \[y/N\]")
    window.send("y\r")
    agent.has("sent since", "parked")
    assert roost.row("agent")["id"] == agent.id


def test_a_queue_waits_out_a_crash_and_a_reboot(roost):
    agent = Agent(roost, how="harness")
    roost.run("send", "agent", "one", "--wait")
    agent.do("exit", code=1)
    roost.wait("agent", until="exited")
    agent.send("two")
    assert [each["name"] for each in roost.json("resume")["sessions"]] == ["agent"]
    roost.run("resume", "agent")
    agent.has("one", "two")
    roost.wait("agent")
    agent.becomes("working")
    agent.send("three")
    roost.run("shutdown")
    roost.run("daemon", "start")
    agent.has("one", "two", "three")


def test_a_command_is_run_again_only_when_asked(roost):
    agent = Agent(roost)
    roost.run("shutdown")
    roost.run("daemon", "start")
    assert roost.json("ls") == []
    assert roost.json("resume", "agent")["id"] == agent.id
    started(agent, 2)


def test_a_conversation_in_which_nothing_was_said_is_begun_afresh(roost):
    agent = Agent(roost, how="harness")
    roost.run("send", "agent", "hello", "--wait")
    agent.do("switch", conversation="cleared")
    eventually(lambda: roost.row("agent")["conversation"] == "cleared")
    roost.run("close", "agent")
    roost.run("resume", "agent")
    assert started(agent, 2)["arguments"] == []
