import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from harnesses.conversation import Usage
from harnesses.prices import cost_of, window_of

AT = datetime(2026, 6, 1, tzinfo=UTC)
SONNET = "claude-sonnet-4-5"


def usage(model, **fields):
    return Usage(at=AT.timestamp(), id="id", model=model, **fields)


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "deepseek"])
@pytest.mark.parametrize("cached", [9000, 400_000])  # The second is in the higher tier, where there is one.
def test_the_cost_is_what_the_library_would_work_out(provider, cached):
    (models,) = (each.models for each in get_snapshot().providers if each.id == provider)
    names = [model.id for model in models if model.id.startswith(("claude-", "gpt-5", "gemini-2.5", "deepseek-"))]
    theirs = genai_prices.Usage(
        input_tokens=1200 + cached + 500,
        cache_read_tokens=cached,
        cache_write_tokens=500,
        cache_write_1h_tokens=200,
        output_tokens=40,
    )
    compared = 0
    for name in names:
        try:
            expected = genai_prices.calc_price(theirs, name, genai_request_timestamp=AT).total_price
        except LookupError:
            continue
        ours = usage(name, input=1200, cache_read=cached, cache_write=500, cached_for_an_hour=200, output=40)
        assert cost_of(ours) == pytest.approx(float(expected)), name
        compared += 1
    assert compared > 1


def test_the_agents_own_figure_comes_first_unless_it_is_zero():
    assert cost_of(usage(SONNET, input=1000, cost=0.5)) == 0.5
    assert cost_of(usage(SONNET, input=1000, cost=0.0)) == pytest.approx(0.003)


@pytest.mark.parametrize("name", [f"anthropic/{SONNET}", f"{SONNET}[1m]", f"{SONNET}-20250929"])
def test_a_model_is_known_by_its_other_names(name):
    assert cost_of(usage(name, input=1000)) == pytest.approx(0.003)


@pytest.mark.parametrize("name", ["mock-model", ""])
def test_an_unknown_model_has_no_cost_and_no_window(name):
    assert (cost_of(usage(name, input=1000)), window_of(usage(name))) == (None, None)


def test_the_window_is_the_agents_or_else_the_tables():
    assert window_of(usage("claude-haiku-4-5", window=123)) == 123
    assert window_of(usage("claude-haiku-4-5")) == 200_000


def test_the_table_is_not_imported_until_it_is_needed():
    code = "import sys, harnesses.prices; sys.exit('genai_prices' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
