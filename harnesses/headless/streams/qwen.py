"""Qwen Code's stream-json: Claude Code's, but for how it tells of tokens and errors."""

from msgspec.structs import replace

from harnesses.conversation import Usage
from harnesses.headless.streams.claude import Claude
from harnesses.headless.streams.stream import provider_failure
from harnesses.transcripts.fields import Fields


class Qwen(Claude):
    def _spent(self, usage: Usage) -> None:
        super()._spent(replace(usage, input=max(usage.input - usage.cache_read, 0)))

    def _result(self, event: Fields) -> str:
        if not (words := event.text("error", "message")):
            return super()._result(event)
        self._answer = self._answer.removesuffix(words)  # It has said the error as if that were an answer.
        return self._ended(provider_failure(words))
