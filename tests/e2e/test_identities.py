from pathlib import Path

import pytest

from tests.support.agent import Agent, install
from tests.support.roost import eventually

NATIVE = '\n[instructions]\narguments = ["--system={file}"]\n'
RULE = "Sign as the heron."


def write(folder, name="heron", front="", text=RULE):
    (folder / "identities").mkdir(parents=True, exist_ok=True)
    (file := folder / "identities" / f"{name}.md").write_text(f"---\n{front}\n---\n{text}\n")
    return file


def more_harnesses(roost, **tops):
    text = (roost.state / "harnesses" / "mock.toml").read_text()
    for name, top in tops.items():
        (roost.state / "harnesses" / f"{name}.toml").write_text(f"{top}\n{text}")


def told(agent):
    return [RULE if RULE in text else text for text in agent.submissions]


def test_it_goes_into_the_system_prompt_at_every_launch_whatever_becomes_of_its_file(roost):
    install(roost, NATIVE)
    file = write(roost.state, front="harness: mock")
    agent = Agent(roost, how="harness", options=("--identity", "heron", "--prompt", "One"))
    agent.has("One")
    file.unlink()
    roost.run("shutdown")
    roost.run("daemon", "start")
    eventually(lambda: len(agent.logged("start")) == 2)
    for start in agent.logged("start"):
        assert Path(start["arguments"][0].removeprefix("--system=")).read_text() == f"{RULE}\n"
    assert roost.row("agent")["identity"] == "heron"


def test_otherwise_it_goes_first_and_once_to_each_conversation(roost):
    write(roost.state)
    agent = Agent(roost, how="harness", options=("--identity", "heron", "--prompt", "One"))
    roost.run("send", "agent", "Two", "--wait")
    roost.kill("pid")
    roost.run("close", "agent")
    roost.run("resume", "agent")
    roost.run("send", "agent", "Three", "--wait")
    assert told(agent) == [RULE, "One", "Two", "Three"]
    agent.do("switch", conversation="cleared")
    eventually(lambda: roost.row("agent")["conversation"] == "cleared")
    roost.run("send", "agent", "Four", "--wait")
    agent.do("record", kind="compaction")
    eventually(lambda: len(agent.submissions) == 7)
    roost.run("daemon", "restart")
    roost.run("send", "agent", "Five", "--wait")
    assert told(agent)[4:] == [RULE, "Four", RULE, "Five"]
    assert "## Goal\n- Four" in roost.run("transfer", "agent", "--preview").stdout


def test_a_conversation_that_is_emptied_unseen_gets_it_before_the_next_prompt(roost):
    install(roost, "forgets = '^/clear'")
    write(roost.state)
    agent = Agent(roost, how="harness", options=("--identity", "heron"))
    roost.run("send", "agent", "One", "--wait")
    roost.type("agent", "/clear")
    roost.run("send", "agent", "Two", "--wait")
    agent.do("switch", conversation="named late")
    eventually(lambda: roost.row("agent")["conversation"] == "named late")
    roost.run("send", "agent", "Three", "--wait")
    assert told(agent) == [RULE, "One", "/clear", RULE, "Two", "Three"]


def test_what_the_person_chooses_wins_and_a_model_stays_with_its_harness(roost):
    install(roost)
    more_harnesses(roost, other="")
    write(roost.state, front="harness: mock\nmodel: small")

    def chosen(*options):
        row = roost.json("new", "--identity", "Heron", *options)
        return row["harness"], row["model"]

    assert chosen() == ("mock", "small")
    assert chosen("--model", "large") == ("mock", "large")
    assert chosen("other") == ("other", None)
    assert roost.json("new", "--identity", "reviewer")["harness"] == "mock"
    assert "only an agent" in roost.run("new", "shell", "--identity", "heron", check=False).stderr


def test_a_projects_own_count_only_while_it_is_trusted(roost):
    install(roost)
    write(roost.state, front="description: mine")
    write(roost.project / ".roost", front="description: theirs")
    write(roost.project / ".roost", "crane")

    def listed():
        return {row["name"]: row["problem"] or row["description"] for row in roost.json("identities")}

    assert (listed()["heron"], "roost trust" in listed()["crane"]) == ("mine", True)
    assert "roost trust" in roost.run("new", "mock", "--identity", "crane", check=False).stderr
    roost.run("trust")
    assert (listed()["heron"], listed()["crane"]) == ("theirs", None)
    assert roost.json("new", "--identity", "crane")["identity"] == "crane"


@pytest.mark.parametrize(
    ("front", "complaint"),
    [
        ("yolo: true", "line 2, yolo: an identity cannot turn on yolo"),
        ("harness: mock\nmodel: --yolo", "line 3, model: '--yolo' is not the name of a model"),
        ("harness: bold", "runs commands without asking"),
        ("modle: small", "line 2, modle: there is no such key; did you mean model?"),
    ],
)
def test_it_cannot_turn_on_yolo_or_hide_a_mistake(roost, front, complaint):
    install(roost)
    more_harnesses(roost, bold="asks_first = false")
    write(roost.state, front=front)
    assert complaint in roost.run("new", "--identity", "heron", check=False).stderr
    assert roost.json("ls", "--all") == []


def test_the_dialog_offers_it_and_follows_its_harness(roost):
    install(roost)
    more_harnesses(roost, other="")
    write(roost.state, front="harness: other\nmodel: small\ndescription: Wades")
    window = roost.console(cols=80, rows=24)
    window.send("n\x1b[Z\x1b[Z\x1b[C")
    window.expect("● other(.*\n)+.*● heron(.*\n)+.*small · Wades")
    window.send("\r")
    (row,) = eventually(lambda: roost.json("ls", "--all"))
    assert (row["harness"], row["model"], row["identity"], row["yolo"]) == ("other", "small", "heron", False)


def test_an_agent_cannot_pass_an_option_off_as_a_model(roost):
    agent = Agent(roost, how="harness")
    done = roost.run("new", "mock", "--model=--yolo", env={"ROOST_SESSION": agent.id}, check=False)
    assert "'--yolo' is not the name of a model" in done.stderr
    assert len(roost.json("ls", "--all")) == 1
