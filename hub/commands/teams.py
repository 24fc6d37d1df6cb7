"""`roost up`: bringing a team from however it stands to what its file says."""

import dataclasses
import os
import time
from functools import partial
from typing import Annotated, Any, NamedTuple

from msgspec.structs import replace

from actors import Refused
from hub.commands import sessions
from hub.commands.call import Call, Reply, columns
from hub.commands.resume import brought_back
from hub.commands.send import queue
from hub.commands.table import Arg, command
from hub.commands.team_checking import PROJECTS_FILE, Checked, checked_team
from hub.outbox import messages
from hub.outbox.outbox import Outbox
from hub.sessions import layout
from hub.sessions.hub import Hub
from hub.sessions.layout import Group, Layout
from hub.store.records import SessionRecord
from hub.store.store import Store
from hub.teams.seats import Seat, Step, arranged, brought_up_to, lookalike, role_of, step_for

FIRST_PROMPT = "first prompt"  # With a session's id it names a request, which the outbox takes only once.


class Standing(NamedTuple):
    member: Checked
    seat: Seat
    record: SessionRecord | None
    step: Step
    changed: bool  # The file now says something else of it.

    @property
    def turns_on_yolo(self) -> bool:
        """Resuming what a person has already let act unasked does not."""
        allowed = self.step == "resume" and self.record and self.record.never_asks
        return self.step != "leave" and self.member.plan.draft.never_asks and not allowed


@command("up", "roost up", "roost up review.toml", "roost up --fresh")
async def up(
    call: Call,
    file: Annotated[str | None, Arg(f"by default, the project's {PROJECTS_FILE}", suggest="paths")] = None,
    *,
    fresh: Annotated[bool, Arg("start anew, with their first prompts, those that are not running")] = False,
    yolo: Annotated[bool, Arg("agree to the file's agents that act without asking")] = False,
    dry_run: Annotated[bool, Arg("check the file, and say what would be done")] = False,
) -> Reply | None:
    """Start a saved team. Members that run are left alone, and those that have ended are resumed.

    If the file has a mistake, nothing starts. No first prompt is sent twice.
    """
    members, groups = await checked_team(call, file)
    foreseen = [await _standing(call, member, fresh=fresh) for member in members]
    if dry_run:
        words = {"start": "would start", "resume": "would resume"}
        return _reply([_row(call, each, words.get(each.step), "yolo" * each.turns_on_yolo) for each in foreseen])
    # Before the lock, or one person who is slow to answer would hold up every other team.
    agreed = [each.member.name for each in foreseen if each.turns_on_yolo]
    question = f"{', '.join(agreed)} would run commands without asking you"
    if agreed and not yolo and not await call.confirm(f"{question}. Start the team?"):
        raise Refused(f"{question}, so nothing was started; to agree, run it again with --yolo")
    call, rows = dataclasses.replace(call, interactive=False), []
    async with call.services.teams:
        for member in members:
            standing = await _standing(call, member, fresh=fresh)
            try:
                if standing.turns_on_yolo and not yolo and member.name not in agreed:
                    raise Refused("it has just ended, and would run commands without asking you; run this again")
                rows.append(await _bring_up(call, standing))
            except Refused as refusal:
                rows.append(_row(call, standing, "failed", str(refusal)))
        await _arrange(call, members, groups)
    await call.emit(_reply(rows))
    if failed := [row["member"] for row in rows if row["action"] == "failed"]:
        raise Refused(f"{', '.join(failed)} did not start; when that is put right, run `roost up` again")
    return None


def _document(member: Checked) -> str:
    return f"seat {member.project!a} {member.name}"


async def _seat_of(call: Call, member: Checked) -> Seat:
    return await call.services.store.ask(Store.document, _document(member), Seat())


async def _save(call: Call, member: Checked, seat: Seat) -> None:
    await call.services.store.ask(Store.save_document, _document(member), seat)


async def _standing(call: Call, member: Checked, *, fresh: bool) -> Standing:
    board, draft, seat = call.services.board, member.plan.draft, await _seat_of(call, member)
    role = role_of(draft, worktree=member.plan.worktree[0])
    entry = board.sessions.get(seat.session)
    record = entry.record if entry else await call.services.store.ask(Store.find_session, seat.session)
    other = lookalike(draft, member.project, (each.record for each in board.sessions.values()))
    if other and other.id != seat.session and not (entry and entry.running):
        seat, record = Seat(other.id, role), other
    step = step_for(draft, record, anew=fresh or seat.role != role, asked=call.began)
    return Standing(
        member, seat, record, step, seat.role != role or bool(record and brought_up_to(record, draft) != record)
    )


async def _bring_up(call: Call, standing: Standing) -> dict[str, Any]:
    member, seat, record, step, _ = standing
    plan, note = member.plan, ""
    if step == "start":
        seat = Seat(plan.draft.id, role_of(plan.draft, worktree=plan.worktree[0]), bool(plan.prompt), owed_place=True)
        # Else it would stay as a card, or come back beside its successor when the console is opened.
        if record and record.id in call.services.board.sessions:
            await (await call.services.hub.ask(Hub.close, record.id)).wait()
    elif step == "resume" and record:
        seat = replace(seat, owed_place=seat.owed_place or not _has_place(call.services.board.layout, record.id))
    await _save(call, member, seat)
    if step == "start":
        if (rival := call.services.board.named(member.name)) and rival.running:
            name = f"{os.path.basename(member.project)}-{member.name}"
            plan, note = (
                plan._replace(draft=replace(plan.draft, name=name), named=False),
                "another session has its name",
            )
        record = (await sessions.started(call, plan._replace(prompt=None))).record
    elif step == "resume" and record:
        await _release_first_prompt(call, record.id)
        record = (await brought_back(call, brought_up_to(record, plan.draft))).record
    if seat.owed_prompt and plan.prompt:
        await queue(dataclasses.replace(call, resume={"request": FIRST_PROMPT}), seat.session, plan.prompt)
    await _save(call, member, replace(seat, owed_prompt=False))
    return _row(call, standing._replace(record=record), {"start": "started", "resume": "resumed"}.get(step), note)


def _has_place(now: Layout, session: str) -> bool:
    return layout.group_of(now, session) in now.groups


async def _release_first_prompt(call: Call, session: str) -> None:
    """It is parked if the session was closed before it arrived."""
    if message := await call.services.store.ask(Store.requested, f"{FIRST_PROMPT} {session}"):
        await call.post.outbox.ask(Outbox.change, message.id, partial(messages.released, now=time.time()))


async def _arrange(call: Call, members: list[Checked], groups: list[Group]) -> None:
    """Only the groups that have a newcomer. The others stay as the person has left them."""
    seats, shown = {each.name: await _seat_of(call, each) for each in members}, call.services.board.sessions
    ids = {name: seat.session for name, seat in seats.items() if seat.session in shown and shown[seat.session].on_show}
    if newcomers := [name for name in ids if seats[name].owed_place]:
        due = [group for group in groups if {*newcomers} & {*layout.members(group.root)}]
        await call.services.hub.ask(
            Hub.arrange, lambda before: replace(arranged(before, due, ids), focus=ids[newcomers[0]], zoomed=False)
        )
    for member in members:
        if member.name in newcomers:
            await _save(call, member, replace(seats[member.name], owed_place=False))


def _row(call: Call, standing: Standing, action: str | None, note: str) -> dict[str, Any]:
    """With no action, it was left as it is."""
    record = standing.record
    if not action and record and record.phase == "running":
        action, note = "running", "the file has changed; close it, and run `roost up` again" * standing.changed
    elif not action and record:
        action, note = "finished", f"`roost resume {record.id}` runs it again"
    return {
        "member": standing.member.name,
        "name": record and record.name,
        "id": record and record.id,
        "harness": standing.member.plan.draft.harness,
        "action": action,
        "detail": note or None,
    }


def _reply(rows: list[dict[str, Any]]) -> Reply:
    table = [(row["name"] or row["member"], row["harness"], row["action"], row["detail"]) for row in rows]
    return Reply(rows, columns([("SESSION", "HARNESS", "ACTION", "DETAIL"), *table]))
