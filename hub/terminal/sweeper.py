"""Reading the terminals that nobody is looking at, in batches.

Waking up costs far more than taking in an agent's frame. So a hundred hidden spinners share one wake-up.
"""

import selectors
import time
from collections.abc import Callable
from contextlib import suppress

import outcome
import trio

from actors import Actor, Serve
from hub.terminal.io import TURN, keyboards

REST = 0.025  # The longest that hidden output waits.


class Sweeper(Actor):
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()

    async def serve(self, fd: int, take_turn: Callable[[], bool]) -> None:
        """Have `take_turn` called whenever `fd` is readable, until it returns False. What it raises is raised here."""
        finish, finished = trio.open_memory_channel[outcome.Outcome[bool]](1)
        self._selector.register(fd, selectors.EVENT_READ, (take_turn, finish))
        try:
            (await finished.receive()).unwrap()
        finally:
            with suppress(KeyError):
                self._selector.unregister(fd)

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while True:
                await trio.lowlevel.wait_readable(self._selector.fileno())
                await self._sweep()
                await trio.sleep(REST)

    async def _sweep(self) -> None:
        began = time.monotonic()
        for key, _ in self._selector.select(0):
            if time.monotonic() - began > TURN or keyboards.within(0):
                await trio.lowlevel.checkpoint()
                began = time.monotonic()
            if self._selector.get_map().get(key.fd) is key:
                take_turn, finish = key.data
                result = outcome.capture(take_turn)
                if not (isinstance(result, outcome.Value) and result.value):
                    self._selector.unregister(key.fd)
                    finish.send_nowait(result)
