"""Claude Code: projects/<folder>/<id>.jsonl, and a file for each running process that names its conversation."""

import re
from collections.abc import Iterator
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.fields import Fields, decode_file
from harnesses.transcripts.files import newest_first, paths_in, version_of
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, last_text
from harnesses.transcripts.reader import Entry, Source, Subagent

LONGEST_NAME = 200  # A folder's name is cut here, and a hash is added.
CLOCK_SLACK = 2

_ID = re.compile(r"[\w-]+")
_PASTE = re.compile(r'(?:\n\n)?<pasted_content id="(\w+)">\n?(.*?)\n?</pasted_content id="\1">', re.DOTALL)
_ESCAPED = re.compile(r"<\\(?=/?pasted_content)")  # How it keeps that tag, in the user's words, from being one.
_COMMAND = re.compile(r"<command-(name|message)>.*</command-(name|args)>\s*", re.DOTALL)
_TASK = re.compile(r"<task-notification>\s*<task-id>([\w-]+)</task-id>")
_INJECTED = ("<local-command-", "<bash-", "<system-reminder>", "<task-notification>", "<ide_")
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")


class Claude(Format):
    def source(self, conversation: Conversation) -> Source:
        return _follow(conversation.path, conversation.path.removesuffix(".jsonl") + "/subagents")

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        if not _ID.fullmatch(conversation_id):
            return None
        # It keeps a conversation under the folder in which that began, which need not be this one.
        paths = (f"{folder}/{conversation_id}.jsonl" for folder in _every_folder(clues))
        return next((Conversation(conversation_id, path) for path in paths if version_of(path)), None)

    def current(self, clues: Clues) -> Conversation | None:
        for process in processes.lineage(clues.pid):
            session = decode_file(_home(clues) / "sessions" / f"{process.pid}.json")
            name = session.text("sessionId")
            # A killed agent leaves its file behind, for the next process with that pid.
            since = clues.since or processes.started(process.pid) or 0
            if _ID.fullmatch(name) and (session.time("startedAt") or since) >= since - CLOCK_SLACK:
                there = clues._replace(cwd=session.text("cwd") or clues.cwd)
                return self.find(there, name) or Conversation(name, f"{_folder(there)}/{name}.jsonl")
        return None

    def stored(self, clues: Clues) -> Iterator[Stored]:
        for updated, path in newest_first(paths_in(_folder(clues), ".jsonl"), clues.since):
            if not (name := Path(path).stem).startswith("agent-"):
                yield Stored(Conversation(name, path), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        path = conversation.path
        return last_text(path, "customTitle") or last_text(path, "aiTitle") or first_prompt(path, _Parser(""))


def _home(clues: Clues) -> Path:
    return clues.folder("CLAUDE_CONFIG_DIR", "~/.claude")


def _folder(clues: Clues) -> str:
    projects, name = _home(clues) / "projects", re.sub(r"[^a-zA-Z0-9]", "-", clues.project)
    folder = f"{projects}/{name[:LONGEST_NAME]}"
    if len(name) > LONGEST_NAME:
        return next((path for path in paths_in(projects) if path.startswith(folder)), folder)
    return folder


def _every_folder(clues: Clues) -> Iterator[str]:
    yield _folder(clues)
    yield from paths_in(_home(clues) / "projects")


def _follow(path: str, subagents: str) -> Source:
    return Follower(path, lambda: _Parser(subagents))


class _Parser(Parser):
    skipped = (b'{"type":"api-request', b'{"type":"file-history')

    def __init__(self, subagents: str) -> None:
        self._subagents = subagents
        self._usage: tuple[str, object] | None = None

    def parse(self, record: Fields) -> Iterator[Entry]:
        kind = record.text("type")
        if record.get("isSidechain"):
            if kind == "assistant":
                yield from self._new_usage(record)
        elif kind == "assistant":
            yield from self._assistant(record)
        elif kind == "user":
            yield from self._user(record)
        elif record.text("attachment", "type") == "queued_command":
            # A queued prompt counts when it is taken in, here or as a user record. Until then it can be taken back.
            attachment = record.child("attachment")
            yield from self._said(attachment, attachment.texts("prompt"), record.time("timestamp"))
        elif kind == "system" and record.text("subtype") == "turn_duration":
            yield TurnEnd(at=record.time("timestamp"), outcome="done")

    def _assistant(self, record: Fields) -> Iterator[Entry]:
        at, message = record.time("timestamp"), record.child("message")
        text = message.content("content")
        if record.get("isApiErrorMessage"):
            if record.text("error") == "rate_limit":
                yield TurnEnd(at=at, outcome="limited", detail=text, resets=record.number("quotaLimits", "resetsAt"))
            else:
                yield TurnEnd(at=at, outcome="error", detail=text)
            return
        if message.text("model") == "<synthetic>":  # Its filler for a turn that got no answer.
            return
        if text.strip():
            yield Answer(at=at, text=text)
        for block in message.children("content"):
            if block.text("type") == "tool_use":
                yield ToolCall(at=at, id=block.text("id"), name=block.text("name"), arguments=block.mapping("input"))
        if self.counts_usage:
            yield from self._new_usage(record)
        # The record of the thinking that comes before the answer has this reason too.
        if text and message.text("stop_reason") == "end_turn":
            yield TurnEnd(at=at, outcome="done")

    def _new_usage(self, record: Fields) -> Iterator[Usage]:
        """Each block of a reply has a record of its own, which repeats the usage."""
        name, tokens = record.text("message", "id"), record.child("message", "usage")
        model = record.text("message", "model")
        if tokens and model != "<synthetic>" and self._usage != (name, tokens.value):
            self._usage = name, tokens.value
            yield Usage(
                at=record.time("timestamp"),
                id=name or record.text("uuid"),
                model=model,
                input=tokens.count("input_tokens"),
                output=tokens.count("output_tokens"),
                cache_read=tokens.count("cache_read_input_tokens"),
                cache_write=tokens.count("cache_creation_input_tokens"),
                cached_for_an_hour=tokens.count("cache_creation", "ephemeral_1h_input_tokens"),
                aside=bool(record.get("isSidechain")),
            )

    def _user(self, record: Fields) -> Iterator[Entry]:
        at, message = record.time("timestamp"), record.child("message")
        results = [block for block in message.children("content") if block.text("type") == "tool_result"]
        for block in results:
            failed = bool(block.get("is_error"))
            yield ToolResult(at=at, id=block.text("tool_use_id"), output=block.content("content"), failed=failed)
        if results:
            if record.text("toolUseResult", "status") != "async_launched":  # A notification will say when it is done.
                yield from self._subagent(record.text("toolUseResult", "agentId"), at)
        elif record.get("isCompactSummary"):
            yield Compaction(at=at, summary=message.content("content"))
        else:
            yield from self._said(record, message.texts("content"), at)

    def _said(self, record: Fields, texts: list[str], at: float | None) -> Iterator[Entry]:
        """What went to the model in the user's name."""
        origin = record.text("origin", "kind")
        typed = origin == "human"
        if not texts:
            return
        if not typed and (task := _TASK.search(texts[0])):
            yield from self._subagent(task[1], at)
        elif not typed and texts[0] in _INTERRUPTIONS:
            yield TurnEnd(at=at, outcome="interrupted")
        elif (typed or not origin) and not record.get("isMeta") and not _COMMAND.fullmatch(texts[0]):
            if not typed or len(texts) > 1:
                texts = [text for text in texts if not text.startswith(_INJECTED)]
            if words := _ESCAPED.sub("<", _PASTE.sub(r"\n\2", "\n".join(texts))).strip():
                yield Prompt(at=at, text=words)

    def _subagent(self, name: str, at: float | None) -> Iterator[Subagent]:
        if _ID.fullmatch(name):
            yield Subagent(_follow(f"{self._subagents}/agent-{name}.jsonl", self._subagents), at)
