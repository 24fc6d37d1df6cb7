"""The CPU that hidden sessions cost while each draws ten agent-style frames a second.

The benchmark writes the frames to the panes' terminals itself. That is cheaper than a hundred programs, and both
contestants get exactly the same number.
"""

import os
import random
import time
from contextlib import ExitStack

from tests.bench import output
from tests.bench.contestants import contest
from tests.bench.panes import attach_idle
from tests.bench.report import Target, row
from tests.bench.usage import cpu_seconds
from tests.support.roost import eventually

RATE = 10


def open_pane(contestant, name):
    """Start a session, and open its terminal from the program's side."""
    contestant.new(name, "tty; exec cat")
    path = eventually(lambda: contestant.read(name).strip())
    return open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0)


def cpu_for(contestant, panes, frames):
    pids = contestant.pids()
    before, due = cpu_seconds(pids), time.perf_counter()
    for frame in frames:
        for pane in panes:
            # Spread evenly: real agents do not draw in step, which would let one wake-up serve many.
            due += 1 / RATE / len(panes)
            contestant.terminal.drain(due - time.perf_counter())
            assert pane.write(frame) == len(frame)
    # Work that was put off until the output paused counts too.
    contestant.terminal.drain(2)
    return cpu_seconds(pids) - before


def run(folder, quick):
    sessions, rounds, seconds = (20, 1, 3) if quick else (100, 3, 10)
    names = [f"agent{number}" for number in range(sessions)]
    rng, count = random.Random(4), seconds * RATE
    with contest(folder) as contestants, ExitStack() as stack:
        panes, used = {}, dict.fromkeys(contestants, 0)
        for contestant in contestants:
            panes[contestant] = [stack.enter_context(open_pane(contestant, name)) for name in names]
            attach_idle(contestant)
        for turn in range(rounds):
            frames = [output.agent_frame(rng, f"frame {turn}.{n + 1}").encode() for n in range(count)]
            for contestant in contestants:
                used[contestant] += cpu_for(contestant, panes[contestant], frames)
        for contestant in contestants:
            for name in names:
                assert f"frame {rounds - 1}.{count}" in contestant.read(name), f"{name} lacks its last frame"
    shares = [100 * cpu / (rounds * seconds) for cpu in used.values()]
    work = f"{sessions} hidden sessions at {RATE} frames a second, share of a core"
    yield row(work, shares, "{:.1f}%", shares[0] / shares[1], target=Target("at most", 0.5))
