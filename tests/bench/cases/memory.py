"""Resident memory at rest, with every session's history full."""

from tests.bench import output
from tests.bench.contestants import contest
from tests.bench.panes import attach_idle, fill
from tests.bench.report import Target, row
from tests.bench.usage import settled_megabytes


def measure(contestant, sessions, lines, patience):
    names = fill(contestant, sessions, lines)
    attach_idle(contestant)
    megabytes = settled_megabytes(contestant, patience)
    # Checked afterwards, because reading history may unpack it.
    for name in names:
        kept = contestant.read(name, scrollback=True).splitlines()
        assert kept[: len(lines)] == lines, f"{name} kept {len(set(kept) & set(lines))} of {len(lines)} lines"
    return megabytes


def run(folder, quick):
    sessions, patience = (10, 3) if quick else (50, 8)
    lines = output.history(10_000)
    with contest(folder) as contestants:
        sizes = [measure(contestant, sessions, lines, patience) for contestant in contestants]
    work = f"{sessions} sessions of {len(lines):,} full lines, resident memory"
    yield row(work, sizes, "{:.0f} MB", sizes[0] / sizes[1], target=Target("at most", 0.75))
