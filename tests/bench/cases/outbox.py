"""How soon prompts go and states show, and what a long queue and a long transcript cost. tmux has none of these."""

import json
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from harnesses.catalog import shipped
from hub.store.records import Message
from hub.store.store import Store
from tests.bench import output
from tests.bench.cases.echo import Typist, echo_rows
from tests.bench.contestants import contest
from tests.bench.report import Target, row
from tests.bench.store import save
from tests.bench.usage import cpu_seconds, settled_megabytes
from tests.support import agent as mock
from tests.support.roost import eventually

SLOWEST_GAP = max(harness.input.paste_gap for harness in shipped().harnesses.values())


def to_enter(hub, rounds):
    mock.install(hub, f"paste_gap = {SLOWEST_GAP}\n")
    agent, from_due, from_idle = mock.Agent(hub, how="harness", turn=None), [], []
    for number in range(rounds):
        due = datetime.fromisoformat(hub.json("send", "agent", f"timed {number}", "--in", "0.5")["due"]).timestamp()
        agent.send(f"queued {number}", "--in", "0.6")
        eventually(lambda: len(agent.submissions) > 2 * number and time.time() > due + 0.8)  # noqa: B023
        agent.do("finish")
        eventually(lambda: len(agent.submissions) > 2 * number + 1)  # noqa: B023
        timed, queued = agent.logged("enter")[-2:]
        from_due.append(timed["at"] - due)
        from_idle.append(queued["at"] - [line for line in agent.logged("state") if line["state"] == "done"][-1]["at"])
        agent.do("finish")
    for work, delays in (("due", from_due), ("turning idle", from_idle)):
        work = f"From {work} to Enter, with a paste gap of {SLOWEST_GAP} s, slowest of {rounds}"
        yield row(work, [max(delays) * 1000], "{:.0f} ms", target=Target("under", 400, " ms"))


def to_screen(roost, rounds):
    hub = roost.scratch
    agents = {"OSC 7501": mock.Agent(hub, "reports"), "a hook": mock.Agent(hub, "hooks", how="harness", reports=False)}
    hub.new("shown", "cat")
    terminal = roost.attach("shown")
    terminal.until(b"hooks")
    for source, agent in agents.items():
        delays = []
        for number in range(rounds):
            terminal.drain(0.1 + number % 7 / 100)
            state = ("blocked", "working")[number % 2]
            order = {"do": "hook", "event": state} if source == "a hook" else {"do": "report", "state": state}
            began = time.perf_counter()
            (agent.folder / "orders").write_text(json.dumps(order) + "\n")
            delays.append((terminal.until(state.encode(), timeout=10) - began) * 1000)
        work = f"From {source} in a hidden pane to the sidebar, slowest of {rounds}"
        yield row(work, [max(delays)], "{:.0f} ms", target=Target("under", 100, " ms"))


def fill_store(hub, session, count):
    now = time.time()
    first = Message(
        request="",
        session=session,
        to="agent",
        text="Run the tests.",
        created=now,
        touched=now,
        due=now,
        order=now,
        state="queued",
    )
    timed = [{"due": now + 3600 + at, "order": now + 3600 + at, "state": "scheduled"} for at in range(count)]
    messages = [
        replace(first, id=str(1000 + at), request=str(at), **timed[at] if at % 10 else {}) for at in range(count)
    ]
    save(hub, Store.save_messages, [(each, None) for each in messages])


def long_queue(roost, count, seconds):
    hub = roost.scratch
    agent = mock.Agent(hub)
    agent.becomes("working")
    few = median(hub.timed("send", "agent", "hello") for _ in range(11))
    fill_store(hub, agent.id, count)
    eventually(lambda: hub.run("tree").stdout.count(" send ") == count * 9 // 10, 120, every=2)
    roost.attach("agent").until(b"agent")
    settled_megabytes(roost, 3)
    before = cpu_seconds(pids := roost.pids())
    roost.terminal.drain(seconds)
    share = 100 * (cpu_seconds(pids) - before) / seconds
    yield row(
        f"{count:,} pending messages for {seconds} s, share of a core",
        [share],
        "{:.3f}%",
        target=Target("under", 0.2, "%"),
    )
    yield row("`send`, with few pending", [few], "{:.0f} ms")
    yield row(
        f"`send`, with {count:,} pending", [median(hub.timed("send", "agent", "hi") for _ in range(11))], "{:.0f} ms"
    )
    yield row(f"`outbox`, with {count:,} pending", [hub.timed("outbox")], "{:.0f} ms")


def write_transcript(path, megabytes):
    """As Claude Code does: a prompt, a tool call, its result and an answer, over and over."""
    result, turn = output.flood(output.log_line, 1)[:20_000].decode(errors="ignore"), 0
    usage = {"input_tokens": 10, "output_tokens": 200, "cache_read_input_tokens": 50_000}
    with Path(path).open("w") as file:
        while file.tell() < megabytes * 1e6:
            turn += 1
            call = {"type": "tool_use", "id": f"t{turn}", "name": "Bash", "input": {"command": "make"}}
            for role, content, stop in (
                ("user", f"Prompt {turn}", None),
                ("assistant", [call], "tool_use"),
                (
                    "user",
                    [{"type": "tool_result", "tool_use_id": f"t{turn}", "content": result[turn * 37 % 19_000 :]}],
                    None,
                ),
                ("assistant", [{"type": "text", "text": "Done. " * 100}], "end_turn"),
            ):
                message = {"role": role, "content": content, "id": f"{turn}{stop}", "stop_reason": stop}
                priced = {"model": "claude-sonnet-4-5", "usage": usage} if stop else {}
                print(json.dumps({"type": role, "message": message | priced}), file=file)
    return turn * 400


def long_transcript(roost, megabytes):
    hub = roost.scratch
    mock.install(hub)
    file = hub.state / "harnesses" / "mock.toml"
    file.write_text(file.read_text().replace('"roost"', '"claude"'))
    agent, typist = mock.Agent(hub, how="harness"), Typist(roost, "/dev/null")
    tokens = write_transcript(agent.folder.parent / "long.jsonl", megabytes)
    quiet, before, following = typist.round(200, flood=False), cpu_seconds(pids := roost.pids()[:1]), []
    began = time.perf_counter()
    agent.do("switch", conversation="long")
    while hub.json("usage")["total"]["output"] < tokens:
        following += typist.round(25, flood=False)
    took, used = time.perf_counter() - began, cpu_seconds(pids) - before
    yield row(f"Reading a transcript of {megabytes} MB ({used:.1f} s of CPU)", [took], "{:.1f} s")
    yield row("Echo before that, median", [median(quiet)], "{:.2f} ms")
    yield from echo_rows("during that", following)


def run(folder, quick):
    rounds = 6 if quick else 30
    for name, measure in {
        "enter": lambda roost: to_enter(roost.scratch, rounds),
        "screen": lambda roost: to_screen(roost, rounds),
        "queue": lambda roost: long_queue(roost, 10_000, 5 if quick else 60),
        "transcript": lambda roost: long_transcript(roost, 100),
    }.items():
        with contest(folder / name) as (roost, _):
            yield from measure(roost)
