"""How quick a hand-off is, and how much it keeps of synthetic conversations. tmux has no such thing."""

from collections import Counter
from statistics import median

import trio

from harnesses.conversation import Conversation
from hub.context.handoff import Wishes, make
from hub.context.quoting import Origin
from hub.context.sources import Notebook, Source
from tests.bench.cases.echo import Typist, echo_rows
from tests.bench.contestants import contest
from tests.bench.report import Target, row
from tests.support import agent as mock
from tests.support.conversations import as_screen, conversation, write_as_claude
from tests.support.roost import eventually

BUDGET, SCREEN_LINES = 4000, 120
TURNS_A_MEGABYTE = 48


def kept(folder, seeds, turns):
    async def handoff(file):
        await (book := Notebook("claude", Conversation("talk", str(file)))).catch_up()
        made = await make(
            Source("talk", Origin("the session api", "claude", str(folder)), book), Wishes(BUDGET), str(file), None
        )
        return made.material

    folder.mkdir(parents=True)
    planted_count, found, on_screen = Counter(), Counter(), 0
    for seed in seeds:
        planted = conversation(seed, turns, output_lines=20)
        write_as_claude(planted.items, file := folder / "talk.jsonl")
        text, screen = trio.run(handoff, file), "".join(as_screen(planted.items)[-SCREEN_LINES:])
        for kind, facts in planted.facts.items():
            planted_count[kind] += len(facts)
            found[kind] += sum(fact in text for fact in facts)
            on_screen += sum(fact in screen for fact in facts)
    total, lost = planted_count.total(), ", ".join(f"{count} {kind}" for kind, count in (planted_count - found).items())
    work = f"Of {total} facts in {len(seeds)} synthetic conversations of {turns} turns"
    share = 100 * found.total() / total
    yield row(
        f"{work}, in {BUDGET} tokens (lost: {lost or 'none'})", [share], "{:.1f}%", target=Target("at least", 95, "%")
    )
    yield row(f"The same, in the last {SCREEN_LINES} lines of the screen", [100 * on_screen / total], "{:.1f}%")


def long_preview(roost, megabytes):
    hub = roost.scratch
    mock.install(hub)
    file = hub.state / "harnesses" / "mock.toml"
    file.write_text(file.read_text().replace('"roost"', '"claude"'))
    agent, _ = mock.Agent(hub, how="harness"), mock.Agent(hub, "target")
    write_as_claude(conversation(0, megabytes * TURNS_A_MEGABYTE).items, long := agent.folder.parent / "long.jsonl")
    size = f"{long.stat().st_size / 1e6:.0f} MB"
    agent.do("switch", conversation="long")
    eventually(lambda: hub.row("agent")["cost"], 60, every=0.5)
    hub.run("close", "agent")
    hub.run("daemon", "restart")
    preview = "transfer", "agent", "target", "--preview"
    yield row(
        f"First preview of {size}, in a new daemon",
        [hub.timed(*preview)],
        "{:.0f} ms",
        target=Target("under", 1000, " ms"),
    )
    again = median(hub.timed(*preview) for _ in range(11))
    yield row("The next, median", [again], "{:.0f} ms", target=Target("under", 100, " ms"))
    yield row("Sending it, with the masked file", [hub.timed(*preview[:-1]) / 1000], "{:.1f} s")
    hub.run("daemon", "restart")
    typist, delays = Typist(roost, "/dev/null"), []
    sending = hub.start(*preview[:-1], "--again")
    while sending.poll() is None:
        delays += typist.round(25, flood=False)
    assert sending.returncode == 0, sending.stderr.read()
    yield from echo_rows("while it is read and sent", delays)


def run(folder, quick):
    for turns in (40, 200, 1000):
        yield from kept(folder / str(turns), range(100, 105 if quick else 130), turns)
    with contest(folder / "preview") as (roost, _):
        yield from long_preview(roost, 50)
