"""Supervisors: actors that start others in order, restart them by policy, and stop them in reverse."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import trio

from actors.actor import Actor, Down, Ref, Serve
from actors.errors import GaveUp, Killed, Refused
from actors.policy import Budget, Restart, Strategy

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Child:
    ref: Ref[Any]
    make: Callable[[], Actor]
    restart: Restart = Restart.PERMANENT
    # With a budget of its own, a child that keeps crashing is given up alone, and the supervisor carries on.
    budget: Budget | None = None
    # A task cannot be killed. After this long, the supervisor stops waiting for it and turns to the next.
    grace: float = 5


@dataclass(eq=False, slots=True)
class _Life:
    """One run of a child. It is shielded, so that cancelling the supervisor does not stop every child at once."""

    scope: trio.CancelScope = field(default_factory=lambda: trio.CancelScope(shield=True))
    settled: trio.Event = field(default_factory=trio.Event)  # It is ready, or it ended first.
    over: trio.Event = field(default_factory=trio.Event)
    ready: bool = False
    given_up: bool = False  # It overstayed its grace, and is not waited for again.
    error: Exception | None = None


@dataclass(eq=False, slots=True)
class _Slot:
    child: Child
    life: _Life | None = None
    due: float = math.inf  # When to start its next life.
    restarts: list[float] = field(default_factory=list)
    name: str = field(init=False)  # As it was added. An actor may rename itself.

    def __post_init__(self) -> None:
        self.name = self.child.ref.name


class Supervisor(Actor):
    def __init__(
        self,
        ref: Ref["Supervisor"],
        *children: Child,
        strategy: Strategy = Strategy.ONE_FOR_ONE,
        budget: Budget | None = None,
    ) -> None:
        self._names = {child.ref.name for child in children}
        if len(self._names) < len(children):
            raise ValueError(f"two children of {ref.name} share a name")
        self._ref, self._strategy, self._budget = ref, strategy, budget or Budget()
        self._slots = {child.ref: _Slot(child) for child in children}
        self._restarts: list[float] = []

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as self._tasks:
            try:
                self._ref.children = self._slots.keys()
                for slot in self._slots.values():
                    if error := (await self._start(slot)).error:
                        raise error
                await serve()
            finally:
                with trio.CancelScope(shield=True):
                    await self._stop_all()

    async def add(self, child: Child) -> None:
        if child.ref.name in self._names:
            raise Refused(f"{self._ref.name} already has a child named {child.ref.name}")
        self._names.add(child.ref.name)
        self._slots[child.ref] = slot = _Slot(child)
        await self._start(slot)

    async def remove(self, ref: Ref[Any]) -> None:
        if slot := self._slots.get(ref):
            await self._stop(slot, restarting=False)

    async def kill(self, ref: Ref[Any]) -> None:
        """End a child's present life as a crash would: its restart policy applies, and its budget pays."""
        slot = self._slots.get(ref)
        if not slot or not slot.life or slot.life.over.is_set():
            raise Refused(f"{self._ref.name} has no running child named {ref.name}")
        life = slot.life
        life.error = Killed(f"{ref.name} was killed")
        await self._end_life(slot, life)
        await self._ended(slot, life)

    async def _start(self, slot: _Slot) -> _Life:
        slot.life = life = _Life()
        slot.due, slot.child.ref.state = math.inf, "starting"
        self._tasks.start_soon(self._live, slot, life, name=slot.child.ref.name)
        if self._strategy is not Strategy.POOL:
            await life.settled.wait()
        return life

    async def _live(self, slot: _Slot, life: _Life) -> None:
        async def serve() -> NoReturn:
            life.ready = True
            life.settled.set()
            await slot.child.ref.serve(actor)

        with life.scope:
            try:
                actor = slot.child.make()
                await actor.run(serve)
            except Exception as error:
                life.error = error
        life.settled.set()
        life.over.set()
        try:
            if slot.life is life:
                await self._ref.tell(Supervisor._ended, slot, life)
        finally:
            # Tracebacks are slow to format. After the mailbox, those of a mass crash come one to a turn of the loop.
            if life.error:
                log.error("%s crashed", slot.child.ref.name, exc_info=life.error)

    async def _ended(self, slot: _Slot, life: _Life) -> None:
        if slot.life is not life:
            return  # It was stopped along with a sibling while this message waited.
        child, now = slot.child, trio.current_time()
        wait = None
        if child.restart.applies(crashed=life.error is not None):
            budget, restarts = (child.budget, slot.restarts) if child.budget else (self._budget, self._restarts)
            restarts[:] = budget.recent(restarts, now)
            wait = budget.wait(len(restarts))
            restarts.append(now)
            if wait is None and not child.budget:
                raise GaveUp(f"{self._ref.name} gave up on {child.ref.name}") from life.error
        if wait is None:
            await self._stop(slot, restarting=False)
            return
        group = self._strategy.affected(self._slots.values(), slot)
        for other in reversed(group):
            other.due = now + wait
            await self._stop(other, restarting=other.child.restart is not Restart.TEMPORARY)
        # The wait is a task of its own, so that the supervisor still takes messages.
        self._tasks.start_soon(self._restart_at, now + wait, group)

    async def _restart_at(self, due: float, group: list[_Slot]) -> None:
        await trio.sleep_until(due)
        await self._ref.tell(Supervisor._restart_due, group)

    async def _restart_due(self, group: list[_Slot]) -> None:
        for slot in [slot for slot in group if slot.due <= trio.current_time()]:
            slot.child.ref.restarts += 1
            life = await self._start(slot)
            if life.over.is_set() and not life.ready:
                await self._ended(slot, life)
                if slot.child.ref in self._slots and self._strategy is not Strategy.ONE_FOR_ONE:
                    return  # Those after it depend on it, and now wait for its next try.

    async def _stop(self, slot: _Slot, *, restarting: bool) -> None:
        life, slot.life = slot.life, None
        if life:
            await self._end_life(slot, life)
        slot.child.ref.went_down(Down(life.error if life else None, restarting))
        if not restarting:
            self._forget(slot)

    async def _end_life(self, slot: _Slot, life: _Life) -> None:
        if life.given_up:
            return
        life.scope.cancel()
        with trio.move_on_after(slot.child.grace) as patience:
            await life.over.wait()
        if patience.cancelled_caught:
            life.given_up = True
            log.error("%s did not stop within %g s", slot.child.ref.name, slot.child.grace)

    async def _stop_all(self) -> None:
        if self._strategy is Strategy.POOL:
            for slot in self._slots.values():
                if slot.life:
                    slot.life.scope.cancel()
        for slot in reversed(list(self._slots.values())):
            await self._stop(slot, restarting=False)

    def _forget(self, slot: _Slot) -> None:
        slot.due = math.inf  # A timer for its restart may still be running.
        del self._slots[slot.child.ref]
        self._names.remove(slot.name)


async def run_tree(
    ref: Ref[Supervisor], root: Supervisor, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """Run a root supervisor until it is cancelled or gives up."""

    async def serve() -> NoReturn:
        task_status.started()
        await ref.serve(root)

    try:
        await root.run(serve)
    finally:
        ref.went_down(Down(None, restarting=False))
