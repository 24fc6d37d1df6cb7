import json

import pytest
import trio

from hub import pacing


@pytest.mark.parametrize("data", [None, [], {}, {1: 2}, [*range(250)], {"a\n": {"b": [{"c": "\udcff"}] * 200}, "d": 1}])
async def test_json_in_turns_is_the_same_json(data):
    assert "".join(await pacing.json_pieces(data)) == json.dumps(data)


async def test_others_run_once_a_turn_is_used_up(monkeypatch):
    monkeypatch.setattr(pacing, "TURN", -1)
    order = []

    async def work(name):
        async for _ in pacing.paced(range(5)):
            order.append(name)  # noqa: PERF401

    async with trio.open_nursery() as tasks:
        tasks.start_soon(work, "a")
        tasks.start_soon(work, "b")
    assert {*order[:3]} == {"a", "b"}
