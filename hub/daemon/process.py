"""The daemon as a process: its limits, its log, and the signals that end it."""

import faulthandler
import gc
import logging
import os
import resource
import signal
import socket
import sys
from contextlib import suppress

import trio

from actors import ActorStopped, NoReply, run_tree
from hub.daemon.tree import tree
from hub.sessions.environment import outside_any_session
from hub.sessions.keeper_link import KeeperLink
from hub.sessions.services import Services
from hub.settings.file import SettingsFile
from hub.wire import VERSION, background
from hub.wire.home import Home

log = logging.getLogger(__name__)

OPEN_FILES = 10240  # A session takes four.
LARGEST_LOG = 5 << 20


def main(home: Home, listener: socket.socket) -> str | None:
    """Return the reason if it failed."""
    for name in os.environ.keys() - outside_any_session(os.environ).keys():
        del os.environ[name]
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
    sys.setswitchinterval(0.0005)  # How long a key may wait behind a thread that is running Python.
    _open_log(home)
    gc.freeze()
    try:
        trio.run(_serve, Services(home, SettingsFile()), listener)
    except Exception as error:
        log.exception("the daemon failed")
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return str(error) or repr(error)
    return None


def _open_log(home: Home) -> None:
    with suppress(FileNotFoundError):
        if os.path.getsize(home.log) > LARGEST_LOG:
            os.replace(home.log, f"{home.log}.old")
    logging.basicConfig(
        filename=home.log, level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", errors="backslashreplace"
    )
    faulthandler.enable()


async def _serve(services: Services, listener: socket.socket) -> None:
    async with trio.open_nursery() as tasks:
        await tasks.start(_stop_on_signals, services)
        await tasks.start(run_tree, services.root, tree(services, trio.socket.from_stdlib_socket(listener)))
        background.report_ready(services.home)
        log.info("daemon %d is ready, version %s", os.getpid(), VERSION)
        await services.stopping.wait()
        with suppress(ActorStopped, NoReply):
            await services.keeper.ask(KeeperLink.goodbye, timeout=2)
        tasks.cancel_scope.cancel()
    log.info("daemon %d has stopped", os.getpid())


async def _stop_on_signals(services: Services, task_status: trio.TaskStatus[None]) -> None:
    """SIGTERM is a deliberate stop. SIGHUP makes way for another daemon, which its sender starts."""
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        task_status.started()
        async for number in signals:
            if number != signal.SIGHUP:
                with suppress(OSError):
                    services.home.stopped = True
            services.stopping.set()
