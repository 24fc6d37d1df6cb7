"""The task that drives a tree. All work whose size depends on the tree is done on a thread."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import trio

from actors import Wakeup
from schedules.trees.model import Burst, Watched
from schedules.trees.tree import Tree
from schedules.watching import REST, from_any_thread


async def watch_tree(
    watched: Watched,
    snapshot: Path,
    on_burst: Callable[[Burst], Awaitable[None]],
    on_trouble: Callable[[str], None],
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Call `on_burst` with each burst of changes, one call at a time, until cancelled.

    Once started, no change is missed, even if this task or its process ends: the snapshot advances only after
    `on_burst` has returned. Before that, what prevents the watch is raised as `Refused`; afterwards it goes to
    `on_trouble`, which gets "" when it is over. A path that does not exist is such a trouble, and is waited for.
    """
    hinted, trouble = Wakeup(), ""
    # A limiter of its own, so that many large trees cannot take all the threads that the rest of the program shares.
    limiter = trio.CapacityLimiter(1)
    make = partial(Tree, watched, snapshot, from_any_thread(hinted.set), trio.from_thread.check_cancelled)
    tree = await trio.to_thread.run_sync(make, limiter=limiter)
    try:
        outcome = await trio.to_thread.run_sync(tree.arm, limiter=limiter)
        task_status.started()
        while True:
            if outcome.trouble != trouble:
                on_trouble(trouble := outcome.trouble)
            if outcome.burst:
                await on_burst(outcome.burst)
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(tree.settle, limiter=limiter)
            with trio.move_on_after(max(0, outcome.again - time.monotonic())):
                await trio.sleep(REST)
                await hinted.wait()
            outcome = await trio.to_thread.run_sync(tree.step, limiter=limiter)
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(tree.close, limiter=limiter)
