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


async def paced_json(data: object) -> str:
    """The same as `json.dumps`, which even on a thread would hold the interpreter's lock throughout."""
    if isinstance(data, dict) and all(isinstance(key, str) for key in data):
        pairs = [f"{json.dumps(key)}: {await paced_json(value)}" async for key, value in paced(data.items())]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(data, list) and len(data) > ENCODED_AT_A_TIME:
        starts = paced(range(0, len(data), ENCODED_AT_A_TIME))
        return f"[{', '.join([json.dumps(data[at : at + ENCODED_AT_A_TIME])[1:-1] async for at in starts])}]"
    return json.dumps(data)
