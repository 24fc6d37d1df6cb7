"""Writing to a terminal without ever waiting for it, and putting typing ahead of output."""

import math
import os
import selectors
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from actors import Wakeup

TURN = 0.001  # How long reading may go on before the loop's other tasks get a turn.


class Outlet:
    """Bytes for a non-blocking descriptor, in order. Writers bound the backlog, each by its own rule."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.backlog = bytearray()
        self.drained = Wakeup()
        self._blocked = Wakeup()

    def write(self, data: bytes) -> None:
        written = 0 if self.backlog else self._write(data)
        if written < len(data):
            self.backlog += data[written:]
            self._blocked.set()

    async def run(self) -> None:
        while True:
            await self._blocked.wait()
            while self.backlog:
                await trio.lowlevel.wait_writable(self._fd)
                del self.backlog[: self._write(self.backlog[: 1 << 16])]
            self.drained.set()

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:  # The other side has gone, as whoever reads from it will find.
            return len(data)


class Readiness:
    """Asks the kernel directly whether descriptors are readable, for where a turn of the loop would cost too much."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self.used_at = -math.inf  # When a person last typed anywhere.

    @contextmanager
    def of(self, fd: int) -> Iterator[None]:
        self._selector.register(fd, selectors.EVENT_READ)
        try:
            yield
        finally:
            self._selector.unregister(fd)

    def within(self, seconds: float) -> bool:
        return bool(self._selector.select(seconds))


# Every attached console's keyboard. A flood of output gives way as soon as one has a key waiting.
keyboards = Readiness()
