"""What a hand-off can be made of, noted as a conversation is read. It is slow: take items on a thread."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import regex

from harnesses.actions import Action, Asked, Edited, Planned, Ran, Read, Step, Stepped, action_of, own_output
from harnesses.conversation import Answer, Compaction, Item, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from hub.context.quoting import unframed
from hub.outbox.limits import CONTINUE

ASK_FOR_BRIEF = (
    "Another agent is about to take over this work. Write it a brief: the goal, what is done, what was decided and "
    "why, what is left, and what to beware of. Use no tools."
)
OUTPUTS_KEPT = 30  # Of commands that passed, and as many of those that failed.
LONGEST_SENTENCE = 400

# With no model to judge, wording must. Where it gives no cue, a text's place in the talk decides.
_RULE = regex.compile(
    r"\b(?:never|always|must|do not|don['’]?t|only use|use only|avoid|keep (?!going)|make sure|remember|no longer|"
    r"without|should(?:n['’]t| not)|ha(?:s|ve) to|requirement|constraint|important|prefer|at most|at least|"
    r"from now on|not allowed|off limits|alone\b|stick (?:to|with)|stay (?:on|under|within|compatible)|stays? as|"
    r"rather not|hold off|off the table|(?:bear|keep) (?:\w+ )?in mind|under no|forbid|be careful|"
    r"ask (?:me )?(?:first|before)|nunca|siempre|sempre|jamais|toujours|niemals|immer\b|никогда|всегда|нельзя)"
    r"|不要|不能|不许|不准|禁止|必须|务必|只能|ないで|必ず|절대|반드시|지 마"
)
_DECIDED = (
    "decid|decision|chose|choosing| opted|settled on|going with|went with| go with|picked|ruled out|root cause|"
    "'ll use|will use|'ll keep|'ll stick|caused by|the culprit|best option|best approach|right fix|the simplest|"
    "the safest|决定|决策|选择了|采用|根本原因|ことにし|採用|결정"
)
_WEIGHED = (
    "instead|rather than|switched|switching|the cause|turns out|turned out|trade-off|tradeoff|workaround|revert|"
    "rolled back|let's use|let's keep|the problem|the issue |the bug |the reason|the fix |comes from|due to|because|"
    ", since|, so |which means|that's why|原因|因为|而不是|代わりに"
)
# Answers are long, and plain search is several times as fast as a pattern.
_PLAIN_CUES, _DECISION_CUES = _DECIDED.split("|"), f"{_DECIDED}|{_WEIGHED}".split("|")
_SENTENCE_ENDS = (". ", "! ", "? ", "。", "\uff01", "\uff1f")
_PREAMBLE = re.compile(r"\A(?:\s*<roost>.*?</roost>)+", re.DOTALL)


class Said(NamedTuple):
    place: int  # How many items came before it.
    turn: int  # From 1.
    text: str


@dataclass(slots=True, eq=False)
class Command:
    place: int
    turn: int
    text: str
    failed: bool | None = None  # None until it has ended.
    output: str = ""


class Notes:
    def __init__(self) -> None:
        self.count = self.turn = 0
        self.began: float | None = None
        self.prompts: list[Said] = []
        self.rules: dict[Said, str] = {}  # The sentences of a prompt that lay something down.
        self.answers: list[Said] = []  # The last of each turn.
        self.decisions: list[Said] = []
        self.edits: list[Said] = []
        self.reads: list[Said] = []
        self.commands: list[Command] = []
        self.plan: dict[str, Step] = {}
        self.planned: Said | None = None  # Where the plan last changed.
        self.summary: Said | None = None
        self.setback: Said | None = None  # How the last turn went wrong.
        self._open: dict[str, Action | Command] = {}
        self._with_output = {failed: deque[Command]() for failed in (False, True)}
        self._briefing = False

    def take(self, items: Iterable[Item]) -> None:
        for each in items:
            if type(each) is Usage:
                continue
            self.began = self.began or each.at
            match each:
                case ToolCall():
                    self._called(each)
                case ToolResult():
                    self._returned(each)
                case Answer():
                    self._answered(each.text)
                case Prompt():
                    self._prompted(each.text)
                case Compaction() if each.summary:
                    self.summary = self._here(each.summary)
                case TurnEnd():
                    self.setback = None if each.outcome == "done" else self._here(f"{each.outcome}. {each.detail}")
            self.count += not isinstance(each, TurnEnd)  # An end that is written late is no news.

    def _here(self, text: str) -> Said:
        return Said(self.count, max(self.turn, 1), text.strip())

    def _prompted(self, text: str) -> None:
        text, self.setback = _PREAMBLE.sub("", text).strip(), None
        self._briefing = text == ASK_FOR_BRIEF
        if self._briefing or text == CONTINUE:
            return
        self.turn += 1
        # What was handed to this agent is handed on, and not a hand-off inside a hand-off.
        inherited, text = unframed(text) or ({}, text)
        for words in (*inherited.get("goal", ()), *inherited.get("instructions", ()), text):
            self._instructed(words)
        self.decisions += map(self._here, inherited.get("decisions", ()))

    def _instructed(self, words: str) -> None:
        if words:
            self.prompts.append(said := self._here(words))
            if rules := " ".join(_rules_in(words)):
                self.rules[said] = rules

    def _answered(self, text: str) -> None:
        said = self._here(text)
        if self._briefing:
            self.summary = said
            return
        if self.answers and self.answers[-1].turn == said.turn:
            self.answers.pop()
        self.answers.append(said)
        self.decisions += map(self._here, _decisions_in(text))

    def _called(self, call: ToolCall) -> None:
        match action := action_of(call):
            case Ran(text):
                self.commands.append(command := Command(*self._here(text)))
                self._open[call.id] = command
            case Read(path):
                self.reads.append(self._here(path))
            case Planned(steps):
                self.plan, self.planned = {str(number): step for number, step in enumerate(steps, 1)}, self._here("")
            case Stepped(key, step):
                before = self.plan.get(key := key or str(len(self.plan) + 1), Step(""))
                self.plan[key] = Step(step.text or before.text, step.status or before.status)
                self.planned = self._here("")
            case Edited() | Asked():
                self._open[call.id] = action

    def _returned(self, result: ToolResult) -> None:
        match self._open.pop(result.id, None):
            case Command() as command:
                command.place, command.failed, command.output = self.count, result.failed, own_output(result.output)
                kept = self._with_output[result.failed]
                kept.append(command)
                if len(kept) > OUTPUTS_KEPT:
                    kept.popleft().output = ""
            case Edited(paths) if not result.failed:
                self.edits += map(self._here, paths)
            case Asked() if not result.failed:
                self._instructed(result.output.strip())


def _sentences(text: str, has_cue: Callable[[str], object]) -> Iterator[str]:
    """Those that hold a cue, outside blocks of code."""
    prose = "\n".join(text.split("```")[::2])
    for end in _SENTENCE_ENDS:
        prose = prose.replace(end, f"{end}\n")
    for sentence in prose.split("\n"):
        if len(sentence) <= LONGEST_SENTENCE and has_cue(sentence):
            yield sentence.strip().removeprefix("- ")


def _rules_in(text: str) -> Iterable[str]:
    return _sentences(text, lambda each: _RULE.search(each.lower())) if _RULE.search(text.lower()) else ()


def _decisions_in(text: str) -> Iterable[str]:
    cues = _found(_DECISION_CUES, text)
    return _sentences(text, partial(_found, cues)) if cues else ()


def _found(cues: Iterable[str], text: str) -> list[str]:
    return [*filter(f" {text}".lower().replace("’", "'").__contains__, cues)]


def is_plain_decision(sentence: str) -> bool:
    """As opposed to one that only gives a reason, or sets two things side by side."""
    return bool(_found(_PLAIN_CUES, sentence))
