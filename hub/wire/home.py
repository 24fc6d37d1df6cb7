"""Where Roost keeps its state, and how its processes find each other there.

Paths are plain strings, because importing pathlib would add a fifth to every command's run time.
"""

import json
import os
import socket
from collections.abc import Callable
from contextlib import suppress

from hub.wire.system import USER_STATE


class Home:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder or _state_folder()
        self.log = self.path("roost.log")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def create(self) -> None:
        os.makedirs(os.path.dirname(self.folder), 0o700, exist_ok=True)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if os.stat(self.folder).st_uid != os.getuid():
            raise PermissionError(f"{self.folder} belongs to another user")
        os.chmod(self.folder, 0o700)

    # A process is "daemon" or "keeper". Each holds a lock for as long as it lives, and listens on a socket.

    def holder(self, process: str) -> dict[str, int | str] | None:
        """The `pid` and `version` of a process, if it is running."""
        with suppress(FileNotFoundError), open(self.path(f"{process}.lock"), "r+") as lock:
            try:
                os.lockf(lock.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                with suppress(ValueError):  # It has the lock, and is about to write in it.
                    return dict(json.load(lock))
        return None

    def connect(self, process: str) -> socket.socket | None:
        connection = socket.socket(socket.AF_UNIX)
        try:
            self._at_socket(process, connection.connect)
        except (FileNotFoundError, ConnectionRefusedError):
            connection.close()
            return None
        return connection

    def listen(self, process: str) -> socket.socket:
        with suppress(FileNotFoundError):
            os.unlink(self.path(f"{process}.sock"))
        listener = socket.socket(socket.AF_UNIX)
        self._at_socket(process, listener.bind)
        os.chmod(self.path(f"{process}.sock"), 0o600)
        listener.listen(socket.SOMAXCONN)
        return listener

    def _at_socket(self, process: str, act: Callable[[str], None]) -> None:
        # A socket's address holds about 100 bytes, fewer than a folder's path may have.
        before = working_folder()
        os.chdir(self.folder)
        try:
            act(f"{process}.sock")
        finally:
            with suppress(OSError):
                os.chdir(before)

    @property
    def stopped(self) -> bool:
        """Whether the daemon was stopped on purpose. Only a person's command takes that back."""
        return os.path.exists(self.path("stopped"))

    @stopped.setter
    def stopped(self, stopped: bool) -> None:
        if stopped:
            os.close(os.open(self.path("stopped"), os.O_CREAT, 0o600))
        else:
            with suppress(FileNotFoundError):
                os.unlink(self.path("stopped"))


def chosen_home() -> str | None:
    """`ROOST_HOME`, which puts settings and state in one folder."""
    chosen = os.environ.get("ROOST_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else None


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # It was deleted under us. Commands that need it will say so.
        return os.environ.get("PWD", "/")


def _state_folder() -> str:
    # The client cannot afford to import platformdirs. A test holds the two to the same answer.
    if chosen := chosen_home():
        return os.path.join(chosen, "state")
    return os.path.join(os.environ.get("XDG_STATE_HOME", "").strip() or os.path.expanduser(USER_STATE), "roost")
