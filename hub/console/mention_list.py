"""The sessions and files that fit an `@` as it is typed. Files are looked for on a thread, so no key waits."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby

import trio

from actors import Wakeup
from hub.context.mentions import FileIndex, being_typed
from hub.sessions.board import Entry
from hub.ui.lines import Rows
from hub.ui.prompts import Choice, list_rows

MOST_FILES = 50

Mention = Choice[Entry | str]


class MentionList:
    def __init__(self, sessions: Callable[[], Sequence[Entry]], index: Callable[[], Awaitable[FileIndex]]) -> None:
        self.query: str | None = None  # What follows the `@`, while there is one to complete.
        self._sessions, self._index, self._chosen = sessions, index, 0
        self._files: list[str] = []
        self._asked, self._found = Wakeup(), trio.Event()

    @property
    def choices(self) -> list[Mention]:
        if self.query is None:
            return []
        named = (each for each in self._sessions() if each.name.lower().startswith(self.query.lower()))
        sessions: list[Mention] = [Choice(each, f"@{each.name}", "quote its last answer") for each in named]
        return sessions + [Choice(path, path) for path in self._files]

    def follow(self, before_cursor: str) -> None:
        if (query := being_typed(before_cursor)) != self.query:
            self.query, self._chosen = query, 0
            self._files = [] if query is None else self._files
            self._found = trio.Event() if self._found.is_set() else self._found
            self._asked.set()

    def close(self) -> None:
        self.follow("")

    def step(self, by: int) -> None:
        self._chosen = (self._chosen + by) % len(self.choices)

    async def chosen(self) -> Mention | None:
        """Of the files that fit what is typed now, which may not be those on show yet."""
        if not any(isinstance(each.value, Entry) for each in self.choices[self._chosen :][:1]):
            await self._found.wait()
        return next(iter(self.choices[self._chosen :]), None)

    async def work(self, changed: Callable[[], None]) -> None:
        index = None
        while True:
            await self._asked.wait()
            files = []
            if (query := self.query) is not None:
                index = index or await self._index()
                files = await trio.to_thread.run_sync(index.matches, query, MOST_FILES, abandon_on_cancel=True)
            if query == self.query:
                self._files = files
                self._chosen = min(self._chosen, max(0, len(self.choices) - 1))
                self._found.set()
                changed()

    def rows(self, cols: int, count: int, take: Callable[[Mention], None]) -> Rows:
        # A long path loses its start, since its end tells it from the others.
        shown = [
            each._replace(label=f"…{each.label[5 - cols :]}") if len(each.label) > cols - 4 else each
            for each in self.choices
        ]
        spans = list_rows(shown, self._chosen, count, cols, take)
        rows = [[*row] for ends, row in groupby(spans, lambda span: span.text == "\n") if not ends]
        return rows + [[]] * (count - len(rows))
