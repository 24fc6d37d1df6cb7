"""Keeping the hub and the client informed of what a console shows and copies, without holding up its frames."""

from functools import partial
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors import Wakeup
from hub.sessions.hub import Hub

if TYPE_CHECKING:
    from hub.console.console import Console

COPY_GAP = 0.2  # The client starts a program for each.


class Informer:
    def __init__(self, console: "Console") -> None:
        self._console, self._clipboard = console, ""
        self.rearranged, self._copied = Wakeup(), Wakeup()

    def copied(self, text: str) -> None:
        self._clipboard = text
        self._copied.set()

    async def remember_view(self) -> None:
        console, remembered = self._console, None
        view, board = console.view, console.board
        while True:
            await self.rearranged.wait()
            for key in list(console.scene.places):
                if key in board.sessions and board.sessions[key].record.unseen:
                    await console.hub.tell(Hub.looked_at, key)
            if remembered != (remembered := (view.focus, view.zoomed, view.on_jobs, console.colours)):
                where = {"focus": view.focus, "zoomed": view.zoomed}
                await console.call.tell_client({"resume": where | {"on_jobs": view.on_jobs}})
                await console.hub.tell(Hub.arrange, partial(replace, **where))
                await console.hub.tell(Hub.learn_colours, console.colours)

    async def pass_copies(self) -> None:
        while True:
            await self._copied.wait()
            await self._console.call.tell_client({"copy": self._clipboard})
            await trio.sleep(COPY_GAP)
