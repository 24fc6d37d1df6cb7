"""What there is to know before a session starts in a project: its recent missions, and what its agents are doing."""

import os
from collections.abc import Callable

import trio

from actors import Refused
from harnesses.catalog import is_agent
from harnesses.conversation import Conversation
from hub.commands.call import Call
from hub.context import missions
from hub.context.missions import LONGEST_TITLE, Doing, Mission, goal_of, one_line
from hub.context.sources import notebook_of
from hub.masking import masked, secrets_in
from hub.sessions.board import Entry
from hub.sessions.following import make_way
from hub.sessions.launching import project_of
from hub.store.store import Store

SESSIONS_LOOKED_AT, OTHERS_TOLD_OF = 40, 8
MASKED_AT_MOST = 8000  # Characters of a text whose first line is all that is wanted.
LONGEST_ANSWER = 300


def check_title(title: str) -> str:
    if not 0 < len(title := " ".join(title.split())) <= LONGEST_TITLE or not title.isprintable():
        raise Refused(f"a mission's title is a line of 1 to {LONGEST_TITLE} characters; put the rest in its prompt")
    return title


async def first_prompt(call: Call, folder: str, title: str, prompt: str | None) -> str:
    others = missions.about_others(await others_in(call, folder))
    return "\n\n".join(filter(None, (f"{others}Mission: {title}", prompt)))


async def of_project(folder: str, entries: list[Entry]) -> list[Entry]:
    """The newest first, and those that run before all others."""

    def choose() -> list[Entry]:
        project = project_of(os.path.realpath(folder))
        same = {each for each in {entry.record.project for entry in entries} if os.path.realpath(each) == project}
        return [entry for entry in entries if entry.record.project in same]

    return sorted(
        await trio.to_thread.run_sync(choose), key=lambda entry: (not entry.running, -missions.last_at_work(entry))
    )


def secrets_of(call: Call, entry: Entry) -> list[str]:
    return [*secrets_in(call.surroundings.env), *secrets_in(entry.agent.run.env if entry.agent else {})]


def _liner(call: Call, entry: Entry) -> Callable[..., str]:
    """Makes a masked line of a session's text. It is slow at first, so call it on a thread."""
    known = secrets_of(call, entry)
    return lambda text, most=LONGEST_TITLE: one_line(masked(text[:MASKED_AT_MOST], known), most)


async def mission_of(call: Call, entry: Entry) -> Mission:
    """Its title is empty if the session has neither been given one nor been asked anything."""

    def read(line: Callable[[str], str]) -> Mission:
        goal = goal_of(facts)
        on_screen = facts.spoken_to and not facts.transcript and entry.record.phase in ("running", "ended")
        return Mission(line(entry.record.mission or goal), entry, bool(goal or on_screen))

    facts = entry.facts
    return await trio.to_thread.run_sync(read, _liner(call, entry))


async def recent_missions(call: Call, folder: str) -> list[Mission]:
    closed = map(Entry, await call.services.store.ask(Store.closed_sessions))
    everyone = (*call.services.board.sessions.values(), *closed)
    agents = [entry for entry in everyone if entry.record.mission or entry.facts.transcript]
    found = []
    for entry in (await of_project(folder, agents))[:SESSIONS_LOOKED_AT]:
        found.append(await mission_of(call, entry))
        await make_way()
    return missions.latest_of_each(mission for mission in found if mission.title)


async def where_it_stopped(call: Call, mission: Mission) -> str:
    facts = mission.entry.facts
    if not mission.begun or not facts.transcript or not facts.conversation:
        return ""
    book = notebook_of(facts.transcript.format, Conversation(facts.conversation, facts.transcript.path))
    await book.catch_up()
    notes = book.notes
    last = notes.setback or max((*notes.answers[-1:], *notes.prompts[-1:]), default=None)
    return await trio.to_thread.run_sync(_liner(call, mission.entry), last.text, LONGEST_ANSWER) if last else ""


async def others_in(call: Call, folder: str) -> list[Doing]:
    agents = [entry for entry in call.services.board.running if is_agent(entry.harness) or entry.takes_prompts]
    busiest = sorted(await of_project(folder, agents), key=lambda entry: entry.status.state == "idle")
    return [await _doing(call, entry) for entry in busiest[:OTHERS_TOLD_OF]]


async def _doing(call: Call, entry: Entry) -> Doing:
    """From what its session already knows, so that no long transcript is read again."""
    if agent := entry.agent:
        await agent.catch_up(transcript_too=True)
    record, facts, status, line = entry.record, entry.facts, entry.status, _liner(call, entry)
    prompt, edits = (agent.asked, agent.edits) if agent else ("", {})

    def read() -> Doing:
        goal, asked = goal_of(facts), missions.own_words(prompt)
        return Doing(
            entry.name,
            entry.harness,
            status.state,
            line(record.mission or goal or status.detail),
            line(asked) if asked != goal else "",
            [*map(line, missions.last_edited(edits, record.cwd))],
            record.worktree.branch if record.worktree else "",
        )

    return await trio.to_thread.run_sync(read)
