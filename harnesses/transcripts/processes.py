"""What the system says of an agent's processes. Any of them may end, or refuse, while it is being asked."""

import os
from collections.abc import Iterator
from contextlib import suppress

import psutil

# One server works for all of Codex's windows, so what it holds says nothing of the window that started it.
SHARED_SERVER = "app-server"


def lineage(pid: int | None) -> Iterator[psutil.Process]:
    """The process and then its descendants, nearest first: an agent comes before any agent that it runs."""
    with suppress(psutil.Error):
        root = psutil.Process(pid or 0)
        yield root
        generation = [root]
        while generation := [child for each in generation for child in _children(each)]:
            yield from generation


def started(pid: int | None) -> float | None:
    try:
        return psutil.Process(pid or 0).create_time()
    except psutil.Error:
        return None


def open_paths(process: psutil.Process) -> set[str]:
    try:
        return {file.path for file in process.open_files()}
    except (psutil.Error, OSError):
        return set()


def is_alone(pid: int | None, program: str, folder: str) -> bool:
    """Whether no other run of the program is in the folder. A launcher and its child share a group, and are one run."""
    own = next((group for process in lineage(pid) if (group := _group_of_run(process.pid, program, folder))), None)
    return all(_group_of_run(other, program, folder) in (None, own) for other in psutil.pids())


def _group_of_run(pid: int, program: str, folder: str) -> int | None:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        words = _words(process)
        # A script's name follows that of its interpreter, and perhaps an option.
        named = any(os.path.basename(word).partition(".")[0] == program for word in words[:3])
        if named and SHARED_SERVER not in words and process.cwd() == folder:
            return os.getpgid(pid)
    return None


def _children(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [child for child in process.children() if SHARED_SERVER not in _words(child)]
    except psutil.Error:
        return []


def _words(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []
