"""The snapshot, and what is noticed after a stop."""

import os
import shutil
import stat

import pytest
import trio

from actors import Refused
from schedules.trees import Watched, watch_tree
from schedules.trees.entries import Entry
from schedules.trees.snapshot import FRAME_RECORDS, Snapshot


async def test_changes_while_down_are_one_burst_at_the_start_and_only_once(root, watch):
    root.write("edited", "same", "touched", "gone/deep/f")
    await (await watch()).stop()
    root.write("edited", "new", text="next")
    root.write("same")
    os.utime(root / "touched", (1, 1))
    shutil.rmtree(root / "gone")
    job = await watch()
    assert await job.changes() == {"edited": "modified", "new": "created", "gone/deep/f": "deleted"}
    assert job.burst.while_down
    await job.stop()
    assert await (await watch()).so_far() == {}


async def test_a_path_that_appeared_while_down_is_noticed(root, watch):
    await (await watch(root / "later")).stop()
    root.write("later/f")
    assert await (await watch(root / "later")).changes() == {"f": "created"}


async def test_a_burst_that_was_not_taken_is_repeated(root, watch):
    async def crash(burst):
        raise ZeroDivisionError

    job = await watch()
    await job.stop()
    with pytest.RaisesGroup(ZeroDivisionError):
        async with trio.open_nursery() as tasks:
            await tasks.start(watch_tree, job.watched, job.snapshot, crash, print)
            root.write("f")
    assert await (await watch()).changes() == {"f": "created"}


async def test_changes_during_a_call_make_one_more(root, tmp_path):
    async def on_burst(burst):
        bursts.append({os.path.basename(path) for path in burst.changes})
        root.write("second", "new/third")
        if len(bursts) == 2:
            tasks.cancel_scope.cancel()

    bursts = []
    async with trio.open_nursery() as tasks:
        await tasks.start(watch_tree, Watched(str(root.path), debounce=0.15), tmp_path / "snapshot", on_burst, print)
        root.write("first")
    assert bursts == [{"first"}, {"second", "third"}]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"name", b"nama")]
)
async def test_a_damaged_snapshot_is_a_fresh_baseline(root, watch, damage):
    root.write("name")
    await (job := await watch()).stop()
    job.snapshot.write_bytes(damage(job.snapshot.read_bytes()))
    root.write("new")
    assert await (await watch()).so_far() == {}


async def test_the_snapshot_of_another_watch_is_a_fresh_baseline(root, watch):
    root.write("a.md")
    await (await watch(globs=("*.py",))).stop()
    assert await (await watch()).so_far() == {}


async def test_the_snapshot_is_private_and_holds_no_contents(root, watch):
    root.write("f", ".gitignore", text="secret")
    job = await watch()
    assert stat.S_IMODE(job.snapshot.stat().st_mode) == 0o600
    assert b"secret" not in job.snapshot.read_bytes()


async def test_a_snapshot_that_cannot_be_written_is_refused_and_later_a_trouble(root, watch, tmp_path):
    job = await watch()
    shutil.rmtree(tmp_path / "state")
    (tmp_path / "state").touch()
    with pytest.raises(Refused, match="cannot write"):
        await watch()
    await job.so_far()
    assert "cannot write" in await job.trouble()
    (tmp_path / "state").unlink()
    await job.so_far()
    assert await job.trouble() == ""


@pytest.fixture
def snapshot(tmp_path):
    snapshot = Snapshot(tmp_path / "snapshot", Watched("/x"))
    put_all(snapshot, size=0)
    return snapshot


def put_all(snapshot, size):
    for number in range(2 * FRAME_RECORDS):
        snapshot.put(str(number), Entry(size))
    snapshot.save()


def reloaded(snapshot):
    other = Snapshot(snapshot.file, Watched("/x"))
    assert other.load()
    return other


def test_a_small_change_is_appended_and_many_are_compacted(snapshot):
    whole = snapshot.file.read_bytes()
    snapshot.put("0", None)
    snapshot.save()
    assert len(snapshot.file.read_bytes().removeprefix(whole)) < 100
    assert reloaded(snapshot).entries == snapshot.entries
    for size in range(1, 10):
        put_all(snapshot, size)
    assert snapshot.file.stat().st_size < 3 * len(whole)
    assert reloaded(snapshot).entries == snapshot.entries


def test_an_append_cut_short_anywhere_leaves_the_state_before_it(snapshot):
    start, before = snapshot.file.stat().st_size, dict(snapshot.entries)
    snapshot.put("new", Entry(1))
    snapshot.save()
    data = snapshot.file.read_bytes()
    for cut in range(start, len(data)):
        snapshot.file.write_bytes(data[:cut])
        again = reloaded(snapshot)
        assert again.entries == before
        again.put("next", Entry(2))
        again.save()
        assert reloaded(snapshot).entries == before | {"next": Entry(2)}
