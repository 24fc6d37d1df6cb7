"""Roots that come and go, lost events, shortages, and many jobs at once."""

import ctypes
import errno
import os
import random
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import trio

from actors import Refused
from schedules.trees import hints, route, tree

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture(params=["native", "portable"])
def each_backend(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(tree, "open_hints", hints.ObserverHints)
        monkeypatch.setattr(route, "open_hints", hints.ObserverHints)


@pytest.fixture
def refusals(monkeypatch):
    """Maps the name of a folder to the error that the kernel gives for a watch on it."""
    from watchdog.observers import inotify_c

    def add_watch(fd, path, mask):
        if code := refusals.get(os.path.basename(os.fsdecode(path))):
            ctypes.set_errno(code)
            return -1
        return real(fd, path, mask)

    refusals, real = {}, inotify_c.inotify_add_watch
    monkeypatch.setattr(inotify_c, "inotify_add_watch", add_watch)
    monkeypatch.setattr(tree, "RETRY", 0.01)
    return refusals


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(f"{path}-old")], ids=["deleted", "renamed"])
async def test_a_root_that_goes_is_waited_for(each_backend, root, watch, remove):
    root.write("sub/f")
    job = await watch()
    remove(root.path)
    assert "does not exist" in await job.trouble()
    assert await job.changes() == {"sub/f": "deleted"}
    root.write("sub/g")
    assert await job.trouble() == ""
    assert await job.changes() == {"sub/g": "created"}
    root.write("sub/g", text="other")
    assert await job.changes() == {"sub/g": "modified"}


async def test_a_root_made_again_at_once_gives_the_net_effect_though_someone_is_in_it(root, watch, monkeypatch):
    root.write("same", "gone")
    monkeypatch.chdir(root.path)
    job = await watch()
    shutil.rmtree(root.path)
    root.write("same", "new")
    assert await job.so_far() == {"gone": "deleted", "new": "created"}


async def test_a_missing_path_is_waited_for_and_a_folder_far_above_may_move(root, watch):
    job = await watch(root / "a/b/c/d")
    assert "does not exist" in await job.trouble()
    root.write("a/b/c/d/f")
    assert await job.changes() == {"f": "created"}
    (root / "a").rename(root / "z")
    assert await job.changes() == {"f": "deleted"}


@pytest.mark.parametrize(("path", "reported"), [("link", "f"), ("link/f", "."), ("to-file", ".")])
async def test_a_link_is_followed_to_wherever_it_points_now(each_backend, root, watch, path, reported):
    root.write("one/f")
    root.write("two/f", text="next")
    (root / "link").symlink_to("one")
    (root / "to-file").symlink_to(root / "two/../link/f")
    job = await watch(root / path)
    (root / "new").symlink_to("two")
    (root / "new").replace(root / "link")
    assert await job.changes() == {reported: "modified"}
    root.write("one/g", "two/f")
    assert await job.changes() == {reported: "modified"}


async def test_a_path_that_can_never_be_watched_is_refused(root, watch):
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    with pytest.raises(Refused, match="symbolic links"):
        await watch(root / "loop")
    with pytest.raises(Refused, match="neither a file nor a folder"):
        await watch(root / "fifo")
    with pytest.raises(Refused, match="never watched"):
        await watch(root / "sub", excluded=(str(root.path),))


@linux
@pytest.mark.parametrize(
    ("folder", "code", "remedy"),
    [("sub", errno.ENOSPC, r"sysctl fs.inotify.max_user_watches=\d+"), ("root", errno.EACCES, "permissions")],
)
async def test_a_refusal_names_the_remedy_and_leaves_nothing(root, watch, refusals, instances, folder, code, remedy):
    root.write("sub/f")
    refusals[folder], before = code, instances()
    with pytest.raises(Refused, match=remedy):
        await watch()
    assert instances() == before


@linux
async def test_too_few_instances_are_refused(watch, monkeypatch):
    def refuse():
        ctypes.set_errno(errno.EMFILE)
        return -1

    monkeypatch.setattr("watchdog.observers.inotify_c.inotify_init", refuse)
    with pytest.raises(Refused, match=r"sysctl fs.inotify.max_user_instances=\d+"):
        await watch()


@linux
async def test_a_folder_without_a_watch_is_a_trouble_and_is_polled_until_it_has_one(root, watch, refusals):
    job = await watch()
    refusals["new"] = errno.ENOSPC
    root.write("new/f")
    assert "max_user_watches" in await job.trouble()
    assert await job.changes() == {"new/f": "created"}
    root.write("new/g")
    assert await job.changes() == {"new/g": "created"}
    refusals.clear()
    assert await job.trouble() == ""
    assert "new" in root.watches()


@linux
async def test_an_unreadable_folder_within_is_a_trouble_until_its_permissions_change(root, watch, refusals):
    root.write("locked/f")
    refusals["locked"] = errno.EACCES
    job = await watch()
    assert "locked" in await job.trouble()
    refusals.clear()
    (root / "locked").chmod(0o700)
    assert await job.trouble() == ""


@linux
async def test_nothing_is_lost_when_the_kernel_queue_overflows(root, watch, monkeypatch, caplog):
    from watchdog.observers.inotify_c import InotifyFD

    def held_back(*arguments, **options):
        may_read.wait()
        return read(*arguments, **options)

    room = int(await trio.Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 100_000:
        pytest.skip("the queue is too long to fill")
    may_read, read = threading.Event(), InotifyFD._read_event_buffer
    monkeypatch.setattr(InotifyFD, "_read_event_buffer", held_back)
    root.write("edited", "deleted")
    try:
        job = await watch()
        for number in range(room + 1):
            (root / f"{number % 2}~").open("a").close()
        root.write("edited", "new/f", text="next")
        (root / "deleted").unlink()
    finally:
        may_read.set()
    assert await job.changes() == {"edited": "modified", "deleted": "deleted", "new/f": "created"}
    assert "overflowed" in caplog.text
    root.write("new/g")
    assert await job.changes() == {"new/g": "created"}


async def test_too_many_hints_merge_into_one_look_at_everything(root, watch, monkeypatch):
    monkeypatch.setattr(tree, "MOST_HINTS", 2)
    job = await watch()
    root.write(*(names := [str(number) for number in range(50)]))
    assert set(await job.so_far()) == set(names)


async def test_jobs_share_an_instance_and_do_not_disturb_each_other(root, watch, instances):
    root.write("sub/old")
    before = instances()
    outer = await watch(globs=("*.py",))
    inner = [await watch(root / "sub", snapshot=str(number), globs=(f"*.{number}",)) for number in range(20)]
    assert instances() == before + 1
    root.write(*(f"sub/f.{number}" for number in range(20)))
    for number, job in enumerate(inner):
        assert await job.changes() == {f"f.{number}": "created"}
        await job.stop()
    root.write("sub/f.py")
    assert await outer.changes() == {"sub/f.py": "created"}
    await outer.stop()
    assert instances() == before


async def test_the_portable_observer_keeps_to_the_same_rules(each_backend, root, watch):
    root.write(".gitignore", text="build/")
    root.write("old", "sub/same")
    job = await watch()
    root.write("build/f", "sub/same", "new/deep/f")
    (root / "old").unlink()
    assert await job.changes() == {"new/deep/f": "created", "old": "deleted"}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("seed", range(5))
async def test_the_bursts_of_random_work_add_up_to_what_is_there(root, watch, seed):
    def anywhere():
        return root / "/".join(chance.choices("abc", k=chance.randint(1, 3)))

    chance, told = random.Random(seed), set()
    steps = [
        lambda: root.write(anywhere(), text=str(chance.random())),
        lambda: root.write(anywhere(), text=str(chance.random())),
        lambda: anywhere().rename(anywhere()),
        lambda: anywhere().unlink(),
        lambda: shutil.rmtree(anywhere()),
    ]
    job = await watch(debounce=0.02)
    for _ in range(4):
        before = contents(root.path)
        for _ in range(80):
            with suppress(OSError):
                chance.choice(steps)()
            await trio.sleep(chance.choice([0, 0, 0.002]))
        changes = await job.so_far() | await job.so_far()
        told = {path for path in told | set(changes) if changes.get(path) != "deleted"}
        now = {path: text for path, text in contents(root.path).items() if "marker" not in path}
        assert told == set(now)
        assert {path for path in now if now[path] != before.get(path)} <= set(changes)
