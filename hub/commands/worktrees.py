"""Giving sessions worktrees, listing them and cleaning them up."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

import trio
from msgspec.structs import replace

from actors import Refused
from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.table import Arg, command
from hub.git import git
from hub.sessions.keeper_link import RUN_PREFIX
from hub.sessions.launching import check_name, free_name
from hub.store.records import SessionRecord
from hub.store.store import Store
from hub.store.worktrees import Worktree
from hub.text import plain
from hub.worktrees import register
from hub.worktrees.holdings import Holdings, holdings
from hub.worktrees.making import Maker, Wish
from hub.worktrees.removing import Outcome, remove, work_in

HEAD_WITHIN = 2
LOOKED_AT_ONCE = 4

Setup = Annotated[str | None, Arg("a shell command that sets its worktree up first; '' for none", "COMMAND")]
Owner = Annotated[str, Arg("a session, a run such as run-12, or a worktree's branch", "NAME", suggest="sessions")]


# Their part in a session's life


def maker(call: Call) -> Maker:
    # An agent could otherwise choose a set-up command by a variable.
    return Maker(call.services, call.post.settings if call.from_agent else call.settings, call.surroundings.env)


@asynccontextmanager
async def placed(
    call: Call, draft: SessionRecord, named: bool, wanted: bool, branch: str | None, base: str | None, setup: str | None
) -> AsyncIterator[SessionRecord]:
    """The draft, in its worktree if one is `wanted`. That is taken away again if the session cannot start."""
    if not wanted:
        if (branch, base, setup) != (None, None, None):
            raise BadUsage("--branch, --base and --setup go only with --worktree")
        yield replace(draft, start=await _head(call, draft.cwd))
        return
    if call.from_agent and setup:
        raise Refused("an agent may not choose a set-up command; ask the user to do it")
    if draft.agent.conversation:
        raise BadUsage("a conversation belongs to the folder that it began in, so --resume does not go with --worktree")
    name = (
        check_name(draft.name) if named else free_name(draft.name, {each.name for each in call.services.board.running})
    )
    tree, cwd = await maker(call).make(Wish(draft.id, name, draft.cwd, branch, base, setup))
    try:
        yield replace(draft, cwd=cwd, worktree=tree)
    except Refused:
        await remove(call.services, draft.id, call.surroundings.env, save=False)
        raise
    if file := await maker(call).withheld_setup(tree):
        await call.warn(
            f"{call.shorten(file)} was not run, since the project is not trusted; read it, then run `roost trust`"
        )
    elif not call.as_json:
        await call.warn(
            f"on the branch {tree.branch}, in {call.shorten(cwd)}" + "; its set-up runs first" * bool(tree.setup)
        )


async def _head(call: Call, folder: str) -> str | None:
    with suppress(Refused):
        return (
            await git(folder, "rev-parse", "--verify", "HEAD", env=call.surroundings.env, within=HEAD_WITHIN)
        ).strip()
    return None


async def restored(call: Call, record: SessionRecord, setup: str | None) -> SessionRecord:
    if not record.worktree and setup is not None:
        raise BadUsage(f"{record.name} has no worktree to set up")
    if not record.worktree or record.phase == "running":
        return record
    tree = await maker(call).restore(record.worktree, record.cwd, setup)
    if tree.git_dir and tree.saved:
        await call.warn(f"when its worktree was removed: {'; '.join(tree.saved)}")
    return replace(record, worktree=tree)


async def tidy(call: Call, owner: str) -> None:
    """Its worktree goes if it holds no work. Otherwise the person is told where it is."""
    outcome = await remove(call.services, owner, call.surroundings.env, save=False)
    if outcome and outcome.notes:
        await call.warn(_words(call, outcome))


# Finding them


async def find(call: Call, name: str) -> Worktree | SessionRecord:
    """A session's worktree, or the session if it never had one."""
    try:
        record = (await call.session(name)).record
    except Refused:
        record = None
    if record and not record.worktree:
        return record
    if tree := await register.owned_by(call.services, record.id if record else name):
        return replace(tree, name=record.name) if record else tree
    if record:
        raise Refused(f"the worktree of {record.name} was removed, since it held nothing that had not landed")
    trees = await register.everything(call.services)
    found = [tree for tree in trees if name and (name in (tree.branch, tree.name) or call.path(name) == tree.path)]
    if len(found) > 1:
        raise Refused(f"{name} names several worktrees; use an id from `roost worktree ls`")
    if found:
        return found[0]
    what = f"{name} left no worktree" if name.startswith(RUN_PREFIX) else f"no session or worktree is named {name!r}"
    raise Refused(f"{what}; see `roost worktree ls`")


async def find_worktree(call: Call, name: str) -> Worktree:
    if isinstance(found := await find(call, name), SessionRecord):
        raise Refused(f"{found.name} has no worktree: it works in {call.shorten(found.cwd)} itself")
    return found


def is_running(call: Call, tree: Worktree) -> bool:
    entry = call.services.board.sessions.get(tree.owner)
    is_run = tree.owner.startswith(RUN_PREFIX) and tree.owner.removeprefix(RUN_PREFIX) in call.office.active
    return is_run or tree.stage == "making" or bool(entry and entry.record.phase != "ended")


async def _listed(call: Call) -> list[Worktree]:
    names = await call.services.store.ask(Store.session_names)
    return [replace(tree, name=names.get(tree.owner, tree.name)) for tree in await register.everything(call.services)]


# Commands


@command("worktree ls", "roost worktree ls", for_agents=True, repeatable=True)
async def ls(
    call: Call,
    *,
    all: Annotated[bool, Arg("add those that were removed, with where their work was saved")] = False,  # noqa: A002
) -> Reply:
    """List the worktrees, and the work that each holds."""
    rows, at_once = list[dict[str, Any]](), trio.CapacityLimiter(LOOKED_AT_ONCE)

    async def look_at(tree: Worktree) -> None:
        async with at_once:
            rows.append(await _row(call, tree))

    async with trio.open_nursery() as tasks:
        for tree in await _listed(call):
            if all or tree.branch:
                tasks.start_soon(look_at, tree)
    rows.sort(key=lambda row: (row["project"], row["name"], row["id"]))
    table = [
        (
            *(row[key] for key in ("name", "id", "state", "branch")),
            call.shorten(row["path"] or ""),
            "; ".join(row["holds"] + row["saved"]) or "nothing",
        )
        for row in rows
    ]
    heading = "NAME", "ID", "STATE", "BRANCH", "FOLDER", "HOLDS"
    return Reply(rows, columns([heading, *table]) if rows else "No worktrees. Make one with `roost new --worktree`.")


async def _row(call: Call, tree: Worktree) -> dict[str, Any]:
    env, there = call.surroundings.env, await trio.Path(tree.path).exists()
    try:
        held = await holdings(tree, env) if there and tree.stage != "making" else Holdings([], [], [])
        holds = await work_in(tree, held, env)
    except Refused as failure:
        holds = [f"unknown: {failure}"]
    return {
        "id": tree.owner,
        "name": tree.name,
        "state": "in use" if is_running(call, tree) else "kept" if there else "removed",
        "branch": tree.branch or None,
        "base": tree.base,
        "path": tree.path if there else None,
        "project": tree.project,
        "holds": holds,
        "saved": [*tree.saved],
    }


@command("worktree rm", "roost worktree rm login")
async def rm(call: Call, name: Owner) -> Reply:
    """Remove a worktree. Its commits stay on its branch, and all other work in it is saved first."""
    tree = await find_worktree(call, name)
    if not (outcome := await _remove(call, tree, save=True)):
        raise Refused(f"the worktree of {tree.name} has just been removed")
    if not outcome.removed:
        raise Refused(_words(call, outcome))
    return Reply(_outcome_row(outcome), _words(call, outcome))


@command("worktree clean", "roost worktree clean", "roost worktree clean --save")
async def clean(
    call: Call, *, save: Annotated[bool, Arg("remove those that hold work too, as `worktree rm` does")] = False
) -> Reply:
    """Remove the worktrees that nothing runs in and that hold no work, and say what the others hold."""
    idle = [tree for tree in await _listed(call) if tree.branch and not is_running(call, tree)]
    outcomes = [(tree, await _remove(call, tree, save=save)) for tree in idle]
    news = [outcome for tree, outcome in outcomes if outcome and not (tree.stage == "removed" and outcome.notes)]
    return Reply([*map(_outcome_row, news)], [_words(call, each) for each in news] or "Nothing to clean up.")


async def _remove(call: Call, tree: Worktree, *, save: bool) -> Outcome | None:
    if is_running(call, tree) and tree.owner not in call.services.board.sessions:
        raise Refused(f"the worktree of {tree.name} is in use; try again when that has ended")
    outcome = await remove(call.services, tree.owner, call.surroundings.env, save=save)
    return outcome and outcome._replace(tree=replace(outcome.tree, name=tree.name))


def _words(call: Call, outcome: Outcome) -> str:
    return plain(outcome.words.replace(outcome.tree.path, call.shorten(outcome.tree.path)))


def _outcome_row(outcome: Outcome) -> dict[str, Any]:
    tree = outcome.tree
    return {"id": tree.owner, "name": tree.name, "path": tree.path, "removed": outcome.removed, "notes": outcome.notes}
