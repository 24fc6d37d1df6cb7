"""The daemon's end of a connection to a client or to the keeper."""

import array
import socket
from typing import Self

import trio

from hub.wire.frames import READ_SIZE, Frame, Unpacker, pack


class Channel:
    """Any task may send; one receives. Both raise `ConnectionError` when the peer has gone."""

    def __init__(self, connection: trio.socket.SocketType) -> None:
        self._socket = connection
        self._unpacker = Unpacker()
        self._sending = trio.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._unpacker.close()
        self._socket.close()

    async def send(self, frame: Frame, fd: int | None = None) -> None:
        data = memoryview(pack(frame, fd))
        rights = [] if fd is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [fd]))]
        async with self._sending:
            try:
                while data:
                    data = data[await self._socket.sendmsg([data], rights) :]
                    rights = []
            except OSError as error:
                raise ConnectionResetError from error

    async def receive(self) -> Frame:
        while (frame := self._unpacker.next()) is None:
            data, rights, _, _ = await self._socket.recvmsg(READ_SIZE, socket.CMSG_SPACE(32))
            if not data:
                raise ConnectionResetError
            self._unpacker.feed(data, [fd for _, _, fds in rights for fd in array.array("i", fds)])
        return frame
