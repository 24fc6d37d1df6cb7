"""Worktrees and diffs in generated repositories. The floor is plain Git doing the same."""

import time
from statistics import median

from tests.bench.cases.echo import Typist, echo_rows
from tests.bench.contestants import contest
from tests.bench.report import row
from tests.support.repository import Repository

ROUNDS, FUNCTIONS = 3, 30


def source(number, changed=False):
    word = "fresh" if changed else "stale"
    return "".join(f'def f{at}(x):\n    return "{word}", x * {number}\n\n' for at in range(FUNCTIONS))


def files(count, changed=False):
    return {f"p{number // 100:03}/m{number:05}.py": source(number, changed) for number in range(count)}


def milliseconds(act):
    began = time.perf_counter()
    act()
    return (time.perf_counter() - began) * 1000


def beside_git(work, ours, gits):
    """In turns, since the disk's mood changes."""
    times = [(milliseconds(lambda at=at: ours(at)), milliseconds(lambda at=at: gits(at))) for at in range(ROUNDS)]
    roost, git = map(median, zip(*times, strict=True))
    return row(work, [f"{roost:,.0f} ms", "", f"{git:,.0f} ms"], "{}", roost / git, "Git's")


def measure(roost, count, changed):
    hub, size = roost.scratch, f"{count:,} files"
    hub.env |= {"GIT_CONFIG_PARAMETERS": "'gc.auto=0'"}  # Or it would run beside the measurements.
    project = Repository.create(hub, files(count))
    project.git("repack", "-adq")
    hub.run("daemon", "start")
    yield beside_git(
        f"`new --worktree`, {size}",
        lambda at: project.session(f"s{at}"),
        lambda at: project.git("worktree", "add", "-q", hub.home / f"plain{at}"),
    )
    tree = Repository(hub, hub.row("s0")["cwd"])
    tree.write(files(changed, changed=True) | {"new.py": source(0)})
    work = f"{changed:,} of {size} changed, {len(hub.run('diff', 's0').stdout.splitlines()):,} lines"
    yield beside_git(
        f"`diff`, {work}",
        lambda _: hub.run("diff", "s0"),
        lambda _: [tree.git("--no-optional-locks", *asked) for asked in (["status", "-s"], ["diff", "main"])],
    )

    typist, delays = Typist(roost, "/dev/null"), []
    window = hub.console("attach", "s0", cols=200, rows=50)

    def view(keys, until):
        window.send(keys)
        window.expect(until)

    opening, moving = [], []
    for _ in range(ROUNDS):
        opening.append(milliseconds(lambda: view("\x02D", "@@ -")))
        moving += [
            milliseconds(lambda key=key, at=at: view(key, at)) for key, at in [("G", r"▸ *\d"), ("g", "▸new")] * 4
        ]
        window.send("q")
        window.gone("Changes of")
    yield row("Its diff view, to the first lines", [median(opening)], "{:,.0f} ms")
    yield row("In that view, from a key to a new screenful", [median(moving)], "{:,.0f} ms")
    window.send("\x02D")
    while "@@ -" not in window.text or len(delays) < 200:
        delays += typist.round(5, flood=False)
        window.send("\t")
        while window.pump(0):
            pass
    yield from echo_rows("in another console while that view opens and is paged", delays)
    window.close()


def run(folder, quick):
    for count, changed in ((200, 5), (5_000, 200) if quick else (20_000, 1_000)):
        with contest(folder / str(count)) as (roost, _):
            yield from measure(roost, count, changed)
