"""A program for a pane. It prints what a test tells it to, and records what it reads from its raw terminal."""

import os
import select
import sys
import tty
from pathlib import Path


class Probe:
    def __init__(self, roost, name="probe", size=None, start=True):
        self.roost, self.name = roost, name
        self._orders, self._heard = roost.home / f"{name}.fifo", roost.home / f"{name}.heard"
        os.mkfifo(self._orders)
        self._heard.touch()
        self.command = [sys.executable, __file__, str(self._orders), str(self._heard)]
        if start:
            self.pid = roost.new(name, *self.command, size=size)["pid"]
            self.print("")  # Opening the pipe waits for the program, whose terminal is raw by then.

    def print(self, text):
        self._orders.write_bytes(text if isinstance(text, bytes) else text.encode())

    @property
    def heard(self):
        return self._heard.read_bytes()

    def hears(self, expected, window=None):
        """Wait until it has read this much in all, and check that it was exactly this."""
        from tests.support.roost import eventually

        (window.until if window else eventually)(lambda: len(self.heard) >= len(expected))
        assert self.heard == expected


def main(orders, heard):
    tty.setraw(0)
    orders = os.open(orders, os.O_RDWR)
    with Path(heard).open("ab", buffering=0) as log:
        while True:
            for fd in select.select([0, orders], [], [])[0]:
                data = os.read(fd, 1 << 16)
                (log if fd == 0 else sys.stdout.buffer).write(data)
                sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
