"""Bringing a run onto the stage: its log as it is written, or its conversation."""

import secrets
import sys
import time

import trio

from harnesses.catalog import COMMAND
from hub.commands import jobs
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.sessions.hub import Hub
from hub.sessions.launching import nearest_folder
from hub.sessions.session import Session
from hub.settings.declared import SIZE, parse_size
from hub.store.records import SessionRecord

VIEWER = (sys.executable, "-P", "-m", "hub.client.viewer")


async def watch(console: Console, job: str, run: str) -> None:
    """The viewer is a plain command, and those are neither brought back after a reboot nor offered for resuming."""
    call = ConsoleCall(console)
    if not (entry := next((each for each in console.board.running if each.record.viewing == run), None)):
        folders = (each.job.cwd for each in call.office.jobs.values() if each.name == job)
        draft = SessionRecord(
            id=secrets.token_hex(4),
            name=f"{job}-log",
            harness=COMMAND,
            arguments=(*VIEWER, job, run),
            viewing=run,
            cwd=await trio.to_thread.run_sync(nearest_folder, next(folders, call.surroundings.cwd)),
            project="",
            size=parse_size(call.settings[SIZE]),
            created=time.time(),
        )
        entry = await console.hub.ask(Hub.create, draft, False, await call.launching(draft.cwd))
        await (await console.hub.ask(Hub.actor, entry.id)).ask(Session.terminal)
    console.view.go_to(entry.id)


async def take_over(console: Console, job: str, run: str, conversation: str | None) -> None:
    """Open its conversation, or go to the session that has it open."""
    holders = (
        each.id for each in console.board.running if conversation and each.record.agent.conversation == conversation
    )
    console.view.go_to(next(holders, None) or (await jobs.open_run(ConsoleCall(console), job, run=run)).data["id"])
