"""What a request cost, and how much its model can hold, from the table that ships in genai-prices.

The first call that needs the table takes a moment to import it: make it off the loop's thread.
"""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from harnesses.conversation import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

MILLION = 1_000_000


def cost_of(usage: Usage) -> float | None:
    """In US dollars, at the list prices of the time. None if the model is unknown."""
    if usage.cost:
        return usage.cost
    if (model := _model(usage.model)) is None:
        return None
    # The library's own sum checks the table again for each request, which is too slow for a long history.
    prices = model.get_prices(_moment(usage.at))
    context = usage.input + usage.cache_read + usage.cache_write
    fresh = _rate(prices, "input_mtok", context, 0)
    write = _rate(prices, "cache_write_mtok", context, fresh)
    hour = min(usage.cached_for_an_hour, usage.cache_write)
    per_million = (
        usage.input * fresh
        + usage.output * _rate(prices, "output_mtok", context, 0)
        + usage.cache_read * _rate(prices, "cache_read_mtok", context, fresh)
        + (usage.cache_write - hour) * write
        + hour * _rate(prices, "cache_write_1h_mtok", context, write)
    )
    return per_million / MILLION + _rate(prices, "requests_kcount", context, 0) / 1000


def window_of(usage: Usage) -> int | None:
    if usage.window:
        return usage.window
    return model.context_window if (model := _model(usage.model)) else None


def load_prices() -> None:
    _model("")


@lru_cache(256)
def _model(name: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    # Routers and agents put a provider before the name, and Claude Code puts a size such as [1m] after it.
    name = name.partition("[")[0]
    bare = name.rpartition("/")[2]
    for reference, provider in ((bare, None), (name, "openrouter"), (name, "aws")):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(reference, None, provider, None)[1]
    return None


def _moment(at: float | None) -> datetime:
    if at:
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(at, UTC)
    return datetime.now(UTC)


def _rate(prices: "ModelPrice", key: str, context: int, otherwise: float) -> float:
    if (price := vars(prices).get(key)) is None:
        return otherwise
    if not hasattr(price, "tiers"):
        return float(price)
    # Past a tier's start, every token of the request costs that tier's price.
    return float(next((tier.price for tier in reversed(price.tiers) if context > tier.start), price.base))
