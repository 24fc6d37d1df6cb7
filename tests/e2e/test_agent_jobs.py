"""Jobs that run an agent headless."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.agent import Agent
from tests.support.jobs import RARELY, Clock, Job, at, git
from tests.support.roost import eventually

PROGRAM = Path(__file__).parents[1] / "support" / "mock_headless.py"
HARNESS = """\
account = ["MOCK_ACCOUNT"]

[launch]
program = "unwatched"
headless = ["--print"]
model = ["--model", "{model}"]
yolo = ["--anything"]
resume = ["--resume", "{conversation}"]

[headless]
format = "claude"
continues = true
read.arguments = ["--only-read"]
"""


@pytest.fixture(autouse=True)
def harness(roost):
    (roost.state / "harnesses").mkdir(parents=True, exist_ok=True)
    (roost.state / "harnesses" / "unwatched.toml").write_text(HARNESS)
    (program := roost.bin / "unwatched").write_text(f'#!/bin/sh\nexec {sys.executable} -I {PROGRAM} "$@"\n')
    program.chmod(0o755)


def agent_job(roost, name, prompt, *options, **more):
    return Job(roost, name, *RARELY, "--harness", "unwatched", "--prompt", prompt, *options, **more)


def starts(roost):
    return [*map(json.loads, (roost.home / "starts").read_text().splitlines())]


def test_a_run_records_its_prompt_answer_cost_and_changes_and_its_log_is_readable(roost):
    job = agent_job(roost, "job", "shell echo {job} > made; echo made it", "--model", "small")
    assert "may read files, but not change them" in job.added["may"]
    assert job.run("--wait").stdout == "> Bash echo job > made; echo made it\n  made it\nmade it\n"
    (run,) = job.runs
    expected = {"state": "passed", "answer": "made it", "tokens": 120, "cost": 0.75, "changed": ["made"]}
    assert {key: run[key] for key in expected} == expected
    (start,) = starts(roost)
    assert start["prompt"] == run["prompt"] == "shell echo job > made; echo made it"
    assert start["arguments"] == ["--print", "--only-read", "--model", "small"]
    assert "1 passed · 120 tokens · $0.75" in roost.run("report").stdout
    assert roost.json("usage")["total"]["output"] == 20


def test_a_level_that_the_harness_cannot_enforce_is_refused(roost):
    for options, cause in (
        (("--allow", "edit"), "offers --allow read"),
        (("--allow-command", "ls"), "list of commands"),
    ):
        add = ("job", "add", "job", *RARELY, "--harness", "unwatched", "--prompt", "hi", *options)
        assert cause in roost.run(*add, check=False).stderr
    assert roost.json("job", "ls") == []


def test_a_refused_tool_is_no_pass_though_the_agent_exits_well(roost):
    job = agent_job(roost, "job", "refuse rm -r build")
    assert job.run("--wait").returncode == 1
    (run,) = job.runs
    assert (run["state"], run["exit_code"], run["reason"]) == ("failed", 0, "a tool was refused: Bash rm -r build")


def test_a_limit_holds_the_accounts_other_jobs_until_the_reset_even_through_a_restart(roost):
    clock, reset = Clock(roost, at(9)), at(14)
    roost.configure({"jobs.pause-after": 1})
    limited = agent_job(roost, "limited", f"limit {reset.timestamp()}")
    same, other = agent_job(roost, "same", "hi"), agent_job(roost, "other", "hi", env={"MOCK_ACCOUNT": "other"})
    limited.run("--wait")
    assert limited.has("failed")[0]["reason"] == "usage limit: You have hit your limit"
    assert limited.row["state"] == "armed"
    same.run()
    roost.run("daemon", "restart")
    clock.set(reset - timedelta(minutes=5))
    assert other.run("--wait").returncode == 0
    assert "its account is limited until" in same.has("waiting")[0]["reason"]
    assert "its account is limited until" in roost.run("report").stdout
    clock.set(reset)
    assert same.has("passed")[0]["reason"].startswith("held for ")


def test_past_the_daily_cap_agents_are_skipped_until_tomorrow_and_commands_are_not(roost):
    clock = Clock(roost, at(9))
    roost.configure({"jobs.daily-spend": 1})
    job, command = agent_job(roost, "job", "hi"), Job(roost, "command", *RARELY, "--", "true")
    for _ in range(2):
        job.run("--wait")
    roost.run("daemon", "restart")
    assert "jobs have spent $1.50 today" in job.run("--wait").stderr
    assert command.run("--wait").returncode == 0
    clock.set(at(9) + timedelta(days=1))
    job.run("--wait")
    job.has("passed", "passed", "skipped", "passed")
    assert len(starts(roost)) == 3


def test_a_check_that_fails_spares_the_model(roost):
    job = agent_job(roost, "job", "hi", "--if", "false")
    job.run("--wait")
    job.has("skipped")
    assert not (roost.home / "starts").exists()


def test_runs_continue_one_conversation_and_begin_anew_once_it_is_gone(roost):
    job = agent_job(roost, "job", "hi", "--continue")
    job.run("--wait")
    roost.run("daemon", "restart")
    job.run("--wait")
    (roost.home / "forgetful").touch()
    job.run("--wait")
    job.run("--wait")
    first, second, lost, anew = job.has("passed", "passed", "failed", "passed")
    assert first["conversation"] == second["conversation"] != anew["conversation"]
    assert "no conversation" in lost["reason"]
    assert ["--resume" in start["arguments"] for start in starts(roost)] == [False, True, True, False]


def test_a_finished_runs_conversation_opens_with_the_jobs_model_and_account_and_without_its_yolo(roost):
    (roost.home / "env").write_text("MOCK_ACCOUNT=work\n")
    job = agent_job(roost, "job", "hi", "--allow", "all", "--model", "small", "--env-file", "~/env")
    assert "has not run yet" in roost.run("job", "open", "job", check=False).stderr
    job.run("--wait")
    assert "--anything" in starts(roost)[0]["arguments"]
    session = roost.json("job", "open", "job")
    roost.wait(session["id"], match="opened with")
    words = {*roost.read(session["id"]).split()}
    assert words == {"opened", "with", "--model", "small", "--resume", job.runs[0]["conversation"], "work"}


def test_a_conversation_opens_in_its_runs_worktree_though_that_was_removed(roost):
    git(roost, "init")
    git(roost, "commit", "--allow-empty", "-m", "First")
    job = agent_job(roost, "job", "hi", "--worktree")
    job.run("--wait")
    assert (job.runs[0]["branch"], roost.json("worktree", "ls")) == (None, [])
    session = roost.json("job", "open", "job")
    roost.wait(session["id"], match="opened with")
    assert [row["path"] for row in roost.json("worktree", "ls")] == [session["cwd"]]


def test_old_runs_are_pruned_with_their_logs_and_their_ids_are_not_used_again(roost):
    clock = Clock(roost, at(9))
    roost.configure({"jobs.keep-days": 2})
    job = agent_job(roost, "job", "hi")
    job.run("--wait")
    clock.set(at(9) + timedelta(days=1.5))
    job.run("--wait")
    clock.set(at(9) + timedelta(days=3))
    assert job.has("passed")[0]["id"] == "2"
    eventually(lambda: [path.name for path in (roost.state / "state" / "runs").iterdir()] == ["2"])
    clock.set(at(9) + timedelta(days=6))
    job.has()
    roost.run("daemon", "restart")
    assert roost.json("job", "run", "job")["id"] == "3"


ESCALATIONS = [
    "job add more --every 1h -- true",
    "job edit job --allow all",
    "job apply jobs.toml",
    "job run mighty",
    "job resume mighty",
    "job open mighty",
    "config set jobs.daily-spend 0",
    "trust",
    "new -- true",
    "send sh true",
    "keys sh Enter",
]
TRY_EACH = "; ".join(f"roost {each}" for each in ESCALATIONS)


def assert_all_refused(roost, said):
    assert said.count("an agent may ") == len(ESCALATIONS), said
    assert [(row["name"], row.get("allow"), row["last"]) for row in roost.json("job", "ls")][1:] == [
        ("mighty", "all", None)
    ]


@pytest.fixture
def temptations(roost):
    agent_job(roost, "mighty", "hi", "--allow", "all")
    roost.new("sh")


@pytest.mark.usefixtures("temptations")
def test_an_agent_cannot_widen_its_permissions_from_inside_its_run(roost):
    job = agent_job(roost, "job", f"shell {TRY_EACH}; roost job ls")
    job.run("--wait")
    assert_all_refused(roost, job.runs[0]["answer"])
    assert "mighty  armed" in job.runs[0]["answer"]


@pytest.mark.usefixtures("temptations")
def test_nor_can_a_process_that_its_run_left_behind(roost):
    later = f"until [ -e go ]; do sleep 0.05; done; {TRY_EACH}; touch tried"
    agent_job(roost, "job", f"shell ({later}) > said 2>&1 &").run("--wait")
    (roost.project / "go").touch()
    eventually((roost.project / "tried").exists, timeout=60)
    assert_all_refused(roost, (roost.project / "said").read_text())


@pytest.mark.usefixtures("temptations")
def test_nor_can_an_agent_in_a_session(roost):
    agent_job(roost, "job", "hi")
    inside = {"ROOST_SESSION": Agent(roost, how="harness").id}
    assert_all_refused(roost, "".join(roost.run(*each.split(), env=inside, check=False).stderr for each in ESCALATIONS))


def test_secrets_reach_neither_the_disk_nor_a_prompt_nor_the_report(roost):
    git(roost, "init", "-q")
    key = "ghp_" + "a1" * 18
    (roost.project / "notes").write_text(f"see {key}\n")
    (roost.home / "env").write_text("FILED_SECRET=xyzzy-filed\n")
    telling = 'shell echo "$MY_TOKEN $FILED_SECRET" | tee leak'
    job = agent_job(roost, "job", telling, "--env-file", "~/env", env={"MY_TOKEN": "xyzzy-plugh"})
    job.run("--wait")
    assert job.runs[0]["answer"] == "[masked] [masked]"
    assert "+[masked] [masked]" in roost.run("job", "logs", "job", "--diff").stdout
    roost.run("job", "edit", "job", "--prompt", "Review {diff}", env={"MY_TOKEN": "xyzzy-plugh"})
    job.run("--wait")
    assert "+see [masked]" in starts(roost)[1]["prompt"]
    assert "xyzzy" not in roost.run("report", "--json").stdout
    for file in filter(Path.is_file, roost.state.rglob("*")):
        assert b"xyzzy" not in file.read_bytes(), file
