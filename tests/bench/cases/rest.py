"""Attached with nothing happening, two of the panes on show: CPU, and bytes written to the terminal."""

from tests.bench import output
from tests.bench.contestants import contest
from tests.bench.panes import READY, fill
from tests.bench.report import Target, row
from tests.bench.usage import cpu_seconds, settled_megabytes


def measure(contestant, sessions, seconds):
    names = fill(contestant, sessions, output.history(5000))
    contestant.attach(*names[:2]).greet(READY)
    settled_megabytes(contestant, 5)
    pids = contestant.pids()
    before = cpu_seconds(pids)
    written = len(contestant.terminal.drain(seconds))
    used = cpu_seconds(pids) - before
    # A console that had died or hung would be just as quiet.
    contestant.terminal.send(b"STILL-AWAKE\r")
    contestant.terminal.until(b"STILL-AWAKE", timeout=10)
    return 100 * used / seconds, written


def run(folder, quick):
    sessions, seconds = (5, 3) if quick else (20, 20)
    with contest(folder) as contestants:
        shares, written = zip(*(measure(contestant, sessions, seconds) for contestant in contestants), strict=True)
    work = f"At rest for {seconds} s with {sessions} panes"
    yield row(f"{work}, share of a core", shares, "{:.3f}%", target=Target("under", 0.2, "%"))
    yield row(f"{work}, written to the terminal", written, "{} B", target=Target("at most", 0, " B"))
