"""Checking what a person wrote of a job, and reading its values. Checking looks at the disk, so do it on a thread."""

import math
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from actors import Refused
from harnesses.catalog import Catalog, is_agent
from harnesses.headless import headless_line, permissions_in_words
from hub.outbox.messages import check_text
from hub.runner import placeholders
from hub.sessions.environment import read_env_file
from hub.sessions.launching import find_program
from hub.store.jobs import Job, JobRecord
from schedules.cron import Cron, Every, Schedule, machine_zone_name
from schedules.durations import parse_duration, spell_duration
from schedules.times import parse_time, zone_of
from schedules.zones import iana_name

DEBOUNCE, TIMEOUT, BACKOFF = 1.0, 3600.0, 30.0
MOST_RETRIES, MOST_ROUNDS = 20, 1000

TRIGGERS, ACTIONS = ("cron", "every", "watch"), ("harness", "to", "command")
# The keys that go only with some of those.
ONLY_WITH = {
    "tz": ("cron",),
    **dict.fromkeys(("glob", "events", "debounce", "rounds"), ("watch",)),
    "prompt": ("harness", "to"),
    **dict.fromkeys(("model", "allow", "allow_command", "continue_"), ("harness",)),
    **dict.fromkeys(("overlap", "worktree"), ("harness", "command")),
    "setup": ("worktree",),
}
PATHS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "cwd": ("folder", os.path.isdir),
    "watch": ("file or folder", os.path.exists),
    "env_file": ("file", os.path.isfile),
}
# In seconds.
DURATIONS = {"every": (1, 366 * 86400), "debounce": (0, 3600), "timeout": (0.1, 30 * 86400), "backoff": (0, 86400)}


class BadJob(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = spelled(key)


def spelled(key: str) -> str:
    return key.rstrip("_").replace("_", "-")


def checked(job: Job, path: Callable[[str], str], env: Mapping[str, str], catalog: Catalog) -> Job:
    """With its zone, its end and its paths spelled out, so that it means the same wherever it is read."""
    _check_keys(job)
    job = replace(
        job, cwd=path(job.cwd), watch=job.watch and path(job.watch), env_file=job.env_file and path(job.env_file)
    )
    for key, (kind, exists) in PATHS.items():
        if (named := getattr(job, key)) and not exists(named):
            remedy = (
                "watch its folder, with a --glob" if key == "watch" and "*" in named else "create it, or name another"
            )
            raise BadJob(key, f"there is no {kind} {named}; {remedy}")
    with _blaming("env_file"):
        env = {**env, **read_env_file(job.env_file)}
    for glob in job.glob:
        if mistake := _mistake_in_glob(glob, job.watch or ""):
            raise BadJob("glob", f"the glob {glob!r} would match nothing: {mistake}")
    if job.cron:
        with _blaming("tz"):
            zone_name = iana_name(job.tz or machine_zone_name(env))
        with _blaming("cron"):
            job = replace(job, tz=_cron(job.cron, zone_name).zone_name)
    if job.until:
        with _blaming("until"):
            job = replace(job, until=_end(job.until, ZoneInfo(job.tz) if job.tz else zone_of(env)).isoformat())
    _check_action(job, env, catalog)
    return job


def _check_keys(job: Job) -> None:
    for group, what in ((TRIGGERS, "a trigger"), (ACTIONS, "an action")):
        if len(given := [key for key in group if getattr(job, key)]) != 1:
            choices = ", ".join(f"--{key}" for key in group).replace("--command", "a command after --")
            raise BadJob(given[-1] if given else "", f"a job needs {what}, and only one: {choices}")
    for key, owners in ONLY_WITH.items():
        if getattr(job, key) and not any(getattr(job, owner) for owner in owners):
            raise BadJob(key, f"{spelled(key)} goes only with {' or '.join(owners)}; leave it out")
    if job.worktree and job.continue_:
        raise BadJob("continue", "a conversation belongs to one folder, so continue does not go with worktree")
    for key, (least, most) in DURATIONS.items():
        with _blaming(key):
            if (text := getattr(job, key)) is not None and not least <= parse_duration(text) <= most:
                raise ValueError(f"{key} must be from {least:g}s to {spell_duration(most)}")
    if not 0 <= job.retries <= MOST_RETRIES:
        raise BadJob("retries", f"retries must be from 0 to {MOST_RETRIES}")
    if job.rounds is not None and not 1 <= job.rounds <= MOST_ROUNDS:
        raise BadJob("rounds", f"rounds must be from 1 to {MOST_ROUNDS}")
    if "\0" in "".join(
        (*job.command, job.if_ or "", job.setup or "", job.cwd, job.watch or "", job.model or "", *job.allow_command)
    ):
        raise BadJob("", "a command or a path cannot hold a NUL")


def _mistake_in_glob(glob: str, root: str) -> str | None:
    """A watch that never fires looks just like one whose files never change."""
    if not os.path.isdir(root):
        return f"{root} is a file, and a glob picks files in a folder; leave it out"
    glob, name = glob.removeprefix("!"), os.path.basename(root)
    repeats_root = glob.startswith(f"{name}/") and not os.path.exists(os.path.join(root, name))
    if repeats_root or glob.startswith(("./", "../", "~/", f"{root}/")):
        return f"globs begin inside {root}; write it like *.py or docs/*.md"
    unescaped = re.sub(r"\\.", "_", glob)
    if re.search(r"\{.*,.*\}", unescaped):
        return "as in .gitignore, braces are plain text; give one --glob for each choice"
    if re.search(r"\[[^\]]*$|^#|^\s*$", unescaped):
        return "it is empty, begins with # or has a [ that is not closed; put a backslash before one that is meant"
    return None


def _check_action(job: Job, env: Mapping[str, str], catalog: Catalog) -> None:
    if job.kind != "command":
        if not job.prompt:
            raise BadJob("prompt", "a job for an agent or a session needs a --prompt")
        with _blaming("prompt"):
            check_text(job.prompt)
        if unknown := sorted(placeholders.used_in(job.prompt) - {*placeholders.NAMES}):
            known = ", ".join(f"{{{name}}}" for name in placeholders.NAMES)
            remedy = f"use {known}, or write {{{{{unknown[0]}}}}} to mean it as text"
            raise BadJob("prompt", f"there is no placeholder {{{unknown[0]}}}; {remedy}")
    if job.harness and not is_agent(job.harness):
        raise BadJob("harness", f"{job.harness} is no agent; put the command after -- instead")
    if job.harness:
        with _blaming("harness"):
            argv, _ = agent_line(job, env, catalog, "conversation" if job.continue_ else None)
        if not find_program(argv[0], job.cwd, env):
            raise BadJob("harness", f"{argv[0]} is not installed; to fix that: {catalog.find(job.harness).install}")
    if job.command and not find_program(job.command[0], job.cwd, env):
        remedy = "for a shell's line, use `sh -c`" if " " in job.command[0] else "check its spelling and PATH"
        raise BadJob("command", f"no command {job.command[0]!r} was found that can be run; {remedy}")


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, Refused) as error:
        raise BadJob(key, str(error)) from None


def _end(text: str, zone: tzinfo) -> datetime:
    """A bare date means through that day. A date may have passed, so that a file that has one can still be applied."""
    with suppress(ValueError):
        text = f"{date.fromisoformat(text)}T23:59:59"
    with suppress(ValueError):
        written = datetime.fromisoformat(text)
        if (end := written.replace(tzinfo=written.tzinfo or zone)) < datetime.now(zone):
            return end
    return parse_time(text, datetime.now(zone))


# Reading one that has been checked


def agent_line(
    job: Job, env: Mapping[str, str], catalog: Catalog, conversation: str | None
) -> tuple[list[str], dict[str, str]]:
    assert job.harness
    return headless_line(
        catalog,
        job.harness,
        env,
        allow=job.allow or "read",
        commands=job.allow_command,
        model=job.model,
        conversation=conversation,
        folder=job.cwd,
    )


def seconds(text: str | None, default: float) -> float:
    return default if text is None else parse_duration(text)


def ends(job: Job) -> float:
    return datetime.fromisoformat(job.until).timestamp() if job.until else math.inf


def schedule_of(record: JobRecord) -> Schedule | None:
    job = record.job
    if job.every:
        return Every(parse_duration(job.every), record.anchor)
    return _cron(job.cron, job.tz) if job.cron and job.tz else None


_cron = lru_cache(4096)(Cron)


def firings(record: JobRecord, after: float) -> Iterator[float]:
    schedule, end = schedule_of(record), ends(record.job)
    while schedule and (instant := schedule.next_after(after)) is not None and instant <= end:
        yield instant
        after = instant


def coming(record: JobRecord, now: float) -> Iterator[float]:
    """Its firings from now on, less those that were claimed before the clock was set back."""
    return firings(record, max(now, record.through))


def zone(job: Job, otherwise: tzinfo | None) -> tzinfo | None:
    return ZoneInfo(job.tz) if job.tz else otherwise


def trigger_in_words(record: JobRecord) -> str:
    job, schedule = record.job, schedule_of(record)
    which = f" ({', '.join((*job.glob, *job.events))})" if job.glob or job.events else ""
    return schedule.words() if schedule else f"When {job.watch} changes{which}"


def action_in_words(job: Job, catalog: Catalog) -> str:
    where = f"a fresh worktree of {job.cwd}" if job.worktree else job.cwd
    if job.harness:
        may = permissions_in_words(catalog.find(job.harness), job.allow or "read", job.allow_command)
        return f"It runs {job.harness} in {where}. {may}"
    if job.to:
        return f"It sends its prompt to {job.to}, which may do whatever that session may."
    return f"It runs `{shlex.join(job.command)}` in {where}, with all your permissions."
