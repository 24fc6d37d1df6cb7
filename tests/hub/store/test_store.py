import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from msgspec.structs import replace

from actors import Child, Ref, Restart, Supervisor, run_tree
from hub.sessions.layout import Group, Layout, Split
from hub.store.records import SessionRecord
from hub.store.store import Store

SHELL = SessionRecord(id="aa", name="shell", harness="shell", cwd="/app", project="/app", size=(80, 24), created=1.5)
AGENT = SessionRecord(
    id="bb",
    name="révision",
    harness="claude",
    arguments=("--verbose",),
    model="opus",
    yolo=True,
    env_file="/app/.env",
    cwd="/app/caf\udce9",
    project="/app",
    size=(120, 40),
    created=2.5,
    phase="ended",
    pid=4321,
    code=-9,
    note="stopped",
    unseen=True,
)
CLOSED = replace(SHELL, id="cc", created=0.5, phase="closed", code=0)
LAYOUT = Layout(
    (Group(Split(False, ("aa", Split(True, ("bb", "cc"), (0.5, 0.5))), (0.25, 0.75)), "work"),), 30, "bb", True
)


@asynccontextmanager
async def opened(path):
    root, store = Ref("root"), Ref("store")
    async with trio.open_nursery() as tasks:
        await tasks.start(run_tree, root, Supervisor(root, Child(store, lambda: Store(path), Restart.PERMANENT)))
        yield store
        tasks.cancel_scope.cancel()


async def assert_whole(path):
    async with opened(path) as store:
        assert await store.ask(Store.open_sessions) == [SHELL, AGENT]
        assert await store.ask(Store.closed_sessions) == [CLOSED]
        assert await store.ask(Store.document, "layout", Layout()) == LAYOUT


async def test_what_was_saved_last_outlives_the_store(tmp_path):
    async with opened(tmp_path / "roost.db") as store:
        assert await store.ask(Store.document, "layout", Layout()) == Layout()
        for record in (replace(CLOSED, phase="running"), AGENT, SHELL, CLOSED, replace(SHELL, id="dd")):
            await store.ask(Store.save_session, record)
        await store.ask(Store.delete_session, "dd")
        await store.ask(Store.save_document, "layout", LAYOUT)
    await assert_whole(tmp_path / "roost.db")


async def test_a_name_finds_its_newest_session_and_an_id_its_own(tmp_path):
    async with opened(tmp_path / "roost.db") as store:
        for record in (SHELL, CLOSED):
            await store.ask(Store.save_session, record)
        assert [await store.ask(Store.find_session, name) for name in ("shell", "cc", "%")] == [SHELL, CLOSED, None]


async def test_a_store_of_version_1_opens_whole(tmp_path):
    """People have such files. If this fails, add a migration; never write the fixture again."""
    await assert_whole(shutil.copyfile(Path(__file__).with_name("version-1.db"), tmp_path / "roost.db"))
