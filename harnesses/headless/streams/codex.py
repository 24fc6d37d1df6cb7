"""Codex's `exec --json`, and its transcript for what that leaves out.

A command that the sandbox stops at once gives no event at all, no event names the model, and the usage is that of the
whole conversation.
"""

import re
from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from harnesses.conversation import Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.headless.streams.stream import MOST_CALLS, Known, Stream, provider_failure, short
from harnesses.transcripts.fields import Fields

_REJECTED = re.compile(
    r"(?m)(?:^|tools::router: error=)"
    r"((?:patch rejected|approval policy is Never|MCP tool call requires approval|\w+ failed: .{0,80}Rejected\().*)"
)
_READ_ONLY = re.compile(r"Read-only file system|\bEROFS\b")
_NOT_PERMITTED = re.compile(r"(?i)operation not permitted|permission denied")
_SHELL = re.compile(r"""(?s)\A\S*sh -l?c (['"]?)(.*)\1\Z""")


class Codex(Stream):
    def __init__(self, known: Known) -> None:
        super().__init__(known)
        self._began = False
        self._failures: deque[str] = deque(maxlen=MOST_CALLS)  # How the output ended, of commands shown to fail.

    def _read(self, event: Fields) -> Iterator[str]:
        match event.text("type"):
            case "thread.started":
                self._conversation = event.text("thread_id")
            case "turn.started":
                self._began = True
            case "item.started" | "item.completed" as stage:
                yield from self._item(event.child("item"), completed=stage == "item.completed")
            case "error" if event.text("message").startswith("Reconnecting"):  # Any other comes again as the end.
                yield short(event.text("message"))
            case "turn.failed":
                yield self._ended(provider_failure(event.text("error", "message")))
            case "turn.completed":
                self._ended(TurnEnd(outcome="done"))
                self._count(event.child("usage"))

    def _item(self, item: Fields, *, completed: bool) -> Iterator[str]:
        call, kind = item.text("id"), item.text("type")
        if kind == "agent_message" and completed:
            yield self._said(item.text("text"))
        elif kind == "error":
            yield short(f"warning: {item.text('message')}")
        elif tool := _tool(item):
            if call not in self._calls:
                yield self._called(call, tool, item.child("arguments"))
            if completed:
                status = item.text("status")
                output = item.text("aggregated_output") or item.text("error", "message")
                output = output or item.content("result", "content")
                failed = status == "failed"
                if failed:
                    self._failures.append(_ending(output))
                refused = status == "declined" or (
                    failed and bool(_READ_ONLY.search(output) or _REJECTED.match(output))
                )
                yield self._returned(call, output, failed=failed, refused=refused)

    def _count(self, total: Fields) -> None:
        """For when the transcript is not found."""
        read, written = total.count("cached_input_tokens"), total.count("cache_write_input_tokens")

        def since(now: int, count: str) -> int:
            return max(now - sum(int(getattr(usage, count)) for usage in self._known.before), 0)

        self._spent(
            Usage(
                id=f"{self._conversation}:{total.count('input_tokens')}",
                model="",
                input=since(total.count("input_tokens") - read - written, "input"),
                output=since(total.count("output_tokens"), "output"),
                cache_read=since(read, "cache_read"),
                cache_write=since(written, "cache_write"),
            )
        )

    def _finish(self, code: int, stderr: str) -> None:
        refused = self._refused
        for item in self._transcript("codex", self._conversation) if self._began else ():
            match item:
                case Prompt():  # All before it was an earlier run's.
                    self._usage, self._refused = {}, refused
                case Usage():
                    self._spent(item)
                case ToolCall():
                    self._called(item.id, *_call(item))
                case ToolResult():
                    self._returned(item.id, "", refused=self._was_stopped(item))
                case TurnEnd() if self._end:
                    self._end = replace(self._end, resets=item.resets)
        if rejected := _REJECTED.search(stderr):
            self._refuse(rejected[1])

    def _was_stopped(self, result: ToolResult) -> bool:
        if _REJECTED.match(result.output):
            return True
        # These words have other causes too, but Codex hides a command only if it blames its sandbox.
        hidden = _NOT_PERMITTED.search(result.output) and _ending(result.output) not in self._failures
        return result.failed and bool(hidden or _READ_ONLY.search(result.output))


def _ending(output: str) -> str:
    return output.rstrip()[-200:].rpartition("\n")[2]


def _tool(item: Fields) -> str:
    match item.text("type"):
        case "command_execution":
            return "shell " + _SHELL.sub(r"\2", item.text("command"))
        case "file_change":
            return "apply_patch " + " ".join(change.text("path") for change in item.children("changes"))
        case "mcp_tool_call":
            return f"{item.text('server')}.{item.text('tool')}"
        case "web_search":
            return f"web_search {item.text('query')}"
    return ""


def _call(call: ToolCall) -> tuple[str, Fields]:
    arguments = Fields(call.arguments)
    text = arguments.text("cmd") or arguments.text("input")
    if paths := re.findall(r"(?m)^\*\*\* \w+ File: (.*)", text):
        return "apply_patch", Fields({"path": " ".join(paths)})
    return "shell" if call.name == "exec_command" else call.name, Fields({"cmd": text}) if text else arguments
