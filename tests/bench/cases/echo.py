"""Key to echo, in the right half of a split whose left half is quiet or flooding."""

import random
import re
import sys
import time
from contextlib import contextmanager, nullcontext
from statistics import median, quantiles

from tests.bench import echo_program, output
from tests.bench.contestants import contest
from tests.bench.panes import quote
from tests.bench.report import Target, row

# Enter starts the flood, and it runs for as long as the flag exists.
FLOOD = "while read _; do while [ -e {flag} ]; do cat {path}; done; echo STOPPED-$((n += 1)).; done"
LOG_LINE = re.compile(rb"(INFO|WARN|DEBUG) [a-z]")


class Typist:
    def __init__(self, contestant, path):
        self.contestant, self.flag = contestant, contestant.folder / "flooding"
        self.keys = self.floods = 0
        self.rng = random.Random(3)
        contestant.new("flood", FLOOD.format(flag=quote(self.flag), path=quote(path)))
        contestant.new("echo", f"exec {quote(sys.executable)} -I {quote(echo_program.__file__)}")
        self.terminal = contestant.attach("flood", "echo")
        self.terminal.greet(echo_program.TOKEN % 0)

    def press(self):
        """Milliseconds until a token arrives that no one has printed before this key."""
        # Uneven gaps, so that the keys do not fall into step with a frame timer.
        self.terminal.drain(self.rng.uniform(0.004, 0.016))
        self.keys += 1
        started = time.perf_counter()
        self.terminal.send(b"x")
        return (self.terminal.until(echo_program.TOKEN % self.keys, timeout=20) - started) * 1000

    @contextmanager
    def flooding(self):
        """Only one contestant floods at a time, since they share the cores."""
        self.flag.touch()
        self.contestant.enter("flood")
        self.terminal.drain(0.3)
        yield
        assert LOG_LINE.search(self.terminal.drain(0.3)), "the flood was not on the screen"
        self.flag.unlink()
        self.floods += 1
        self.terminal.until(b"STOPPED-%d." % self.floods)

    def round(self, keys, flood):
        with self.flooding() if flood else nullcontext():
            return [self.press() for _ in range(keys)]


def echo_rows(when, delays):
    """For typing beside the daemon's other work."""
    slow = quantiles(delays, n=100, method="inclusive")[-1]
    yield row(f"Echo {when}, median", [median(delays)], "{:.2f} ms")
    yield row(f"Echo {when}, p99 of {len(delays)}", [slow], "{:.2f} ms", target=Target("under", 20, " ms"))
    yield row(f"Echo {when}, slowest", [max(delays)], "{:.2f} ms")


def run(folder, quick):
    rounds, keys = (2, 50) if quick else (10, 100)
    path = folder / "flood"
    path.write_bytes(output.flood(output.log_line, 4))
    with contest(folder) as contestants:
        typists = [Typist(contestant, path) for contestant in contestants]
        for setting, flood, limit in (("quiet", False, 1.5), ("beside a flood", True, 1)):
            delays = [[] for _ in typists]
            for _ in range(rounds):
                for typist, own in zip(typists, delays, strict=True):
                    own.extend(typist.round(keys, flood))
            p50 = [median(own) for own in delays]
            p99 = [quantiles(own, n=100, method="inclusive")[-1] for own in delays]
            yield row(f"Echo, {setting}, median", p50, "{:.2f} ms", p50[0] / p50[1], target=Target("at most", limit))
            yield row(f"Echo, {setting}, p99", p99, "{:.2f} ms", p99[0] / p99[1])
