"""The outer terminal: a PTY that the benchmark drains.

An emulator reads along only while a client starts, to answer its queries. Measurements look at raw bytes, so that the
terminal is never the slowest part.
"""

import os
import select
import signal
import termios
import time
from contextlib import chdir

from pyghostty import Terminal as Emulator

from tests.support.window import DARK

COLS, ROWS = 200, 50


class Terminal:
    def __init__(self, argv, env, cwd, rows=ROWS):
        # The slave stays open here, because the master reads as closed until the child has opened its own copy.
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (rows, COLS))
        self.emulator = Emulator(COLS, rows, fg=DARK[0], bg=DARK[1])
        self.emulator.on_reply(self.send)
        # A session leader that opens a terminal by name makes it its controlling one.
        streams = [(os.POSIX_SPAWN_OPEN, fd, os.ttyname(self.slave), os.O_RDWR, 0) for fd in (0, 1, 2)]
        with chdir(cwd):
            self.started = time.perf_counter()
            # Not pexpect: its fork of this large process would be timed as part of the client's start.
            self.pid = os.posix_spawn(argv[0], argv, env, file_actions=streams, setsid=True)

    def send(self, keys):
        os.write(self.master, keys)

    def read(self, timeout):
        ready, _, _ = select.select([self.master], [], [], max(timeout, 0))
        return os.read(self.master, 65536) if ready else b""

    def until(self, marker, timeout=120, answer=False):
        """Read up to `marker`, and return the moment at which it arrived."""
        deadline = time.perf_counter() + timeout
        tail = b""
        while marker not in tail:
            assert time.perf_counter() < deadline, f"{marker!r} never arrived; the last output was {tail[-500:]!r}"
            data = self.read(1)
            if answer and data:
                self.emulator.feed(data)
            tail = tail[-500:] + data
        return time.perf_counter()

    def drain(self, seconds):
        """Return what arrives in that time."""
        deadline = time.perf_counter() + seconds
        output = bytearray()
        while (left := deadline - time.perf_counter()) > 0:
            output += self.read(left)
        return output

    def greet(self, marker):
        """Wait for a client's first frame, then answer the queries that follow it."""
        self.until(marker, timeout=30, answer=True)
        for _ in range(10):
            if data := self.drain(0.05):
                self.emulator.feed(bytes(data))

    def close(self):
        os.close(self.master)
        os.close(self.slave)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
