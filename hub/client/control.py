"""`roost daemon ACTION`, which runs in the calling process."""

import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from hub.client import lifecycle
from hub.client.call import call
from hub.wire import VERSION
from hub.wire.home import Home

LOG_LINES = 200


def status(home: Home, as_json: bool) -> int:
    daemon, keeper = home.holder("daemon") or {}, home.holder("keeper") or {}
    if as_json:
        print(json.dumps({"pid": daemon.get("pid"), "keeper_pid": keeper.get("pid"), "version": daemon.get("version")}))
        return 0
    print(f"daemon  running, pid {daemon['pid']}, version {daemon['version']}" if daemon else "daemon  not running")
    print(f"keeper  running, pid {keeper['pid']}" if keeper else "keeper  not running")
    if daemon and daemon["version"] != VERSION:
        print(f"This command is version {VERSION}. `roost daemon restart` upgrades the daemon, and ends no session.")
    return 0


def start(home: Home, as_json: bool) -> int:
    return call(home, ["daemon", "start"]) or status(home, as_json)


def stop(home: Home, as_json: bool) -> int:
    if os.path.isdir(home.folder):
        home.stopped = True
        lifecycle.end(home, signal.SIGTERM)
    return status(home, as_json)


def restart(home: Home, as_json: bool) -> int:
    lifecycle.restart(home)
    return status(home, as_json)


def logs(home: Home, as_json: bool) -> int:
    lines = []
    with suppress(FileNotFoundError), open(home.log, errors="replace") as log:
        lines = log.readlines()[-LOG_LINES:]
    sys.stdout.write(json.dumps([line.rstrip("\n") for line in lines]) + "\n" if as_json else "".join(lines))
    return 0


def install(home: Home, as_json: bool) -> int:
    from hub.client import service

    return service.install(home, as_json)


def uninstall(home: Home, as_json: bool) -> int:
    from hub.client import service

    return service.uninstall(home, as_json)


ACTIONS: dict[str, Callable[[Home, bool], int]] = {
    run.__name__: run for run in (start, stop, restart, status, logs, install, uninstall)
}
