"""Real files and real threads, so on the real clock: each test waits for the call that it expects."""

import errno
import os
import shutil
import threading
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest
import trio
from watchdog.events import EventsLostEvent
from watchdog.observers import Observer

from actors import Wakeup
from schedules import watching
from schedules.watching import FileWatcher


class Listener:
    def __init__(self):
        self.calls, self._wakeup = 0, Wakeup()

    def __call__(self):
        trio.lowlevel.current_trio_token()  # Raises anywhere but on the loop.
        self.calls += 1
        self._wakeup.set()

    async def called(self):
        with trio.fail_after(20):
            await self._wakeup.wait()


@pytest.fixture
async def watcher(nursery):
    watcher = FileWatcher()
    nursery.start_soon(watcher.run, trio.sleep_forever)
    return watcher


def append(path):
    with path.open("a") as file:
        file.write("line\n")


def replace(path):
    append(path.with_name("new"))
    path.with_name("new").replace(path)


async def drain(watcher, folder):
    """Return once all earlier events in the folder have been seen, for they come in order."""
    async with watcher.watching(folder / "marker", marker := Listener()):
        append(folder / "marker")
        await marker.called()


def watchdog_threads():
    return [thread for thread in threading.enumerate() if type(thread).__module__.startswith("watchdog")]


def inotify_instances():
    links = []
    for fd in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            links.append(os.readlink(fd))
    return links.count("anon_inode:inotify")


@pytest.mark.parametrize("change", [append, replace, lambda path: append(path.with_name("log-wal"))])
async def test_each_write_is_reported(watcher, tmp_path, change):
    async with watcher.watching(tmp_path / "log", listener := Listener()):
        for _ in range(3):
            before = listener.calls
            change(tmp_path / "log")
            await drain(watcher, tmp_path)
            assert listener.calls > before


async def test_reads_other_files_and_writes_after_leaving_are_not_reported(watcher, tmp_path):
    append(tmp_path / "log")
    async with watcher.watching(tmp_path / "log", listener := Listener()):
        async with watcher.watching(tmp_path / "other", listener):
            pass
        (tmp_path / "log").read_text()
        append(tmp_path / "other")
        await drain(watcher, tmp_path)
    assert listener.calls == 0


async def test_a_file_is_followed_through_a_link(watcher, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    async with watcher.watching(tmp_path / "link/log", listener := Listener()):
        append(tmp_path / "real/log")
        await listener.called()


async def test_a_burst_during_a_restart_is_one_call_afterwards(tmp_path, nursery):
    watcher = FileWatcher()
    async with watcher.watching(tmp_path / "log", listener := Listener()):
        async with trio.open_nursery() as first_life:
            first_life.start_soon(watcher.run, trio.sleep_forever)
            await drain(watcher, tmp_path)
            first_life.cancel_scope.cancel()
        async with watcher.watching(tmp_path / "last", Listener()):
            for name in ["log"] * 200 + ["last"]:
                append(tmp_path / name)
            while len(watcher._changed) < 2:
                await watcher._change.wait()
        nursery.start_soon(watcher.run, trio.sleep_forever)
        await drain(watcher, tmp_path)
        assert listener.calls == 1


async def test_a_missing_folder_is_polled_and_then_watched_even_if_it_goes_again(
    watcher, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(watching, "POLL", 0.01)
    folder = tmp_path / "later"
    async with watcher.watching(folder / "log", listener := Listener()):
        for _ in range(2):
            while not watcher._unwatched():
                await listener.called()
            await listener.called()
            folder.mkdir()
            while watcher._unwatched():
                await listener.called()
            await drain(watcher, folder)
            shutil.rmtree(folder)
    assert caplog.text.count("cannot watch") == 1


async def test_a_refused_watch_is_polled_and_logged_once(watcher, tmp_path, monkeypatch, caplog):
    def refuse(*args, **options):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(watching, "POLL", 0.01)
    monkeypatch.setattr(Observer, "schedule", refuse)
    async with watcher.watching(tmp_path / "log", listener := Listener()):
        for _ in range(3):
            await listener.called()
    assert caplog.text.count("limit reached") == 1


async def test_lost_events_call_every_listener(watcher, tmp_path):
    async with watcher.watching(tmp_path / "a", a := Listener()), watcher.watching(tmp_path / "b", b := Listener()):
        (emitter,) = watcher._watches._observer.emitters
        emitter.queue_event(EventsLostEvent(str(tmp_path)))
        await a.called()
        await b.called()


async def test_a_failing_listener_is_logged_and_spares_the_others(watcher, tmp_path, caplog):
    async with watcher.watching(tmp_path / "log", lambda: 1 / 0):
        append(tmp_path / "log")
        await drain(watcher, tmp_path)
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts inotify instances")
async def test_fifty_folders_share_an_instance_and_a_cancellation_leaves_nothing(watcher, tmp_path):
    instances = inotify_instances()
    assert not watchdog_threads()
    with trio.CancelScope() as scope:
        async with AsyncExitStack() as stack:
            for number in range(50):
                (tmp_path / str(number)).mkdir()
                await stack.enter_async_context(watcher.watching(tmp_path / str(number) / "log", Listener()))
            assert inotify_instances() == instances + 1
            scope.cancel()
            await trio.sleep_forever()
    assert (watchdog_threads(), inotify_instances()) == ([], instances)
