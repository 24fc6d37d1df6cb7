"""Ignore files, held against git itself."""

import os
import random
import shutil

import pytest

from schedules.trees.patterns import Patterns, parse
from schedules.trees.snapshot import Snapshot

NAMES = ["a", "b", "ab", "a.o", "B", "1", "a b", "a ", "#a", "!a", "[a]", "a\nb", "*", "-", "]"]
# Not `a**`: before a slash git lets it span folders, though its manual says that it is the same as `a*`.
PIECES = ["a", "b", "ab", "a.o", "*", "*", "**", "?", "*.o", "a*", "*b*", "*a*o", "*[ab]", "[!a]", "[a-c]", "[c-a]"]
PIECES += ["[]]", "[a-]", "[[:upper:]]", "[[:no:]]", "\\#a", "#a", "\\!a", "\\*", "[a", "a\\"]
PIECES += ["a b", "a ", "a\\ ", "a\\  ", "a?b", "\\[a]"]


def random_ignore_file(chance):
    def line():
        body = "/".join(chance.choices(PIECES, k=chance.choice([1, 1, 1, 2, 2, 3])))
        return chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]) + body + chance.choice(["", "", "/"])

    return chance.choice(["", "\ufeff"]) + chance.choice(["\n", "\r\n"]).join(line() for _ in range(5))


@pytest.mark.parametrize("seed", range(25))
async def test_the_files_in_view_are_those_that_git_sees(root, watch, seed):
    chance = random.Random(seed)
    root.git("init")
    folders = ["", "a/", "a/b/", "a/b/ab/", "ab/", "ab/a/", "a/a b/"]
    root.write(*(folder + name for folder in folders for name in NAMES if f"{folder}{name}/" not in folders))
    for file in [".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"]:
        root.write(file, text=random_ignore_file(chance))
    job = await watch()
    stored = Snapshot(job.snapshot, job.watched)
    assert stored.load()
    seen_by_git = os.fsdecode(root.git("ls-files", "-z", "--others", "--exclude-standard")).split("\0")[:-1]
    assert {path for path, entry in stored.entries.items() if entry.is_file} == set(seen_by_git)


def test_many_stars_do_not_backtrack_for_ever():
    assert Patterns(parse(["*a" * 30 + "*b"])).last_match("a" * 250, is_folder=False) == -1


async def test_ignored_trees_are_not_even_watched(root, watch):
    def fill(folder):
        names = ["build", "node_modules", "__pycache__", ".venv", "state", "vendor"]
        root.write(*(f"{folder}/{name}/sub/f" for name in names))

    root.write(".gitignore", text="build/")
    root.write("old/.git/objects/f")
    fill("old")
    job = await watch(globs=("!vendor",), excluded=(str(root / "old/state"), str(root / "new/state")))
    shutil.rmtree(root / "old/.git")
    fill("new")
    root.write("new/other/.git/objects/f")
    assert await job.so_far() == {}
    assert root.watches() == {".", "old", "new", "new/other"}


async def test_rules_above_hold_up_to_the_top_of_the_repository(root, watch):
    root.git("init")
    root.write("../.gitignore", text="beyond")
    root.write(".gitignore", text="/a/b/top\n*.o")
    root.write("a/.gitignore", text="!kept.o")
    root.write(".git/info/exclude", text="private")
    root.write("a/b/old")
    job = await watch(root / "a/b")
    root.write(*(f"a/b/{name}" for name in ["beyond", "top", "x.o", "kept.o", "private"]))
    assert set(await job.so_far()) == {"beyond", "kept.o"}


async def test_a_worktree_has_the_exclude_file_of_its_repository(root, watch, tmp_path):
    root.git("init")
    root.git("commit", "--allow-empty", "-m", "first")
    root.git("worktree", "add", "../side")
    root.write(".git/info/exclude", text="private")
    job = await watch(tmp_path / "side")
    root.write("../side/private", "../side/public")
    assert set(await job.so_far()) == {"public"}


async def test_a_repository_within_has_only_its_own_rules(root, watch):
    root.write(".gitignore", text="*.o")
    root.write("inner/.git/info/exclude", text="private")
    job = await watch()
    root.write("x.o", "inner/x.o", "inner/private")
    assert set(await job.so_far()) == {"inner/x.o"}


@pytest.mark.parametrize("down", [False, True], ids=["running", "down"])
@pytest.mark.parametrize("file", ["sub/.gitignore", ".gitignore", ".git/info/exclude"])
async def test_an_edit_of_the_rules_takes_effect_and_is_no_change_of_the_files(root, watch, file, down):
    root.git("init")
    files = ["one.py", "two.py", "one/deep/f.py", "two/deep/f.py"]
    root.write(*(f"sub/{name}" for name in files))
    root.write(file, text="one*")
    job = await watch(root / "sub", globs=("*.py",))
    if down:
        await job.stop()
    root.write(file, text="two*")
    if down:
        job = await watch(root / "sub", globs=("*.py",))
    assert await job.so_far() == {}
    root.write(*(f"sub/{name}" for name in files), text="other")
    assert await job.so_far() == {"one.py": "modified", "one/deep/f.py": "modified"}
    assert not {"sub/two", "sub/two/deep"} & root.watches()


async def test_ignored_files_that_outlive_their_rule_by_a_moment_are_not_deletions(root, watch):
    root.write(".gitignore", text="*.o")
    root.write("x.o")
    job, quick = await watch(debounce=1), await watch(snapshot="other", debounce=0.01)
    (root / ".gitignore").unlink()
    await quick.changes()
    (root / "x.o").unlink()
    assert await job.so_far() == {".gitignore": "deleted"}


@pytest.mark.parametrize(
    ("path", "globs", "reported"),
    [
        ("build", (), "sub/x.o"),
        ("build/sub", (), "x.o"),
        ("build/sub/x.o", (), "."),
        ("", ("build/**/*.o",), "build/sub/x.o"),
        ("", (".env",), ".env"),
        ("node_modules", (), "f"),
    ],
)
async def test_what_is_named_is_watched_though_it_is_ignored(root, watch, path, globs, reported):
    root.git("init")
    root.write(".gitignore", text="build/\n*.o\n.env")
    root.write(*(files := ["build/sub/x.o", ".env", "node_modules/f"]))
    job = await watch(root / path, globs=globs)
    root.write(*files, text="other")
    assert await job.changes() == {reported: "modified"}


async def test_a_snapshot_in_the_tree_is_no_change(root, watch):
    job = await watch(snapshot=root / "snapshot")
    assert [await job.so_far(), await job.so_far()] == [{}, {}]
