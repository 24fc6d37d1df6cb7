"""Making worktrees and setting them up, and the warning for agents that share a checkout."""

import json
import os
from pathlib import Path

import pytest

from tests.support.agent import Agent, install
from tests.support.repository import Repository
from tests.support.roost import eventually


@pytest.fixture
def project(roost):
    return Repository.create(roost, {"a.txt": "one\n", "web/index.html": "hello\n"})


def refusal(roost, *arguments, **options):
    done = roost.run(*arguments, check=False, **options)
    assert done.returncode
    return done.stderr


def gate(roost):
    """A command that waits, and the file whose making lets it go on."""
    return f"until test -e {roost.home}/go; do sleep 0.05; done", roost.home / "go"


def test_a_session_gets_a_branch_and_a_folder_outside_the_checkout(roost, project):
    row = roost.json("new", "--name", "fix $(it) 'now'", "--worktree", cwd=project.folder / "web")
    tree = Repository(roost, row["cwd"])
    assert row["branch"] == tree.git("branch", "--show-current") == "roost/fix-it-now"
    assert tree.folder.name == "web"
    assert not tree.folder.is_relative_to(project.folder)
    assert tree.read("index.html") == "hello\n"
    assert project.git("status", "--porcelain", "--ignored") == ""
    assert roost.json("trust", tree.folder)["project"] == str(project.folder)
    assert roost.new("plain")["branch"] is None


def test_sessions_that_start_together_get_a_branch_each(roost, project):
    started = [roost.start("new", "--worktree", "--json", "--", "cat") for _ in range(4)]
    branches = {json.loads(each.communicate()[0])["branch"] for each in started}
    assert len(branches) == len(project.worktrees) == 4


def test_what_cannot_be_made_is_refused_and_leaves_nothing(roost):
    assert "not in a Git repository" in refusal(roost, "new", "--worktree")
    project = Repository.create(roost, {})
    assert "has no commit" in refusal(roost, "new", "--worktree")
    project.commit({"a": ""})
    roost.new("taken")
    for options, words in {
        ("--branch", "main"): "the branch 'main' is taken",
        ("--branch", "main/x"): "beside 'main'",
        ("--branch", "-x"): "does not take '-x'",
        ("--branch", "a b"): "does not take 'a b'",
        ("--base", "--nope"): "no branch or commit '--nope'",
        ("--name", "taken"): "the name 'taken' is taken",
        ("--cwd", "missing"): "there is no folder",
        ("--", "no-such-program"): "no command",
    }.items():
        assert words in refusal(roost, "new", "--worktree", *options)
    assert "only with --worktree" in refusal(roost, "new", "--setup", "true")
    project.hook("post-checkout", "echo the hook objects >&2; exit 1")
    assert "the hook objects" in refusal(roost, "new", "--worktree")
    assert (project.branches, project.worktrees, roost.json("worktree", "ls", "--all")) == (["main"], [], [])


def test_a_first_prompt_waits_for_a_slow_setup_through_a_daemons_death(roost, project):
    waits, go = gate(roost)
    install(roost)
    folder = roost.home / "agents" / "api"
    folder.mkdir(parents=True)
    os.mkfifo(folder / "orders")
    (folder / "habits").write_text('{"conversation": "c"}')
    setup = f"echo installing for $ROOST_BRANCH; {waits}; echo once >> {roost.home}/ran"
    options = "--name", "api", "--worktree", "--setup", setup, "--prompt", "begin"
    roost.run("new", "mock", *options, env={"MOCK_NAME": "api"})
    roost.wait("api", "^installing for roost/api")
    roost.becomes("1", "held", "setting up its worktree")
    roost.kill("pid")
    roost.becomes("1", "held", "setting up its worktree")
    assert not (folder / "log").exists()
    go.touch()
    roost.becomes("1", "delivered")
    assert "installing for" in roost.read("api", "--scrollback")
    roost.run("close", "api")


def test_a_failed_setup_shows_why_and_is_tried_again_on_resume(roost, project):
    setup = f"cat {roost.home}/needed && echo ran >> {roost.home}/runs"
    roost.run("new", "--name", "sh", "--worktree", "--setup", setup, "--prompt", "echo $((6 * 7))")
    roost.wait("sh", until="exited")
    assert (roost.row("sh")["detail"], roost.row("sh")["exit_code"]) == ("its set-up failed", 1)
    assert "needed: No such file" in roost.read("sh")
    (roost.home / "needed").touch()
    roost.run("resume", "sh")
    roost.wait("sh", "^42")
    roost.run("shutdown")
    roost.run("daemon", "start")
    roost.wait("sh", until="idle")
    assert (roost.home / "runs").read_text() == "ran\n"


def test_a_setup_that_a_reboot_cut_off_runs_again_and_one_can_be_skipped(roost, project):
    waits, _ = gate(roost)
    roost.run("new", "--name", "sh", "--worktree", "--setup", f"echo begun; {waits}")
    roost.wait("sh", "^begun")
    roost.run("shutdown")
    roost.run("daemon", "start")
    roost.wait("sh", "^begun")
    roost.run("keys", "sh", "C-c")
    roost.wait("sh", until="exited")
    roost.run("resume", "sh", "--setup", "")
    roost.wait("sh", until="idle")


def test_the_projects_own_setup_runs_only_once_it_is_trusted(roost, project):
    project.commit({".roost/worktree-setup": "echo project > who\n"})
    roost.configure({"worktrees.setup": "echo setting > who"})

    def who(name):
        done = roost.run("new", "--name", name, "--worktree", "--", "cat", "who")
        roost.wait(name, until="exited")
        return Path(roost.row(name)["cwd"], "who").read_text().strip(), "not trusted" in done.stderr

    assert who("before") == ("setting", True)
    roost.run("trust")
    assert who("after") == ("project", False)


def test_an_agent_may_not_choose_a_setup_or_land(roost, project):
    inside = {"ROOST_SESSION": Agent(roost, how="harness").id}
    assert "may not choose" in refusal(roost, "new", "mock", "--worktree", "--setup", "true", env=inside)
    assert "may not run" in refusal(roost, "land", "agent", env=inside)


def test_a_worktree_that_the_daemon_died_making_is_undone(roost, project):
    waits, go = gate(roost)
    project.hook("post-checkout", f"touch {roost.home}/making; {waits}")
    making = roost.start("new", "--worktree")
    eventually((roost.home / "making").exists)
    roost.kill("pid")
    making.communicate()
    assert len(project.worktrees) == 1
    go.touch()
    eventually(lambda: not roost.json("worktree", "ls", "--all"))
    assert (project.branches, project.worktrees, roost.json("ls", "--all")) == (["main"], [], [])


def test_resuming_makes_a_removed_worktree_again_at_the_same_path(roost, project):
    tree = project.session("api")
    roost.run("close", "api")
    assert not tree.folder.exists()
    first = roost.row("api")["id"]
    project.session("api").commit({"other.txt": ""})
    row = roost.json("resume", first)
    assert (row["cwd"], row["branch"]) == (str(tree.folder), "roost/api-2")
    commit = tree.commit({"b.txt": "kept\n"})
    roost.run("close", first)
    roost.run("worktree", "rm", first)
    roost.run("resume", first)
    assert tree.git("rev-parse", "HEAD") == commit


def test_two_agents_editing_one_file_are_told_of_once(roost, project):
    one, two = Agent(roost, "one", "harness"), Agent(roost, "two", "harness")
    apart = Agent(roost, "apart", "harness", options=["--worktree"])

    def next_clash(*edits):
        window = roost.console("events", "--json")
        eventually(lambda: "(events)" in roost.run("tree").stdout)
        for agent, path in edits:
            agent.do("tool", name="Edit", arguments={"file_path": path})
        window.until(lambda: b'"clash"' in window.output and window.output.endswith(b"\n"))
        events = [json.loads(line) for line in window.output.splitlines()]
        window.close()
        eventually(lambda: "(events)" not in roost.run("tree").stdout)
        event = next(each for each in events if each["event"] == "clash")
        return {event["name"], event["other"]}, event["detail"]

    one.do("tool", name="Edit", arguments={"file_path": "failed.txt"}, failed=True)
    edits = (
        (two, "failed.txt"),
        (apart, "a.txt"),
        (one, "old.txt"),
        (one, "a.txt"),
        (two, f"{project.folder}/web/../a.txt"),
    )
    assert next_clash(*edits) == ({"one", "two"}, "a.txt")
    roost.kill("pid")
    assert next_clash((one, "a.txt"), (two, "a.txt"), (one, "b.txt"), (two, "b.txt")) == ({"one", "two"}, "b.txt")
    roost.run("close", "one")
    roost.run("resume", "one")
    roost.wait("one", until="idle")
    assert next_clash((two, "old.txt"), (one, "c.txt"), (two, "c.txt")) == ({"one", "two"}, "c.txt")
