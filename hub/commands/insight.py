"""What agents are doing and why Roost thinks so, and what they have cost."""

import math
import time
from collections import defaultdict
from datetime import date, timedelta
from typing import Annotated, Any

import trio

from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.table import Arg, SessionName, command
from hub.sessions.session import Session
from hub.sessions.status import Signal
from hub.store.records import UsageRow
from hub.store.store import Store
from hub.text import plain
from schedules.durations import spell_duration

TOKENS = ("input", "output", "cache_read", "cache_write")
GROUPINGS = ("session", "project", "day", "model")

_BOX = {
    "hidden": "not on screen",
    "empty": "empty",
    "draft": "holds a draft",
    "ours": "holds a prompt that Roost pasted",
}


@command("explain", "roost explain review", for_agents=True, repeatable=True)
async def explain(call: Call, name: SessionName) -> Reply:
    """Say which evidence decided a session's state, and what holds its messages."""
    entry = await call.session(name)
    if entry.running:
        await (await call.actor(entry.id)).ask(Session.terminal)
    watch = entry.watch if entry.running else None
    status, facts = watch.status if watch else entry.status, watch.facts if watch else entry.record.agent
    source = (status.source or None) if watch else "its exit"
    evidence = [_evidence(each, decided=each.status.source == source) for each in watch.signals] if watch else []
    data = {
        **{key: value for key, value in entry.row().items() if key in ("id", "name", "harness", "conversation")},
        "state": status.state,
        "detail": status.detail,
        "source": source,
        "evidence": evidence,
        "input_box": watch and watch.box.look(),
        "transcript": facts.transcript and facts.transcript.path,
        "hold": next((call.post.standing(each)[1] for each in call.post.ledger.of(entry.id).due), None) or None,
    }
    why = f"by {source}" if source else "since no report, hook, transcript, title or rule has said anything"
    headline = f"{entry.name} is {status.state}{f' ({status.detail})' if status.detail else ''}, {why}"
    notes = {
        "input box": watch and _BOX[watch.box.look()],
        "conversation": data["conversation"],
        "transcript": facts.transcript and call.shorten(facts.transcript.path),
        "messages wait": data["hold"],
    }
    lines = [
        plain(headline),
        columns([("SOURCE", "SAYS", "SINCE", "DETAIL"), *map(_cells, evidence)]) if evidence else "",
    ]
    return Reply(data, "\n\n".join(filter(None, [*lines, columns([each for each in notes.items() if each[1]])])))


def _evidence(signal: Signal, *, decided: bool) -> dict[str, Any]:
    status, age = signal.status, time.monotonic() - signal.at
    facts = {"source": status.source, "state": status.state, "detail": status.detail}
    return facts | {"seconds_ago": round(age, 1) if math.isfinite(age) else None, "decided": decided}


def _cells(each: dict[str, Any]) -> tuple[str, ...]:
    since = "" if each["seconds_ago"] is None else spell_duration(each["seconds_ago"])
    return each["source"] + " (decided)" * each["decided"], each["state"], since, each["detail"]


@command("usage", "roost usage", "roost usage --by day --days 7", for_agents=True, repeatable=True)
async def usage(
    call: Call,
    *,
    by: Annotated[str | None, Arg(f"only one of {', '.join(GROUPINGS)}", suggest=lambda: GROUPINGS)] = None,
    days: Annotated[int, Arg("how many days to count, today included", "N", int)] = 30,
) -> Reply:
    """Total the agents' tokens and their cost by session, project and day.

    A cost is in US dollars at list prices, whatever a subscription charges. With a +, some model's price is unknown.
    """
    if by not in (None, *GROUPINGS) or not 0 < days <= 36500:
        raise BadUsage(f"--by is one of {', '.join(GROUPINGS)}, and --days is from 1 to 36500")
    rows = await call.services.store.ask(Store.usage, (date.today() - timedelta(days - 1)).isoformat())
    names = await call.services.store.ask(Store.session_names)
    totals = await trio.to_thread.run_sync(
        lambda: {each: _totals(rows, each, names) for each in ([by] if by else GROUPINGS[:3])}
    )
    whole = _total(rows)

    def cells(label: str, total: dict[str, Any]) -> tuple[str, ...]:
        cost = "?" if total["cost"] is None else f"${total['cost']:.2f}{'+' * total['unpriced']}"
        return call.shorten(label), *(f"{total[kind]:,}" for kind in TOKENS), cost

    table: list[tuple[str, ...]] = []
    for grouping, groups in totals.items():
        heading = (grouping.upper(), *(kind.upper().replace("_", " ") for kind in TOKENS), "COST")
        table += [heading, *(cells(each[grouping], each) for each in groups), ("",) * len(heading)]
    text = await trio.to_thread.run_sync(columns, [*table, cells("total", whole)])
    return Reply({**totals, "total": whole}, text if rows else f"No agent has used any tokens in {days} days.")


def _totals(rows: list[UsageRow], grouping: str, names: dict[str, str]) -> list[dict[str, Any]]:
    groups = defaultdict[str, list[UsageRow]](list)
    for row in rows:
        groups[getattr(row if grouping in ("session", "project") else row.spent, grouping)].append(row)
    labelled = [
        {grouping: names.get(key, key), "id": key} | _total(each)
        if grouping == "session"
        else {grouping: key} | _total(each)
        for key, each in groups.items()
    ]
    return sorted(labelled, key=lambda each: each[grouping])


def _total(rows: list[UsageRow]) -> dict[str, Any]:
    costs = [row.spent.cost for row in rows if row.spent.cost is not None]
    tokens = {kind: sum(row.spent.tokens[at] for row in rows) for at, kind in enumerate(TOKENS)}
    return {**tokens, "cost": round(sum(costs), 6) if costs else None, "unpriced": len(costs) < len(rows)}
