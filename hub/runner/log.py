"""A log that keeps its beginning and its end, and none of the environment's secrets."""

from collections.abc import Iterable
from io import FileIO

from hub.masking import Sieve

KEPT = 1 << 20  # Of each.


class Log:
    def __init__(self, file: FileIO, secrets: Iterable[str]) -> None:
        self._file, self._room, self._sieve = file, KEPT, Sieve(secrets)
        self._tail, self._dropped = bytearray(), 0

    def write(self, data: bytes) -> None:
        self._keep(self._sieve.feed(data))

    def _keep(self, data: bytes) -> None:
        head, rest = data[: self._room], data[self._room :]
        self._room -= len(head)
        self._put(head)
        self._tail += rest
        if (over := len(self._tail) - KEPT) > 0:
            self._dropped += over
            del self._tail[:over]

    def close(self) -> None:
        self._keep(self._sieve.rest())
        if self._dropped:
            self._put(b"\n[%d bytes left out]\n" % self._dropped)
        self._put(bytes(self._tail))

    def _put(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError:  # A full disk costs the log, and not the run.
            self._room = 0
