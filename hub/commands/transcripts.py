"""Reading a session's conversation from its agent's own transcript."""

import json
from collections.abc import AsyncIterator

import msgspec
import trio

from actors import Refused
from harnesses.conversation import Answer, Compaction, Conversation, Item, Prompt, ToolCall, ToolResult, TurnEnd
from harnesses.transcripts import open_reader
from hub.commands.call import Call, Reply
from hub.sessions.board import Entry
from hub.text import plain, plain_lines

TOOL_LINES, TOOL_WIDTH = 5, 200


async def last_answer(entry: Entry) -> Reply:
    await _catch_up(entry)
    answer = entry.agent.answer if entry.agent else ""
    if not answer:
        async for items in _batches(entry):
            answer = next((item.text for item in reversed(items) if isinstance(item, Answer)), answer)
    if not answer:
        raise Refused(f"{entry.name} has not answered anything yet")
    return Reply({"text": answer}, plain_lines(answer))


async def conversation(call: Call, entry: Entry) -> Reply | None:
    await _catch_up(entry)
    everything: list[Item] = []
    async for items in _batches(entry):
        if call.as_json:
            everything += await trio.to_thread.run_sync(msgspec.to_builtins, items)
        else:
            await call.emit(Reply(None, await trio.to_thread.run_sync(_lines, items)))
    return Reply(everything) if call.as_json else None


async def _catch_up(entry: Entry) -> None:
    if entry.agent:
        await entry.agent.catch_up(transcript_too=True)


async def _batches(entry: Entry) -> AsyncIterator[list[Item]]:
    facts = entry.facts
    if not facts.transcript or not facts.conversation:
        yet = " yet" * bool(entry.agent and entry.agent.harness.transcript)
        raise Refused(f"{entry.name} has no transcript{yet}; `roost read {entry.name} --scrollback` prints its screen")
    if not await trio.Path(facts.transcript.path).exists():
        raise Refused(f"the transcript of {entry.name} is gone: there is no {facts.transcript.path}")
    reader = open_reader(facts.transcript.format, Conversation(facts.conversation, facts.transcript.path))
    while True:
        yield await trio.to_thread.run_sync(reader.read)
        if not reader.behind:
            return


def _lines(items: list[Item]) -> list[str]:
    return [line for item in items for line in _shown(item)]


def _shown(item: Item) -> list[str]:
    match item:
        case Prompt():
            return [*(f"> {line}" for line in plain_lines(item.text).split("\n")), ""]
        case Answer():
            return [plain_lines(item.text), ""]
        case ToolCall():
            return [plain(f"• {item.name} {json.dumps(item.arguments, ensure_ascii=False)}"[:TOOL_WIDTH])]
        case ToolResult():
            lines = plain_lines(item.output.rstrip()).split("\n")
            more = [f"… {len(lines) - TOOL_LINES} more lines"] * (len(lines) > TOOL_LINES)
            return [*(f"  {'✗' if item.failed else '│'} {line[:TOOL_WIDTH]}" for line in lines[:TOOL_LINES] + more), ""]
        case Compaction():
            return ["[compacted]", ""]
        case TurnEnd() if item.outcome != "done":
            return [plain(f"[{item.outcome}] {item.detail}".strip()), ""]
    return []
