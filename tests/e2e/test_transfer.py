import subprocess
from pathlib import Path

import pytest

from hub.context.notes import ASK_FOR_BRIEF
from tests.support.agent import Agent
from tests.support.roost import eventually

KEY = "ghp_" + "a1" * 18
GOAL = "Make the export stream its rows"


@pytest.fixture
def source(roost):
    agent = Agent(roost, "api", how="harness", env={"MY_TOKEN": "only-in-its-environment"})
    roost.run("send", "api", GOAL, "--wait")
    agent.do("tool", name="Edit", arguments={"file_path": "export.py"})
    agent.do("tool", name="Bash", arguments={"command": "env"}, output=f"{KEY} only-in-its-environment")
    return agent


def arrival(roost, agent, *arguments):
    count = len(agent.submissions)
    row = roost.json("transfer", *arguments)
    eventually(lambda: len(agent.submissions) > count)
    assert agent.submissions[count:] == [row["text"]]
    return row


def test_a_hand_off_arrives_masked_with_the_repository_and_a_file_and_leaves_its_source_alone(roost, source):
    (roost.project / "export.py").write_text("old\n")
    for line in ("init -qb topic", "add .", "-c user.name=a -c user.email=a@example.com commit -qm Start"):
        subprocess.run(["git", *line.split()], cwd=roost.project, env=roost.env, check=True)
    (roost.project / "export.py").write_text("new\nlines\n")
    (roost.project / "by shell.txt").touch()
    target, screen = Agent(roost, "review"), roost.read("api", "--scrollback")
    row = arrival(roost, target, "api", "review", "--note", "Review it")
    for words in (GOAL, "export.py (+2 -1)", "branch topic", "by shell.txt (new)", "The user's note: Review it"):
        assert words in row["text"]
    whole = Path(row["file"]).read_text()
    assert GOAL in whole
    assert not [secret for secret in (KEY, "only-in-its") if secret in row["text"] + whole]
    assert (row["masked"], roost.read("api", "--scrollback")) == (2, screen)


def test_a_preview_sends_nothing_and_counts_for_nothing(roost, source):
    target = Agent(roost, "review")
    done = roost.run("transfer", "api", "review", "--preview")
    assert "2 secrets masked" in done.stderr
    assert len(roost.json("outbox", "--all")) == 1
    assert arrival(roost, target, "api", "review")["text"] + "\n" == done.stdout


def test_a_second_transfer_holds_what_that_conversation_lacks(roost, source):
    target, other = Agent(roost, "review", how="harness"), Agent(roost, "other")
    roost.run("outbox", "cancel", roost.json("transfer", "api", "review", "--in", "1h")["id"])
    assert GOAL in arrival(roost, target, "api", "review")["text"]
    assert "nothing new" in roost.run("transfer", "api", "review", check=False).stderr
    roost.run("send", "api", "Now gzip it", "--wait")
    roost.run("daemon", "restart")
    second, first = roost.json("transfer", "api", "review,other")
    assert [(GOAL in each["text"], "Now gzip it" in each["text"]) for each in (second, first)] == [(0, 1), (1, 1)]
    other.has(first["text"])
    roost.wait("review")
    target.do("switch", conversation="afresh")
    eventually(lambda: roost.row("review")["conversation"] == "afresh")
    assert GOAL in arrival(roost, target, "api", "review")["text"]


def test_a_given_text_is_held_to_a_given_budget(roost, source):
    done = roost.run("transfer", "api", "--preview", "--text", "word " * 500, "--budget", 300, check=False)
    assert "too small for that text" in done.stderr
    enough = int(done.stderr.split()[-1])
    assert roost.json("transfer", "api", "--preview", "--text", "word " * 500, "--budget", enough)["tokens"] == enough


def test_what_a_cancelled_transfer_held_is_sent_though_another_followed_it(roost, source):
    Agent(roost, "review").becomes("working")
    first = roost.json("transfer", "api", "review")
    roost.run("send", "api", "Now gzip it", "--wait")
    assert roost.json("transfer", "api", "review")["only_new"]
    roost.run("outbox", "cancel", first["id"])
    assert GOAL in roost.json("transfer", "api", "review")["text"]


def test_a_closed_session_goes_on_in_a_new_one_in_its_folder(roost, source):
    roost.run("close", "api")
    (folder := roost.home / "agents" / "heir").mkdir()
    for name in ("habits", "log", "orders"):
        (source.folder / name).rename(folder / name)
    row = roost.json("transfer", "api", "--new", "mock", env={"MOCK_NAME": "heir"}, cwd=roost.home)
    assert GOAL in roost.becomes(row["id"], "delivered")["text"]
    assert roost.row(row["to"])["cwd"] == str(roost.project)


def test_summarize_asks_the_source_for_a_brief(roost, source):
    text = roost.run("transfer", "api", "--summarize", "--preview").stdout
    assert source.submissions == [GOAL, ASK_FOR_BRIEF]
    assert "own summary\n- Answer to Another agent" in text


def test_a_shell_gives_its_commands_and_any_other_program_its_scrollback(roost):
    target = Agent(roost, "review")
    roost.new("sh")
    for line in ("echo first", "seq 5000", "ls nowhere"):
        roost.run("send", "sh", line, "--wait", check=False)
    text = arrival(roost, target, "sh", "review", "--budget", 1000)["text"]
    assert all(words in text for words in ("- $ echo first\n  first", "5000\n- $ ls nowhere", "[exit status 2]"))
    roost.run("send", "sh", "echo later", "--wait")
    assert (
        "<handoff>\n## Terminal\n- $ echo later\n  later\n</handoff>" in arrival(roost, target, "sh", "review")["text"]
    )
    roost.new("log", "seq", "3000")
    roost.wait("log")
    row = arrival(roost, target, "log", "review", "--budget", 1000)
    assert "2999\n3000\n</handoff>" in row["text"]
    assert (row["left_out"].startswith("the first"), Path(row["file"]).read_text().split()[0]) == (True, "1")


def test_a_run_of_a_job_and_a_given_text_can_be_handed_over(roost):
    target = Agent(roost, "review")
    roost.run("job", "add", "nightly", "--every", "1h", "--", "sh", "-c", "echo it broke; exit 3")
    roost.run("job", "run", "nightly", "--wait", check=False)
    text = arrival(roost, target, "nightly", "review")["text"]
    assert all(words in text for words in ("run 1 of the job nightly", "it broke", "[failed]"))
    row = arrival(roost, target, "nightly", "review", "--text", f"just {KEY}")
    assert ("<handoff>\njust [masked]\n</handoff>" in row["text"], row["file"]) == (True, None)


def test_bad_input_is_refused_with_the_cause_and_nothing_is_sent_or_started(roost, source):
    Agent(roost, "review", how="harness")
    roost.new("sh")
    roost.wait("sh")
    for line, cause in [
        ("api api", "to itself"),
        ("review api", "is empty"),
        ("sh api", "is empty"),
        ("review --new mock", "is empty"),
        ("api sh", "is a shell"),
        ("api --new shell", "takes an agent"),
        ("api", "name a target"),
        ("api nobody", "no session is named"),
        ("api review --budget 20", "too small for the goal"),
        ("api review --budget lots", "not a number"),
        ("api review --turns 3-1", "not a list"),
        ("api review --without soul", "not one of"),
        ("sh api --summarize", "only a running agent"),
    ]:
        assert cause in roost.run("transfer", *line.split(), check=False).stderr, line
    inside = {"ROOST_SESSION": source.id}
    assert "may not" in roost.run("transfer", "api", "review", "--unmasked", env=inside, check=False).stderr
    assert (len(roost.json("outbox", "--all")), len(roost.json("ls"))) == (1, 3)
