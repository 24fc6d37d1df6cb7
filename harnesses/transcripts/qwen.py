"""Qwen Code: projects/<folder>/chats/<id>.jsonl, and a file for each running process that names its conversation.

It writes nothing when an answer is interrupted, so such a turn has no end.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode_file
from harnesses.transcripts.files import newest_first, paths_in, version_of
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, header, last_text
from harnesses.transcripts.reader import Entry, Source

CLOCK_SLACK = 2

_ID = re.compile(r"[\w-]+")
_OWN_REQUEST = re.compile(r"[\w-]+#{8}\d+")  # The prompt id of a turn, and not of a sub-agent or a helper.
_ATTACHED = "\n--- Content from referenced files ---"


class Qwen(Format):
    def source(self, conversation: Conversation) -> Source:
        return Follower(conversation.path, _Parser)

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        conversation = _named(clues, conversation_id)
        return conversation if _ID.fullmatch(conversation_id) and version_of(conversation.path) else None

    def current(self, clues: Clues) -> Conversation | None:
        for process in processes.lineage(clues.pid):
            session = decode_file(_home(clues) / "sessions" / f"{process.pid}.json")
            # A killed agent leaves its file behind, for the next process with that pid.
            since = clues.since or processes.started(process.pid) or 0
            if _ID.fullmatch(name := session.text("sessionId")) and (
                (session.time("startedAt") or since) >= since - CLOCK_SLACK
            ):
                return _named(clues._replace(cwd=session.text("cwd") or clues.cwd), name)
        return None

    def stored(self, clues: Clues) -> Iterator[Stored]:
        project = clues.project
        for updated, path in newest_first(paths_in(_folder(clues), ".jsonl"), clues.since):
            # Folders whose names differ only in punctuation share a place.
            if _ID.fullmatch(name := Path(path).stem) and header(path).text("cwd") == project:
                yield Stored(Conversation(name, path), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        path = conversation.path
        return last_text(path, "systemPayload", "customTitle") or first_prompt(path, _Parser())


def _home(clues: Clues) -> Path:
    return clues.folder("QWEN_HOME", "~/.qwen")


def _folder(clues: Clues) -> Path:
    root = clues.folder("QWEN_RUNTIME_DIR", str(_home(clues)))
    return root / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", clues.project) / "chats"


def _named(clues: Clues, conversation_id: str) -> Conversation:
    return Conversation(conversation_id, f"{_folder(clues)}/{conversation_id}.jsonl")


class _Parser(Parser):
    def __init__(self) -> None:
        self._typed = ""  # The next prompt, as it was before its @paths were resolved.

    def parse(self, record: Fields) -> Iterator[Entry]:
        at, payload = record.time("timestamp"), record.child("systemPayload")
        if record.get("isSidechain"):
            return
        match record.text("type"), record.text("subtype"):
            case "user", "" | "mid_turn_user_message":
                typed, self._typed = self._typed, ""
                parts = "".join(record.texts("message", "parts")).partition(_ATTACHED)[0]
                if text := payload.text("displayText") or typed or parts:
                    yield Prompt(at=at, text=text)
            case "assistant", _:
                self._typed = ""
                yield from _reply(record.children("message", "parts"), at)
            case "tool_result", _:
                yield from _results(record, at)
            case "system", "at_command":
                self._typed = payload.text("userText") if payload.text("status") == "success" else ""
            case "system", "chat_compression":
                yield Compaction(at=at)
            case "system", "ui_telemetry":
                yield from _request(payload.child("uiEvent"), record.text("uuid"), at)


def _reply(parts: list[Fields], at: float | None) -> Iterator[Entry]:
    calls = [call for part in parts if (call := part.child("functionCall"))]
    if (text := "".join(part.text("text") for part in parts if not part.get("thought"))).strip():
        yield Answer(at=at, text=text)
    for call in calls:
        yield ToolCall(at=at, id=call.text("id"), name=call.text("name"), arguments=call.mapping("args"))
    if text and not calls:
        yield TurnEnd(at=at, outcome="done")


def _results(record: Fields, at: float | None) -> Iterator[Entry]:
    status = record.text("toolCallResult", "status")
    for part in record.children("message", "parts"):
        if result := part.child("functionResponse"):
            output = result.text("response", "output") or result.text("response", "error")
            yield ToolResult(at=at, id=result.text("id"), output=output, failed=status in ("error", "cancelled"))
    if status == "cancelled":
        yield TurnEnd(at=at, outcome="interrupted")


def _request(event: Fields, name: str, at: float | None) -> Iterator[Entry]:
    own = bool(_OWN_REQUEST.fullmatch(event.text("prompt_id"))) and not event.text("subagent_name")
    if event.text("event.name") == "qwen-code.api_error" and own:
        # Nothing says whether it will try again. If it does, the turn gets another end.
        yield failure(event.text("error_message"), at)
    elif event.text("event.name") == "qwen-code.api_response" and event.count("total_token_count"):
        cached = event.count("cached_content_token_count")
        yield Usage(
            at=at,
            id=name,
            model=event.text("model"),
            input=max(event.count("input_token_count") - cached, 0),
            output=event.count("output_token_count"),
            cache_read=cached,
            aside=not own,
        )
