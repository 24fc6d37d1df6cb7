"""Claude Code's stream-json. Its result's subtype is "success" even at a limit, and after a refused tool."""

from collections.abc import Iterator

from harnesses.conversation import TurnEnd, Usage
from harnesses.headless.streams.stream import Known, Stream, described, provider_failure, short
from harnesses.transcripts.fields import Fields

_WITHHELD = "<tool_use_error>Error: No such tool available"  # These are not among the result's denials.


class Claude(Stream):
    def __init__(self, known: Known) -> None:
        super().__init__(known)
        self._resets: float | None = None
        self._totals: dict[str, Usage] = {}

    def _read(self, event: Fields) -> Iterator[str]:
        match event.text("type"), event.text("subtype"):
            case "system", "init":
                self._conversation = event.text("session_id")
            case "system", "model_fallback":
                yield short(event.text("content"))
            case "system", "api_retry":
                yield self._retrying(event.text("error"), event.count("retry_delay_ms") / 1000)
            case "rate_limit_event", _ if event.text("rate_limit_info", "status") == "rejected":
                self._resets = event.number("rate_limit_info", "resetsAt")
            case "assistant", _ if event.text("message", "model") != "<synthetic>":  # The result repeats an error.
                yield from self._assistant(event.child("message"), aside=bool(event.get("parent_tool_use_id")))
            case "user", _:
                yield from self._tool_results(event)
            case "result", _:
                yield self._result(event)

    def _assistant(self, message: Fields, *, aside: bool) -> Iterator[str]:
        if not aside:
            yield self._said(message.content("content"))
        for block in message.children("content"):
            if block.text("type") == "tool_use":
                yield self._called(block.text("id"), block.text("name"), block.child("input"))
        # Too low in output, and so kept only by a run that is ended before its result.
        tokens = message.child("usage")
        self._spent(
            Usage(
                id=message.text("id"),
                model=message.text("model"),
                input=tokens.count("input_tokens"),
                output=tokens.count("output_tokens"),
                cache_read=tokens.count("cache_read_input_tokens"),
                cache_write=tokens.count("cache_creation_input_tokens"),
            )
        )

    def _tool_results(self, event: Fields) -> Iterator[str]:
        decisions = {
            meta.text("id"): meta.text("permission_decision", "decision") for meta in event.children("tool_result_meta")
        }
        for block in event.children("message", "content"):
            if block.text("type") == "tool_result":
                call, output, failed = block.text("tool_use_id"), block.content("content"), bool(block.get("is_error"))
                refused = failed and (decisions.get(call) == "reject" or output.startswith(_WITHHELD))
                output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
                yield self._returned(call, output, failed=failed, refused=refused)

    def _result(self, event: Fields) -> str:
        for denial in event.children("permission_denials"):
            self._refuse(described(denial.text("tool_name"), denial.child("tool_input")))
        self._count(event)
        words = event.text("result") or "; ".join(error.text() for error in event.children("errors"))
        if event.count("api_error_status") == 429:
            return self._ended(TurnEnd(outcome="limited", detail=words, resets=self._resets))
        if event.get("is_error") or event.text("subtype") != "success":
            return self._ended(provider_failure(words or event.text("subtype")))
        self._ended(TurnEnd(outcome="done"))
        return self._said(words) if not self._answer else ""  # A slash command's output comes only here.

    def _count(self, result: Fields) -> None:
        """`modelUsage` and `total_cost_usd` include the earlier runs of a conversation."""
        key = "model_usage_since_last_result"
        models = result.child(key if result.get(key) is not None else "modelUsage")
        if not models:
            return
        self._usage = self._totals
        for model in models.mapping():
            tokens = models.child(model)
            self._spent(
                Usage(
                    id=f"{result.text('uuid')}:{model}",
                    model=model,
                    input=tokens.count("inputTokens"),
                    output=tokens.count("outputTokens"),
                    cache_read=tokens.count("cacheReadInputTokens"),
                    cache_write=tokens.count("cacheCreationInputTokens"),
                    cached_for_an_hour=tokens.count("cacheCreationEphemeral1hInputTokens"),
                    cost=tokens.number("costUSD"),
                )
            )
        self._totals = dict(self._usage)
