"""Telling jobs that set themselves or each other off from a person who keeps saving. No I/O.

Nothing says who changed a file. So a burst that began and ended during runs is taken for their doing, and the run that
it starts names their jobs as its causes. It is a loop once the same jobs keep coming back among those.
"""

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hub.store.jobs import Job, RunRecord
from schedules.trees import Burst

MOST_ROUNDS = 3
MOST_QUIET_ROUNDS = 10  # For a command that has been seen to set nothing off. It may yet write on other input.
WRITES_LINGER = 0.3  # A change is heard of a moment after it was made.
REMEMBERED = 200

Causes = tuple[str, ...]


@dataclass
class _Suspect:
    """A run of a watch job that may write."""

    job: str
    definition: Job
    chain: Causes  # Its causes, and then its own job.
    started: float
    ended: float = math.inf
    linger: float = WRITES_LINGER
    finished: bool = False  # Its command ran to its own end.
    changed_nothing: bool = False  # In its folder.
    blamed: bool = False

    def covers(self, instant: float) -> bool:
        return self.started <= instant <= self.ended + self.linger

    def may_have_made(self, burst: Burst) -> bool:
        if burst.ended < self.started or burst.began > self.ended + self.linger:
            return False
        folder = os.path.join(self.definition.cwd, "")
        just_after = burst.began > self.ended and self.changed_nothing
        return not (just_after and all(path.startswith(folder) for path in burst.changes))


class Loops:
    def __init__(self) -> None:
        self._suspects: dict[str, _Suspect] = {}  # By run, the oldest first.

    def began(self, run: RunRecord, job: Job) -> None:
        self._suspects.setdefault(run.id, _Suspect(run.job, job, (*run.causes, run.job), run.started or 0))
        for key in [key for key, each in self._suspects.items() if each.ended < math.inf][:-REMEMBERED]:
            del self._suspects[key]

    def ended(self, run: RunRecord) -> None:
        if run.ended and (suspect := self._suspects.get(run.id)):
            suspect.ended, suspect.changed_nothing = run.ended, run.changed == ()
            suspect.finished = run.state in ("passed", "failed") and suspect.definition.kind == "command"

    def judge(self, job: str, definition: Job, burst: Burst) -> tuple[Causes, int]:
        """The causes of the run that a job's burst asks for, and if that would go on with a loop, its rounds so far."""
        suspects = self._suspects.values()
        for each in suspects:
            each.blamed = each.blamed or each.may_have_made(burst)
        if burst.while_down:
            return (), 0
        shown = [each for each in suspects if each.finished and not each.blamed]
        quiet = {each.job for each in shown if each.job != job or each.definition == definition}
        quiet |= {each.job for each in suspects if each.job != job and each.definition.rounds}  # They count their own.

        def weight(causes: Causes) -> tuple[int, int, int]:
            return _rounds(job, causes, quiet), sum(each not in quiet for each in causes), len(causes)

        def worst_at(instant: float) -> Causes:
            return max((each.chain for each in suspects if each.covers(instant)), key=weight, default=())

        first, last = worst_at(burst.began), worst_at(burst.ended)
        causes = first and last and max(first, last, key=weight)
        most = definition.rounds or (MOST_QUIET_ROUNDS if job in quiet else MOST_ROUNDS)
        if (rounds := _rounds(job, causes, quiet)) < most:
            return causes, 0
        for each in suspects:
            each.blamed = each.blamed or each.job == job
            if each.job == causes[-1] and each.ended <= burst.ended + WRITES_LINGER:
                each.linger = min(each.linger, max(0, burst.ended - each.ended))  # This burst took its last writes.
        return causes, rounds


def _rounds(job: str, causes: Sequence[str], quiet: Collection[str]) -> int:
    """How many of the causes are on a way from this job back to itself. A quiet job counts against no other."""
    circle = {*causes[causes.index(job) :]} if job in causes else set()
    return sum(each in circle and (each == job or each not in quiet) for each in causes)
