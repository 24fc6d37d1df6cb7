"""Noticing that two running agents have edited the same file. What was told is stored, so that it is told once."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import trio

from actors import Actor, Refused, Serve
from hub.sessions.services import Services
from hub.store.store import Store
from hub.text import some_of

REST = 0.25  # Edits come in bursts, and one warning names them all.


class Editor(NamedTuple):
    session: str
    cwd: str
    began: float  # A resumed conversation has edits from before this.
    edits: Mapping[str, float]


def clashes(editors: Iterable[Editor]) -> dict[tuple[str, str], set[str]]:
    """The files that each pair of sessions have both edited. It follows links, so it runs on a thread."""
    sessions_of = defaultdict[str, set[str]](set)
    for editor in editors:
        for path, at in editor.edits.items():
            with suppress(ValueError):  # An agent may give any text for a path.
                if at >= editor.began:
                    sessions_of[os.path.realpath(os.path.join(editor.cwd, path))].add(editor.session)
    shared = defaultdict[tuple[str, str], set[str]](set)
    for path, sessions in sessions_of.items():
        for pair in combinations(sorted(sessions), 2):
            shared[pair].add(path)
    return shared


class Lookout(Actor):
    def __init__(self, services: Services) -> None:
        self._services, self._board = services, services.board
        self._told: dict[tuple[str, str], set[str]] = {}

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while True:
                await self._services.edited.wait()
                await trio.sleep(REST)
                editors = [
                    Editor(entry.id, agent.run.cwd, agent.run.began, agent.edits)
                    for entry in self._board.running
                    if (agent := entry.agent) and agent.edits
                ]
                if len(editors) > 1:
                    for pair, paths in (await trio.to_thread.run_sync(clashes, editors)).items():
                        with suppress(Refused):  # The next edit tries again.
                            await self._tell(pair, paths)

    async def _tell(self, pair: tuple[str, str], paths: set[str]) -> None:
        store, document = self._services.store, f"clashes of {' '.join(pair)}"
        if pair not in self._told:
            self._told[pair] = set(await store.ask(Store.document, document, list[str]()))
        one, other = map(self._board.sessions.get, pair)
        if one and other and (new := sorted(paths - self._told[pair])):
            await store.ask(Store.save_document, document, [*self._told[pair], *new])
            self._told[pair] |= paths
            named = some_of([path.removeprefix(f"{one.record.project}/") for path in new])
            self._board.changed("clash", name=one.name, other=other.name, sessions=pair, paths=new, detail=named)
