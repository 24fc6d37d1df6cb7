"""What counts as a change, and when it is told."""

import mmap
import os
import socket
import time

import pytest
import trio

from schedules.trees import entries, ledger, scanner, tree
from schedules.trees.entries import examine, rest_of_tick, with_digest
from schedules.trees.ledger import Ledger, Span, due_at
from schedules.trees.model import Watched
from schedules.trees.snapshot import Snapshot


def in_place(path, text):
    path.write_text(text)


def renamed_over(path, text):
    path.with_name("f.tmp").write_text(text)
    path.with_name("f.tmp").replace(path)


def like_vim(path, text):
    path.with_name("4913").touch()
    path.with_name("4913").unlink()
    path.rename(f"{path}~")
    path.write_text(text)
    os.unlink(f"{path}~")


saves = pytest.mark.parametrize("save", [in_place, renamed_over, like_vim])


async def test_a_burst_is_one_call_with_the_net_effect(root, watch):
    root.write("edited", "deleted", "renamed", "restored")
    job = await watch()
    before = time.time()
    root.write("new/deep/file", "edited", "passing", "restored", text="other")
    root.write("restored")
    (root / "deleted").unlink()
    (root / "passing").unlink()
    (root / "renamed").rename(root / "name")
    assert await job.changes() == {
        "new/deep/file": "created",
        "edited": "modified",
        "deleted": "deleted",
        "renamed": "deleted",
        "name": "created",
    }
    assert before <= job.burst.began <= job.burst.ended <= time.time() - job.watched.debounce
    assert not job.burst.while_down
    assert await job.so_far() == {}


@saves
@pytest.mark.parametrize(("path", "reported"), [("", "f"), ("f", ".")], ids=["folder", "file"])
async def test_each_save_counts(root, watch, save, path, reported):
    root.write("f")
    job = await watch(root / path)
    for text in ("one", "two", "six"):
        save(root / "f", text)
        assert await job.changes() == {reported: "modified"}


@saves
async def test_even_the_first_save_of_the_same_text_does_not_count(root, watch, save):
    root.write("f")
    job = await watch()
    save(root / "f", "text")
    assert await job.so_far() == {}


async def test_files_past_the_first_helping_are_hashed_in_the_background(root, watch, monkeypatch):
    monkeypatch.setattr(scanner, "HASH_FILES", 2)
    monkeypatch.setattr(entries, "rest_of_tick", lambda ctime, now: 0)
    root.write(*(names := [str(number) for number in range(9)]))
    job = await watch()
    while (stored := Snapshot(job.snapshot, job.watched)).load() and any(
        entry.lacks_digest for entry in stored.entries.values()
    ):
        await job.so_far()
    root.write(*names)
    assert await job.so_far() == {}


async def test_reads_attributes_and_droppings_do_not_count(root, watch):
    root.write("f")
    job = await watch()
    (root / "f").read_text()
    (root / "f").chmod(0o600)
    os.utime(root / "f", (1, 1))
    (root / "f").open("a").close()
    root.write(".f.swp", ".f.swx", "f~", "#f#")
    (root / ".#f").symlink_to("someone@somewhere.1")
    (root / "empty").mkdir()
    assert await job.so_far() == {}


async def test_a_single_file_is_created_and_deleted_and_its_neighbours_do_not_count(root, watch):
    job = await watch(root / "f")
    root.write("f2", "sub/f", "f")
    assert await job.changes() == {".": "created"}
    (root / "f").unlink()
    assert await job.changes() == {".": "deleted"}


async def test_a_write_through_mmap_counts(root, watch):
    root.write("f")
    job = await watch()
    with (root / "f").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = b"next"
    assert await job.changes() == {"f": "modified"}


async def test_past_the_cap_size_and_time_decide(root, watch, monkeypatch):
    monkeypatch.setattr(entries, "LARGEST_HASHED", 3)
    root.write("saved", "chmodded")
    job = await watch()
    (root / "chmodded").chmod(0o600)
    (root / "chmodded").open("a").close()
    root.write("saved")
    assert await job.so_far() == {"saved": "modified"}


def test_a_file_read_in_the_tick_of_its_write_is_read_again(root, monkeypatch):
    root.write("f")
    status = os.lstat(root / "f")
    with monkeypatch.context() as frozen:
        frozen.setattr(os, "lstat", lambda path: status)
        frozen.setattr(time, "time", lambda: status.st_ctime)
        first = examine(str(root / "f"), None, written=False)
        root.write("f", text="next")
        assert examine(str(root / "f"), first, written=False).digest != first.digest


def test_whole_seconds_mean_a_long_tick():
    assert rest_of_tick(100.0, now=101) > 0 == rest_of_tick(100.5, now=101)


def test_a_late_hash_does_not_take_new_content_for_old(root):
    root.write("f")
    known = entries.Entry(size=4, mtime=1)
    assert with_digest(str(root / "f"), known) == known


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (("*.py",), {"a.py", "src/b.py", "src/gen/c.py"}),
        (("*.py", "!gen/"), {"a.py", "src/b.py"}),
        (("/*.py",), {"a.py"}),
        (("src", "!*.md", "marker*"), {"src/b.py", "src/gen/c.py"}),
        (("!src",), {"a.py", "d.md"}),
        (("!src", "*.md", "marker*"), {"d.md", "src/e.md"}),
    ],
)
async def test_globs_choose_files(root, watch, globs, expected):
    job = await watch(globs=globs)
    root.write("a.py", "src/b.py", "src/gen/c.py", "d.md", "src/e.md")
    assert set(await job.so_far()) == expected


async def test_kinds_are_those_of_the_net_effect(root, watch):
    root.write("old", "saved")
    created, modified = await watch(kinds=("created",)), await watch(snapshot="other", kinds=("modified",))
    root.write("new")
    (root / "old").unlink()
    like_vim(root / "saved", "other")
    assert await created.changes() == {"new": "created"}
    assert await modified.changes() == {"saved": "modified"}
    root.write("saved", text="again")
    await modified.changes()
    root.write("new", text="other")
    assert await modified.changes() == {"new": "modified"}


async def test_noise_does_not_hold_up_a_burst(root, watch, nursery, monkeypatch):
    async def make_noise():
        while True:
            root.write("same.tmp~", "other.log")
            (root / "same.tmp~").replace(root / "same")
            await trio.sleep(0.005)

    monkeypatch.setattr(ledger, "LONGEST_WAIT", 1e6)
    root.write("same")
    job = await watch(globs=("!*.log",))
    nursery.start_soon(make_noise)
    assert await job.so_far() == {}


async def test_a_tree_that_is_never_quiet_still_fires(root, watch, monkeypatch):
    def busy_step(self):
        root.write("f", text=str(time.monotonic()))
        self._hint("f")
        return step(self)

    step = tree.Tree.step
    monkeypatch.setattr(tree.Tree, "step", busy_step)
    monkeypatch.setattr(ledger, "LONGEST_WAIT", 0)
    job = await watch(debounce=0.05)
    assert await job.changes() == {"f": "created"}


def test_a_burst_is_due_after_quiet_or_the_longest_wait():
    assert [due_at(Span(0, 5), 1), due_at(Span(0, 29.5), 1), due_at(Span(0, 590), 60)] == [6, 30, 600]


def test_only_what_still_counts_sets_the_times(tmp_path):
    watched = Watched("/x", kinds=("created",))
    book = Ledger(watched, Snapshot(tmp_path / "snapshot", watched))
    book.adopt("old", entry := entries.Entry(1))
    book.note("passing", entry, Span(0, 0))
    book.note("new", entry, Span(1, 2))
    book.note("new", entry, Span(3, 3))
    book.note("old", None, Span(4, 4))
    book.note("passing", None, Span(5, 5))
    assert book.span() == Span(1, 2)


async def test_folders_are_followed_in_within_and_out(root, watch, tmp_path):
    root.write("../outside/sub/f")
    job = await watch()
    (tmp_path / "outside").rename(root / "a")
    assert await job.so_far() == {"a/sub/f": "created"}
    (root / "a").rename(root / "b")
    assert await job.so_far() == {"a/sub/f": "deleted", "b/sub/f": "created"}
    root.write("b/sub/f", text="other")
    assert await job.so_far() == {"b/sub/f": "modified"}
    (root / "b").rename(tmp_path / "outside")
    root.write("../outside/sub/g")
    assert await job.so_far() == {"b/sub/f": "deleted"}


async def test_a_file_and_a_folder_may_take_each_others_place(root, watch):
    root.write("a", "b/f")
    job = await watch()
    for old, new in [("a", "c"), ("b", "a"), ("c", "b")]:
        (root / old).rename(root / new)
    assert await job.so_far() == {"a": "deleted", "a/f": "created", "b": "created", "b/f": "deleted"}


async def test_any_name_works_also_after_a_restart(root, watch):
    names = ["a b.py", "'\".py", "new\nline/x\n.py", "$(x).py", os.fsdecode(b"\xff/\xfe.py")]
    job = await watch(globs=("*.py",))
    root.write(*names, "x.py\n")
    assert await job.so_far() == dict.fromkeys(names, "created")
    await job.stop()
    assert await (await watch(globs=("*.py",))).so_far() == {}


async def test_special_files_are_passed_over_and_links_are_not_followed(root, watch, monkeypatch):
    monkeypatch.chdir(root.path)
    os.mkfifo(".gitignore")
    os.symlink(".", "self")
    job = await watch()
    os.mkfifo("fifo")
    os.symlink("loop", "loop")
    os.symlink("fifo", "link")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    assert await job.so_far() == {"loop": "created", "link": "created"}
