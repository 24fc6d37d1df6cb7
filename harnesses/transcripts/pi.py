"""pi: sessions/--<folder>--/<time>_<id>.jsonl, which is first written when the first reply is complete."""

import re
from collections.abc import Iterator
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode, decode_file
from harnesses.transcripts.files import newest_first, paths_in
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.guessing import guess
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, header, tail
from harnesses.transcripts.reader import Entry, Source

RETRIES = 3  # Its default. The file shows each failed attempt, and not whether another will follow.

_RETRIED = re.compile(
    r"\b(429|50[0234])\b|overloaded|rate.?limit|too many requests|(server|internal|network|connection).?error"
    r"|service.?unavailable|fetch failed|timed? ?out|terminated",
    re.IGNORECASE,
)
_EXPANDED = re.compile(r'\A(?:<(file|skill) name="[^"]*"[^>]*>.*?</\1>\n+)+', re.DOTALL)


class Pi(Format):
    def source(self, conversation: Conversation) -> Source:
        return Follower(conversation.path, _Parser)

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        paths = paths_in(_folder(clues), f"_{conversation_id}.jsonl")
        return Conversation(conversation_id, paths[0]) if paths else None

    def current(self, clues: Clues) -> Conversation | None:
        return guess(self, "pi", clues, lambda each: list(_Parser().entries(tail(each.path))))

    def stored(self, clues: Clues) -> Iterator[Stored]:
        project = clues.project
        for updated, path in newest_first(paths_in(_folder(clues), ".jsonl"), clues.since):
            session = header(path)
            if session.text("id") and session.text("cwd") == project:
                yield Stored(Conversation(session.text("id"), path), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        lines = (line for line in reversed(tail(conversation.path)) if line.startswith(b'{"type":"session_info"'))
        return decode(next(lines, b"")).text("name") or first_prompt(conversation.path, _Parser())


def _folder(clues: Clues) -> Path:
    home = clues.folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
    chosen = (
        clues.env.get("PI_CODING_AGENT_SESSION_DIR")
        or decode_file(clues.path(".pi/settings.json")).text("sessionDir")
        or decode_file(home / "settings.json").text("sessionDir")
    )
    name = re.sub(r"[/\\:]", "-", clues.project[1:])
    return clues.path(chosen) if chosen else home / "sessions" / f"--{name}--"


class _Parser(Parser):
    def __init__(self) -> None:
        self._failures = 0

    def parse(self, record: Fields) -> Iterator[Entry]:
        at, message = record.time("timestamp"), record.child("message")
        text = message.content("content")
        match record.text("type"), message.text("role"):
            case "message", "user":
                self._failures = 0
                if words := _EXPANDED.sub("", text):
                    yield Prompt(at=at, text=words)
            case "message", "assistant":
                if text.strip():
                    yield Answer(at=at, text=text)
                yield from _calls_and_usage(record, at)
                yield from self._end(message, at)
            case "message", "toolResult":
                yield ToolResult(at=at, id=message.text("toolCallId"), output=text, failed=bool(message.get("isError")))
            case "compaction", _:
                yield Compaction(at=at, summary=record.text("summary"))

    def _end(self, message: Fields, at: float | None) -> Iterator[TurnEnd]:
        reason, detail = message.text("stopReason"), message.text("errorMessage")
        self._failures = self._failures + 1 if reason == "error" else 0
        if reason == "aborted":
            yield TurnEnd(at=at, outcome="interrupted")
        elif reason == "error":
            if self._failures > RETRIES or not _RETRIED.search(detail):
                yield failure(detail, at)
        elif reason in ("stop", "length") and not _calls(message):
            yield TurnEnd(at=at, outcome="done")


def _calls(message: Fields) -> list[Fields]:
    return [block for block in message.children("content") if block.text("type") == "toolCall"]


def _calls_and_usage(record: Fields, at: float | None) -> Iterator[Entry]:
    message, tokens = record.child("message"), record.child("message", "usage")
    for call in _calls(message):
        yield ToolCall(at=at, id=call.text("id"), name=call.text("name"), arguments=call.mapping("arguments"))
    if tokens.count("totalTokens"):
        # A record's id is unique only in its file.
        yield usage_of(message, f"{record.text('id')}:{message.count('timestamp')}", at)


def usage_of(message: Fields, name: str, at: float | None) -> Usage:
    tokens = message.child("usage")
    return Usage(
        at=at,
        id=name,
        model=message.text("model"),
        input=tokens.count("input"),
        output=tokens.count("output"),
        cache_read=tokens.count("cacheRead"),
        cache_write=tokens.count("cacheWrite"),
        cost=tokens.number("cost", "total"),
    )
