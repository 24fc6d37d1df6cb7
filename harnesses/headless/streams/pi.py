"""pi's `--mode json`, with the events of scripts/pi.js. It exits with 0 even after an error."""

import re
from collections.abc import Iterator

from harnesses.headless.streams.stream import Stream, provider_failure
from harnesses.transcripts.fields import Fields
from harnesses.transcripts.pi import usage_of

_WITHHELD = re.compile(r"Tool \S+ not found")


class Pi(Stream):
    # Each update repeats the whole message so far, and the end repeats the whole run.
    skipped = (b'{"type":"message_update"', b'{"type":"tool_execution_update"', b'{"type":"agent_end"')

    def _read(self, event: Fields) -> Iterator[str]:
        call = event.text("toolCallId")
        match event.text("type"):
            case "session":
                self._conversation = event.text("id")
            case "roost_retry":
                yield self._retrying(event.text("message"), event.number("seconds") or 0)
            case "message_end" if event.text("message", "role") == "assistant":
                yield from self._assistant(event.child("message"))
            case "tool_execution_start":
                yield self._called(call, event.text("toolName"), event.child("args"))
            case "tool_execution_end":
                output, failed = event.content("result", "content"), bool(event.get("isError"))
                yield self._returned(call, output, failed=failed, refused=failed and bool(_WITHHELD.fullmatch(output)))

    def _assistant(self, message: Fields) -> Iterator[str]:
        yield self._said(message.content("content"))
        self._spent(usage_of(message, f"{message.text('responseId')}:{message.count('timestamp')}", None))
        match reason := message.text("stopReason"):
            case _ if self.gave_up:
                pass
            case "toolUse":
                self._end = None  # A retry has got past any earlier error.
            case "error":
                yield self._ended(provider_failure(message.text("errorMessage")))
            case _:
                yield self._stopped(reason, normally=reason == "stop")
