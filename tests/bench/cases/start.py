"""A client's start, with the daemon already running. The floor is `python -c pass` on Roost's own interpreter."""

import subprocess
import sys
import time
from statistics import median

from tests.bench.contestants import contest
from tests.bench.panes import IDLE, READY
from tests.bench.report import Target, row


def time_command(argv, contestant):
    started = time.perf_counter()
    # No timeout: with one, subprocess polls for the exit, and its sleeps would be timed.
    subprocess.run(argv, env=contestant.env, cwd=contestant.folder, input=b"", stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - started


def time_attach(contestant):
    terminal = contestant.attach("front")
    seconds = terminal.until(READY, timeout=30, answer=True) - terminal.started
    contestant.detach()
    # Tidying up after this client must not be charged to the next.
    time.sleep(0.1)
    return seconds


def start_row(work, rounds, limit):
    # The first round warms the caches.
    times = [1000 * median(column) for column in zip(*rounds[1:], strict=True)]
    return row(work, times, "{:.1f} ms", times[0] / times[2], "a bare Python's", Target("at most", limit))


def run(folder, quick):
    lists, attaches = [], []
    with contest(folder) as contestants:
        for contestant in contestants:
            contestant.new("front", IDLE)
        for _ in range(6 if quick else 31):
            floor = time_command([sys.executable, "-c", "pass"], contestants[0])
            lists.append([*(time_command(contestant.ls, contestant) for contestant in contestants), floor])
            attaches.append([*map(time_attach, contestants), floor])
    yield start_row("`ls`", lists, 4)
    yield start_row("Attach to first frame", attaches, 10)
