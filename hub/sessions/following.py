"""Following the two files in which an agent tells what it does: its hooks' lines and its transcript.

Both are read from their start by each new daemon, so what happened while there was none is not missed.
"""

import math
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import trio

from actors import Wakeup
from harnesses.conversation import Conversation, Item, Prompt, TurnEnd
from harnesses.definition import Hooks, TranscriptFormat
from harnesses.hooks import Hook, HookReader
from harnesses.prices import load_prices
from harnesses.transcripts import Clues, Reader, locate, open_reader
from hub.sessions.digest import Digest
from hub.sessions.receipts import Receipts, fingerprint
from hub.sessions.status import Status, from_event
from hub.terminal.io import keyboards
from schedules.watching import FileWatcher

T = TypeVar("T")

LOOKS_AFTER_A_TURN = (0.05, 0.15, 0.3, 1.0, 2.0)  # An agent makes its file a little after the turn begins or ends.
# The reading thread shares the interpreter with the loop, so while someone types it works a fifth of the time.
TYPING, MAKE_WAY = 0.5, 0.06

# So that fifty long transcripts take no more from the loop than one does.
_long_reads = trio.CapacityLimiter(1)


async def make_way() -> None:
    if time.monotonic() < keyboards.used_at + TYPING:
        await trio.sleep(MAKE_WAY)


async def read_on(reader: Reader, take: Callable[[list[Item]], T], then: Callable[[T], None] = lambda _: None) -> None:
    """To the end. `take` gets each batch on a thread, and `then` its result on the loop."""
    while True:
        with trio.CancelScope(shield=True):  # What has been read would be lost.
            limiter = _long_reads if reader.behind else None
            then(await trio.to_thread.run_sync(lambda: take(reader.read()), limiter=limiter))
        if not reader.behind:
            return
        await make_way()


class HookFollower:
    def __init__(self, hooks: Hooks, file: Path, launched: float, on_news: Callable[[Hook], None]) -> None:
        self.receipts = Receipts(f"hook {launched}")
        self.status: Status | None = None
        self.at = -math.inf  # When that was heard. What an earlier daemon may have heard is old news.
        self.answer = ""
        self._reader, self._file, self._on_news = HookReader(hooks, file), file, on_news
        self._turn, self._live = trio.Lock(), False

    async def run(self, files: FileWatcher, task_status: trio.TaskStatus[None]) -> None:
        written = Wakeup()
        async with files.watching(self._file, written.set):
            await self.catch_up()
            self._live = True
            task_status.started()
            while True:
                await written.wait()
                await self.catch_up()

    async def catch_up(self) -> None:
        async with self._turn:
            while True:
                with trio.CancelScope(shield=True):  # What has been read would be lost.
                    for hook, print_ in await trio.to_thread.run_sync(self._read):
                        self._take(hook, print_)
                if not self._reader.behind:
                    return

    def _read(self) -> list[tuple[Hook, str]]:
        return [(hook, fingerprint(hook.text) if hook.means == "prompt" else "") for hook in self._reader.read()]

    def _take(self, hook: Hook, print_: str) -> None:
        if hook.means == "prompt":
            self.receipts.add(print_, None)
        if hook.means in ("prompt", "done"):
            self.answer = hook.text if hook.means == "done" else ""
        # An agent may name its conversation only once the turn is under way.
        if not (hook.means == "switched" and self.status and self.status.state in ("working", "blocked")):
            self.status = from_event(hook.means, hook.text, hook.resets, "hook")
            self.at = time.monotonic() if self._live else -math.inf
        self._on_news(hook)


class TranscriptFollower:
    def __init__(
        self, form: TranscriptFormat, clues: Callable[[], Clues], on_news: Callable[[], Awaitable[None]]
    ) -> None:
        self.format: TranscriptFormat = form
        self.conversation: Conversation | None = None
        self.digest, self.receipts = Digest(time.time()), Receipts("transcript")
        self.status: Status | None = None
        self.at = -math.inf
        self._clues, self._on_news = clues, on_news
        self._told: Conversation | None = None
        self._noted: Prompt | TurnEnd | None = None
        self._reader: Reader | None = None
        self._turn, self._nudged, self._moved = trio.Lock(), trio.Event(), trio.Event()

    @property
    def found(self) -> bool:
        return bool(self.digest.latest or self.digest.answer)

    @property
    def answer(self) -> str:
        return self.digest.answer

    def nudge(self, told: Conversation | None = None) -> None:
        """The agent may have begun a conversation, or gone over to another. A hook may have `told` which."""
        self._told = told or self._told
        self._nudged.set()

    async def run(self, files: FileWatcher) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._keep_locating)
            tasks.start_soon(trio.to_thread.run_sync, load_prices)  # Or the first turn's end would wait for them.
            while True:
                await self._moved.wait()
                self._moved = trio.Event()
                async with trio.open_nursery() as following:
                    following.start_soon(self._follow, files)
                    await self._moved.wait()
                    following.cancel_scope.cancel()

    async def _keep_locating(self) -> None:
        while True:
            for patience in (*LOOKS_AFTER_A_TURN, math.inf):
                self._nudged = trio.Event()
                await self._locate()
                with trio.move_on_after(patience):
                    await self._nudged.wait()
                    break

    async def _locate(self) -> None:
        clues = self._clues()
        found = self._told if self._told and self._told.id == clues.known else None
        # Hooks that never tell of a switch may have named the conversation before this one.
        if not found or clues.pid is not None:
            found = await trio.to_thread.run_sync(locate, self.format, clues) or found
        if found and found != self.conversation:
            async with self._turn:
                self.conversation, self._reader = found, open_reader(self.format, found)
                self.digest, self.receipts = Digest(time.time()), Receipts(f"transcript {found.id}")
                self.status = None
            self._moved.set()
            await self._on_news()

    async def _follow(self, files: FileWatcher) -> None:
        assert self.conversation
        written = Wakeup()
        async with files.watching(Path(self.conversation.path), written.set):
            while True:
                await self.catch_up()
                await written.wait()

    async def catch_up(self) -> None:
        async with self._turn:
            if not (reader := self._reader):
                return
            await read_on(reader, self.digest.take, self._note_prompts)
            self.digest.caught_up = True
            if (latest := self.digest.latest) and latest is not self._noted:
                self._note_turn(latest)
        await self._on_news()

    def _note_prompts(self, prompts: list[tuple[str, float | None]]) -> None:
        for prompt in prompts:
            self.receipts.add(*prompt)

    def _note_turn(self, latest: Prompt | TurnEnd) -> None:
        self._noted, clues = latest, self._clues()
        # A resumed conversation ends with a turn of some earlier run.
        if latest.at >= clues.since if latest.at else clues.turns:
            if isinstance(latest, TurnEnd):
                self.status = from_event(latest.outcome, latest.detail, latest.resets, "transcript")
            else:
                self.status = from_event("prompt", "", None, "transcript")
            self.at = time.monotonic() - max(0, time.time() - (latest.at or math.inf))
