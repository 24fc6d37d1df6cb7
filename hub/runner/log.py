"""A log that keeps its beginning and its end."""

from typing import BinaryIO

KEPT = 1 << 20  # Of each.


class Log:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._room = file, KEPT
        self._tail, self._dropped = bytearray(), 0

    def write(self, data: bytes) -> None:
        head, rest = data[: self._room], data[self._room :]
        self._room -= len(head)
        self._put(head)
        self._tail += rest
        if (over := len(self._tail) - KEPT) > 0:
            self._dropped += over
            del self._tail[:over]

    def say(self, text: str) -> None:
        self.write(text.encode(errors="replace"))

    def close(self) -> None:
        self._put(b"\n[%d bytes left out]\n" % self._dropped * bool(self._dropped) + self._tail)

    def _put(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError:  # A full disk costs the log, and not the run.
            self._room = 0
