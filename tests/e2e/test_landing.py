"""`roost diff` and `roost land`."""

import os
import subprocess

import pytest

from tests.support.agent import Agent
from tests.support.repository import Repository


@pytest.fixture
def project(roost):
    return Repository.create(roost, {"a.txt": "one\n", "b.txt": "two\n", "old name": "same\n", ".gitignore": ".env\n"})


def files(roost, name):
    return {each["path"]: (each["status"], each["uncommitted"]) for each in roost.json("diff", name)["files"]}


def refusal(roost, *arguments):
    done = roost.run("land", *arguments, check=False)
    assert done.returncode == 1
    return done.stderr


def test_a_diff_has_commits_edits_and_new_files_but_not_what_the_base_did_since(roost, project):
    tree, odd = project.session("api"), 'é "q"\x1b[31m\n*.txt'
    tree.git("mv", "old name", "new name")
    tree.commit({"a.txt": "committed\n"}, "Do it")
    (tree.folder / "b.txt").unlink()
    tree.write({odd: "\x1b]0;title\x07\n", ".env": "secret\n"})
    project.commit({"later.txt": ""})
    for setting in ("diff.noprefix true", "color.ui always", "status.showUntrackedFiles no", "diff.external false"):
        project.git("config", *setting.split())
    before = tree.git("status", "--porcelain", "-uall")
    assert files(roost, "api") == {
        "a.txt": ("modified", False),
        "b.txt": ("deleted", True),
        "new name": ("renamed", False),
        odd: ("added", True),
    }
    text = roost.run("diff", "api").stdout
    assert all(words in text for words in ("4 files +2 -2, 1 commit, 2 uncommitted", "Do it", "+committed"))
    assert "\x1b" not in text
    assert tree.git("status", "--porcelain", "-uall") == before


def test_a_raw_diff_applies_byte_for_byte(roost, project):
    contents = {"dos.txt": b"a\r\nb\r\n", "latin.txt": b"caf\xe9", "image.bin": bytes(range(256))}
    project.session("api").write(contents)
    patch = roost.start("diff", "api", "--raw", text=False).communicate()[0]
    subprocess.run(["git", "apply"], input=patch, cwd=project.folder, env=roost.env, check=True)
    assert {name: (project.folder / name).read_bytes() for name in contents} == contents


def test_a_session_without_a_worktree_shows_its_checkout_since_it_began(roost):
    roost.new("nowhere", "cat")
    assert "not in a Git repository" in roost.run("diff", "nowhere", check=False).stderr
    project = Repository.create(roost, {})
    project.write({"first.txt": ""})
    assert files(roost, "nowhere") == {"first.txt": ("added", True)}
    project.commit({})
    roost.new("here", "cat")
    assert "no changes" in roost.run("diff", "here").stdout
    project.commit({"a.txt": "a\n"})
    project.write({"b.txt": "b\n"})
    assert files(roost, "here") == {"a.txt": ("added", False), "b.txt": ("added", True)}
    assert "has no worktree" in refusal(roost, "here")


def test_landing_moves_forward_or_merges_and_can_be_repeated(roost, project):
    tree = project.session("api")
    first = tree.commit({"a.txt": "api\n"})
    project.write({"untracked.txt": ""})
    assert roost.json("land", "api")["commit"] == first == project.git("rev-parse", "HEAD")
    assert "already has all" in roost.run("land", "api").stdout
    theirs, ours = project.commit({"b.txt": "main\n"}), tree.commit({"c.txt": "more\n"})
    assert files(roost, "api") == {"c.txt": ("added", False)}
    roost.run("close", "api")
    assert roost.json("land", "api")["commits"] == 1
    assert project.git("log", "-1", "--format=%P").split() == [theirs, ours]
    assert [*map(project.read, ("a.txt", "b.txt", "c.txt"))] == ["api\n", "main\n", "more\n"]
    assert (project.git("status", "--porcelain"), project.branches, project.worktrees) == ("", ["main"], [])


def test_a_conflict_names_its_files_and_changes_neither_side(roost, project):
    tree = project.session("api")
    tree.commit({"a.txt": "ours\n"})
    tree.write({"b.txt": "ours, uncommitted\n"})
    project.commit({"a.txt": "theirs\n", "b.txt": "theirs\n"})
    before = tree.state, project.state
    assert "conflicts with main in a.txt, b.txt;" in refusal(roost, "api", "--commit")
    assert (tree.state, project.state) == before


def test_nothing_in_the_checkout_is_overwritten(roost, project):
    tree = project.session("api")
    tree.write({".env": "theirs\n"})
    tree.git("add", "--force", ".env")
    tree.commit({})
    project.write({"b.txt": "in progress\n", ".env": "mine\n"})
    assert "has uncommitted changes (b.txt)" in refusal(roost, "api")
    project.git("restore", "b.txt")
    before = project.state
    assert ".env" in refusal(roost, "api")
    assert (project.state, project.read(".env")) == (before, "mine\n")


def test_uncommitted_work_lands_only_when_asked_and_through_the_projects_hooks(roost, project):
    tree = project.session("api")
    tree.write({"new.txt": "new\n"})
    before = tree.state
    assert "1 uncommitted file (new.txt)" in refusal(roost, "api")
    project.hook("pre-commit", "echo lint failed; exit 1")
    assert "lint failed" in refusal(roost, "api", "--message", "Add it")
    assert tree.state == before
    project.hook("pre-commit", "true")
    window = roost.console("land", "api")
    window.expect(r"Commit and land\?")
    window.send("y\r")
    assert window.wait() == 0
    assert (project.read("new.txt"), tree.git("status", "--porcelain")) == ("new\n", "")


def test_a_branch_that_is_not_checked_out_is_moved_without_touching_the_checkout(roost, project):
    commit = project.session("api").commit({"a.txt": "api\n"})
    project.git("switch", "-c", "elsewhere")
    project.write({"a.txt": "in progress\n"})
    roost.run("close", "api")
    roost.run("worktree", "rm", "api")
    assert files(roost, "roost/api") == {"a.txt": ("modified", False)}
    roost.run("land", "api")
    assert (project.git("rev-parse", "main"), project.read("a.txt")) == (commit, "in progress\n")


def test_a_branch_that_is_being_rebased_is_left_alone(roost, project):
    project.git("branch", "side")
    project.commit({"a.txt": "main\n"})
    project.session("api").commit({"c.txt": ""})
    project.git("rebase", "--exec", "false", "side", check=False)
    before = project.state
    assert "main was not moved" in refusal(roost, "api")
    assert project.state == before


def test_an_agent_in_mid_turn_is_landed_only_by_force(roost, project):
    agent = Agent(roost, how="harness", options=["--worktree"])
    Repository(roost, roost.row("agent")["cwd"]).commit({"a.txt": "half\n"})
    agent.becomes("working")
    assert "agent is working" in refusal(roost, "agent")
    assert roost.json("land", "agent", "--force")["commits"] == 1


@pytest.fixture
def diverged(project):
    tree = project.session("api")
    tree.commit({"a.txt": "api\n"})
    project.commit({"b.txt": "main\n"})
    return tree


@pytest.mark.parametrize("hook", ["pre-merge-commit", "commit-msg"])
def test_a_hook_can_refuse_the_merge_unless_it_is_skipped_on_purpose(roost, project, diverged, hook):
    project.hook(hook, "echo not today; exit 1")
    before = diverged.state, project.state, project.worktrees
    assert f"the {hook} hook refused: not today" in refusal(roost, "api")
    assert (diverged.state, project.state, project.worktrees) == before
    assert roost.json("land", "api", "--no-verify")["commits"] == 1


def test_hooks_see_the_merge_as_git_would_show_it_and_may_add_to_its_message(roost, project, diverged):
    project.hook("pre-merge-commit", "{ cat a.txt b.txt; git diff --cached --name-only; pwd; } > ~/seen")
    project.hook("prepare-commit-msg", 'echo "Source: $2" >> "$1"')
    project.hook("commit-msg", 'echo "Checked: yes" >> "$1"')
    roost.run("land", "api")
    *seen, folder = (roost.home / "seen").read_text().splitlines()
    assert (seen, os.path.exists(folder)) == (["api", "main", "a.txt"], False)
    assert project.git("log", "-1", "--format=%B").splitlines()[1:] == ["Source: merge", "Checked: yes"]


def test_hooks_in_a_folder_that_worktrees_lack_still_run(roost, project):
    project.write({".husky/.gitignore": "*\n", ".husky/pre-commit": "#!/bin/sh\necho lint failed; exit 1\n"})
    (project.folder / ".husky/pre-commit").chmod(0o755)
    project.git("config", "core.hooksPath", ".husky")
    project.session("api").write({"new.txt": ""})
    assert "lint failed" in refusal(roost, "api", "--commit")
    assert roost.json("land", "api", "--commit", "--no-verify")["commits"] == 1


def test_the_merge_is_signed_or_is_not_made(roost, project, diverged):
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")
    assert "failed to sign" in refusal(roost, "api")
    project.hook("signer", r"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo seal")
    project.git("config", "gpg.program", project.folder / ".git/hooks/signer")
    roost.run("land", "api")
    assert "gpgsig seal" in project.git("cat-file", "commit", "main")


def test_a_nested_repository_is_not_landed_as_a_link_to_nothing(roost, project):
    tree = project.session("api")
    Repository.create(roost, {"index.js": ""}, tree.folder / "web")
    before = tree.state
    assert "a repository of its own (web/)" in refusal(roost, "api", "--commit")
    assert tree.state == before


def test_an_agents_own_conversations_are_not_committed_with_its_work(roost, project):
    tree = project.session("api")
    (tree.folder / ".fast-agent" / "sessions").mkdir(parents=True)
    tree.write({"a.txt": "work\n", ".fast-agent/sessions/history.json": "{}"})
    assert "add .fast-agent/ to .gitignore" in refusal(roost, "api", "--commit")
    tree.write({".gitignore": ".fast-agent/\n"})
    roost.run("land", "api", "--commit")
    assert (project.read("a.txt"), (project.folder / ".fast-agent").exists()) == ("work\n", False)


def test_one_that_began_at_an_earlier_commit_lands_in_the_current_branch(roost, project):
    project.commit({"b.txt": "main\n"})
    project.session("api", "--base", "main~1").commit({"a.txt": "api\n"})
    assert "there is no branch 'main~1'" in refusal(roost, "api", "--into", "main~1")
    assert roost.json("land", "api")["into"] == "main"


def test_what_a_hook_leaves_running_is_not_waited_for(roost, project):
    os.mkfifo(gate := roost.home / "gate")
    project.session("api").commit({"a.txt": "api\n"})
    project.hook("post-merge", f"cat {gate} &")
    try:
        assert roost.start("land", "api").wait(20) == 0
    finally:
        gate.write_text("")
