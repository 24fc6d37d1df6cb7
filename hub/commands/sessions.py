"""Starting, listing, renaming and closing sessions."""

import os
import re
import secrets
import time
from typing import Annotated, Any, NamedTuple

from msgspec.structs import replace

from actors import Refused
from harnesses.catalog import COMMAND, SHELL, is_agent, shipped
from harnesses.launch import fits_on_command_line, launches_unasked
from hub.commands import identities, launchpad, worktrees
from hub.commands.call import Call, Reply, columns
from hub.commands.send import queue
from hub.commands.table import Arg, SessionName, command
from hub.outbox.messages import check_text
from hub.outbox.standing import instruct
from hub.sessions.board import Entry
from hub.sessions.hub import Hub
from hub.sessions.launching import Launching
from hub.sessions.session import Session
from hub.settings.declared import SIZE, parse_size
from hub.store.records import AgentFacts, SessionRecord
from hub.store.store import Store

_CONVERSATION = re.compile(r"\w[\w.:@-]{0,199}")


class Plan(NamedTuple):
    """A session that has been checked, and is yet to be started."""

    draft: SessionRecord
    named: bool
    launching: Launching
    prompt: str | None
    worktree: tuple[bool, str | None, str | None, str | None]  # Whether it has one; its branch, base and set-up.


async def planned(
    call: Call,
    harness: Annotated[str | None, Arg("an agent, or shell (the default)", suggest=lambda: shipped().harnesses)] = None,
    words: Annotated[
        tuple[str, ...], Arg("a command to run, or more arguments for the harness", "COMMAND", after_dashes=True)
    ] = (),
    *,
    name: Annotated[str | None, Arg("what to call it; by default, its program's name")] = None,
    cwd: Annotated[str, Arg("the folder to start in", "FOLDER", suggest="paths")] = ".",
    model: Annotated[str | None, Arg("the agent's model")] = None,
    identity: identities.IdentityName = None,
    mission: Annotated[str | None, Arg("start it on a new mission, knowing what the others do", "TITLE")] = None,
    prompt: Annotated[str | None, Arg("its first prompt", "TEXT")] = None,
    resume: Annotated[str | None, Arg("one of the agent's own conversations, from `roost resume`", "ID")] = None,
    yolo: Annotated[bool, Arg("let the agent act without asking")] = False,
    size: Annotated[tuple[int, int] | None, Arg("its size until a console shows it", "120x40", parse_size)] = None,
    env_file: Annotated[str | None, Arg("more variables, read again after a reboot", "FILE", suggest="paths")] = None,
    worktree: Annotated[bool, Arg("give it a Git worktree and a branch of its own")] = False,
    branch: Annotated[str | None, Arg("the name of that branch")] = None,
    base: Annotated[str | None, Arg("where that branch starts; by default, the current one", "BRANCH")] = None,
    setup: worktrees.Setup = None,
) -> Plan:
    """What `new` takes."""
    launching, standing = await call.launching(call.path(cwd)), None
    if identity is not None or mission is not None:
        if not is_agent(harness) if harness else words:
            raise Refused("only an agent can have an identity or a mission; name one, as in `roost harness ls`")
        harness, model, standing = await identities.cast(
            call, launching.catalog, call.path(cwd), identity, harness, model
        )
    definition = launching.catalog.find(harness) if harness else None
    if resume is not None and not (definition and definition.launch.resume and _CONVERSATION.fullmatch(resume)):
        raise Refused("--resume takes an agent that can resume, and an id that `roost resume` lists")
    if model and model.startswith("-"):  # An agent could take it for an option, such as the one for yolo.
        raise Refused(f"{model!r} is not the name of a model")
    if mission is not None:
        mission = launchpad.check_title(mission)
        prompt = await launchpad.first_prompt(call, call.path(cwd), mission, prompt)
    if prompt:
        check_text(prompt)
    harness = harness or (COMMAND if words else SHELL)
    asks_first = not launches_unasked(launching.catalog, harness, words)
    if call.from_agent and (yolo or not asks_first or words or env_file or not is_agent(harness)):
        raise Refused(
            "an agent may start only an agent that asks first, with no --yolo and no arguments; ask the user to do it"
        )
    draft = SessionRecord(
        id=secrets.token_hex(4),
        name=name if name is not None else os.path.basename(words[0]) if harness == COMMAND else harness,
        harness=harness,
        arguments=tuple(words),
        model=model,
        identity=standing,
        mission=mission or "",
        yolo=yolo,
        asks_first=asks_first,
        ctrl_c_exits=definition.ctrl_c_exits if definition else "never",
        env_file=env_file and call.path(env_file),
        cwd=call.path(cwd),
        project="",
        size=size or parse_size(call.settings[SIZE]),
        created=time.time(),
        agent=AgentFacts(conversation=resume, spoken_to=bool(resume)),
    )
    return Plan(draft, name is not None, launching, prompt, (worktree, branch, base, setup))


async def started(call: Call, plan: Plan) -> Entry:
    draft, named, launching, prompt, worktree = plan
    hub, definition = call.services.hub, launching.catalog.harnesses.get(draft.harness)
    identity_first = draft.identity and definition and not definition.instructions
    # In a worktree the outbox has it, where it outlasts a set-up that fails.
    at_once = not (draft.agent.conversation or worktree[0] or identity_first)
    if prompt and definition and at_once and fits_on_command_line(definition.launch, draft.arguments, prompt):
        draft, launching = replace(draft, prompted=True), launching._replace(prompt=prompt)
    async with worktrees.placed(call, draft, named, *worktree) as draft:
        entry = await hub.ask(Hub.create, draft, named, launching)
    if identity_first:
        await instruct(call.post, entry)
    if prompt and not launching.prompt:
        await queue(call, entry.id, prompt)
    await (await hub.ask(Hub.actor, entry.id)).ask(Session.terminal)
    return entry


@command(
    "new",
    "roost new",
    "roost new claude --name review --model opus --prompt 'Review this branch'",
    "roost new --identity reviewer --mission 'Review the login branch'",
    "roost new codex --name login --worktree --setup 'npm ci'",
    "roost new --name server -- npm run dev",
    for_agents=True,
    like=planned,
)
async def new(call: Call, harness: str | None = None, **options: Any) -> Reply:
    """Start an agent, a shell or any command, without attaching."""
    entry = await started(call, await planned(call, harness, **options))
    return Reply(entry.row(), entry.name)


@command("ls", "roost ls", "roost ls --all --json", for_agents=True, repeatable=True)
async def ls(call: Call, *, all: Annotated[bool, Arg("add the sessions that have ended")] = False) -> Reply:  # noqa: A002
    """List the sessions."""
    known = list(call.services.board.sessions.values())
    entries = [entry for entry in known if all or entry.running]
    if all:
        entries += map(Entry, await call.services.store.ask(Store.closed_sessions))
    rows = [
        (
            each.name,
            each.harness,
            each.status.state + "*" * each.record.unseen,
            each.record.pid,
            each.id,
            call.shorten(each.record.cwd),
            each.status.detail,
        )
        for each in entries
    ]
    lines = (
        [columns([("NAME", "HARNESS", "STATE", "PID", "ID", "FOLDER", "DETAIL"), *rows])]
        if rows
        else ["No sessions. Start one with `roost new`, or open the console with `roost`."]
    )
    if not all and (failed := [entry.name for entry in known if entry.failed]):
        lines.append(f"Failed: {', '.join(failed)}. See `roost ls --all` and `roost read NAME`.")
    return Reply([entry.row() for entry in entries], "\n".join(lines))


@command("rename", "roost rename shell build", surfaces=("cli", "console"), keys=("prefix ,", "sidebar r"))
async def rename(call: Call, name: SessionName, new_name: Annotated[str, Arg("its new name")]) -> Reply:
    """Rename a session."""
    entry = await call.services.hub.ask(Hub.rename, (await call.session(name)).id, new_name)
    return Reply(entry.row())


@command(
    "close",
    "roost close review",
    surfaces=("cli", "console"),
    keys=("prefix x", "sidebar x"),
    confirm="Close {name}? This ends every process in it.",
)
async def close(call: Call, name: SessionName) -> Reply:
    """Close a session, and end every process that it started."""
    key = (await call.session(name)).id
    if key in call.services.board.sessions:
        await (await call.services.hub.ask(Hub.close, key)).wait()
        await worktrees.tidy(call, key)
    return Reply((await call.session(key)).row())
