import math
from collections import Counter

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from schedules.clock import BATCH, LONGEST_NAP, Alarms


class Bedroom:
    """Alarms on a wall clock that can be set, with a record of who woke when and of each look at the clock."""

    def __init__(self):
        self.offset, self.looks, self.woken = 0, set(), []
        self.alarms = Alarms(self.clock)

    def clock(self):
        self.looks.add(trio.current_time())
        return trio.current_time() + self.offset

    async def run(self):
        await self.alarms.run(trio.sleep_forever)

    async def sleep(self, instant):
        await self.alarms.sleep_until(instant)
        self.woken.append((instant, trio.current_time()))


@pytest.fixture
def room():
    return Bedroom()


async def test_each_sleeper_wakes_at_its_instant_whatever_the_order_of_arrival(room, nursery, autojump_clock):
    nursery.start_soon(room.run)
    for instant in (100, 7, math.inf, 45, -5):
        nursery.start_soon(room.sleep, instant)
        await wait_all_tasks_blocked()
    await trio.sleep(200)
    assert room.woken == [(-5, 0), (7, 7), (45, 45), (100, 100)]


@pytest.mark.parametrize(("jump", "woken"), [(7200, 120), (-1000, 4600)])
async def test_sleepers_follow_the_wall_clock_when_it_jumps(room, nursery, autojump_clock, jump, woken):
    nursery.start_soon(room.run)
    nursery.start_soon(room.sleep, 3600)
    await trio.sleep(100)
    room.offset = jump
    await trio.sleep(5000)
    assert room.woken == [(3600, woken)]


async def test_many_sleepers_share_each_nap_and_leave_nothing_when_cancelled(room, nursery, autojump_clock):
    nursery.start_soon(room.run)
    with trio.move_on_after(3 * LONGEST_NAP + 1):
        async with trio.open_nursery() as sleepers:
            for number in range(1000):
                sleepers.start_soon(room.sleep, 5000 + number)
                await trio.sleep(0.001)
    assert len([at for at in room.looks if 2 < at < trio.current_time()]) == 3
    await wait_all_tasks_blocked()
    room.looks.clear()
    await trio.sleep(10_000)
    assert (room.looks, room.woken, room.alarms._heap) == (set(), [], [])


async def test_cancelled_sleepers_do_not_pile_up_behind_one_that_stays(room, nursery, autojump_clock):
    nursery.start_soon(room.run)
    nursery.start_soon(room.sleep, 500)
    for _ in range(100):
        with trio.move_on_after(1):
            await room.sleep(9000)
    assert len(room.alarms._heap) <= 2
    await trio.sleep(500)
    assert room.woken == [(500, 500)]


async def test_sleepers_outlast_a_restart(room, nursery, autojump_clock):
    nursery.start_soon(room.sleep, 15)
    nursery.start_soon(room.sleep, 40)
    with trio.move_on_after(10):
        await room.run()
    await trio.sleep(10)
    nursery.start_soon(room.run)
    await trio.sleep(100)
    assert room.woken == [(15, 20), (40, 40)]


async def test_sleepers_due_together_leave_turns_for_other_tasks(room, nursery, autojump_clock):
    nursery.start_soon(room.run)
    for _ in range(1000):
        nursery.start_soon(room.sleep, 5)
    await trio.sleep(5)
    turns, turn = Counter(), 0
    while turns.total() < 1000:
        turns[turn := turn + 1] = len(room.woken) - turns.total()
        await trio.lowlevel.checkpoint()
    assert max(turns.values()) <= 2 * BATCH
