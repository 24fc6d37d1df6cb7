"""fast-agent: sessions/<id>/history_<agent>.json in the project, one document that is replaced as it grows.

Compaction moves the document to an archive beside it, and starts a new one with a summary and the last messages.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgspec

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode, decode_file
from harnesses.transcripts.files import Version, newest_first, paths_in, version_of
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.reader import BUDGET, Entry, Source

_ID = re.compile(r"\w[\w.-]*")
_LOCK = re.compile(r"(?P<sessions>.*)/\.locks/(?P<id>[^/]+)-[0-9a-f]{12}\.owner\.lock")


class FastAgent(Format):
    def source(self, conversation: Conversation) -> Source:
        return _Source(conversation)

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        if not _ID.fullmatch(conversation_id):
            return None
        conversation = _conversation(_sessions(clues) / conversation_id)
        return conversation if version_of(conversation.path) else None

    def current(self, clues: Clues) -> Conversation | None:
        for process in processes.lineage(clues.pid):
            if locks := [lock for path in processes.open_paths(process) if (lock := _LOCK.fullmatch(path))]:
                return _conversation(Path(locks[0]["sessions"], locks[0]["id"])) if len(locks) == 1 else None
        return None

    def stored(self, clues: Clues) -> Iterator[Stored]:
        paths = (f"{folder}/session.json" for folder in paths_in(_sessions(clues)))
        for updated, path in newest_first(paths, clues.since):
            yield Stored(_conversation(Path(path).parent), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        metadata = decode_file(Path(conversation.path).with_name("session.json")).child("metadata")
        return metadata.text("title") or metadata.text("label") or metadata.text("first_user_preview")


def _sessions(clues: Clues) -> Path:
    return clues.folder("FAST_AGENT_HOME", ".fast-agent") / "sessions"


def _conversation(folder: Path) -> Conversation:
    state = decode_file(folder / "session.json").child("continuation")
    history = state.text("agents", state.text("active_agent"), "history_file") or "history_agent.json"
    return Conversation(folder.name, str(folder / os.path.basename(history)))


class _Document(msgspec.Struct):
    messages: list[msgspec.Raw]


class _Source:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._version: Version | None = None
        self._archived = ""  # The last archive that was read. Their names sort by time.
        self._documents: deque[str] = deque()
        self._messages: deque[msgspec.Raw] = deque()
        # Messages have no ids. A message's place is the last time up to it, and how many without one came since.
        self._place = self._given = 0.0, 0
        self._compacted = 0.0

    @property
    def behind(self) -> bool:
        return bool(self._documents or self._messages)

    def read(self) -> list[Entry]:
        if not self.behind:
            self._look()
        entries: list[Entry] = []
        spent = 0
        while self.behind and spent < BUDGET:
            if self._messages:
                data = bytes(self._messages.popleft())
                spent += len(data)
                entries += self._if_new(decode(data))
            else:
                self._load(self._documents.popleft())
        return entries

    def _look(self) -> None:
        path = self._conversation.path
        if (version := version_of(path)) and version != self._version:
            self._version = version
            folder, name = os.path.split(path)
            archives = paths_in(folder, name.removeprefix("history"))
            new = sorted(each for each in archives if each.startswith(f"{folder}/compacted_") and each > self._archived)
            self._archived = max([self._archived, *new])
            self._documents.extend([*new, path])

    def _load(self, path: str) -> None:
        self._place = 0.0, 0
        try:
            self._messages.extend(msgspec.json.decode(Path(path).read_bytes(), type=_Document).messages)
        except OSError:
            self._version = None  # It is gone for a moment each time that it is replaced.
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass

    def _if_new(self, message: Fields) -> Iterator[Entry]:
        if compaction := _channel(message, "fast-agent-compaction"):
            if (at := compaction.time("compacted_at")) and at > self._compacted:
                self._compacted, reply = at, compaction.child("summary_response")
                yield from _usages(reply, f"{self._conversation.id}:{at}", at, aside=True)
                yield Compaction(at=at, summary=reply.content("content") or message.content("content"))
        elif message.text("role") and not message.get("is_template"):
            at = message.time("timestamp")
            self._place = (at, 0) if at else (self._place[0], self._place[1] + 1)
            if self._place > self._given:
                self._given = at, count = self._place
                name = f"{self._conversation.id}:{at}:{count}"
                is_reply = message.text("role") == "assistant"
                yield from _reply(message, name, at or None) if is_reply else _request(message, at or None)


def _channel(message: Fields, name: str) -> Fields:
    texts = message.texts("channels", name)
    return decode(texts[0]) if texts else Fields()


def _request(message: Fields, at: float | None) -> Iterator[Entry]:
    results = message.mapping("tool_results")
    for call in results:
        result = Fields(results[call])
        yield ToolResult(at=at, id=call, output=result.content("content"), failed=bool(result.get("isError")))
    if not results and (texts := message.texts("content")):  # Attached files follow the words.
        yield Prompt(at=at, text=texts[0])


def _reply(message: Fields, name: str, at: float | None) -> Iterator[Entry]:
    text, reason = message.content("content"), message.text("stop_reason")
    failed = reason in ("error", "timeout", "safety")
    if text.strip() and not failed:
        yield Answer(at=at, text=text)
    for call in message.mapping("tool_calls"):
        params = message.child("tool_calls", call, "params")
        yield ToolCall(at=at, id=call, name=params.text("name"), arguments=params.mapping("arguments"))
    yield from _usages(message, name, at)
    if failed:
        yield failure(text or message.content("channels", "fast-agent-error"), at)
    elif reason == "cancelled":
        yield TurnEnd(at=at, outcome="interrupted")
    elif reason in ("endTurn", "stopSequence", "maxTokens"):
        yield TurnEnd(at=at, outcome="done")


def _usages(message: Fields, name: str, at: float | None, aside: bool = False) -> Iterator[Usage]:
    for number, attempt in enumerate(_channel(message, "fast-agent-usage").children("provider_attempts")):
        read, written = attempt.count("prompt", "cache_read"), attempt.count("prompt", "cache_write")
        yield Usage(
            at=at,
            id=f"{name}:{number}",
            model=attempt.text("model"),
            input=max(attempt.count("prompt", "total") - read - written, 0),
            output=attempt.count("completion", "total"),
            cache_read=read,
            cache_write=written,
            cost=attempt.number("cost_usd"),
            aside=aside,
        )
