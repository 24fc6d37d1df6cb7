"""Gemini CLI's stream-json. An answer comes in pieces, and nothing marks the last."""

from collections.abc import Iterator

from harnesses.conversation import TurnEnd, Usage
from harnesses.headless.streams.stream import LONGEST_ANSWER, Known, Stream, provider_failure, short
from harnesses.transcripts.fields import Fields

_REFUSALS = ("tool_not_registered", "policy_violation", "path_not_in_workspace", "sandbox_expansion_required")
_OUTSIDE = "Path not in workspace"  # It files this under invalid parameters.


class Gemini(Stream):
    def __init__(self, known: Known) -> None:
        super().__init__(known)
        self._speaking = False
        self._unshown = ""
        self._trouble = ""

    def _read(self, event: Fields) -> Iterator[str]:
        kind = event.text("type")
        if kind == "message" and event.text("role") == "assistant":
            yield self._piece(event.text("content"))
        elif kind in ("tool_use", "result"):
            yield self._unshown
            self._speaking, self._unshown = False, ""
        match kind:
            case "init":
                self._conversation = event.text("session_id")
            case "tool_use":
                yield self._called(event.text("tool_id"), event.text("tool_name"), event.child("parameters"))
            case "tool_result":
                error = event.text("error", "message")
                refused = event.text("error", "type") in _REFUSALS or error.startswith(_OUTSIDE)
                output = error or event.text("output")
                yield self._returned(event.text("tool_id"), output, failed=bool(error), refused=refused)
            case "error":
                self._trouble = short(event.text("message"))
                yield self._trouble
            case "result":
                self._count(event.child("stats", "models"))
                if event.text("status") == "success":
                    self._ended(TurnEnd(outcome="done"))
                else:
                    yield self._ended(provider_failure(event.text("error", "message") or self._trouble))

    def _piece(self, text: str) -> str:
        """The lines that it completes."""
        self._answer = ((self._answer if self._speaking else "") + text)[-LONGEST_ANSWER:]
        self._speaking = True
        lines, _, self._unshown = (self._unshown + text)[-LONGEST_ANSWER:].rpartition("\n")
        return lines

    def _count(self, models: Fields) -> None:
        for model in models.mapping():
            tokens = models.child(model)
            prompt, cached = tokens.count("input_tokens"), tokens.count("cached")
            # Thinking is paid for as output, and is only in the total.
            output = max(tokens.count("total_tokens") - prompt, tokens.count("output_tokens"))
            self._spent(Usage(id=model, model=model, input=max(prompt - cached, 0), output=output, cache_read=cached))
