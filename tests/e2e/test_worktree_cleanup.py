"""Cleanup never destroys work."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.repository import Repository
from tests.support.roost import eventually


@pytest.fixture
def project(roost):
    return Repository.create(roost, {"a.txt": "one\n", ".gitignore": ".env\nnode_modules/\nout/\n"})


def saved_refs(text):
    return re.findall(r"saved as (refs/roost/saved/\S+)", text)


def test_edits_new_files_commits_and_detached_commits_are_kept_and_then_saved(roost, project):
    trees = {name: project.session(name) for name in ("edited", "untracked", "unpushed", "detached")}
    trees["edited"].write({"a.txt": "edited\n"})
    trees["untracked"].write({"new.txt": "untracked\n"})
    trees["unpushed"].commit({"a.txt": "unpushed\n"})
    trees["detached"].git("switch", "--detach")
    trees["detached"].commit({"a.txt": "detached\n"})
    for name, tree in trees.items():
        assert f"kept the worktree of {name} at {tree.folder}" in roost.run("close", name).stderr
    assert roost.run("worktree", "clean").stdout.count("kept the worktree") == 4
    assert all(row["holds"] and Path(row["path"]).exists() for row in roost.json("worktree", "ls"))

    said = {row["name"]: " ".join(row["notes"]) for row in roost.json("worktree", "clean", "--save")}
    assert project.worktrees == []
    assert not any(tree.folder.exists() for tree in trees.values())
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--prune=now")
    assert "kept on the branch roost/unpushed" in said["unpushed"]
    assert project.git("show", "roost/unpushed:a.txt") == "unpushed"
    for name, file in (("edited", "a.txt"), ("untracked", "new.txt"), ("detached", "a.txt")):
        (ref,) = saved_refs(said[name])
        assert project.git("show", f"{ref}:{file}") == name
        assert ref in roost.run("worktree", "ls", "--all").stdout


def test_a_worktree_that_holds_nothing_goes_with_its_session(roost, project):
    project.write({".env": "KEY=1\n"})
    tree = project.session("idle", "--setup", 'cp "$ROOST_PROJECT/.env" .; mkdir out; echo built > out/app')
    roost.wait("idle", until="unknown")
    tree.write({"node_modules/left/pad.js": ""})
    tree.write({"a.txt": "stashed\n"})
    tree.git("stash")
    project.git("commit", "--amend", "-m", "Reworded")
    assert roost.run("close", "idle").stderr == ""
    assert (project.branches, project.worktrees, [*tree.folder.parent.glob("idle*")]) == (["main"], [], [])
    assert project.git("show", "stash:a.txt") == "stashed"


def test_what_a_person_writes_during_a_setup_is_not_taken_for_the_setups(roost, project):
    tree = project.session("api", "--setup", "echo asking; read answer")
    roost.wait("api", "^asking")
    tree.write({".env": "KEY=typed by hand\n", "a.txt": "edited\n"})
    roost.type("api", "go on")
    roost.wait("api", until="unknown")
    assert "1 uncommitted file (a.txt), 1 ignored file (.env)" in roost.run("close", "api").stderr


def test_saved_work_comes_back_with_what_was_staged(roost, project):
    tree = project.session("api")
    tree.write({"a.txt": "staged\n"})
    tree.git("add", "a.txt")
    tree.write({"a.txt": "unstaged\n", "new.txt": "new\n"})
    assert "a session in it" in roost.run("worktree", "rm", "api", check=False).stderr
    roost.run("close", "api")
    (ref,) = saved_refs(roost.run("worktree", "rm", "api").stdout)
    assert project.git("show", f"{ref}^2:a.txt") == "staged"
    project.git("stash", "apply", ref)
    assert (project.read("a.txt"), project.read("new.txt")) == ("unstaged\n", "new\n")


def test_ignored_files_are_moved_and_never_enter_the_repository(roost, project):
    tree = project.session("api", "--setup", "echo copied > .env")
    roost.wait("api", until="unknown")
    tree.write({".env": "KEY=typed by hand\n", "out/results.csv": "1,2\n"})
    assert "2 ignored files (.env, out/)" in roost.run("close", "api").stderr
    said = roost.run("worktree", "rm", "api").stdout
    saved = Repository(roost, re.search(r"moved to (\S+)", said)[1])
    assert (saved.read(".env"), saved.read("out/results.csv")) == ("KEY=typed by hand\n", "1,2\n")
    assert not saved_refs(said)


def test_commits_that_were_left_on_a_detached_head_are_saved_even_if_the_folder_was_deleted(roost, project):
    tree = project.session("api")
    tree.git("switch", "--detach")
    left = tree.commit({"a.txt": "left behind\n"})
    tree.git("switch", "roost/api")
    assert "commits on a detached HEAD" in roost.run("close", "api").stderr
    shutil.rmtree(tree.folder)
    (ref,) = saved_refs(roost.run("worktree", "clean").stdout)
    assert (project.git("rev-parse", ref), project.worktrees) == (left, [])


def test_a_branch_made_from_anothers_is_not_the_end_of_its_commits(roost, project):
    commit = project.session("first").commit({"b.txt": ""})
    project.session("second", "--base", "roost/first")
    roost.run("close", "first")
    roost.run("close", "second")
    assert project.git("branch", "--contains", commit)


def rebasing(project, tree):
    project.commit({"a.txt": "theirs\n"})
    tree.commit({"a.txt": "ours\n"})
    tree.git("rebase", "main", check=False)
    return "an unfinished rebase"


def with_submodule_commit(project, tree):
    library = Repository.create(project.roost, {"lib.txt": ""}, project.roost.home / "library")
    tree.git("submodule", "add", library.folder, "lib")
    Repository(project.roost, tree.folder / "lib").commit({"lib.txt": "only here\n"})
    tree.commit({})
    return "work in the submodule lib"


def with_nested_repository(project, tree):
    Repository.create(project.roost, {"x": ""}, tree.folder / "inner")
    return "a repository of its own"


def with_overlooked_edit(project, tree):
    tree.git("update-index", "--assume-unchanged", "a.txt")
    tree.write({"a.txt": "hidden\n"})
    return "told to overlook (a.txt)"


def locked(project, tree):
    project.git("worktree", "lock", tree.folder)
    return "a lock"


def cut_loose(project, tree):
    (tree.folder / ".git").unlink()
    return "could not be checked"


@pytest.mark.parametrize(
    "spoil", [rebasing, with_submodule_commit, with_nested_repository, with_overlooked_edit, locked, cut_loose]
)
def test_what_cannot_be_saved_keeps_its_worktree(roost, project, spoil):
    tree = project.session("api")
    words = spoil(project, tree)
    assert words in roost.run("close", "api").stderr
    assert words in roost.run("worktree", "rm", "api", check=False).stderr
    assert (tree.folder / "a.txt").exists()


def test_a_worktree_that_somebody_is_in_is_kept(roost, project):
    tree = project.session("api")
    with subprocess.Popen(["cat"], cwd=tree.folder, stdin=subprocess.PIPE) as visitor:
        assert f"cat {visitor.pid}" in roost.run("close", "api").stderr
    assert "removed" in roost.run("worktree", "clean").stdout


def test_a_change_made_while_work_is_saved_stops_the_removal(roost, project):
    tree = project.session("api")
    tree.write({"a.txt": "early\n"})
    roost.run("close", "api")
    project.hook("reference-transaction", f"echo late > {tree.folder}/a.txt")
    assert "made just now" in roost.run("worktree", "rm", "api", check=False).stderr
    assert tree.read("a.txt") == "late\n"


def test_a_removal_that_the_daemon_died_in_is_finished(roost, project):
    dies = """\
import os, trio
rename = trio.Path.rename
async def fatal(self, target):
    await rename(self, target)
    os._exit(1)
trio.Path.rename = fatal
"""
    roost.run("daemon", "start", env=roost.patched(dies))
    tree = project.session("api")
    assert roost.run("close", "api", check=False).returncode
    eventually(lambda: not roost.json("worktree", "ls", "--all"))
    assert (project.branches, project.worktrees, [*tree.folder.parent.glob("api*")]) == (["main"], [], [])


def test_commits_on_a_branch_of_the_agents_own_are_work_but_one_that_it_only_read_is_not(roost, project):
    for name in "landed", "removed":
        tree = project.session(name)
        tree.git("switch", "-c", f"fix/{name}")
        tree.commit({name: ""})
        assert f"1 unlanded commit on fix/{name}" in roost.run("close", name).stderr
    roost.run("land", "landed")
    assert (project.folder / "landed").exists()
    assert "kept 1 unlanded commit on fix/removed" in roost.run("worktree", "rm", "removed").stdout
    project.session("reader").git("switch", "fix/removed")
    roost.run("close", "reader")
    assert (project.worktrees, project.branches) == ([], ["fix/landed", "fix/removed", "main"])
