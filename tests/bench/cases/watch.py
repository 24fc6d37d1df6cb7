"""Watch jobs: arming in a large repository, from a change to its run, and a flood of changes."""

import os
import subprocess
import time
from statistics import median

from tests.bench.cases.echo import Typist, echo_rows
from tests.bench.contestants import contest
from tests.bench.report import Target, row
from tests.support.jobs import Job, git
from tests.support.roost import eventually

SOURCE_FOLDERS, FILES_IN_EACH, IGNORED_FOLDERS = 200, 10, 20_000
DEBOUNCE = 0.3


def make_repository(hub):
    for number in range(SOURCE_FOLDERS):
        (folder := hub.project / "src" / str(number)).mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            (folder / f"{file}.py").write_text(f"print({number}, {file})\n" * 200)
    for number in range(IGNORED_FOLDERS):
        (hub.project / "build" / str(number // 100) / str(number)).mkdir(parents=True)
    (hub.project / ".gitignore").write_text("build/\n")
    time.sleep(1)  # Git reads again each file that is no older than its index.
    git(hub, "init", "-q")
    git(hub, "add", ".")
    git(hub, "commit", "-qm", "first")


def arming(hub, rounds):
    Job(hub, "first", "--every", "1d", "--", "true")  # So that the daemon's start is not timed.
    times = []
    for _ in range(rounds):
        times.append(hub.timed("job", "add", "armed", "--watch", ".", "--", "true"))
        hub.run("job", "rm", "armed")
    work = f"`job add --watch` on {SOURCE_FOLDERS} source and {IGNORED_FOLDERS:,} ignored folders, median of {rounds}"
    yield row(work, [median(times)], "{:.0f} ms", target=Target("under", 200, " ms"))


def starting(hub, rounds):
    job = Job(hub, "job", "--watch", ".", "--debounce", DEBOUNCE, "--", "date", "+%s.%N")
    delays = []
    for number in range(rounds):
        (hub.project / "src" / "0" / "0.py").write_text(f"print({number})\n")
        quiet_ends = time.time() + DEBOUNCE
        time.sleep(DEBOUNCE + 0.7)  # Asking would take a core from the run, and the next change must not seem its own.
        job.has(*["passed"] * (number + 1))
        delays.append((float(hub.run("job", "logs", "job").stdout) - quiet_ends) * 1000)
    hub.run("job", "rm", "job")
    work = "From the debounce's end to the command, in that repository"
    yield row(f"{work}, median", [median(delays)], "{:.0f} ms", target=Target("under", 100, " ms"))
    yield row(f"{work}, slowest of {rounds}", [max(delays)], "{:.0f} ms")


def flood(roost, count):
    hub, heard = roost.scratch, roost.folder / "heard"
    names = [f"{number // 500}/{number}" for number in range(count)]
    for folder in {name.partition("/")[0] for name in names}:
        (hub.project / folder).mkdir()
    (roost.folder / "names").write_text("\n".join(names))
    heard.touch()
    job = Job(hub, "job", "--watch", ".", "--", "sh", "-c", f'cat "$ROOST_PATHS_FILE" >> {heard}')
    expected = {os.fsencode(hub.project / name) for name in names}
    size = sum(len(path) + 1 for path in expected)
    typist = Typist(roost, "/dev/null")
    quiet, during, began = typist.round(200, flood=False), [], time.perf_counter()
    with subprocess.Popen(["xargs", "-a", roost.folder / "names", "touch"], cwd=hub.project, env=hub.env):
        while heard.stat().st_size < size and time.perf_counter() < began + 120:
            during.append(typist.press())
    took = time.perf_counter() - began
    during += typist.round(50, flood=False)  # The end of its run is stored.
    eventually(lambda: job.row["state"] == "armed")
    lost = len(expected - {*heard.read_bytes().split(b"\0")})
    yield row(f"{count:,} new files, from the first until a run has had them all", [took], "{:.1f} s")
    yield row("Of those, lost", [lost], "{}", target=Target("at most", 0, ""))
    yield row("Echo before that, median", [median(quiet)], "{:.2f} ms")
    yield from echo_rows("during that", during)


def run(folder, quick):
    rounds = 5 if quick else 21
    with contest(folder / "repository") as (roost, _):
        make_repository(roost.scratch)
        yield from arming(roost.scratch, rounds)
        yield from starting(roost.scratch, rounds)
    with contest(folder / "flood") as (roost, _):
        yield from flood(roost, 50_000)
