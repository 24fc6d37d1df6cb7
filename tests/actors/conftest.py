from contextlib import asynccontextmanager

import pytest
import trio

from actors import Actor, Child, Ref, Refused, Restart, Supervisor, run_tree


class Scripted(Actor):
    """A child that does as it is told, and writes its starts and stops in a shared diary."""

    def __init__(self, rig, name):
        self.rig, self.name, self.total = rig, name, 0

    async def run(self, serve):
        await trio.sleep(self.rig.start_takes.get(self.name, 0))
        if self.rig.failed_starts.get(self.name):
            self.rig.failed_starts[self.name] -= 1
            raise OSError("cannot start")
        self.rig.note(f"+{self.name}")
        try:
            with trio.CancelScope() as self.life:
                await serve()
        finally:
            with trio.CancelScope(shield=True):
                await trio.sleep(self.rig.stop_takes.get(self.name, 0))
            self.rig.note(f"-{self.name}")
            if self.name in self.rig.crash_on_stop:
                self.rig.crash_on_stop.remove(self.name)
                raise OSError("cannot stop")

    async def add(self, amount, taking=0):
        await trio.sleep(taking)
        self.total += amount
        return self.total

    async def refuse(self):
        raise Refused("no")

    async def crash(self):
        raise ZeroDivisionError

    async def finish(self):
        self.life.cancel()

    async def ask_self(self):
        await self.rig.refs[self.name].ask(Scripted.add, 1)


class Rig:
    Scripted = Scripted

    def __init__(self):
        self.root, self.refs = Ref("root"), {}
        self.diary, self.times = [], []
        self.start_takes, self.stop_takes, self.failed_starts, self.crash_on_stop = {}, {}, {}, set()

    def note(self, entry):
        self.diary.append(entry)
        self.times.append(trio.current_time())

    def child(self, name, restart=Restart.PERMANENT, capacity=8, **options):
        self.refs[name] = Ref(name, capacity)
        return Child(self.refs[name], lambda: Scripted(self, name), restart, **options)

    @asynccontextmanager
    async def tree(self, *children, **policy):
        async with trio.open_nursery() as nursery:
            await nursery.start(run_tree, self.root, Supervisor(self.root, *children, **policy))
            yield
            nursery.cancel_scope.cancel()

    async def do(self, name, action, then=10):
        """Tell a child to do something, and return what was written in the diary in the time that follows."""
        before = len(self.diary)
        await self.refs[name].tell(getattr(Scripted, action))
        await trio.sleep(then)
        return " ".join(self.diary[before:])


@pytest.fixture
def rig():
    return Rig()
