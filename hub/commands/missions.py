"""Listing a project's missions, and having a new agent take one up."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import trio

from actors import Refused
from harnesses.catalog import is_agent, shipped
from hub.commands import identities, launchpad, sessions, worktrees
from hub.commands.call import Call, Reply, columns
from hub.commands.sources import source_of
from hub.commands.table import Arg, command
from hub.commands.transfer import deliver, made_for, stand_down
from hub.context.handoff import Wishes
from hub.context.missions import Mission, about_others, last_at_work, one_line
from hub.sessions.board import Entry
from hub.settings.declared import BUDGET

TITLE_SHOWN = 70


@command("missions", "roost missions", for_agents=True, repeatable=True)
async def list_missions(call: Call) -> Reply:
    """List what this project's agents are working on, and what its recent ones were."""
    rows = [
        {
            "id": entry.id,
            "title": title,
            "session": entry.name,
            "harness": entry.harness,
            "state": entry.status.state,
            "cwd": entry.record.cwd,
            "since": datetime.fromtimestamp(last_at_work(entry), call.zone()).isoformat(timespec="seconds"),
        }
        for title, entry, _ in await launchpad.recent_missions(call, call.surroundings.cwd)
    ]
    table = [
        (
            *(row[key] for key in ("id", "session", "harness", "state")),
            row["since"][:16].replace("T", " "),
            one_line(row["title"], TITLE_SHOWN),
        )
        for row in rows
    ]
    heading = "ID", "SESSION", "HARNESS", "STATE", "SINCE", "MISSION"
    nothing = "This project has no missions yet. Start one with `roost new --mission TITLE`."
    return Reply(rows, columns([heading, *table]) if rows else nothing)


@command(
    "take-up",
    "roost take-up 'rate limit'",
    "roost take-up api codex --identity reviewer --prompt 'Review what was done'",
    for_agents=True,
)
async def take_up(
    call: Call,
    mission: Annotated[str, Arg("its id, its session's name, or some of its title", suggest="sessions")],
    harness: Annotated[
        str | None, Arg("by default, the identity's or the one that had it", suggest=lambda: shipped().harnesses)
    ] = None,
    *,
    name: Annotated[str | None, Arg("what to call the new session")] = None,
    cwd: Annotated[str | None, Arg("by default, the folder that it stopped in", "FOLDER", suggest="paths")] = None,
    model: Annotated[str | None, Arg("the agent's model")] = None,
    identity: identities.IdentityName = None,
    prompt: Annotated[str | None, Arg("what to do next; by default, to carry on", "TEXT")] = None,
    yolo: Annotated[bool, Arg("let the agent act without asking")] = False,
    worktree: Annotated[bool, Arg("give it a Git worktree and a branch of its own")] = False,
    setup: worktrees.Setup = None,
) -> Reply:
    """Start an agent on one of the project's missions, with a hand-off of where it stopped."""
    found = await _find(call, mission, call.path(cwd or "."))
    if not harness:
        folder = call.path(cwd) if cwd else await _folder_of(found)
        had_it = found.entry.harness if is_agent(found.entry.harness) else None
        catalog = await call.services.catalog(folder)
        harness, _, _ = await identities.cast(call, catalog, folder, identity, None, None, otherwise=had_it)
    options = {"name": name, "model": model, "identity": identity, "yolo": yolo, "worktree": worktree, "setup": setup}
    entry = await taken_up(call, found, cwd=cwd, prompt=prompt, harness=harness, **options)
    return Reply(entry.row(), entry.name)


async def taken_up(call: Call, taken: Mission, cwd: str | None, prompt: str | None, **options: Any) -> Entry:
    """`options` are those of `new`."""
    folder = call.path(cwd) if cwd else await _folder_of(taken)
    plan = await sessions.planned(call, cwd=folder, mission=taken.title, prompt=prompt, **options)
    if not taken.begun:
        await call.warn(f"{taken.entry.name} left nothing to hand over, so the mission begins anew")
        return await sessions.started(call, plan)
    # It is made first, so that nothing starts if it cannot be.
    wishes = Wishes(call.settings[BUDGET], goal_is_extra=True, note=prompt or "")
    before = await call.session(taken.entry.id)
    handoff = await made_for(call, await source_of(call, before), wishes, None, again=True)
    others = about_others(await launchpad.others_in(call, folder))
    entry = await sessions.started(call, plan._replace(prompt=None))
    await deliver(call, [(entry, handoff)], wishes, None, lead=others)
    if news := await stand_down(call, before, wishes, None):
        await call.warn(news)
    return entry


async def _folder_of(mission: Mission) -> str:
    """Its uncommitted work is there, unless that was a worktree that has been removed."""
    record = mission.entry.record
    return record.cwd if await trio.Path(record.cwd).is_dir() else record.project


async def _find(call: Call, wanted: str, folder: str) -> Mission:
    recent, words = await launchpad.recent_missions(call, folder), wanted.strip().casefold()
    if by_session := [each for each in recent if wanted in (each.entry.id, each.entry.name)]:
        return by_session[0]
    found = [each for each in recent if each.title.casefold() == words]
    found = found or [each for each in recent if words and words in each.title.casefold()]
    if len(found) > 1:
        raise Refused(f"{len(found)} missions fit {wanted!r}; give an id from `roost missions`")
    with suppress(Refused):  # It may be older than those, or another project's.
        found = found or [await launchpad.mission_of(call, await call.session(wanted))]
    if not found or not found[0].title:
        raise Refused(f"no mission of this project fits {wanted!r}; see `roost missions`")
    return found[0]
