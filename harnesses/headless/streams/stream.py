"""What every format shares: the log's lines, the limits on what is kept, and how the facts add up to an outcome."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harnesses.conversation import Item, TurnEnd, Usage
from harnesses.definition import TranscriptFormat
from harnesses.transcripts import Clues, locate, open_reader
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode

LONGEST_ANSWER = 1 << 18  # Characters. Its end is kept, where the conclusion is.
LONGEST_LINE = 200
LONGEST_REASON = 400
MOST_CALLS = 256  # That await their results.
MOST_USAGES = 2000  # Later requests are added to the last.
LONG_WAIT = 120  # Seconds. A limit that lifts sooner is left to the agent's own retries.

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PYTHON_MESSAGE = re.compile(r"""'message': (['"])(.*?)\1[,}]""")
_WRAPPED = re.compile(r"(?s)\A\[API Error: (.*)\](?=\n|\Z)")
_SUBJECTS = ("command", "cmd", "pattern", "file_path", "filePath", "path", "dir_path", "url", "query", "description")


class Result(NamedTuple):
    outcome: Literal["done", "error", "limited", "refused"]
    reason: str  # Short, and in the agent's words. For `refused`, the tool or the command.
    answer: str
    conversation: str | None
    resets: float | None  # When a limit lifts, if that was given as a number.
    usage: list[Usage]  # This run's alone.


class Known(NamedTuple):
    """What the caller knows of a run."""

    before: Sequence[Usage]
    model: str
    env: Mapping[str, str]
    cwd: str


class Stream:
    """One run's output. A format overrides `_read`, and `_finish` for what it learns only at the end."""

    skipped: tuple[bytes, ...] = ()  # How the lines begin that are not worth decoding.

    def __init__(self, known: Known) -> None:
        self.gave_up = False  # The agent is going to sit out a long limit, so the caller should end it.
        self._known = known
        self._answer = ""
        self._conversation = ""
        self._end: TurnEnd | None = None
        self._refused = ""
        self._usage: dict[str, Usage] = {}
        self._calls: dict[str, str] = {}

    def take(self, line: bytes) -> str:
        """The log's text for one line of standard output: whole lines, each with its newline, or nothing."""
        if line.startswith(self.skipped):
            return ""
        if line.lstrip()[:1] in (b"{", b"["):
            pieces = self._read(decode(line))
        else:  # A warning, perhaps, or the rest of an event that was cut.
            pieces = [] if b'":' in line or b'"}' in line else [short(line[:4096].decode(errors="replace"))]
        return "".join(f"{printable(piece)}\n" for piece in pieces if piece)

    def result(self, code: int, stderr: str) -> Result:
        self._finish(code, stderr)
        end = self._end
        if code and (end is None or end.outcome == "done"):
            status = f"ended by signal {-code}" if code < 0 else f"exit status {code}"
            words = self._complaint(stderr)
            end = TurnEnd(outcome="error", detail=f"{status}: {words}" if words else status)
            # After a signal or an answer, talk of a limit is about one that has passed.
            if code > 0 and self._end is None:
                end = provider_failure(end.detail)

        outcome: Literal["done", "error", "limited", "refused"]
        if end and end.outcome != "done":
            outcome, reason = "limited" if end.outcome == "limited" else "error", end.detail or "it gave no reason"
        elif self._refused:
            outcome, reason = "refused", self._refused
        else:
            outcome, reason = ("done", "") if end else ("error", "it ended without a result")
        resets = end.resets if end and outcome == "limited" else None
        answer, usage = printable(self._answer).strip(), list(self._usage.values())
        return Result(outcome, short(reason, LONGEST_REASON), answer, self._conversation or None, resets, usage)

    def _read(self, event: Fields) -> Iterable[str]:
        raise NotImplementedError

    def _finish(self, code: int, stderr: str) -> None:
        pass

    def _complaint(self, stderr: str) -> str:
        """The line that best says why it failed: the last that names an error, or else the last."""
        lines = [line for line in printable(stderr[-(1 << 16) :]).splitlines() if re.search(r"\w", line)]
        errors = [line for line in lines if re.match(r"(?i)\W*[\w.]*error\b", line)]
        return (errors or lines or [""])[-1]

    def _transcript(self, format: TranscriptFormat, name: str) -> Iterator[Item]:  # noqa: A002
        if conversation := locate(format, Clues(self._known.env, self._known.cwd, known=name)):
            reader = open_reader(format, conversation)
            yield from reader.read()
            while reader.behind:
                yield from reader.read()

    def _said(self, text: str) -> str:
        if text.strip():
            self._answer = text[-LONGEST_ANSWER:]
        return text[-LONGEST_ANSWER:].strip()

    def _called(self, call: str, tool: str, arguments: Fields) -> str:
        if len(self._calls) >= MOST_CALLS:
            del self._calls[next(iter(self._calls))]
        self._calls[call[:LONGEST_LINE]] = words = described(tool, arguments)
        return f"> {words}"

    def _returned(self, call: str, output: str, *, failed: bool = False, refused: bool = False) -> str:
        words = self._calls.pop(call[:LONGEST_LINE], "a tool")
        if refused:
            self._refuse(words)
        first, _, rest = output.strip().partition("\n")
        more = rest.count("\n") + 1
        label = "refused: " if refused else "failed: " if failed else ""
        return f"  {label}{short(first) or '(nothing shown)'}{f' (+{more} lines)' if rest else ''}"

    def _refuse(self, what: str) -> None:
        self._refused = self._refused or what  # The later ones are often attempts to get around the first.

    def _ended(self, end: TurnEnd) -> str:
        self._end = replace(end, detail=short(end.detail, LONGEST_REASON))
        return "" if end.outcome == "done" else f"{end.outcome}: {self._end.detail}"

    def _stopped(self, reason: str, *, normally: bool) -> str:
        return self._ended(
            TurnEnd(outcome="done")
            if normally
            else TurnEnd(outcome="error", detail=f"the answer was cut short: {reason}")
        )

    def _retrying(self, words: str, wait: float) -> str:
        """An agent's own back-off is short. A long wait is one that the provider asked for."""
        if wait <= LONG_WAIT:
            return f"retrying in {wait:.0f} s: {short(words)}"
        self.gave_up = True
        return self._ended(TurnEnd(outcome="limited", detail=words, resets=time.time() + wait))

    def _spent(self, usage: Usage) -> None:
        if not (usage.input or usage.output or usage.cache_read or usage.cache_write or usage.cost):
            return
        usage = replace(usage, id=usage.id[:LONGEST_LINE], model=(usage.model or self._known.model)[:LONGEST_LINE])
        if usage.id not in self._usage and len(self._usage) >= MOST_USAGES:
            last = self._usage.popitem()[1]
            usage = replace(
                last,
                input=last.input + usage.input,
                output=last.output + usage.output,
                cache_read=last.cache_read + usage.cache_read,
                cache_write=last.cache_write + usage.cache_write,
                cost=(last.cost or 0) + (usage.cost or 0) or None,
            )
        self._usage[usage.id] = usage


def printable(text: str) -> str:
    """The log is shown in a terminal, which would obey a file's escape sequences."""
    return _CONTROL.sub("", text)


def short(text: str, length: int = LONGEST_LINE) -> str:
    line = " ".join(printable(text[: length * 8]).split())
    return line if len(line) <= length else line[: length - 1] + "…"


def described(tool: str, arguments: Fields) -> str:
    return short(f"{tool} {next(filter(None, map(arguments.text, _SUBJECTS)), '')}")


def provider_failure(text: str) -> TurnEnd:
    """An error that may hold the provider's JSON, of which only the message is for people."""
    text = _WRAPPED.sub(r"\1", text)
    before, brace, rest = text.partition("{")
    message = decode(brace + rest[: rest.rfind("}") + 1]).text("error", "message")
    if not message and (printed := _PYTHON_MESSAGE.search(rest)):
        message = printed[2]
    return replace(failure(text, None), detail=f"{before}{message}" if message else text)
