"""Adding and changing jobs, from options or from a file."""

import os
import secrets
import time
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
import trio

from actors import Refused
from harnesses.catalog import is_agent, shipped
from hub.commands.call import BadUsage, Call, Reply
from hub.commands.table import Arg, command
from hub.jobs import definition, reboot
from hub.jobs.definition import ACTIONS, ONLY_WITH, TRIGGERS, BadJob, spelled
from hub.jobs.files import JobFile, exported, job_from
from hub.jobs.foreman import Foreman
from hub.jobs.triggers import Trigger
from hub.runner import placeholders
from hub.sessions.environment import read_env_file
from hub.sessions.launching import check_name, project_of
from hub.store.jobs import Job, JobRecord
from hub.store.store import Store
from hub.text import plain, plain_lines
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
    until: Annotated[str | None, Arg("when it ends", "TIME")] = None,
    overlap: Annotated[str | None, Arg("skip, queue or replace, if it fires during a run", "RULE")] = None,
    harness: Annotated[str | None, Arg("an agent to run headless", suggest=lambda: shipped().harnesses)] = None,
    to: Annotated[str | None, Arg("a session to send the prompt to", "NAME", suggest="sessions")] = None,
    prompt: Annotated[str | None, Arg("it may hold {paths}, {diff}, {time} and {job}", "TEXT")] = None,
    cwd: Annotated[str | None, Arg("the folder to run in", "FOLDER", suggest="paths")] = None,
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
    return await _put(call, await _from_options(call, name, {}, options), new=True)


@command(
    "job edit", "roost job edit triage --cron @daily --allow edit", "roost job edit triage --unset if", like=_options
)
async def edit(call: Call, name: str, **options: Any) -> Reply:
    """Change some of a job's options. It then has your present environment."""
    record = call.office.named(name)
    return await _put(call, await _from_options(call, record.name, msgspec.to_builtins(record.job), options), new=False)


async def _from_options(call: Call, name: str, before: dict[str, Any], options: dict[str, Any]) -> JobRecord:
    unset = {each.lstrip("-") for each in options.pop("unset", ())}
    given = {spelled(key): value for key, value in options.items() if value not in (None, ()) and value is not False}
    given |= {"events": given["events"].replace(" ", "").split(",")} if "events" in given else {}
    if unknown := sorted(unset - {*Job.__struct_encode_fields__}):
        raise BadUsage(f"--unset: a job has no option {unknown[0]!r}")
    # Another trigger or action replaces the old one, and the options that went only with that.
    unset |= {key for group in (TRIGGERS, ACTIONS) if given.keys() & {*group} for key in group}
    remaining = (before.keys() - unset) | given.keys()
    unset |= {spelled(key) for key, owners in ONLY_WITH.items() if not remaining & {*owners}}
    try:
        job = job_from({key: value for key, value in before.items() if key not in unset} | given)
        return await _record(call, name, job, call.path)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        raise BadUsage(
            f"--{key.rstrip('`').partition('[')[0]}: {problem.replace('Invalid enum', 'unknown')}; see --help"
        ) from None
    except BadJob as error:
        raise BadUsage(str(error)) from error  # A form finds the field at fault by it.


async def _record(call: Call, name: str, job: Job, path: Callable[[str], str]) -> JobRecord:
    """Raises BadJob."""
    around, now = call.surroundings, time.time()
    check_name(name)
    env = {**around.env, **await trio.to_thread.run_sync(read_env_file, job.env_file and path(job.env_file))}
    catalog = await call.office.catalog(msgspec.structs.replace(job, cwd=path(job.cwd)))
    job = await trio.to_thread.run_sync(definition.checked, job, path, env, catalog)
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


async def _put(call: Call, record: JobRecord, *, new: bool) -> Reply:
    office = call.office
    before = next((each for each in office.jobs.values() if each.name == record.name), None)
    trigger = await office.foreman.ask(Foreman.put, record, call.surroundings.env, new)
    record = office.named(record.name)
    if trigger and (trouble := await trigger.ask(Trigger.trouble, timeout=ARMS_WITHIN)):
        await (
            office.foreman.ask(Foreman.put, before, None, False)
            if before
            else office.foreman.ask(Foreman.remove, record.id)
        )
        raise Refused(trouble)
    return await _described(call, record)


async def _described(call: Call, record: JobRecord) -> Reply:
    job, zone = record.job, definition.zone(record.job, call.zone())
    meaning, may = definition.trigger_in_words(record), definition.action_in_words(job, await call.office.catalog(job))
    firings = await trio.to_thread.run_sync(lambda: [*islice(definition.firings(record, time.time()), 3)])
    lacking = await reboot.lacking(call.surroundings.env) if not job.to or job.if_ else []
    lacking = sorted({*lacking} - (await trio.to_thread.run_sync(read_env_file, job.env_file)).keys())
    lines = [f"{record.name}: {meaning}" + f", but it is paused: {record.paused}" * bool(record.paused)]
    lines += [f"  {describe(datetime.fromtimestamp(each, zone), datetime.now(zone))}" for each in firings]
    lines += ["It ends before its first firing."] * (not firings and not job.watch) + [may]
    if lacking:
        named = ", ".join(lacking[:NAMED_VARIABLES]) + f" and {len(lacking) - NAMED_VARIABLES} more" * (
            len(lacking) > NAMED_VARIABLES
        )
        lines.append(f"After a reboot it would lack {named}. Put those that it needs in an --env-file.")
    if spliced := sorted(placeholders.used_in(" ".join(job.command)) & {*placeholders.NAMES}):
        lines.append(f"{{{spliced[0]}}} is not filled in for a command, which has it in $ROOST_{spliced[0].upper()}.")
    data = call.office.job_row(record, call.zone()) | {"meaning": meaning, "may": may, "lacking": lacking}
    return Reply(data, [*map(plain, lines)])


@command("job apply", "roost job apply jobs.toml", "roost job apply")
async def apply(
    call: Call,
    file: Annotated[str | None, Arg(f"by default, the project's {PROJECTS_FILE}", suggest="paths")] = None,
) -> Reply:
    """Add the jobs in a TOML file, and change those of the same names. If one has a mistake, none is applied."""
    path, base = await _locate(call, file)
    try:
        read = await trio.to_thread.run_sync(JobFile, Path(path))
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    records = []
    for name, job in read.jobs.items():
        try:
            records.append(await _record(call, name, job, lambda typed: call.path(typed, base)))
        except (BadJob, Refused) as error:
            raise Refused(f"{path}: {read.place(name, getattr(error, 'key', ''))}: {error}") from None
    replies = [await _put(call, record, new=False) for record in records]
    return Reply([each.data for each in replies], [line for each in replies for line in (*each.text, "")][:-1])


async def _locate(call: Call, file: str | None) -> tuple[str, str]:
    """The file, and the folder that its paths start from."""
    path = await trio.to_thread.run_sync(os.path.realpath, call.path(file or PROJECTS_FILE))
    project = await trio.to_thread.run_sync(project_of, os.path.dirname(path).removesuffix(f"{os.sep}.roost"))
    path = path if file else os.path.join(project, PROJECTS_FILE)
    if not path.startswith(os.path.join(project, ".roost", "")):
        return path, os.path.dirname(path)
    if await trio.Path(path).exists() and not await call.services.store.ask(Store.is_trusted, project):
        raise Refused(f"{path} is the project's own; read it, then run `roost trust` there")
    return path, project


@command("job export", "roost job export > jobs.toml", for_agents=True, repeatable=True)
async def export(
    call: Call, names: Annotated[tuple[str, ...], Arg("by default, all", "NAME", suggest="jobs")] = ()
) -> Reply:
    """Print jobs as a file that `roost job apply` takes."""
    records = [*map(call.office.named, names)] or [*call.office.jobs.values()]
    data = {"jobs": {record.name: msgspec.to_builtins(record.job) for record in records}}
    return Reply(data, plain_lines(await trio.to_thread.run_sync(exported, records)))
