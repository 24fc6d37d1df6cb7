"""What matters most in a conversation, as pieces in the order in which they claim room.

Where they come in runs, each run is given up on by itself, once its pieces no longer fit.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import TypeVar

from hub.context.notes import Command, Notes, Said, is_plain_decision
from hub.context.packing import Piece
from hub.context.quoting import item, tokens
from hub.context.repository import Repository
from hub.text import without_escapes

T = TypeVar("T", bound=Said | Command)

# In tokens.
LINE, PARAGRAPH, PAGE = 60, 250, 1000
FIRST_PROMPTS = 8  # Where people say how the work is to be done.
OPENING = 16  # Characters.
FAILURES_SHOWN, ERROR_LINES, OUTPUT_SEARCHED = 3, 6, 20_000

# A pipe or a `|| true` can hide a test run's status.
_FAILING = re.compile(r"^ *(?:FAILED|FAIL|--- FAIL|not ok)\b|\b[1-9]\d* (?:failed|failing|failures?)\b", re.MULTILINE)
# How other test runners name one that failed. Alone, these are no sign of a test run.
_FAILED_TEST = re.compile(r"FAILED$|FAILURE!|^\s*(?:[\xd7✕✗✘✖●] |\d+\) |rspec |Failed |ERROR:? )")
_ERROR = re.compile(r"error|exception|fail|panic|fatal|not found|denied|assert|^E  ", re.IGNORECASE)
_STEP_MARKS = {"completed": "done", "in_progress": "under way", "cancelled": "dropped"}


@dataclass(frozen=True)
class Scope:
    since: int = 0  # The place of the first item that is news.
    turns: Collection[int] | None = None

    def of(self, things: Iterable[T]) -> list[T]:
        turns = self.turns
        return [each for each in things if each.place >= self.since and (turns is None or each.turn in turns)]


class Choice:
    def __init__(self, notes: Notes, scope: Scope, folder: str, repository: Repository | None) -> None:
        self._notes, self._repository = notes, repository
        # A greeting is no goal.
        first = next(
            (each for each in notes.prompts[:3] if tokens(each.text[:20]) > 3), next(iter(notes.prompts), None)
        )
        self.goal = first if first and first.place >= scope.since else None
        self._prompts = _once(each for each in scope.of(notes.prompts) if not first or each.text != first.text)
        self._answers, self._decisions = scope.of(notes.answers), _once(scope.of(notes.decisions))
        self._commands = _once(scope.of(notes.commands))
        self._edited, read = (_paths(scope.of(each), folder) for each in (notes.edits, notes.reads))
        self._read = [path for path in read if path not in self._edited]
        self._summary, self._plan_changed = (scope.of(filter(None, [each])) for each in (notes.summary, notes.planned))
        self._setback = notes.setback if notes.setback and (scope.turns is None or scope.of([notes.setback])) else None

    @property
    def is_empty(self) -> bool:
        return not any((self.goal, self._summary, self._plan_changed, *self.totals.values()))

    @property
    def totals(self) -> dict[str, int]:
        """Of the sections in which things can be counted."""
        return {
            "instructions": len(self._prompts),
            "decisions": len(self._decisions),
            "files": len(self._edited) + len(self._read),
            "commands": len(self._commands),
            "answers": len(self._answers),
        }

    @property
    def size_of_instructions(self) -> int:
        return tokens("\n".join(item(each.text) for each in self._prompts)) + len(self._prompts)

    def instructions(self, room: Callable[[], int]) -> Iterator[Iterable[Piece]]:
        """The latest and the first, then whatever lays down a rule, then the rest from both ends inwards."""
        prompts, rules = self._prompts, self._notes.rules
        inwards = sorted(range(len(prompts)), key=lambda number: min(number, len(prompts) - 1 - number))
        yield (Piece("instructions", at, prompts[at].text, PARAGRAPH) for at in range(len(prompts))[:-3:-1])
        yield (Piece("instructions", at, prompts[at].text, LINE * 2) for at in range(len(prompts))[:FIRST_PROMPTS])
        yield (
            Piece("instructions", at, rule, PARAGRAPH, part=rule != prompts[at].text)
            for at in inwards
            if (rule := rules.get(prompts[at]))
        )
        yield (Piece("instructions", at, prompts[at].text, LINE) for at in inwards)
        yield (Piece("instructions", at, prompts[at].text, PARAGRAPH) for at in inwards)
        yield (Piece("instructions", at, prompts[at].text) for at in inwards)
        # What is too long to keep whole still comes before tool output.
        yield (Piece("instructions", at, prompts[at].text, most) for at in inwards if (most := room() * 2 // 3) > LINE)

    def essentials(self) -> Iterator[Piece]:
        """What the next agent cannot go on without."""
        if self._setback:
            yield Piece("errors", self._notes.count + 1, f"The last turn ended: {self._setback.text}", LINE)
        yield from (Piece("errors", each.place, _error_lines(each, 0), PARAGRAPH, part=True) for each in self._failures)
        yield from (Piece("brief", 0, each.text, PAGE) for each in self._summary)
        files, repository, decisions = self._files(), self._in_repository(), self._weightiest_decisions()
        yield from islice(repository, 1)
        yield from self._plan(done=False)
        yield from islice(files, 30)
        yield from islice(self._latest_answers(PARAGRAPH), 1)
        yield from islice(decisions, 15)
        yield from islice(repository, 15)
        yield from chain(islice(files, 70), islice(decisions, 25))

    def the_rest(self) -> Iterator[Iterable[Piece]]:
        yield islice(self._latest_answers(PAGE * 2), 1)
        yield (Piece("errors", each.place, _error_lines(each, 25), PAGE, part=True) for each in self._failures)
        yield chain(self._plan(done=True), self._files(), self._in_repository())
        yield islice(self._latest_commands(), 15)
        yield islice(self._latest_answers(PARAGRAPH), 4)
        yield self._weightiest_decisions()
        yield (Piece("brief", 0, each.text) for each in self._summary)
        yield islice(self._only_read(), 20)
        yield islice(self._latest_commands(), 60)
        yield islice(self._latest_answers(PAGE), 10)
        yield islice(self._latest_output(PARAGRAPH), 10)
        yield from (self._latest_answers(None), self._latest_commands(), self._only_read(), self._latest_output(None))

    def _weightiest_decisions(self) -> Iterator[Piece]:
        """The latest first, but what begins like many others is an agent's habit of speech."""
        latest = [*enumerate(self._decisions)][::-1]
        yield from (Piece("decisions", at, each.text) for at, each in latest if is_plain_decision(each.text))
        openings = Counter(each.text[:OPENING] for each in self._decisions)
        latest.sort(key=lambda pair: openings[pair[1].text[:OPENING]])
        yield from (Piece("decisions", at, each.text) for at, each in latest if not is_plain_decision(each.text))

    def _only_read(self) -> Iterator[Piece]:
        return (Piece("files", number, f"{path} (only read)") for number, path in enumerate(self._read))

    def _latest_output(self, most: int | None) -> Iterator[Piece]:
        shown = (each for each in reversed(self._commands) if each.output and each not in self._failures)
        return (Piece("commands", each.place, _with_output(each), most) for each in shown)

    def _latest_answers(self, most: int | None) -> Iterator[Piece]:
        return (Piece("answers", each.place, each.text, most) for each in reversed(self._answers))

    def _latest_commands(self) -> Iterator[Piece]:
        return (Piece("commands", each.place, _ran(each), LINE, bool(each.output)) for each in reversed(self._commands))

    @cached_property
    def _failures(self) -> list[Command]:
        """The latest that have not passed since, those of tests first. A search that found nothing printed nothing."""
        shown = [each for each in reversed(self._commands) if each.output.strip()]
        of_tests = [each for each in shown if _FAILING.search(without_escapes(each.output[-2000:]))][
            : FAILURES_SHOWN - 1
        ]
        return [*of_tests, *(each for each in shown if each.failed and each not in of_tests)][:FAILURES_SHOWN]

    def _plan(self, *, done: bool) -> Iterator[Piece]:
        steps = [each for each in self._notes.plan.values() if each.text and each.status != "deleted"]
        if self._plan_changed and any(each.status not in ("completed", "cancelled") for each in steps):
            for number, step in enumerate(steps):
                if done == (step.status in ("completed", "cancelled")):
                    yield Piece("plan", number, f"[{_STEP_MARKS.get(step.status, 'to do')}] {step.text}", LINE * 2)

    def _files(self) -> Iterator[Piece]:
        changes = self._repository.changes if self._repository else {}
        for back, path in enumerate(self._edited, 1):
            yield Piece("files", -back, f"{path} ({changes.get(path, 'edited')})")

    def _in_repository(self) -> Iterator[Piece]:
        if repository := self._repository:
            others = (f"{path} ({how})" for path, how in repository.changes.items() if path not in self._edited)
            lines = chain([repository.summary], (f"commit {each}" for each in repository.commits), others)
            yield from (Piece("repository", number, line, LINE * 2) for number, line in enumerate(lines))


def on_screen(blocks: Sequence[str], room: int) -> Iterator[Piece]:
    """A shell's commands, each with its output: much of the last, a little of each before it, and then more."""
    newest_first = [*enumerate(blocks)][::-1]
    for count, most in ((1, room // 2), (10, PARAGRAPH // 2), (1, room * 3 // 4), (10, PAGE), (100, PARAGRAPH)):
        yield from (Piece("screen", number, block, most) for number, block in newest_first[:count])


def _once(things: Iterable[T]) -> list[T]:
    """The last of each text, in order."""
    last: dict[str, T] = {}
    for each in things:
        last.pop(each.text, None)
        last[each.text] = each
    return list(last.values())


def _paths(things: Sequence[Said], folder: str) -> dict[str, None]:
    """The latest first."""
    inside = tuple({os.path.join(folder, ""), os.path.join(os.path.realpath(folder), "")})
    named = (os.path.normpath(path) for path in dict.fromkeys(each.text for each in reversed(things)))
    return dict.fromkeys(next((path[len(each) :] for each in inside if path.startswith(each)), path) for path in named)


def _ran(command: Command) -> str:
    return f"[{'no result' if command.failed is None else 'failed' if command.failed else 'ok'}] $ {command.text}"


def _with_output(command: Command) -> str:
    return f"{_ran(command)}\n{command.output}"


def _error_lines(command: Command, last: int) -> str:
    """Those that tell what failed, and the `last` few whatever they say."""
    output = command.output
    if "PRIVATE KEY" in output:  # Its lines are known for what they are only together.
        return _with_output(command)
    lines = without_escapes(output[-OUTPUT_SEARCHED:]).strip().split("\n")[len(output) > OUTPUT_SEARCHED :]
    every = range(len(lines))
    telling = [at for at in every if _FAILING.search(lines[at]) or _FAILED_TEST.search(lines[at])]
    telling = telling or [at for at in every if _ERROR.search(lines[at])]
    kept = {*(telling or every)[-ERROR_LINES:], *every[max(len(lines) - last, 0) :]}
    return "\n".join([_ran(command), *(lines[at] for at in sorted(kept))])
