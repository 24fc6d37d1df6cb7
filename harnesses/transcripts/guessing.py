"""Telling a process's conversation from folder and times, for the agents that leave no better trace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from harnesses.conversation import Conversation, Prompt, TurnEnd
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.format import Format
from harnesses.transcripts.reader import Entry

SLACK = 2.0  # Seconds between an agent's writing down a turn's start or end, and Roost's seeing it.

Recent = Sequence[Entry]  # The last entries of a conversation.


def guess(agent: Format, program: str, clues: Clues, recent: Callable[[Conversation], Recent]) -> Conversation | None:
    if (started := processes.started(clues.pid)) is None or (clues.known and not clues.turns):
        return None
    # Only what has changed since the last turn can hold it.
    since = max(clues.turns) - SLACK if clues.turns else clues.since or started - SLACK
    found = {
        conversation.id: conversation
        for conversation, _ in agent.stored(clues._replace(since=since))
        if conversation.id not in clues.taken or conversation.id == clues.known
    }
    if found.keys() <= {clues.known}:
        return found.get(clues.known or "")
    if clues.known and clues.known not in found and (known := agent.find(clues, clues.known)):
        found[known.id] = known
    alone = cache(lambda: processes.is_alone(clues.pid, program, clues.project))
    candidates = {name: recent(conversation) for name, conversation in found.items()}
    return found.get(choose(candidates, clues.known, sorted(clues.turns), alone) or "")


def choose(
    candidates: Mapping[str, Recent], known: str | None, turns: Sequence[float], alone: Callable[[], bool]
) -> str | None:
    """The one candidate that fits the turns. `alone` says that no other agent of the kind runs in the folder."""
    if not turns:
        return next(iter(candidates)) if len(candidates) == 1 and alone() else None

    fitting = {name: recent for name, recent in candidates.items() if name == known or _fits(recent, turns[-1])}
    if len(fitting) > 1 and (last := _successor(fitting)) and alone():
        return last
    if known in fitting and _last_time(fitting[known]) >= turns[-1] - SLACK:
        return known
    names = [name for name in fitting if name != known]
    if len(names) == 1:
        # One time that fits may be chance, beside another agent or in a turn that may be running one.
        confirmed = len(turns) > 1 and _fits(fitting[names[0]], *turns[-2:])
        return names[0] if confirmed or (_at_rest(fitting.get(known or "", ())) and alone()) else None
    if len(names) > 1 and len(turns) > 1:
        # The others must each have missed a turn that this one has.
        missed = {name: {turn for turn in turns if not _fits(fitting[name], turn)} for name in names}
        best = min(names, key=lambda name: len(missed[name]))
        if turns[-2] not in missed[best] and all(missed[best] < missed[name] for name in names if name != best):
            return best
    return None


def _fits(recent: Recent, *turns: float) -> bool:
    """Whether each of the times, in order, has a prompt or an end of its own."""
    marks = iter(_times(entry for entry in recent if isinstance(entry, Prompt | TurnEnd)))
    return all(any(abs(at - turn) <= SLACK for at in marks) for turn in turns)


def _successor(candidates: Mapping[str, Recent]) -> str | None:
    """The one that was prompted after all the others had come to rest. An agent's nested agent never is."""
    last = max(candidates, key=lambda name: _last_time(candidates[name]))
    prompted = _last_time(entry for entry in candidates[last] if isinstance(entry, Prompt))
    others = (recent for name, recent in candidates.items() if name != last)
    return last if all(_at_rest(recent) and _last_time(recent) < prompted for recent in others) else None


def _at_rest(recent: Recent) -> bool:
    return not isinstance(next((e for e in reversed(recent) if isinstance(e, Prompt | TurnEnd)), None), Prompt)


def _last_time(entries: Iterable[Entry]) -> float:
    return max(_times(entries), default=0)


def _times(entries: Iterable[Entry]) -> list[float]:
    return [entry.at for entry in entries if entry.at]
