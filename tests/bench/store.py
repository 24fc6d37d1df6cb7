"""Filling a Roost through its store, where the commands would take many minutes."""

import trio

from actors import Child, Ref, Supervisor, run_tree
from hub.store.store import Store


def save(hub, method, *arguments):
    async def ask():
        root, store = Ref("root"), Ref("store")
        async with trio.open_nursery() as tasks:
            child = Child(store, lambda: Store(hub.state / "state" / "roost.db"))
            await tasks.start(run_tree, root, Supervisor(root, child))
            await store.ask(method, *arguments)
            tasks.cancel_scope.cancel()

    hub.run("daemon", "start")
    hub.run("daemon", "stop")
    trio.run(ask)
    hub.run("daemon", "start")
