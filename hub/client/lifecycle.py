"""Reaching, starting and ending the daemon. Locks and signals do this, so it works across versions."""

import os
import signal
import time
from contextlib import suppress

from hub.client.errors import Failed
from hub.wire import background
from hub.wire.frames import Link
from hub.wire.home import Home

PATIENCE = 20
RETRY_EVERY = 0.02
HEAD_START = 5  # For the keeper or `daemon restart`, which know better which daemon to start.


def connect(home: Home, *, asked: bool) -> Link:
    """Connect to the daemon, starting it if need be. Unless a person `asked`, a deliberate stop is respected."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < PATIENCE:
        try:
            if not home.stopped and (connection := home.connect("daemon")):
                return Link(connection)
            if home.stopped and not asked:
                raise Failed("the daemon was stopped; `roost` or `roost daemon start` brings it back")
            if not home.holder("daemon") and (asked or waited > HEAD_START):
                _start(home)
                continue
        except OSError as error:
            raise Failed(f"cannot use {home.folder}: {error.strerror or error}; fix it, or set ROOST_HOME") from None
        time.sleep(RETRY_EVERY)
    raise Failed("the daemon does not answer; see `roost daemon logs`, then try `roost daemon restart`")


def _start(home: Home) -> None:
    import subprocess

    home.create()
    home.stopped = False
    quiet = subprocess.DEVNULL
    started = subprocess.run(background.command("daemon"), stdin=quiet, stdout=quiet, stderr=subprocess.PIPE)
    if complaint := started.stderr.decode(errors="replace").strip():
        raise Failed(f"the daemon could not start: {complaint.splitlines()[-1]}")


def end(home: Home, how: signal.Signals | None) -> None:
    """Signal the daemon and wait until it has gone. One that hangs is killed, which costs no session anything."""
    daemon = home.holder("daemon")
    for number in (how, signal.SIGKILL):
        if daemon and number:
            with suppress(ProcessLookupError):
                os.kill(int(daemon["pid"]), number)
        if wait_until_gone(home, "daemon", daemon):
            return


def wait_until_gone(home: Home, process: str, holder: dict[str, int | str] | None) -> bool:
    deadline = time.monotonic() + PATIENCE / 2
    while holder and home.holder(process) == holder:
        if time.monotonic() > deadline:
            return False
        time.sleep(RETRY_EVERY)
    return True


def restart(home: Home) -> None:
    end(home, signal.SIGHUP)
    connect(home, asked=True).close()
