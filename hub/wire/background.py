"""How the daemon and the keeper are started, and how each becomes the only one of its kind.

The process forks at once, so its starter has no child to reap. Its standard error stays open until it is ready:
silence and then end-of-file mean success, or that another won the race, and any text is the reason for a failure.
"""

import json
import os
import signal
import socket
import sys

from hub.wire import VERSION
from hub.wire.home import Home, chosen_home


def command(process: str) -> list[str]:
    # -P: a `hub` folder in the caller's project must not be taken for ours.
    return [sys.executable, "-P", "-m", f"hub.{process}"]


def become(process: str, home: Home) -> socket.socket:
    """Leave the starter behind and return the listening socket, or exit if such a process already runs."""
    if os.fork():
        os._exit(0)
    os.setsid()
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.umask(0o077)
    if chosen := chosen_home():
        os.environ["ROOST_HOME"] = chosen
    os.chdir(home.folder)
    # A POSIX lock, because it ends with its process and a forked child does not inherit it.
    lock = os.open(home.path(f"{process}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        os.lockf(lock, os.F_TLOCK, 0)
    except (BlockingIOError, PermissionError):
        sys.exit(0)
    os.ftruncate(lock, 0)
    listener = home.listen(process)
    os.write(lock, json.dumps({"pid": os.getpid(), "version": VERSION}).encode())
    return listener


def report_ready(home: Home) -> None:
    """Let go of the starter. From here on, even a crash that Python cannot catch is written in the log."""
    log = os.open(home.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
