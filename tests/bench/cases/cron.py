"""A thousand cron jobs: how late they fire, what they cost at rest, and the commands that list them."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from statistics import median, quantiles

from hub.store.jobs import RunRecord
from hub.store.store import Store
from tests.bench.cases.echo import Typist, echo_rows
from tests.bench.contestants import contest
from tests.bench.report import Target, row
from tests.bench.store import save
from tests.bench.usage import cpu_seconds, settled_megabytes
from tests.support.jobs import Clock, at

JOBS = 1000
LOOK_EVERY = 0.002


def apply(hub, expression):
    """`expression` gives each job's, by its number."""
    tables = (f'[jobs.job{n}]\ncron = "{expression(n)}"\ntz = "UTC"\ncommand = ["true"]\n' for n in range(JOBS))
    (hub.project / "jobs.toml").write_text("".join(tables))
    hub.run("job", "apply", "jobs.toml")


def lateness(hub, clock, slot, count):
    """Milliseconds from a slot until each of its runs can be read from the database, and so is claimed on disk."""
    with closing(sqlite3.connect(f"file:{hub.state}/state/roost.db?mode=ro", uri=True)) as database:

        def ask(query):
            return database.execute(query).fetchone()[0]

        while ask("SELECT count(*) FROM runs WHERE ended IS NULL"):
            time.sleep(0.1)
        before, delays = ask("SELECT coalesce(max(id), 0) FROM runs"), []
        clock.set(slot - timedelta(seconds=1))
        due = slot.timestamp() - clock.ahead
        while len(delays) < count:
            time.sleep(LOOK_EVERY)
            claimed = ask("SELECT coalesce(max(id), 0) FROM runs") - before
            delays += [(time.time() - due) * 1000] * (claimed - len(delays))
            assert time.time() < due + 60, f"only {claimed} of {count} fired"
        records = [json.loads(text) for (text,) in database.execute("SELECT record FROM runs WHERE id > ?", (before,))]
    assert len({each["job"] for each in records}) == len(records) == count
    assert {each["due"] for each in records} == {slot.timestamp()}
    return delays


def late_row(work, delays):
    slow = quantiles(delays, n=100, method="inclusive")[-1]
    return row(f"{work}, lateness, p99 of {len(delays):,}", [slow], "{:.0f} ms", target=Target("under", 100, " ms"))


def spread(roost, minutes):
    hub, clock = roost.scratch, Clock(roost.scratch, at(8))
    apply(hub, lambda number: f"{number % 50} 9 * * *")
    delays = [delay for minute in range(minutes) for delay in lateness(hub, clock, at(9, minute), JOBS // 50)]
    yield late_row(f"{JOBS:,} cron jobs, {JOBS // 50} due each minute", delays)


def together(roost, rounds):
    hub, clock = roost.scratch, Clock(roost.scratch, at(8))
    apply(hub, lambda _: "0 9 * * *")
    delays = []
    for day in range(rounds):
        delays += lateness(hub, clock, at(9) + timedelta(day), JOBS)
    yield late_row(f"{JOBS:,} cron jobs, all due at once", delays)


def at_rest(roost, seconds):
    hub, began = roost.scratch, time.perf_counter()
    apply(hub, lambda number: f"{number % 60} {number // 60} 29 2 *")
    yield row(f"`job apply` of {JOBS:,} jobs", [time.perf_counter() - began], "{:.1f} s")
    yield row(f"`job ls` of {JOBS:,} jobs", [median(hub.timed("job", "ls") for _ in range(5))], "{:.0f} ms")
    hub.new("shown", "cat")
    roost.attach("shown").until(b"shown")
    settled_megabytes(roost, 3)
    before = cpu_seconds(pids := roost.pids())
    roost.terminal.drain(seconds)
    share = 100 * (cpu_seconds(pids) - before) / seconds
    work = f"{JOBS:,} cron jobs at rest for {seconds} s, share of a core"
    yield row(work, [share], "{:.3f}%", target=Target("under", 0.2, "%"))


def long_report(roost, count):
    hub, now = roost.scratch, time.time()
    runs = [
        RunRecord(
            id=str(number + 1),
            job=f"job{number % 100}",
            name=f"job{number % 100}",
            trigger="cron",
            state="passed",
            due=(due := now - count + number),
            started=due,
            ended=due + 1,
            prompt=f"Sum up the failing tests as of {datetime.fromtimestamp(due)}",
            answer=f"{number} tests fail. " + "The cause is a fixture that was renamed. " * 10,
            changed=("src/app.py", "tests/test_app.py"),
            tokens=50_000,
            cost=0.05,
        )
        for number in range(count)
    ]
    save(hub, Store.save_jobs, [], runs)
    typist, delays = Typist(roost, "/dev/null"), []
    for form in ((), ("--json",)):
        with (roost.folder / "report").open("w+") as out:
            began, reporting = time.perf_counter(), hub.start("report", *form, stdout=out)
            while reporting.poll() is None:
                delays.append(typist.press())
            yield row(f"`{' '.join(('report', *form))}` of {count:,} runs", [time.perf_counter() - began], "{:.1f} s")
            out.seek(0)
            assert out.read().count(" tests fail.") == count
    yield from echo_rows("during those", delays)


def run(folder, quick):
    for name, measure in {
        "spread": lambda roost: spread(roost, 5 if quick else 50),
        "together": lambda roost: together(roost, 1 if quick else 3),
        "rest": lambda roost: at_rest(roost, 5 if quick else 60),
        "report": lambda roost: long_report(roost, 10_000),
    }.items():
        with contest(folder / name) as (roost, _):
            yield from measure(roost)
