"""Gemini CLI: tmp/<project>/chats/session-<time>-<start of id>.jsonl, a log in which a record is repeated as it grows.

Lines that take earlier ones back are passed over: what was said and paid for stays so.
"""

import re
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode_file
from harnesses.transcripts.files import newest_first, paths_in
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.guessing import guess
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, header, last_text, tail
from harnesses.transcripts.reader import Entry, Source, Subagent

REMEMBERED = 2000  # Only the last few records are ever repeated.

_ID = re.compile(r"[\w-]+")
_INJECTED = ("<session_context>", "<hook_context>", "I ran the following shell command:\n", "System: Please continue.")


class Gemini(Format):
    def source(self, conversation: Conversation) -> Source:
        return _follow(conversation.path, f"{Path(conversation.path).parent}/{conversation.id}")

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        named = newest_first(_chats(clues, f"-{conversation_id[:8]}.jsonl"))
        paths = [path for _, path in named if _id_of(path, clues) == conversation_id]
        # Each start makes a file. One without a prompt cannot be resumed, but a running agent will write to it.
        paths = [path for path in paths if first_prompt(path, _Parser())] or (paths if clues.pid else [])
        return Conversation(conversation_id, paths[0]) if paths else None

    def current(self, clues: Clues) -> Conversation | None:
        return guess(self, "gemini", clues, lambda each: _recent(each.path))

    def stored(self, clues: Clues) -> Iterator[Stored]:
        for updated, path in newest_first(_chats(clues, ".jsonl"), clues.since):
            if first_prompt(path, _Parser()) and (name := _id_of(path, clues)):
                yield Stored(Conversation(name, path), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        path = conversation.path
        return last_text(path, "$set", "summary") or first_prompt(path, _Parser())


def _chats(clues: Clues, suffix: str) -> list[str]:
    home = clues.folder("GEMINI_CLI_HOME", "~") / ".gemini"
    name = decode_file(home / "projects.json").text("projects", clues.project)
    return paths_in(home / "tmp" / name / "chats", suffix) if name else []


def _id_of(path: str, clues: Clues) -> str:
    session = header(path)
    if session.text("sessionId") or not clues.pid:
        return "" if session.text("kind") == "subagent" else session.text("sessionId")
    # As it starts, it deletes the folder's files that hold no prompt, even that of an agent which is running. That
    # agent then writes on without a header, so its conversation can be followed but not resumed.
    start = Path(path).stem.rpartition("-")[2]
    if clues.known and clues.known.startswith(start):
        return clues.known
    logged = (entry.text("sessionId") for entry in decode_file(Path(path).parent.with_name("logs.json")).children())
    return next((name for name in logged if name.startswith(start)), "")


def _follow(path: str, subagents: str) -> Source:
    return Follower(path, lambda: _Parser(subagents))


def _recent(path: str) -> list[Entry]:
    parser = _Parser()
    return [*parser.entries(tail(path)), *parser.paused()]


class _Parser(Parser):
    def __init__(self, subagents: str = "") -> None:
        self._subagents = subagents
        self._given: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._answered_at: float | None = None
        self._reopened = False  # It has just taken the file up again, to resume or to compact.
        self._replaying = False  # After a summary it writes what it kept again, under new ids.

    def parse(self, record: Fields) -> Iterator[Entry]:
        kind, at = record.text("type"), record.time("timestamp")
        if not kind:
            self._reopened |= bool(record.text("$set", "sessionId"))
            if record.get("$patch"):
                self._reopened = self._replaying = False
        elif kind == "gemini":
            if record.text("model"):  # The others are the CLI's own words, or copies.
                self._reopened = self._replaying = False
                yield from self._reply(record, at)
        elif not self._replaying and self._is_new(kind, record.text("id")):
            yield from self.paused()
            yield from self._message(kind, record, at)

    def paused(self) -> Iterator[Entry]:
        if self.undecided:
            self.undecided = False
            yield TurnEnd(at=self._answered_at, outcome="done")

    def _is_new(self, kind: str, name: str) -> bool:
        if (kind, name) in self._given:
            return False
        self._given[kind, name] = None
        if len(self._given) > REMEMBERED:
            self._given.popitem(last=False)
        return True

    def _message(self, kind: str, record: Fields, at: float | None) -> Iterator[Entry]:
        texts = record.texts("displayContent") or record.texts("content")
        text = "".join(text for text in texts if not text.startswith(_INJECTED))
        if kind == "user" and self._reopened and "<state_snapshot>" in text:
            self._replaying = True
            yield Compaction(at=at, summary=text)
        elif kind == "user" and text and not any(part.get("functionResponse") for part in record.children("content")):
            yield Prompt(at=at, text=text)
        elif kind == "info" and text == "Request cancelled.":
            yield TurnEnd(at=at, outcome="interrupted")
        elif kind == "error" and text.startswith("[API Error"):
            yield failure(text, at)

    def _reply(self, record: Fields, at: float | None) -> Iterator[Entry]:
        name, text, tokens = record.text("id"), record.content("content"), record.child("tokens")
        if text.strip() and self._is_new("answer", name):
            # A reply is first written without its tool calls, so only their absence shows that the turn is over.
            self.undecided, self._answered_at = True, at
            yield Answer(at=at, text=text)
        if tokens and self._is_new("usage", name):
            cached = tokens.count("cached")
            yield Usage(
                at=at,
                id=name,
                model=record.text("model"),
                input=max(tokens.count("input") - cached, 0) + tokens.count("tool"),
                output=tokens.count("output") + tokens.count("thoughts"),
                cache_read=cached,
            )
        for call in record.children("toolCalls"):
            self.undecided = False
            yield from self._tool_use(call)

    def _tool_use(self, call: Fields) -> Iterator[Entry]:
        at, name, status = call.time("timestamp"), call.text("id"), call.text("status")
        if self._is_new("call", name):
            yield ToolCall(at=at, id=name, name=call.text("name"), arguments=call.mapping("args"))
        if status in ("success", "error", "cancelled") and self._is_new("result", name):
            responses = (part.child("functionResponse", "response") for part in call.children("result"))
            output = "".join(response.text("output") or response.text("error") for response in responses)
            yield ToolResult(at=at, id=name, output=output, failed=status != "success")
            if _ID.fullmatch(agent := call.text("agentId")):
                yield Subagent(_follow(f"{self._subagents}/{agent}.jsonl", self._subagents), at)
