"""Slots on their way to the foreman. Those that come together are claimed in one transaction."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import trio

from actors import Refused, Wakeup
from hub.store.jobs import RunRecord

BATCH = 250  # The loop is held while one is prepared, and the disk is synced once for each.


@dataclass
class Claim:
    job: str
    runs: list[RunRecord]  # One for each slot, the oldest first.
    answered: trio.Event = field(default_factory=trio.Event)
    refusal: Refused | None = None


class Claims:
    def __init__(self) -> None:
        self._waiting: list[Claim] = []
        self._added = Wakeup()

    async def make(self, job: str, runs: list[RunRecord]) -> None:
        """Afterwards, the job's record tells which slots are claimed."""
        self._waiting.append(claim := Claim(job, runs))
        self._added.set()
        await claim.answered.wait()
        if claim.refusal:
            raise Refused(str(claim.refusal))

    async def pass_on(
        self, store: Callable[[Sequence[Claim]], Awaitable[object]], start: Callable[[], Awaitable[object]]
    ) -> None:
        """Every slot is stored before any run is started, since starting one takes longer than storing hundreds."""
        async with trio.open_nursery() as tasks:
            while True:
                await self._added.wait()
                passed: list[Claim] = []
                while batch := self._waiting[:BATCH]:
                    del self._waiting[:BATCH]
                    passed += batch
                    try:
                        await store(batch)
                    except Refused as refusal:
                        for claim in batch:
                            claim.refusal = refusal
                tasks.start_soon(_answer, passed)
                await start()


async def _answer(claims: list[Claim]) -> None:
    for claim in claims:
        claim.answered.set()
        await trio.lowlevel.checkpoint()  # All woken in one turn of the loop, they would hold up typing.
