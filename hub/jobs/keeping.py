"""What is kept of runs, and for how long."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import trio

from actors import Refused
from hub.jobs.office import Office
from hub.runner import DIFF, LOG
from hub.settings.declared import KEEP_DAYS
from hub.store.store import Store

PRUNE_EVERY = 6 * 3600


def tidy(path: Path) -> None:
    """Leave of a run's folder only a log and a diff that hold something."""
    with suppress(OSError):
        for each in path.iterdir():
            if each.name not in (LOG, DIFF) or not each.stat().st_size:
                discard(each)
        path.rmdir()


def discard(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


async def keep_pruning(office: Office) -> None:
    while True:
        with suppress(Refused):
            before = time.time() - office.post.settings[KEEP_DAYS] * 86400
            for key in await office.services.store.ask(Store.prune_runs, before):
                await trio.to_thread.run_sync(discard, office.folder(key))
        await office.services.alarms.sleep_until(time.time() + PRUNE_EVERY)
