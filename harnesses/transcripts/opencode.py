"""OpenCode: one SQLite database for all conversations, whose rows change until their message is complete."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode
from harnesses.transcripts.files import Version, let_age, version_of
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.guessing import guess
from harnesses.transcripts.reader import BUDGET, Entry, Source, Subagent

RECENT = 60  # Messages.
# Seconds from a write to the log until its commit shows, which changes no file's time.
USUALLY_SHOWN, SURELY_SHOWN = 0.02, 0.5
UNTITLED = "New session - "
REFUSED = "The user rejected permission to use this specific tool call."

_MESSAGES = """
    SELECT time_created, id, CAST(data AS BLOB) FROM message
    WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id
"""
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_SESSIONS = """
    SELECT id, time_updated FROM session
    WHERE directory = ? AND parent_id IS NULL AND time_updated >= ? ORDER BY time_updated DESC
"""
_RECENT = "SELECT time_created FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 1 OFFSET ?"


class OpenCode(Format):
    def source(self, conversation: Conversation) -> Source:
        return _Source(conversation)

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        path = _database(clues)
        found = _rows(path, "SELECT 1 FROM session WHERE id = ?", conversation_id)
        return Conversation(conversation_id, path) if found else None

    def current(self, clues: Clues) -> Conversation | None:
        return guess(self, "opencode", clues, _recent)

    def stored(self, clues: Clues) -> Iterator[Stored]:
        path = _database(clues)
        for name, updated in _rows(path, _SESSIONS, clues.project, clues.since * 1000):
            yield Stored(Conversation(name, path), Fields(updated).time() or 0)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        for (title,) in _rows(conversation.path, "SELECT title FROM session WHERE id = ?", conversation.id):
            if isinstance(title, str) and not title.startswith(UNTITLED):
                return title
        return next((entry.text for entry in _Source(conversation).read() if isinstance(entry, Prompt)), "")


def _database(clues: Clues) -> str:
    folder = clues.folder("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return str(folder / (clues.env.get("OPENCODE_DB") or "opencode.db"))


def _connect(path: str) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, timeout=1)
    database.text_factory = lambda data: data.decode(errors="replace")
    return closing(database)


def _rows(path: str, query: str, *values: object) -> list[Any]:
    with suppress(sqlite3.Error), _connect(path) as database:
        return database.execute(query, values).fetchall()
    return []


def _recent(conversation: Conversation) -> list[Entry]:
    earlier = _rows(conversation.path, _RECENT, conversation.id, RECENT)
    source = _Source(conversation, earlier[0][0] if earlier else 0)
    entries = source.read()
    while source.behind:
        entries += source.read()
    return entries


class _Source:
    """Messages are taken in order, so a prompt that is queued behind a reply comes when that reply is complete."""

    def __init__(self, conversation: Conversation, start: int = 0) -> None:
        self.behind = False
        self._conversation = conversation
        self._versions: tuple[Version | None, ...] | None = None
        self._after: tuple[int, str] = start, ""  # The last message that is complete.
        self._partial = "", 0  # The next one, and how many of its entries were given.

    def read(self) -> list[Entry]:
        path = self._conversation.path
        versions = version_of(path), version_of(f"{path}-wal")
        if versions == self._versions and not self.behind:
            return []
        self.behind = False
        if log := versions[1]:
            let_age(log, USUALLY_SHOWN)
        fresh = any(version and abs(time.time() - version.modified) < SURELY_SHOWN for version in versions)
        self._versions = None if fresh else versions
        entries: list[Entry] = []
        if versions[0]:
            try:
                with _connect(path) as database:
                    database.execute("BEGIN")  # Messages and their parts, as of one moment.
                    for each in self._messages(database):
                        entries += each
            except sqlite3.Error:
                self._versions = None
        return entries

    def _messages(self, database: sqlite3.Connection) -> Iterator[list[Entry]]:
        spent = 0
        for created, name, data in database.execute(_MESSAGES, (self._conversation.id, *self._after)):
            if spent >= BUDGET:
                self.behind = True
                return
            blobs = [data or b"", *(blob or b"" for (blob,) in database.execute(_PARTS, (name,)))]
            spent += sum(map(len, blobs))
            message, *parts = map(decode, blobs)
            entries: list[Entry] = []
            if message.text("role") == "assistant":
                complete = bool(message.get("time", "completed")) or self._is_abandoned(database, created, name)
                entries += _reply(name, message, parts, complete, self._conversation.path)
            else:
                # Its parts are written after it, one by one.
                entries += _prompt(message, parts)
                complete = bool(entries) or self._is_abandoned(database, created, name)
            yield entries[self._partial[1] if self._partial[0] == name else 0 :]
            if not complete:
                self._partial = name, len(entries)
                return
            self._after = created, name

    def _is_abandoned(self, database: sqlite3.Connection, created: int, name: str) -> bool:
        """Once a later reply has begun, nothing more will come of a message."""
        later = database.execute(_MESSAGES, (self._conversation.id, created, name))
        return any(decode(data or b"").text("role") == "assistant" for _, _, data in later)


def _prompt(message: Fields, parts: list[Fields]) -> Iterator[Prompt]:
    typed = (part for part in parts if part.text("type") == "text" and not part.get("synthetic"))
    if text := "\n".join(part.text("text") for part in typed):
        yield Prompt(at=message.time("time", "created"), text=text)


def _reply(name: str, message: Fields, parts: list[Fields], complete: bool, path: str) -> Iterator[Entry]:
    """Stops at the first thing that may yet change, so that what it gives is the start of what it will give."""
    at = message.time("time", "completed") or message.time("time", "created")
    is_summary = message.get("summary") is True
    for part in [] if is_summary else parts:
        if part.text("type") == "text":
            if not (complete or part.get("time", "end")):
                return
            if part.text("text").strip():
                yield Answer(at=part.time("time", "end") or at, text=part.text("text"))
        elif part.text("type") == "tool":
            yield from _tool_use(part, path)
            if not (complete or _has_result(part)):
                return
    if not complete:
        return
    tokens = message.child("tokens")
    if tokens.count("input") or tokens.count("output"):
        yield Usage(
            at=at,
            id=name,
            model=message.text("modelID"),
            input=tokens.count("input"),
            output=tokens.count("output") + tokens.count("reasoning"),
            cache_read=tokens.count("cache", "read"),
            cache_write=tokens.count("cache", "write"),
            cost=message.number("cost"),
            aside=is_summary,
        )
    if is_summary and not message.get("error"):
        yield Compaction(at=at, summary="\n".join(part.text("text") for part in parts if part.text("type") == "text"))
    else:
        yield from _end(message, [part for part in parts if part.text("type") == "tool"], at)


def _has_result(part: Fields) -> bool:
    return part.text("state", "status") in ("completed", "error")


def _tool_use(part: Fields, path: str) -> Iterator[Entry]:
    call, state = part.text("callID"), part.child("state")
    if state.text("status") != "pending":  # Until then its arguments are still coming in.
        yield ToolCall(
            at=state.time("time", "start"), id=call, name=part.text("tool"), arguments=state.mapping("input")
        )
    if _has_result(part):
        at, failed = state.time("time", "end"), state.text("status") == "error" or bool(state.get("metadata", "exit"))
        yield ToolResult(at=at, id=call, output=state.text("output") or state.text("error"), failed=failed)
        if subagent := state.text("metadata", "sessionId"):
            yield Subagent(_Source(Conversation(subagent, path)), at)


def _end(message: Fields, tools: list[Fields], at: float | None) -> Iterator[TurnEnd]:
    error, finish = message.child("error"), message.text("finish")
    if error and error.text("name") != "MessageAbortedError":
        detail = error.text("data", "message") or error.text("name")
        limited = error.count("data", "statusCode") == 429
        yield TurnEnd(at=at, outcome="limited", detail=detail) if limited else failure(detail, at)
    # A reply with neither error nor finish was stopped while it waited to retry, or its process was killed.
    elif error or not finish or any(tool.text("state", "error") == REFUSED for tool in tools):
        yield TurnEnd(at=at, outcome="interrupted")
    elif finish != "tool-calls" and not tools:
        yield TurnEnd(at=at, outcome="done")
