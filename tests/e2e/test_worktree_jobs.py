"""Jobs whose runs each get a worktree."""

import pytest

from tests.support.jobs import RARELY, Job
from tests.support.repository import Repository
from tests.support.roost import eventually


@pytest.fixture
def project(roost):
    return Repository.create(roost, {"a.txt": "one\n", "web/index.html": "", ".gitignore": "built\n"})


def test_each_run_has_its_own_branch_which_can_be_diffed_and_landed(roost, project):
    job = Job(roost, "bump", *RARELY, "--worktree", "--cwd", "web", "--", "sh", "-c", "echo $ROOST_BRANCH > note")
    job.run("--wait")
    job.run("--wait")
    assert [(run["branch"], run["changed"]) for run in job.runs] == [(f"roost/bump-run-{n}", ["note"]) for n in (1, 2)]
    assert project.git("status", "--porcelain") == ""
    assert "roost/bump-run-2" in roost.run("job", "runs", "bump").stdout
    assert "roost/bump-run-2" in roost.run("report").stdout
    assert "+roost/bump-run-1" in roost.run("diff", "run-1").stdout
    roost.run("land", "run-2", "--commit")
    assert project.read("web/note") == "roost/bump-run-2\n"
    assert project.branches == ["main", "roost/bump-run-1"]


@pytest.mark.parametrize(("setup", "state"), [("touch built lock", "passed"), ("touch built; cat missing", "failed")])
def test_a_run_that_changed_nothing_leaves_nothing(roost, project, setup, state):
    job = Job(roost, "check", *RARELY, "--worktree", "--setup", setup, "--", "test", "-e", "built")
    job.run()
    (run,) = job.has(state)
    assert state == "passed" or "its set-up failed: cat: missing" in run["reason"]
    assert (run["branch"], project.branches, project.worktrees) == (None, ["main"], [])
    assert "left no worktree" in roost.run("diff", "run-1", check=False).stderr


def test_a_run_outlasts_the_daemon_and_keeps_its_work_through_a_shutdown(roost, project):
    job = Job(
        roost, "slow", *RARELY, "--worktree", "--", "sh", "-c", f"echo half > a.txt; touch {roost.home}/on; sleep 99"
    )
    job.run()
    eventually((roost.home / "on").exists)
    roost.kill("pid")
    assert "is in use" in roost.run("worktree", "rm", "run-1", check=False).stderr
    assert "still running" in roost.run("land", "run-1", "--commit", check=False).stderr
    roost.run("shutdown")
    assert job.has("interrupted")[0]["branch"] == "roost/slow-run-1"
    assert "+half" in roost.run("diff", "run-1").stdout


def test_a_watch_gets_the_diff_of_the_checkout_that_it_watches(roost, project):
    job = Job(
        roost, "note", "--watch", ".", "--debounce", "0.1", "--worktree", "--", "sh", "-c", 'echo "$ROOST_DIFF" > seen'
    )
    project.write({"a.txt": "typed\n"})
    job.has("passed")
    assert "++typed" in roost.run("diff", "run-1").stdout


def test_what_cannot_work_is_refused_when_the_job_is_added(roost):
    def refusal(*options):
        return roost.run("job", "add", "x", *RARELY, *options, check=False).stderr

    assert "not in a Git repository" in refusal("--worktree", "--", "true")
    assert "setup goes only with worktree" in refusal("--setup", "true", "--", "true")
    assert "worktree goes only with" in refusal("--worktree", "--to", "x", "--prompt", "hi")
    assert "does not go with worktree" in refusal("--worktree", "--harness", "x", "--continue", "--prompt", "hi")
