"""Adding and changing jobs, from options or from a file."""

import os
import secrets
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
import trio

from actors import Refused
from harnesses.catalog import Catalog, is_agent, shipped
from hub.commands.call import BadUsage, Call, Reply
from hub.commands.project_files import locate_trusted
from hub.commands.table import Arg, command
from hub.commands.worktrees import Setup
from hub.jobs import definition, reboot
from hub.jobs.definition import ACTIONS, ONLY_WITH, TRIGGERS, BadJob, spelled
from hub.jobs.files import JobFile, exported, job_from, key_at_fault, with_choices
from hub.jobs.foreman import Foreman
from hub.jobs.triggers import Trigger
from hub.pacing import paced
from hub.runner import placeholders
from hub.sessions.environment import read_env_file
from hub.sessions.launching import check_name
from hub.store.jobs import Job, JobRecord
from hub.text import plain, plain_lines, some_of
from hub.worktrees.checkout import Checkout
from hub.worktrees.making import origin
from schedules.times import describe

ARMS_WITHIN = 600
PROJECTS_FILE = os.path.join(".roost", "jobs.toml")
NAMED_VARIABLES = 30

JobName = Annotated[str, Arg("a job's name", "NAME", suggest="jobs")]


def _options(
    call: Call,
    name: JobName,
    command: Annotated[tuple[str, ...], Arg("a command to run", "COMMAND", after_dashes=True)] = (),
    *,
    cron: Annotated[str | None, Arg("five fields, such as '0 9 * * mon-fri', or @daily", "EXPR")] = None,
    tz: Annotated[str | None, Arg("the cron's time zone; by default, this machine's", "ZONE")] = None,
    every: Annotated[str | None, Arg("an interval, such as 20m", "DURATION")] = None,
    watch: Annotated[str | None, Arg("a file or a tree", "PATH", suggest="paths")] = None,
    glob: Annotated[tuple[str, ...], Arg("only the files that match, as in .gitignore; may be repeated")] = (),
    events: Annotated[str | None, Arg("only some of created,modified,deleted", "KINDS")] = None,
    debounce: Annotated[str | None, Arg("the quiet that ends a burst of changes; 1s", "DURATION")] = None,
    rounds: Annotated[int | None, Arg("how many runs in a row may seem to set off the next; 3", "N", int)] = None,
    until: Annotated[str | None, Arg("when it ends", "TIME")] = None,
    overlap: Annotated[str | None, Arg("skip, queue or replace, if it fires during a run", "RULE")] = None,
    harness: Annotated[str | None, Arg("an agent to run headless", suggest=lambda: shipped().harnesses)] = None,
    to: Annotated[str | None, Arg("a session to send the prompt to", "NAME", suggest="sessions")] = None,
    prompt: Annotated[str | None, Arg("it may hold {paths}, {diff}, {time} and {job}", "TEXT")] = None,
    cwd: Annotated[str | None, Arg("the folder to run in", "FOLDER", suggest="paths")] = None,
    worktree: Annotated[bool, Arg("give each run a Git worktree and a branch of its own")] = False,
    setup: Setup = None,
    model: Annotated[str | None, Arg("the agent's model")] = None,
    allow: Annotated[str | None, Arg("what the agent may do: read (the default), edit or all", "LEVEL")] = None,
    allow_command: Annotated[tuple[str, ...], Arg("commands that it may run too; may be repeated", "PATTERN")] = (),
    continue_: Annotated[bool, Arg("go on with the last run's conversation")] = False,
    if_: Annotated[str | None, Arg("a shell command; unless it succeeds, the run is skipped", "COMMAND")] = None,
    timeout: Annotated[str | None, Arg("how long a run may take; 1h", "DURATION")] = None,
    retries: Annotated[int | None, Arg("how often to try a failed run again", "N", int)] = None,
    backoff: Annotated[str | None, Arg("the wait before the first retry, which then doubles; 30s", "DURATION")] = None,
    env_file: Annotated[str | None, Arg("more variables, read for each run", "FILE", suggest="paths")] = None,
    unset: Annotated[tuple[str, ...], Arg("an option to take off the job; may be repeated", "OPTION")] = (),
) -> None:
    """What `job add` and `job edit` take."""


@command(
    "job add",
    "roost job add triage --cron '0 7 * * mon-fri' --harness claude --prompt 'Sum up the failing tests'",
    "roost job add lint --watch src --glob '*.py' -- ruff check",
    "roost job add nudge --every 20m --to api --prompt 'Carry on with the plan'",
    like=_options,
)
async def add(call: Call, name: str, **options: Any) -> Reply:
    """Add a job: a trigger (--cron, --every or --watch) and an action (--harness, --to or a command)."""
    (added,) = await _put(call, [await _from_options(call, name, {}, options)], new=True)
    return await _described(call, added)


@command(
    "job edit", "roost job edit triage --cron @daily --allow edit", "roost job edit triage --unset if", like=_options
)
async def edit(call: Call, name: str, **options: Any) -> Reply:
    """Change some of a job's options. It then has your present environment."""
    record = call.office.named(name)
    record = await _from_options(call, record.name, msgspec.to_builtins(record.job), options)
    (edited,) = await _put(call, [record], new=False)
    return await _described(call, edited)


async def _from_options(call: Call, name: str, before: dict[str, Any], options: dict[str, Any]) -> JobRecord:
    unset = {each.lstrip("-") for each in options.pop("unset", ())}
    given = {spelled(key): value for key, value in options.items() if value not in (None, ()) and value is not False}
    if unknown := sorted(unset - {*Job.__struct_encode_fields__}):
        raise BadUsage(f"--unset: a job has no option {unknown[0]!r}")
    # Another trigger or action replaces the old one, and the options that went only with that.
    unset |= {key for group in (TRIGGERS, ACTIONS) if given.keys() & {*group} for key in group}
    remaining = (before.keys() - unset) | given.keys()
    unset |= {spelled(key) for key, owners in ONLY_WITH.items() if not remaining & {*owners}}
    unset |= {"setup"} if "worktree" in unset else set()
    try:
        job = job_from({key: value for key, value in before.items() if key not in unset} | given)
        record = await _record(call, name, job, call.path, await _catalog(call, job, call.path))
        if "until" in given and definition.ends(record.job) < time.time():
            raise BadJob("until", f"{given['until']} is in the past; give a later --until")
        return record
    except msgspec.ValidationError as error:
        problem, key = str(error).partition(" - at `")[0], key_at_fault(error)
        raise BadUsage(f"--{key}: {with_choices(problem, key)}") from None
    except BadJob as error:
        raise BadUsage(str(error)) from error  # A form finds the field at fault by it.


async def _catalog(call: Call, job: Job, path: Callable[[str], str]) -> Catalog:
    return await call.office.catalog(msgspec.structs.replace(job, cwd=path(job.cwd)))


async def _record(call: Call, name: str, job: Job, path: Callable[[str], str], catalog: Catalog) -> JobRecord:
    """Raises BadJob."""
    around, now = call.surroundings, time.time()
    check_name(name)
    job = await trio.to_thread.run_sync(definition.checked, job, path, around.env, catalog)
    if job.worktree:
        try:
            await origin(await Checkout(job.cwd, around.env).top(), None)
        except Refused as refusal:
            raise BadJob("worktree", str(refusal)) from None
    target = await call.session(job.to) if job.to else None
    return JobRecord(
        id=secrets.token_hex(4),
        name=name,
        job=job,
        anchor=now,
        through=now,
        umask=around.umask,
        open_files=around.open_files,
        session=target.id if target else None,
        to_agent=bool(target and (is_agent(target.harness) or target.takes_prompts or target.hosting)),
    )


async def _put(call: Call, records: list[JobRecord], *, new: bool) -> list[JobRecord]:
    """All of them or, if one cannot be armed, none. Returns them as they then stand."""
    office, known = call.office, {each.name: each for each in call.office.jobs.values()}
    triggers = await office.foreman.ask(Foreman.put, records, call.surroundings.env, new, timeout=ARMS_WITHIN)
    for record, trigger in zip(records, triggers, strict=True):
        # A watch that was in trouble before is no reason to refuse a change that leaves it as it is.
        same_watch = record.name in known and known[record.name].job.watch == record.job.watch
        if trigger and (trouble := await trigger.ask(Trigger.trouble, timeout=ARMS_WITHIN)) and not same_watch:
            await _take_back(call, records, known)
            raise Refused(f"{record.name}: {trouble}")
    return [office.jobs.get(known.get(each.name, each).id, each) for each in records]


async def _take_back(call: Call, records: list[JobRecord], before: dict[str, JobRecord]) -> None:
    foreman = call.office.foreman
    earlier = [before[each.name] for each in records if each.name in before]
    await foreman.ask(Foreman.put, earlier, None, False, timeout=ARMS_WITHIN)
    for added in [each for each in records if each.name not in before]:
        await foreman.ask(Foreman.remove, added.id)


async def _described(call: Call, record: JobRecord, catalog: Catalog | None = None) -> Reply:
    job, zone = record.job, definition.zone(record.job, call.zone())
    meaning = definition.trigger_in_words(record)
    may = definition.action_in_words(job, catalog or await call.office.catalog(job))
    firings = [*islice(definition.coming(record, time.time()), 3)]
    lacking = await _lacking(call, job)

    lines = [f"{record.name}: {meaning}"]
    lines += [f"  {describe(datetime.fromtimestamp(each, zone), datetime.now(zone))}" for each in firings]
    state, reason = call.office.state_of(record)
    if state in ("paused", "troubled"):
        lines.append(f"It is {state}: {reason}.")
    elif state == "ended":
        lines.append("It will not fire again before its end date.")
    elif job.until:
        lines.append(f"It ends {describe(datetime.fromisoformat(job.until).astimezone(zone), datetime.now(zone))}.")
    lines.append(may)
    if lacking:
        named = some_of(lacking, NAMED_VARIABLES)
        lines.append(f"After a reboot it would lack {named}. Put those that it needs in an --env-file.")
    for name in sorted(placeholders.used_in(" ".join((*job.command, job.if_ or ""))) & {*placeholders.NAMES}):
        lines.append(f"{{{name}}} is not filled in for a command, which has it in $ROOST_{name.upper()}.")
    data = call.office.job_row(record, call.zone()) | {"meaning": meaning, "may": may, "lacking": lacking}
    return Reply(data, [*map(plain, lines)])


async def _lacking(call: Call, job: Job) -> list[str]:
    if job.to and not job.if_:  # It runs no program of its own.
        return []
    filed = await trio.to_thread.run_sync(read_env_file, job.env_file) if job.env_file else {}
    return [name for name in await reboot.lacking(call.surroundings.env) if name not in filed]


@command("job apply", "roost job apply jobs.toml", "roost job apply")
async def apply(
    call: Call,
    file: Annotated[str | None, Arg(f"by default, the project's {PROJECTS_FILE}", suggest="paths")] = None,
) -> Reply:
    """Add the jobs in a TOML file, and change those of the same names. If one has a mistake, none is applied."""
    path, base = await locate_trusted(call, file, PROJECTS_FILE)
    try:
        read = await trio.to_thread.run_sync(JobFile, Path(path))
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    from_base = partial(call.path, base=base)
    records, catalogs = [], dict[tuple[str | None, str], Catalog]()  # By harness and folder.
    for name, job in read.jobs.items():
        try:
            if (key := (job.harness, from_base(job.cwd))) not in catalogs:
                catalogs[key] = await _catalog(call, job, from_base)
            records.append(await _record(call, name, job, from_base, catalogs[key]))
        except (BadJob, Refused) as error:
            raise Refused(f"{path}: {read.place(name, getattr(error, 'key', ''))}: {error}") from None
    rows, lines = [], list[str]()
    async for record in paced(await _put(call, records, new=False)):
        reply = await _described(call, record, catalogs.get((record.job.harness, record.job.cwd)))
        rows.append(reply.data)
        lines += (*reply.text, "")
    return Reply(rows, lines[:-1] or "The file has no jobs.")


@command("job export", "roost job export > jobs.toml", for_agents=True, repeatable=True)
async def export(
    call: Call, names: Annotated[tuple[str, ...], Arg("by default, all", "NAME", suggest="jobs")] = ()
) -> Reply:
    """Print jobs as a file that `roost job apply` takes."""
    records = [*map(call.office.named, names)] or [*call.office.jobs.values()]
    data = {"jobs": {record.name: msgspec.to_builtins(record.job) async for record in paced(records)}}
    return Reply(data, plain_lines(await trio.to_thread.run_sync(exported, records)))
