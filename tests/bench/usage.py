"""What a contestant's own processes use. The programs in its panes are not counted."""

import time

import psutil


def cpu_seconds(pids):
    # Linux's id for another process's CPU clock. psutil counts in ticks of 10 ms, too coarse for a process at rest.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def settled_megabytes(contestant, seconds):
    """Resident memory, once it has stayed within 0.5% for `seconds`: idle history may still be being compressed."""
    processes = [psutil.Process(pid) for pid in contestant.pids()]
    samples = []
    for _ in range(180):
        contestant.terminal.drain(1)
        samples.append(sum(process.memory_info().rss for process in processes) / 1e6)
        recent = samples[-seconds - 1 :]
        if len(recent) > seconds and max(recent) <= min(recent) * 1.005:
            return samples[-1]
    raise AssertionError(f"memory never settled: {recent}")
