"""A signal for things that merge, such as redraws."""

import trio


class Wakeup:
    """However often it is set, the one task that waits on it wakes once, and then looks at what is current."""

    def __init__(self) -> None:
        self._event = trio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self) -> None:
        await self._event.wait()
        self._event = trio.Event()
