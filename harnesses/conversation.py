"""A conversation, whichever agent it was with. Receipts, answers and costs are read from this and nothing else."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["done", "interrupted", "error", "limited"]


class _Item(Struct, frozen=True, kw_only=True, tag_field="type"):
    at: float | None = None  # Unix time, where the agent wrote it down.


class Prompt(_Item, frozen=True, tag="prompt"):
    """The user's own words, once, without whatever the agent wrapped them in or added."""

    text: str


class Answer(_Item, frozen=True, tag="answer"):
    text: str


class ToolCall(_Item, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: dict[str, object]


class ToolResult(_Item, frozen=True, tag="tool_result"):
    id: str
    output: str
    failed: bool = False


class Usage(_Item, frozen=True, tag="usage"):
    """One request to a model. A later item with the same id replaces it. No token is in two of the counts."""

    id: str
    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # In US dollars, if the agent worked it out.
    window: int | None = None  # How many tokens the model can hold, if the agent said.
    aside: bool = False  # A sub-agent's or a helper model's: it costs, but says nothing of the context.
    cached_for_an_hour: int = 0  # Not a count of its own: the share of `cache_write` that costs more.


class Compaction(_Item, frozen=True, tag="compaction"):
    summary: str = ""


class TurnEnd(_Item, frozen=True, tag="turn_end"):
    outcome: Outcome
    detail: str = ""  # The agent's words for an error or a limit.
    resets: float | None = None  # When a limit lifts, if that was given as more than words.


Item = Prompt | Answer | ToolCall | ToolResult | Usage | Compaction | TurnEnd


class Conversation(Struct, frozen=True):
    id: str  # What the agent takes to resume it.
    path: str  # The file that it is kept in, which may hold others too.


class Listing(Struct, frozen=True):
    conversation: Conversation
    title: str
    updated: float
