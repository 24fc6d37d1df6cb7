"""Waiting by the wall clock."""

import time
from collections.abc import Callable

import trio

LONGEST_NAP = 30


async def sleep_until(instant: float, clock: Callable[[], float] = time.time) -> None:
    """Sleep until a Unix time, in naps: trio's clock stands still while the machine is suspended."""
    await trio.lowlevel.checkpoint()
    while (left := instant - clock()) > 0:  # noqa: ASYNC110
        await trio.sleep(min(left, LONGEST_NAP))
