"""The hub actor's care of the layout: it is stored, and holds only the sessions that still want a place."""

from contextlib import suppress

from actors import Ref, Refused, Wakeup
from hub.sessions import layout
from hub.sessions.board import Board
from hub.sessions.layout import Layout
from hub.store.store import Store


class Places:
    def __init__(self, board: Board, store: Ref[Store]) -> None:
        self._board, self._store, self._changed = board, store, Wakeup()

    async def load(self) -> None:
        self._board.layout = await self._store.ask(Store.document, "layout", Layout())

    async def keep_saved(self) -> None:
        while True:
            await self._changed.wait()
            with suppress(Refused):
                await self._store.ask(Store.save_document, "layout", self._board.layout)

    def arrange(self, arranged: Layout) -> None:
        self._show(arranged)
        self.drop_unwanted()

    def drop_unwanted(self) -> None:
        for key in {member for group in self._board.layout.groups for member in layout.members(group.root)}:
            self.drop_if_unwanted(key)

    def drop_if_unwanted(self, key: str) -> None:
        entry = self._board.sessions.get(key)
        if not entry or not (entry.on_show or entry.record.phase == "interrupted"):
            self._show(layout.without(self._board.layout, key))

    def _show(self, arranged: Layout) -> None:
        if arranged != (before := self._board.layout):
            self._board.layout = arranged
            self._board.changed("layout" if arranged.groups != before.groups else None)
            self._changed.set()
