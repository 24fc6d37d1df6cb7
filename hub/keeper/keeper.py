"""The keeper's loop.

    daemon to keeper                          keeper to daemon
    hello   how to start a daemon             program  one for each that it holds, with the master; then `ready`
    spawn   id, argv, cwd, env, size          program, or `failed` with the reason
    adopt   a dead keeper's program           -
    release id: close its master              -
    hold    a job's environment, or none      held     one for each, before `ready`
    goodbye do not bring this daemon back     exited   id and code, which is None for an adopted program

The keeper never reads a terminal. While no daemon does, programs block once the kernel's buffer is full.
"""

import os
import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from hub.keeper.spawn import spawn
from hub.wire.frames import Frame, Link
from hub.wire.home import Home
from hub.wire.system import watch_exit

LOOK_FOR_DAEMON_EVERY = 0.25
STEADY_AFTER = 30  # A daemon that lived this long was not in a crash loop.


@dataclass
class Program:
    pid: int
    master: int
    env: dict[str, str]  # Held for the next daemon, because it must never be written to disk.
    ended: bool = False
    code: int | None = None


class Keeper:
    def __init__(self, home: Home, listener: socket.socket) -> None:
        self._home, self._listener = home, listener
        self._selector = selectors.DefaultSelector()
        self._programs: dict[str, Program] = {}
        self._held: dict[str, dict[str, str]] = {}  # Jobs' environments, which must never be written to disk.
        self._daemon: Link | None = None
        self._hello: Frame | None = None
        self._connected_at = 0.0
        self._delay = 0.0
        self._revive_at: float | None = None

    def run(self) -> None:
        signals, alarm = socket.socketpair()
        alarm.setblocking(False)
        signal.set_wakeup_fd(alarm.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._watch(signals, partial(self._reap, signals))
        self._watch(self._listener, self._accept)
        ready = self._selector.select(STEADY_AFTER)  # Its daemon may die before it connects.
        while ready or self._daemon or self._programs or self._held or self._revive_at:
            for key, _ in ready:
                if self._selector.get_map().get(key.fd) is key:
                    key.data()
            self._revive()
            needed = self._daemon or self._programs or self._held
            ready = self._selector.select(LOOK_FOR_DAEMON_EVERY if self._revive_at else None if needed else 0)

    def _watch(self, source: Any, handler: Callable[[], None]) -> None:
        self._selector.register(source, selectors.EVENT_READ, handler)

    # The daemon

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        self._drop_daemon()
        self._daemon, self._connected_at, self._revive_at = Link(connection), time.monotonic(), None
        self._watch(connection, partial(self._receive, self._daemon))

    def _receive(self, daemon: Link) -> None:
        try:
            frames = daemon.receive()
        except ConnectionError:
            self._drop_daemon()
            return
        for frame in frames:
            match frame["op"]:
                case "hello":
                    self._greet(frame)
                case "spawn":
                    self._spawn(frame)
                case "adopt":
                    self._adopt(frame)
                case "release" if frame["id"] in self._programs:
                    os.close(self._programs.pop(frame["id"]).master)
                case "hold" if frame["env"] is None:
                    self._held.pop(frame["id"], None)
                case "hold":
                    self._held[frame["id"]] = frame["env"]
                case "goodbye":
                    self._hello = None

    def _send(self, frame: Frame, fd: int | None = None) -> None:
        if self._daemon:
            with suppress(OSError):  # Reading will find that it has gone.
                self._daemon.send(frame, fd)

    def _greet(self, hello: Frame) -> None:
        self._hello = hello
        for key in self._programs:
            self._describe(key)
        for key, env in self._held.items():
            self._send({"op": "held", "id": key, "env": env})
        self._send({"op": "ready", "pid": os.getpid()})

    def _drop_daemon(self) -> None:
        if not self._daemon:
            return
        self._selector.unregister(self._daemon.socket)
        self._daemon.close()
        self._daemon = None
        steady = time.monotonic() - self._connected_at > STEADY_AFTER
        self._delay = 0 if steady else min(self._delay * 2 + 0.05, 2)
        self._revive_at = time.monotonic() + self._delay

    def _revive(self) -> None:
        if not self._revive_at:
            return
        if not self._hello or self._home.stopped or not os.path.isdir(self._home.folder):
            self._revive_at = None
        elif time.monotonic() >= self._revive_at and not self._home.holder("daemon"):
            with suppress(OSError):  # Roost may be halfway through an upgrade.
                subprocess.run(self._hello["argv"], env=self._hello["env"], stdin=subprocess.DEVNULL, check=False)
            self._delay = min(self._delay * 2 + 0.5, 60)
            self._revive_at = time.monotonic() + self._delay

    # Programs

    def _describe(self, key: str) -> None:
        program = self._programs[key]
        self._send({"op": "program", "id": key, "pid": program.pid, "env": program.env}, program.master)
        if program.ended:
            self._send({"op": "exited", "id": key, "code": program.code})

    def _spawn(self, order: Frame) -> None:
        try:
            pid, master = spawn(order)
        except Exception as error:  # Whatever went wrong with one program, the others need their keeper.
            self._send({"op": "failed", "id": order["id"], "reason": getattr(error, "strerror", None) or str(error)})
            return
        self._programs[order["id"]] = Program(pid, master, order["env"])
        self._describe(order["id"])

    def _adopt(self, frame: Frame) -> None:
        self._programs[frame["id"]] = Program(frame["pid"], frame["fd"], frame["env"])
        if frame["ended"]:
            self._exited(frame["pid"], frame["code"])
            return
        try:
            watch = watch_exit(frame["pid"])
        except ProcessLookupError:
            self._exited(frame["pid"], None)
            return
        except OSError:  # Before Linux 5.3. Its end goes unnoticed, which is better than no keeper.
            return

        def ended() -> None:
            self._selector.unregister(watch)
            watch.close()
            self._exited(frame["pid"], None)

        self._watch(watch, ended)

    def _reap(self, signals: socket.socket) -> None:
        signals.recv(4096)
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self._exited(child[0], os.waitstatus_to_exitcode(child[1]))

    def _exited(self, pid: int, code: int | None) -> None:
        for key, program in self._programs.items():
            if program.pid == pid and not program.ended:
                program.ended, program.code = True, code
                self._send({"op": "exited", "id": key, "code": code})
