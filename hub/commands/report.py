"""The report."""

import time
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Annotated

import trio

from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.outbox import preview
from hub.commands.table import Arg, command
from hub.jobs import report as reports
from hub.masking import secrets_in
from hub.text import plain
from schedules.durations import parse_duration
from schedules.times import parse_time


@command(
    "report", "roost report", "roost report --since 6pm", "roost report --next 12h", for_agents=True, repeatable=True
)
async def report(
    call: Call,
    *,
    since: Annotated[str, Arg("how long ago, a time of day, or an ISO 8601 time; 24h", "WHEN")] = "24h",
    next_: Annotated[float | None, Arg("show what will fire in this time instead", "DURATION", parse_duration)] = None,
) -> Reply:
    """Show what ran, what it changed and cost, and what did not run or arrive, and why."""
    if next_ is not None:
        return await _upcoming(call, next_)
    data = await gathered(call, since)
    return Reply(data, [] if call.as_json else await trio.to_thread.run_sync(_lines, data))


async def gathered(call: Call, since: str) -> reports.Row:
    return await reports.gather(call.office, _past(since, call.zone()), call.zone(), secrets_in(call.surroundings.env))


def _past(text: str, zone: tzinfo) -> float:
    now = datetime.now(zone)
    with suppress(ValueError):
        return max(now.timestamp() - parse_duration(text), 0)
    with suppress(ValueError, OverflowError):
        instant = datetime.fromisoformat(text)
        return max(instant.replace(tzinfo=instant.tzinfo or zone).timestamp(), 0)
    with suppress(ValueError):
        # Read as of a day ago, a bare time is the last that there was. Each word for a day moves by one.
        shifted = text.lower().replace("tomorrow", "never").replace("today", "tomorrow").replace("yesterday", "today")
        start = (
            (now - timedelta(1)).replace(hour=0, minute=0, second=0)
            if "yesterday" in text.lower()
            else now - timedelta(1)
        )
        if (instant := parse_time(shifted, start)) <= now:
            return instant.timestamp()
    raise BadUsage(f"{text!r} is not a time that has passed; write it like 12h, 6pm or 2027-01-02T09:00")


def _lines(data: reports.Row) -> list[str]:
    lines, day = [reports.headline(data)], None
    lines += [plain(f"{each['name']} is {each['state']}: {each['reason']}") for each in data["jobs"]]
    for entry in reports.timeline(data):
        if day != (day := entry.time.date()):
            lines += ["", f"{day:%a %b %d}"]
        lines.append(f"{entry.time:%H:%M}  {entry.name}  {entry.state} · {entry.summary}")
        lines += [f"       {label:<8} {text}" for label, text in entry.details]
    return lines


async def _upcoming(call: Call, seconds: float) -> Reply:
    rows = await reports.upcoming(call.office, time.time() + seconds, call.zone())
    cells = [
        (
            f"{datetime.fromisoformat(row['time']):%a %H:%M}",
            "to " * (row["kind"] == "message") + row["name"],
            preview(row["text"], 70),
        )
        for row in rows
    ]
    lines = [await trio.to_thread.run_sync(columns, [("WHEN", "WHAT", ""), *cells]) if rows else "Nothing is due."]
    lines += [f"These are the first {len(rows):,}."] * (len(rows) == reports.MOST_FIRINGS)
    if watching := [each.name for each in call.office.jobs.values() if each.job.watch and not each.paused]:
        lines.append(plain(f"Waiting for changes: {', '.join(watching)}"))
    return Reply(rows, lines)
