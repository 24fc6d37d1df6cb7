"""Ending everything that a session started, including what has left its terminal and its parent behind."""

import os
import signal
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

import psutil
import trio

from hub.sessions.environment import OWNER_VARIABLE, SESSION_VARIABLE

LOOK_EVERY = 0.01
KILL_ROUNDS = 5  # A process may fork between being found and being killed.
CLOCK_SLACK = 60  # Start times are worked out from the boot time, which moves when the clock is set.


async def end_trees(
    owner: str, leaders: Mapping[str, int | None], since: float, spared: Collection[int], grace: float
) -> None:
    """`leaders` has each session's id, with its program's pid if that still runs. None began before `since`."""
    signals = [signal.SIGHUP, signal.SIGTERM, signal.SIGCONT]
    found: list[psutil.Process] = []
    for _ in range(KILL_ROUNDS):
        found = await trio.to_thread.run_sync(_members, owner, leaders, since, spared, found)
        if not found:
            return
        for number in signals:
            for process in found:
                with suppress(psutil.Error):
                    process.send_signal(number)
        with trio.move_on_after(grace):
            while found := [process for process in found if runs(process)]:  # noqa: ASYNC110 (none is our child)
                await trio.sleep(LOOK_EVERY)
        signals, grace = [signal.SIGKILL], 1


def runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _session_of(env: Mapping[str, str], owner: str) -> str | None:
    return env.get(SESSION_VARIABLE) if env.get(OWNER_VARIABLE, owner) == owner else None


def _members(
    owner: str, leaders: Mapping[str, int | None], since: float, spared: Collection[int], known: list[psutil.Process]
) -> list[psutil.Process]:
    children: dict[int, list[psutil.Process]] = defaultdict(list)
    pending, pids = list(known), set(leaders.values())
    for pid in set(psutil.pids()) - set(spared):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
            recent = process.create_time() > since - CLOCK_SLACK
            if os.getsid(pid) in pids or (recent and _session_of(process.environ(), owner) in leaders):
                pending.append(process)
    members = {}
    while pending:
        process = pending.pop()
        members[process.pid] = process
        pending += children.pop(process.pid, [])
    # Leaders first: a runner that saw its command die before its own signal came would report a failure.
    return sorted(filter(runs, members.values()), key=lambda process: process.pid not in pids)
