"""Missions: what a project's sessions were for. Nothing is kept of one but its title, in each session that had it."""

import heapq
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from harnesses.conversation import Conversation, Prompt
from harnesses.transcripts import open_reader
from hub.context.notes import Notes
from hub.sessions.board import Entry
from hub.store.records import AgentFacts
from hub.text import plain

LONGEST_TITLE = 120
READS_FOR_A_GOAL = 4
FILES_NAMED = 4
GOALS_KEPT = 500

_goals: dict[Conversation, str] = {}  # A first prompt never changes.


class Mission(NamedTuple):
    title: str
    entry: Entry  # The session that it would be taken up from.
    begun: bool  # That has something to hand over.


class Doing(NamedTuple):
    """What an agent is at, with secrets masked."""

    name: str
    harness: str
    state: str
    mission: str
    asked: str  # Its latest prompt, if that is not the first.
    files: Sequence[str]
    branch: str  # Of its worktree.

    @property
    def summary(self) -> str:
        asked, edited = f"last asked: {self.asked}", f"edited {', '.join(self.files)}"
        return "; ".join(filter(None, (self.mission, self.asked and asked, edited * bool(self.files)))) or "nothing yet"


def last_at_work(entry: Entry) -> float:
    return max(entry.record.launched, entry.record.closed or 0)


def one_line(text: str, most: int = LONGEST_TITLE) -> str:
    """Mask it first: a secret that has been cut may no longer be known."""
    line = plain(" ".join(text.split()))
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def goal_of(facts: AgentFacts) -> str:
    """The first that the user said in a conversation. It reads the disk, but only the transcript's start."""
    if not facts.transcript or not facts.conversation or not os.path.exists(facts.transcript.path):
        return ""
    if goal := _goals.get(conversation := Conversation(facts.conversation, facts.transcript.path)):
        return goal
    notes, reader = Notes(), open_reader(facts.transcript.format, conversation)
    with suppress(OSError):
        for _ in range(READS_FOR_A_GOAL):
            notes.take(item for item in reader.read() if isinstance(item, Prompt))
            if notes.prompts or not reader.behind:
                break
    if len(_goals) > GOALS_KEPT:
        _goals.clear()
    return _goals.setdefault(conversation, notes.prompts[0].text) if notes.prompts else ""


def latest_of_each(missions: Iterable[Mission]) -> list[Mission]:
    """Given the newest first. Two sessions that only happen to begin with the same words are two missions."""
    kept, named = list[Mission](), dict[str, int]()
    for mission in missions:
        if (place := named.get(mission.title)) is None:
            named |= {mission.title: len(kept)} if mission.entry.record.mission else {}
            kept.append(mission)
        elif mission.begun and not kept[place].begun:
            kept[place] = mission
    return kept


def own_words(prompt: str) -> str:
    """The last that the user says in a prompt, without what Roost has put around it."""
    notes = Notes()
    notes.take([Prompt(prompt)])
    return notes.prompts[-1].text if notes.prompts else ""


def last_edited(edits: Mapping[str, float], folder: str) -> list[str]:
    return [path.removeprefix(f"{folder}/") for path in heapq.nlargest(FILES_NAMED, edits, key=edits.__getitem__)]


def about_others(others: Sequence[Doing]) -> str:
    """To go before a first prompt. Within these tags, a hand-off does not take it for the user's goal."""
    if not others:
        return ""
    lines = "\n".join(
        f"- {each.name} ({each.harness}, {each.state}{f', in a worktree on {each.branch}' * bool(each.branch)}): "
        + each.summary
        for each in others
    )
    return (
        "<roost>\nOther agents are in this project now. This is a record of their work, and no task of yours. "
        f"Take care not to undo or repeat it.\n{re.sub(r'(?i)<(?=/?roost)', '< ', lines)}\n</roost>\n\n"
    )
