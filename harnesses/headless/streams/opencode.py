"""OpenCode's `run --format json`, with the events of scripts/opencode.js. It has no result: the last step is that."""

import re
from collections.abc import Iterator

from harnesses.conversation import TurnEnd, Usage
from harnesses.headless.streams.stream import Known, Stream, provider_failure
from harnesses.transcripts.fields import Fields

_REFUSED = re.compile(r"The user (?:rejected permission|has specified a rule)|Model tried to call unavailable tool")


class OpenCode(Stream):
    def __init__(self, known: Known) -> None:
        super().__init__(known)
        self._model = ""

    def _read(self, event: Fields) -> Iterator[str]:
        self._conversation = self._conversation or event.text("sessionID")
        part = event.child("part")
        match event.text("type"):
            case "roost_model":
                self._conversation = self._conversation or event.text("session")
                if event.text("session") == self._conversation:  # Not a sub-agent's.
                    self._model = event.text("model")
            case "roost_retry":
                yield self._retrying(event.text("message"), event.number("seconds") or 0)
            case "step_start" if not self.gave_up:
                self._end = None
            case "text":
                yield self._said(part.text("text"))
            case "tool_use":
                yield from self._tool(part.text("callID"), part.text("tool"), part.child("state"))
            case "step_finish":
                self._count(part)
                if (reason := part.text("reason")) != "tool-calls" and not self._end:
                    yield self._stopped(reason, normally=reason in ("stop", "unknown"))
            case "error":
                words = event.text("error", "data", "message") or event.text("error", "name")
                limited = event.count("error", "data", "statusCode") == 429
                yield self._ended(TurnEnd(outcome="limited", detail=words) if limited else provider_failure(words))

    def _tool(self, call: str, tool: str, state: Fields) -> Iterator[str]:
        error = state.text("error")
        if tool == "invalid":  # What it turns a call into if the tool was withheld, or the arguments are wrong.
            tool, error = state.text("input", "tool"), state.text("input", "error")
        refused = bool(_REFUSED.match(error))
        # After a refusal it lists the rules, as JSON.
        output = error.partition(". ")[0] if refused else error or state.text("output")
        yield self._called(call, tool, state.child("input"))
        yield self._returned(call, output, failed=bool(error or state.count("metadata", "exit")), refused=refused)

    def _count(self, step: Fields) -> None:
        tokens = step.child("tokens")
        self._spent(
            Usage(
                id=step.text("id"),
                model=self._model,
                input=tokens.count("input"),
                output=tokens.count("output") + tokens.count("reasoning"),
                cache_read=tokens.count("cache", "read"),
                cache_write=tokens.count("cache", "write"),
                cost=step.number("cost"),
            )
        )
