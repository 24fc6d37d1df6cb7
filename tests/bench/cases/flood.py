"""A flood in a visible pane: the time from the key that starts it until its last line reaches the outer terminal."""

import time
from itertools import count
from statistics import geometric_mean, median

from tests.bench import output
from tests.bench.contestants import PANE_ROWS, contest
from tests.bench.panes import READY, quote
from tests.bench.report import Target, row
from tests.bench.terminal import COLS

# Each run has its own marker, so a repaint of an old one ends nothing. It is printed twice, in case a read splits one.
SCRIPT = r"""
echo {ready}; read _; echo "SIZE $(stty size)"
while read run; do
    cat {path}
    printf '\nFLOOD-%s-END\n' $run $run
done
"""


def attach(contestant, path):
    contestant.new("flood", SCRIPT.format(ready=READY.decode(), path=quote(path)))
    terminal = contestant.attach("flood")
    terminal.greet(READY)
    # The contest is fair only in panes of one size.
    terminal.send(b"\r")
    terminal.until(b"SIZE %d %d" % (PANE_ROWS, COLS), timeout=10)
    return terminal


def time_flood(terminal, number):
    started = time.perf_counter()
    terminal.send(b"%d\r" % number)
    ended = terminal.until(b"FLOOD-%d-END" % number)
    terminal.drain(0.3)
    return ended - started


def speed_row(work, seconds, factor):
    return row(work, seconds, "{:.2f} s", seconds[1] / seconds[0], "tmux's speed", Target("at least", factor))


def run(folder, quick):
    megabytes, rounds = (5, 1) if quick else (30, 3)
    path, numbers, results = folder / "flood", count(), []
    with contest(folder, floor=True, full_width=True) as contestants:
        terminals = [attach(contestant, path) for contestant in contestants]
        for name, piece in output.FLOODS.items():
            path.write_bytes(output.flood(piece, megabytes))
            times = [[time_flood(terminal, next(numbers)) for terminal in terminals] for _ in range(rounds)]
            results.append([median(column) for column in zip(*times, strict=True)])
            yield speed_row(f"Flood, {megabytes} MB of {name}", results[-1], 2)
    yield speed_row("Flood, geometric mean", [geometric_mean(column) for column in zip(*results, strict=True)], 3)
