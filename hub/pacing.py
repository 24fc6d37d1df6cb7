"""Long work on the daemon's loop, done in turns that are short enough for typing to get through."""

import json
import time
from collections.abc import AsyncIterator, Iterable
from typing import Generic, TypeVar

import trio

T = TypeVar("T")

TURN = 0.001  # Seconds.
ENCODED_AT_A_TIME = 100


class paced(Generic[T]):  # noqa: N801 (it is used as `enumerate` is)
    """Items for `async for`. They must not change meanwhile."""

    def __init__(self, items: Iterable[T]) -> None:
        self._items, self._turn_ends = iter(items), time.perf_counter() + TURN

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        if time.perf_counter() > self._turn_ends:
            await trio.lowlevel.checkpoint()
            self._turn_ends = time.perf_counter() + TURN
        try:
            return next(self._items)
        except StopIteration:
            raise StopAsyncIteration from None


async def json_pieces(data: object) -> list[str]:
    """What `json.dumps` gives, which even on a thread would hold the interpreter's lock throughout."""
    pieces: list[str] = []
    if isinstance(data, dict) and data and all(isinstance(key, str) for key in data):
        async for key, value in paced(data.items()):
            pieces += (", " if pieces else "{", json.dumps(key), ": ", *await json_pieces(value))
        return [*pieces, "}"]
    if isinstance(data, list) and len(data) > ENCODED_AT_A_TIME:
        async for at in paced(range(0, len(data), ENCODED_AT_A_TIME)):
            pieces += (", " if pieces else "[", json.dumps(data[at : at + ENCODED_AT_A_TIME])[1:-1])
        return [*pieces, "]"]
    return [json.dumps(data)]
