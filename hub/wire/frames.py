"""Messages on Roost's sockets: a length, then a JSON object. One that says `"fd": true` comes with a descriptor."""

import json
import os
import socket
from collections import deque
from collections.abc import Sequence
from typing import Any

Frame = dict[str, Any]

LARGEST = 64 << 20
READ_SIZE = 1 << 16


class BadFrame(ConnectionError):
    """The peer does not speak this protocol."""


def pack(frame: Frame, fd: int | None = None) -> bytes:
    # JSON escapes lone surrogates, so names and values that are not UTF-8 cross unharmed.
    body = json.dumps(frame if fd is None else frame | {"fd": True}).encode()
    return len(body).to_bytes(4) + body


class Unpacker:
    """Turns what was read into frames, and puts each descriptor in the `fd` field of its own."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._fds: deque[int] = deque()

    def feed(self, data: bytes, fds: Sequence[int] = ()) -> None:
        for fd in fds:
            os.set_inheritable(fd, False)
        self._data += data
        self._fds += fds

    def next(self) -> Frame | None:
        if len(self._data) < 4:
            return None
        end = 4 + int.from_bytes(self._data[:4])
        if end > LARGEST:
            raise BadFrame(f"a message of {end} bytes is over the limit of {LARGEST}")
        if len(self._data) < end:
            return None
        try:
            frame: Frame = json.loads(self._data[4:end])
            if frame.get("fd"):
                frame["fd"] = self._fds.popleft()
        except (ValueError, AttributeError, IndexError, RecursionError) as error:
            raise BadFrame("a message was malformed") from error
        del self._data[:end]
        return frame

    def close(self) -> None:
        while self._fds:
            os.close(self._fds.pop())


class Link:
    """A blocking connection, for the client and the keeper."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unpacker = Unpacker()

    def send(self, frame: Frame, fd: int | None = None) -> None:
        data = pack(frame, fd)
        sent = 0 if fd is None else socket.send_fds(self.socket, [data], [fd])
        if sent < len(data):
            self.socket.sendall(data[sent:])

    def receive(self) -> list[Frame]:
        """Read once, and return the frames that are now whole. Raises `ConnectionError` when the peer has gone."""
        data, fds, _, _ = socket.recv_fds(self.socket, READ_SIZE, 8)
        if not data:
            raise ConnectionResetError
        self._unpacker.feed(data, fds)
        return list(iter(self._unpacker.next, None))

    def close(self) -> None:
        self._unpacker.close()
        self.socket.close()
