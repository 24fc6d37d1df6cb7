"""GitHub Copilot CLI: session-state/<id>/events.jsonl, beside a file that the process in that conversation holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.fields import Fields, decode
from harnesses.transcripts.files import newest_first, paths_in, version_of
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, header, tail
from harnesses.transcripts.reader import Entry, Source

EVENTS = "events.jsonl"

_ID = re.compile(r"[\w-]+")
_SAVED_PASTE = re.compile(r'<pasted_content file="[^"]*/files/(paste-[\w-]+\.txt)"[^<>]*/>')


class Copilot(Format):
    def source(self, conversation: Conversation) -> Source:
        return Follower(conversation.path, lambda: _Parser(conversation))

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        conversation = _kept_in(_folder(clues) / conversation_id)
        return conversation if _ID.fullmatch(conversation_id) and version_of(conversation.path) else None

    def current(self, clues: Clues) -> Conversation | None:
        for process in processes.lineage(clues.pid):
            # One process can keep several conversations open.
            if held := [Path(path) for path in processes.open_paths(process) if path.endswith(_hold(process.pid))]:
                return _kept_in(_folder(clues) / max(held, key=_last_used).parent.name)
        return None

    def stored(self, clues: Clues) -> Iterator[Stored]:
        project = clues.project
        for updated, path in newest_first((f"{each}/{EVENTS}" for each in paths_in(_folder(clues))), clues.since):
            if header(path).text("data", "context", "cwd") == project:
                yield Stored(_kept_in(Path(path).parent), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        return first_prompt(conversation.path, _Parser(conversation))


def _folder(clues: Clues) -> Path:
    return clues.folder("COPILOT_HOME", "~/.copilot") / "session-state"


def _kept_in(folder: Path) -> Conversation:
    return Conversation(folder.name, str(folder / EVENTS))


def _hold(pid: int) -> str:
    return f"/inuse.{pid}.hold"


def _last_used(hold: Path) -> float:
    """When its conversation was opened or last prompted."""
    prompts = (line for line in reversed(tail(str(hold.with_name(EVENTS)))) if b'"type":"user.message"' in line)
    opened = version_of(hold)
    return max(opened.modified if opened else 0, decode(next(prompts, b"")).time("timestamp") or 0)


class _Parser(Parser):
    skipped = (b'{"type":"system.message"', b'{"type":"model.')

    def __init__(self, conversation: Conversation) -> None:
        self._files = Path(conversation.path).with_name("files")
        self._answered = False  # The last reply asked for no tool.

    def parse(self, record: Fields) -> Iterator[Entry]:
        kind, at, data = record.text("type"), record.time("timestamp"), record.child("data")
        in_subagent = bool(record.text("agentId") or data.text("parentToolCallId"))
        if kind == "session.usage_record":
            yield from _usage(record, aside=in_subagent)
        if in_subagent:
            return
        match kind:
            case "user.message":
                # One with a source is a skill's text, or comes from another agent.
                own = data.text("source") in ("", "user") and not data.get("isAutopilotContinuation")
                if own and (text := _SAVED_PASTE.sub(self._pasted, data.text("content"))):
                    yield Prompt(at=at, text=text)
            case "assistant.message":
                calls = data.children("toolRequests")
                self._answered = not calls
                if (text := data.text("content")).strip():
                    yield Answer(at=at, text=text)
                for call in calls:
                    arguments = call.mapping("arguments")
                    yield ToolCall(at=at, id=call.text("toolCallId"), name=call.text("name"), arguments=arguments)
            case "tool.execution_complete":
                yield tool_result(data, at)
            case "assistant.turn_end" if self._answered:  # Each request has one, even a request that fails.
                self._answered = False
                yield TurnEnd(at=at, outcome="done")
            case "abort":
                yield TurnEnd(at=at, outcome="interrupted")
            case "session.error":
                yield failed_turn(data, at)
            case "session.compaction_complete" if data.get("success"):
                yield Compaction(at=at, summary=data.text("summaryContent"))

    def _pasted(self, reference: re.Match[str]) -> str:
        """It saves a large paste in a file, and gives the model that file's name."""
        if version_of(path := self._files / reference[1]):
            with suppress(OSError):
                return path.read_text("utf-8", errors="replace")
        return reference[0]


def tool_result(data: Fields, at: float | None) -> ToolResult:
    output = data.text("result", "content") or data.text("error", "message")
    failed = data.get("success") is False or bool(data.get("shellExecution", "exitCode"))
    return ToolResult(at=at, id=data.text("toolCallId"), output=output, failed=failed)


def failed_turn(data: Fields, at: float | None) -> TurnEnd:
    limited = data.text("errorType") in ("rate_limit", "quota")
    return TurnEnd(at=at, outcome="limited" if limited else "error", detail=data.text("message"))


def _usage(record: Fields, *, aside: bool) -> Iterator[Usage]:
    if tokens := record.child("data", "usage"):
        read, written = tokens.count("cacheReadTokens"), tokens.count("cacheWriteTokens")
        # Its `cost` is left out, being a count of premium requests.
        yield Usage(
            at=record.time("timestamp"),
            id=record.text("id"),
            model=tokens.text("model"),
            input=max(tokens.count("inputTokens") - read - written, 0),
            output=tokens.count("outputTokens"),
            cache_read=read,
            cache_write=written,
            window=tokens.count("maxPromptTokens") or None,
            aside=aside or tokens.text("interactionType") not in ("", "conversation-agent"),
        )
