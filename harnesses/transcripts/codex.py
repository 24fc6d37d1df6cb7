"""Codex: sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl, which the process holds open."""

import re
from collections.abc import Iterator
from pathlib import Path

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import processes
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.failures import failure
from harnesses.transcripts.fields import Fields, decode
from harnesses.transcripts.files import newest_first, paths_in
from harnesses.transcripts.format import Format, Stored
from harnesses.transcripts.guessing import guess
from harnesses.transcripts.jsonl import Follower, Parser, first_prompt, header, tail
from harnesses.transcripts.reader import Entry, Source, Subagent

_ROLLOUT = re.compile(r"/rollout-[^/]*\.jsonl$")
_NOTICE = re.compile(r'<subagent_notification>\s*\{"agent_\w+":"([\w-]+)"')
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)


class Codex(Format):
    def source(self, conversation: Conversation) -> Source:
        return _follow(conversation)

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        return _find(_home(clues) / "sessions", conversation_id)

    def current(self, clues: Clues) -> Conversation | None:
        for process in processes.lineage(clues.pid):
            paths = processes.open_paths(process)
            rollouts = [path for path in paths if _ROLLOUT.search(path)]
            # It takes a lock as it starts, and makes the rollout only for the first prompt.
            if rollouts or any("/thread-writer-locks/" in path for path in paths):
                return _in_front(clues, rollouts)
        # A window of the shared server holds nothing.
        return guess(self, "codex", clues, lambda each: list(_Parser(each).entries(tail(each.path))))

    def stored(self, clues: Clues) -> Iterator[Stored]:
        project = clues.project
        for updated, path in newest_first(_rollouts(_home(clues) / "sessions", ".jsonl"), clues.since):
            thread = header(path).child("payload")
            if thread.text("cwd") == project and _is_the_users(thread):
                yield Stored(Conversation(thread.text("id"), path), updated)

    def title(self, clues: Clues, conversation: Conversation) -> str:
        lines = reversed(tail(f"{_home(clues)}/session_index.jsonl"))
        names = (decode(line).text("thread_name") for line in lines if conversation.id.encode() in line)
        return next(names, "") or first_prompt(conversation.path, _Parser(conversation))


def _home(clues: Clues) -> Path:
    return clues.folder("CODEX_HOME", "~/.codex")


def _rollouts(sessions: Path, suffix: str) -> Iterator[str]:
    days = (day for year in paths_in(sessions) for month in paths_in(year) for day in paths_in(month))
    for day in sorted(days, reverse=True):
        yield from paths_in(day, suffix)


def _find(sessions: Path, thread: str) -> Conversation | None:
    return next((Conversation(thread, path) for path in _rollouts(sessions, f"-{thread}.jsonl")), None)


def _follow(conversation: Conversation) -> Source:
    return Follower(conversation.path, lambda: _Parser(conversation))


def _is_the_users(thread: Fields) -> bool:
    """The source of a sub-agent's or a helper's thread is an object."""
    return bool(thread.text("id")) and not thread.mapping("source") and thread.text("thread_source") in ("", "user")


def _in_front(clues: Clues, rollouts: list[str]) -> Conversation | None:
    """It keeps open the threads that it has left, and they may go on working. The last to be prompted is in front."""
    threads = {
        path: thread for _, path in newest_first(rollouts) if _is_the_users(thread := header(path).child("payload"))
    }
    history = [decode(line) for line in tail(f"{_home(clues)}/history.jsonl")] if len(threads) > 1 else []
    # Its times are whole seconds, so the order of the lines breaks ties.
    prompted = {entry.text("session_id"): (entry.count("ts"), place) for place, entry in enumerate(history)}

    def last_chosen(path: str) -> tuple[int, int]:
        begun = int(threads[path].time("timestamp") or 0), len(history)
        return prompted.get(threads[path].text("id"), begun)

    if not threads:
        return None
    # With the history switched off, the one that changed last must do.
    path = max(threads, key=last_chosen) if history else next(iter(threads))
    return Conversation(threads[path].text("id"), path)


class _Parser(Parser):
    def __init__(self, conversation: Conversation) -> None:
        self._thread = conversation.id
        self._sessions = Path(conversation.path).parent.parent.parent.parent
        self._model = ""
        self._window: int | None = None
        self._resets: float | None = None
        self._total = 0
        self._has_usage_records = False

    def parse(self, record: Fields) -> Iterator[Entry]:
        at, payload = record.time("timestamp"), record.child("payload")
        match record.text("type"):
            case "event_msg":
                yield from self._event(payload, at)
            case "response_item":  # Its messages repeat the events, with injected context among them.
                yield from _tool_use(payload, at)
                if payload.text("role") == "user" and (notice := _NOTICE.match(payload.content("content"))):
                    yield from self._subagent(notice[1], at)
            case "turn_context":
                self._model = payload.text("model") or self._model
            case "token_usage_record":
                self._has_usage_records = True
                if payload.text("thread_id") in ("", self._thread):  # A fork has not paid for what it inherits.
                    name = payload.text("response_id") or f"{self._thread}:{record.count('ordinal')}"
                    yield self._usage(name, payload.text("model"), payload.child("usage"), at)
            case "compacted":
                yield Compaction(at=at, summary=payload.text("message"))

    def _event(self, event: Fields, at: float | None) -> Iterator[Entry]:
        # The kinds in lower case are those of older versions.
        match event.text("item", "type") if event.text("type") == "item_completed" else event.text("type"):
            case "UserMessage" | "user_message":
                if text := event.content("item", "content") or event.text("message"):
                    yield Prompt(at=at, text=text)
            case "AgentMessage" | "agent_message":
                if text := event.content("item", "content") or event.text("message"):
                    yield Answer(at=at, text=text)
            case "CollabAgentToolCall" if event.text("item", "tool") != "spawn_agent":
                for thread in event.children("item", "receiver_thread_ids"):
                    yield from self._subagent(thread.text(), at)
            case "task_started":
                self._window, self._resets = event.count("model_context_window") or self._window, None
            case "token_count":
                yield from self._token_count(event, at)
            case "task_complete":
                yield self._end(event.child("error"), at)
            case "turn_aborted":
                yield TurnEnd(at=at, outcome="interrupted")

    def _subagent(self, thread: str, at: float | None) -> Iterator[Subagent]:
        if conversation := _find(self._sessions, thread):
            yield Subagent(_follow(conversation), at)

    def _token_count(self, event: Fields, at: float | None) -> Iterator[Usage]:
        limits = (event.child("rate_limits", name) for name in ("primary", "secondary"))
        reached = (limit.count("resets_at") for limit in limits if limit.count("used_percent") >= 100)
        self._resets = max(reached, default=None) or None
        self._window = event.count("info", "model_context_window") or self._window
        # The event is also sent when nothing was used. Only a new total means a new request.
        total = event.count("info", "total_token_usage", "total_tokens")
        if total and total != self._total and not self._has_usage_records:
            self._total = total
            yield self._usage(f"{self._thread}:{total}", "", event.child("info", "last_token_usage"), at)

    def _usage(self, name: str, model: str, tokens: Fields, at: float | None) -> Usage:
        read, written = tokens.count("cached_input_tokens"), tokens.count("cache_write_input_tokens")
        return Usage(
            at=at,
            id=name,
            model=model or self._model,
            input=max(tokens.count("input_tokens") - read - written, 0),
            output=tokens.count("output_tokens"),
            cache_read=read,
            cache_write=written,
            window=self._window,
        )

    def _end(self, error: Fields, at: float | None) -> TurnEnd:
        if not error:
            return TurnEnd(at=at, outcome="done")
        detail = error.text("message")
        if error.text("codex_error_info") == "usage_limit_exceeded":
            return TurnEnd(at=at, outcome="limited", detail=detail, resets=self._resets)
        return failure(decode(detail).text("error", "message") or detail, at)


def _tool_use(item: Fields, at: float | None) -> Iterator[Entry]:
    call, name = item.text("call_id"), item.text("name")
    match item.text("type"):
        case "function_call":
            yield ToolCall(at=at, id=call, name=name, arguments=decode(item.text("arguments")).mapping())
        case "custom_tool_call":
            yield ToolCall(at=at, id=call, name=name, arguments={"input": item.text("input")})
        case "function_call_output" | "custom_tool_call_output":
            output = item.content("output")
            code = _EXIT_CODE.search(output, 0, 300)
            yield ToolResult(at=at, id=call, output=output, failed=code is not None and code[1] != "0")
