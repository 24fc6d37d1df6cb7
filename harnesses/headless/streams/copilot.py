"""GitHub Copilot CLI's JSON lines, and its transcript for the tokens, which they leave out."""

import re
from collections.abc import Iterator

from harnesses.conversation import Prompt, TurnEnd, Usage
from harnesses.headless.streams.stream import Stream
from harnesses.transcripts.copilot import failed_turn, tool_result
from harnesses.transcripts.fields import Fields

_WITHHELD = re.compile(r"Tool '[^']*' does not exist")


class Copilot(Stream):
    def _read(self, event: Fields) -> Iterator[str]:
        data = event.child("data")
        in_subagent = event.text("agentId") or data.text("parentToolCallId")
        match event.text("type"):
            case "assistant.message" if not in_subagent:
                yield self._said(data.text("content"))
            case "tool.execution_start":
                yield self._called(data.text("toolCallId"), data.text("toolName"), data.child("arguments"))
            case "tool.execution_complete":
                result = tool_result(data, None)
                refused = result.failed and bool(
                    data.text("error", "code") == "denied" or _WITHHELD.match(result.output)
                )
                yield self._returned(result.id, result.output, failed=result.failed, refused=refused)
            case "session.error" if not in_subagent:
                yield self._ended(failed_turn(data, None))
            case "result":
                self._conversation = event.text("sessionId")
                if not event.count("exitCode"):
                    self._ended(TurnEnd(outcome="done"))

    def _finish(self, code: int, stderr: str) -> None:
        for item in self._transcript("copilot", self._conversation) if self._conversation else ():
            match item:
                case Prompt():  # All before it was an earlier run's.
                    self._usage = {}
                case Usage():
                    self._spent(item)
