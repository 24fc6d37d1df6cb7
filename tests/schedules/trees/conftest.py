"""Real files and real threads, so on the real clock. That something does not fire is shown by what fires after it."""

import itertools
import math
import os
import subprocess
from pathlib import Path

import pytest
import trio

from schedules.trees import Watched, watch_tree

PATIENCE = 30


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def __truediv__(self, name):
        return self.path / name

    def write(self, *names, text="text"):
        for name in names:
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(text.encode())

    def git(self, *arguments):
        environment = {"PATH": os.defpath, "HOME": str(self.path.parent), "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(command, cwd=self.path, env=environment, check=True, capture_output=True).stdout

    def watches(self):
        """The folders in here that this process holds an inotify watch on."""
        if not Path("/proc/self/fdinfo").exists():
            pytest.skip("reads the kernel's list of inotify watches")
        lines = [line for fd in inotify_descriptors() for line in Path("/proc/self/fdinfo", fd).read_text().split("\n")]
        inodes = {int(line.split()[2].removeprefix("ino:"), 16) for line in lines if line.startswith("inotify")}
        folders = [folder for folder, _, _ in os.walk(self.path) if os.stat(folder).st_ino in inodes]
        return {os.path.relpath(folder, self.path) for folder in folders}


def inotify_descriptors():
    return [each.name for each in Path("/proc/self/fd").iterdir() if "anon_inode:inotify" in os.path.realpath(each)]


class Job:
    markers = itertools.count()

    def __init__(self, watched, snapshot):
        self.watched, self.snapshot = watched, snapshot
        self._send_burst, self._bursts = trio.open_memory_channel(math.inf)
        self._send_trouble, self._troubles = trio.open_memory_channel(math.inf)

    async def run(self, task_status):
        async def on_burst(burst):
            self._send_burst.send_nowait(burst)

        self._stopped = trio.Event()
        with trio.CancelScope() as self._scope:
            await watch_tree(self.watched, self.snapshot, on_burst, self._send_trouble.send_nowait, task_status)
        self._stopped.set()

    async def stop(self):
        self._scope.cancel()
        await self._stopped.wait()

    async def trouble(self):
        with trio.fail_after(PATIENCE):
            return await self._troubles.receive()

    async def changes(self):
        """Those of the next burst, by relative path."""
        with trio.fail_after(PATIENCE):
            self.burst = await self._bursts.receive()
        return {str(Path(path).relative_to(self.watched.path)): kind for path, kind in self.burst.changes.items()}

    async def so_far(self):
        """The net of all that is reported up to a file that is made now, in however many bursts."""
        marker, net = f"marker{next(self.markers)}.py", {}
        await trio.Path(self.watched.path, marker).touch()
        while marker not in net:
            for path, kind in (await self.changes()).items():
                net[path] = "created" if (net.get(path), kind) == ("created", "modified") else kind
        del net[marker]
        return net


@pytest.fixture
def root(tmp_path):
    return Folder(tmp_path / "root")


@pytest.fixture
def instances():
    if not Path("/proc/self/fd").exists():
        pytest.skip("counts inotify instances")
    return lambda: len(inotify_descriptors())


@pytest.fixture
async def watch(nursery, root, tmp_path):
    async def start(path=root.path, snapshot="snapshot", debounce=0.15, **options):
        job = Job(Watched(str(path), debounce=debounce, **options), tmp_path / "state" / snapshot)
        await nursery.start(job.run)
        return job

    return start
