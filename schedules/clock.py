"""Waiting by the wall clock.

Every wait is a series of naps: trio's clock stands still while the machine is suspended, and ignores a clock being set.
"""

import heapq
import itertools
import math
import time
from collections.abc import Callable

import trio

from actors import Actor, Serve, Wakeup

LONGEST_NAP = 30
BATCH = 32  # Sleepers woken in one turn of the loop, so that thousands due together do not hold up typing.


async def sleep_until(instant: float, clock: Callable[[], float] = time.time) -> None:
    """Sleep until a Unix time. Each caller takes its own naps; where there are many, use `Alarms`."""
    await trio.lowlevel.checkpoint()
    while (left := instant - clock()) > 0:  # noqa: ASYNC110
        await trio.sleep(min(left, LONGEST_NAP))


class Alarms(Actor):
    """One series of naps for any number of sleepers. Restart the same instance, and none of them is lost."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._tickets = itertools.count()
        self._sleepers: dict[int, trio.Event] = {}
        self._heap: list[tuple[float, int]] = []  # Instants and tickets, among them those of cancelled sleepers.
        self._replan = Wakeup()

    async def sleep_until(self, instant: float) -> None:
        """Sleep until a Unix time. One that has passed needs no alarm, and returns at once."""
        if not instant > self._clock():
            await trio.lowlevel.checkpoint()
            return
        ticket = next(self._tickets)
        self._sleepers[ticket] = rung = trio.Event()
        if instant < self._earliest():
            self._replan.set()
        heapq.heappush(self._heap, (instant, ticket))
        try:
            await rung.wait()
        finally:
            self._withdraw(ticket)

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while True:
                self._ring_batch()
                with trio.move_on_after(self._next_nap()):
                    await self._replan.wait()

    def _earliest(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def _next_nap(self) -> float:
        return max(0, min(self._earliest() - self._clock(), LONGEST_NAP)) if self._sleepers else math.inf

    def _ring_batch(self) -> None:
        now = self._clock()
        for _ in range(BATCH):
            if self._earliest() > now:
                return
            _, ticket = heapq.heappop(self._heap)
            if ticket in self._sleepers:
                self._sleepers.pop(ticket).set()

    def _withdraw(self, ticket: int) -> None:
        if self._sleepers.pop(ticket, None) is not None and not self._sleepers:
            self._replan.set()
        # A heap cannot give up one entry cheaply, so the cancelled ones go together once they are the majority.
        if len(self._heap) > 2 * len(self._sleepers):
            self._heap = [entry for entry in self._heap if entry[1] in self._sleepers]
            heapq.heapify(self._heap)
