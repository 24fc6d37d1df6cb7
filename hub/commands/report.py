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
from hub.jobs.definition import ends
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
        if (instant := _last(text.lower(), now)) <= now:
            return instant.timestamp()
    raise BadUsage(f"{text!r} is not a time that has passed; write it like 12h, 6pm or 2027-01-02T09:00")


def _last(text: str, now: datetime) -> datetime:
    """`parse_time` finds the next such time, so it is asked as of an earlier one."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for word, day in (("today", midnight), ("yesterday", midnight - timedelta(1))):
        if word in text:
            time_of_day = text.replace(word, "").strip()
            return parse_time(time_of_day, day - timedelta(seconds=1)) if time_of_day else day
    if "tomorrow" in text:
        raise ValueError
    return parse_time(text, now - timedelta(1))


def _lines(data: reports.Row) -> list[str]:
    lines, day = [reports.headline(data)], None
    lines += [plain(f"{each['name']} is {each['state']}: {each['reason']}") for each in data["jobs"]]
    for entry in reports.timeline(data):
        if day != entry.time.date():
            day = entry.time.date()
            lines += ["", f"{day:%a %b %d}"]
        lines.append(f"{entry.time:%H:%M}  {entry.name}  {entry.state} · {entry.summary}")
        lines += [f"       {label:<8} {text}" for label, text in entry.details]
    return lines


async def _upcoming(call: Call, seconds: float) -> Reply:
    rows = await reports.upcoming(call.office, time.time() + seconds, call.zone())
    cells = [
        (
            f"{datetime.fromisoformat(row['time']):%a %H:%M}",
            f"to {row['name']}" if row["kind"] == "message" else row["name"],
            preview(row["text"], 70),
        )
        for row in rows
    ]
    lines = [await trio.to_thread.run_sync(columns, [("WHEN", "WHAT", ""), *cells]) if rows else "Nothing is due."]
    if len(rows) == reports.MOST_FIRINGS:
        lines.append(f"These are the first {len(rows):,}.")
    armed = [each for each in call.office.jobs.values() if not each.paused and ends(each.job) > time.time()]
    if watching := [each.name for each in armed if each.job.watch]:
        lines.append(plain(f"Waiting for changes: {', '.join(watching)}"))
    return Reply(rows, lines)
