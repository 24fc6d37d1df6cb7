"""What happened while nobody was looking, and what is going to. Secrets are masked, since a report gets passed on."""

import heapq
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

import trio

from hub.jobs import definition
from hub.jobs.office import Office, iso
from hub.masking import masked, secrets_in
from hub.pacing import paced
from hub.sessions.keeper_link import KeeperLink
from hub.store.jobs import JobRecord, RunRecord
from hub.store.records import Message
from hub.store.store import Store
from hub.text import plain, shortened, some_of
from schedules.durations import spell_duration

Row = dict[str, Any]

MOST_RUNS, MOST_FIRINGS = 20_000, 1000
RUNS_AT_A_TIME = 200  # Between them, the store is free to claim slots.
LONGEST_TEXT, WIDTH, PATHS_NAMED = 2000, 100, 4

_TEXTS = ("reason", "prompt", "answer", "text")


class Entry(NamedTuple):
    """One item of the timeline, for people. All of its text is safe to show."""

    time: datetime
    name: str
    state: str
    summary: str
    details: list[tuple[str, str]]
    run: str | None = None


async def gather(
    office: Office, since: float, zone: tzinfo, callers_secrets: Iterable[str], runs: list[RunRecord] | None = None
) -> Row:
    """`runs` take the place of those since then."""
    store, post = office.services.store, office.post
    runs = await _runs_since(office, since) if runs is None else runs
    stored = {each.id: each for each in await store.ask(Store.open_messages, since)}
    rows: list[Row] = []
    async for run in paced(runs):
        message = stored.pop(run.message or "", None)
        more = {"receipt": (message and message.evidence) or None, "lines": run.lines, "note": run.note or None}
        rows.append(office.run_row(run, zone) | more)
    messages = [
        {key: value for key, value in post.row(message, zone).items() if key != "draft"}
        async for message in paced(stored.values())
        if _worth_telling(message, since)
    ]
    jobs = []
    async for record in paced([*office.jobs.values()]):
        state, reason = office.state_of(record)
        if state in ("paused", "troubled"):
            jobs.append({"name": record.name, "state": state, "reason": reason})
    # A run's own words are rid of its secrets as it writes them. A session's answer to a job's prompt is not.
    envs = [await office.services.keeper.ask(KeeperLink.held, key) for key in {run.job for run in runs if run.message}]
    known = {*callers_secrets, *(value for env in envs for value in secrets_in(env or {}))}
    await trio.to_thread.run_sync(_mask, [*rows, *messages, *jobs], known)
    costs = [run.cost for run in runs if run.cost is not None]
    return {
        "since": iso(since, zone),
        "complete": len(runs) < MOST_RUNS,
        "states": Counter(run.state for run in runs),
        "tokens": sum(run.tokens for run in runs),
        "cost": sum(costs) if costs else None,
        "runs": rows,
        "messages": messages,
        "jobs": jobs,
    }


async def _runs_since(office: Office, since: float) -> list[RunRecord]:
    store, runs = office.services.store, []
    keys = await store.ask(Store.run_ids_since, since, MOST_RUNS)
    for first in range(0, len(keys), RUNS_AT_A_TIME):
        runs += await store.ask(Store.find_runs, keys[first : first + RUNS_AT_A_TIME])
    return runs


def _worth_telling(message: Message, since: float) -> bool:
    """A prompt that a person sent at once, and that went well, is no news to them."""
    unattended = message.sender or message.after or message.due > message.created + 1
    fine = message.state == "cancelled" or (message.state == "delivered" and message.outcome in ("done", None))
    return message.due <= time.time() and (message.settled or since) >= since and bool(unattended or not fine)


def _mask(rows: list[Row], known: set[str]) -> None:
    @lru_cache(4096)  # A job's prompt is the same in each of its runs.
    def shown(text: str) -> str:
        return masked(text, known)[:LONGEST_TEXT]

    for row in rows:
        # With a margin, so that a secret is not cut short before it has been recognised.
        row |= {key: shown(row[key][: LONGEST_TEXT * 2]) for key in _TEXTS if row.get(key)}


def headline(report: Row) -> str:
    counts = ", ".join(f"{count:,} {state}" for state, count in report["states"].items()) or "no runs"
    more = "" if report["complete"] else f" (the latest {MOST_RUNS:,} only)"
    return (
        f"Since {datetime.fromisoformat(report['since']):%a %b %d %H:%M}: {' · '.join([counts, *_spent(report)])}{more}"
    )


def _spent(row: Row) -> list[str]:
    tokens = [f"{row['tokens']:,} tokens"] if row["tokens"] else []
    return [*tokens, dollars(row["cost"])] if row["cost"] else tokens


def dollars(cost: float) -> str:
    return f"${cost:.2f}" if cost >= 0.01 else "<$0.01"


def timeline(report: Row) -> list[Entry]:
    """The oldest first. A job's runs that follow each other with nothing to tell them apart are one entry."""
    alike: list[list[Row]] = []
    latest: dict[str, list[Row]] = {}
    for row in report["runs"]:
        if (group := latest.get(row["job"])) and _sameness(group[-1]) == _sameness(row):
            group.append(row)
        else:
            latest[row["job"]] = [row]
            alike.append(latest[row["job"]])
    return sorted([*map(of_runs, alike), *map(_of_message, report["messages"])], key=lambda entry: entry.time)


def _sameness(row: Row) -> object:
    eventful = any(row[key] for key in ("changed", "branch", "answer", "paths", "tokens", "note"))
    return row["id"] if eventful else (row["state"], row["reason"], row["trigger"])


def of_runs(rows: list[Row]) -> Entry:
    first, row = rows[0], rows[-1]
    if len(rows) > 1:
        summary = [f"{len(rows):,} runs until {datetime.fromisoformat(row['due']):%H:%M}"]
    else:
        took = [] if row["duration"] is None else [spell_duration(row["duration"])]
        summary = [f"run {row['id']}", *took, *_spent(row)]
    trigger = f"{row['trigger']} of {_some(row['paths'])}" if row["paths"] else row["trigger"]
    added, removed = row["lines"]
    lines = f" (+{added} -{removed})" if added or removed else ""
    details = {
        "trigger": f"{trigger}; {row['note']}" if row["note"] else trigger,
        "prompt": row["prompt"],
        "receipt": row["receipt"] and f"message {row['message']}: {row['receipt']}",
        "why": None if row["reason"] == row["note"] else row["reason"],
        "result": row["answer"],
        "changed": row["changed"] and _some(row["changed"]) + lines,
        "branch": row["branch"] and f"{row['branch']}, for `roost diff run-{row['id']}` and `roost land`",
    }
    due = datetime.fromisoformat(first["due"])
    return Entry(due, plain(row["job"]), row["state"], " · ".join(summary), _shown(details), row["id"])


def _of_message(row: Row) -> Entry:
    summary = plain(f"message {row['id']} from {row['sender']}" if row["sender"] else f"message {row['id']}")
    details = {"prompt": row["text"], "receipt": row["evidence"], "why": row["reason"]}
    return Entry(datetime.fromisoformat(row["due"]), plain(f"to {row['to']}"), row["state"], summary, _shown(details))


def _some(paths: list[str]) -> str:
    names = [path.rpartition("/")[2] if path.startswith("/") else path for path in paths[:PATHS_NAMED]]
    return some_of([*names, *paths[PATHS_NAMED:]], PATHS_NAMED)


def _shown(details: Row) -> list[tuple[str, str]]:
    def brief(label: str, text: str) -> str:
        line, width = plain(" ".join(text.split())), WIDTH * (1 if label in ("prompt", "result") else 3)
        return shortened(line, width)

    return [(label, brief(label, text)) for label, text in details.items() if text]


async def upcoming(office: Office, until: float, zone: tzinfo) -> list[Row]:
    """The first firings and scheduled messages, in order."""
    now, records = time.time(), [each for each in office.jobs.values() if not each.paused]
    scheduled = [each for each in office.post.ledger.messages.values() if each.state == "scheduled" and not each.after]

    def of(record: JobRecord) -> Iterator[tuple[float, str, str, str]]:
        job = record.job
        return (
            (instant, "job", record.name, job.prompt or " ".join(job.command))
            for instant in definition.coming(record, now)
        )

    def first() -> list[Row]:
        merged = heapq.merge(sorted((each.due, "message", each.to, each.text) for each in scheduled), *map(of, records))
        chosen = islice(takewhile(lambda each: each[0] <= until, merged), MOST_FIRINGS)
        rows = [{"time": iso(at, zone), "kind": kind, "name": name, "text": text} for at, kind, name, text in chosen]
        _mask(rows, set())
        return rows

    return await trio.to_thread.run_sync(first)
