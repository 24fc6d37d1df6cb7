"""One run of a known agent, from its launch or from its being recognised in a shell, and what it says of itself."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import trio

from actors import Refused
from harnesses.conversation import Conversation
from harnesses.definition import Harness
from harnesses.hooks import HOOKS_VARIABLE, Hook
from harnesses.launch import acts_unasked
from harnesses.screens import first_match, screen_rule
from harnesses.transcripts import Clues
from hub.sessions.digest import Gauge
from hub.sessions.following import HookFollower, TranscriptFollower
from hub.sessions.receipts import Receipts
from hub.sessions.status import Signal, Status, from_rule
from hub.store.records import AgentFacts, SessionRecord, Spent, Transcript, UsageRow
from hub.store.store import Store
from hub.terminal.screen import Screen

if TYPE_CHECKING:
    from hub.sessions.services import Services


def account_of(name: str, harness: Harness, env: Mapping[str, str]) -> str:
    """Equal for all that share a usage limit. It is too short to give a key away."""
    values = repr([env.get(variable) for variable in ("HOME", *harness.account)])
    return f"{name} {hashlib.sha256(values.encode()).hexdigest()[:8]}"


class Run(NamedTuple):
    name: str
    harness: Harness
    pid: int
    env: Mapping[str, str]
    cwd: str
    began: float
    by_hand: tuple[str, ...] = ()  # The command, if Roost did not make it, and so put in no hooks.

    @property
    def yolo(self) -> bool:
        return acts_unasked(self.harness, self.by_hand)


class Agent:
    def __init__(
        self, services: "Services", record: SessionRecord, known: AgentFacts, run: Run, stir: Callable[[], None]
    ) -> None:
        self.run, self.harness = run, run.harness
        same_run = not run.by_hand or known.by_hand == run.name
        self.conversation = known.conversation if same_run else None
        self._services, self.record, self._stir = services, record, stir
        self._turns: deque[float] = deque(maxlen=16)
        self._saved = frozenset[Spent]()
        self.edits: Mapping[str, float] = {}  # Of its conversation, in earlier runs too.
        self._named_by_hook = False
        self._screen_says: list[Signal] = []
        self._hooks: HookFollower | None = None
        self._transcript: TranscriptFollower | None = None
        if run.harness.hooks and not run.by_hand and HOOKS_VARIABLE in run.env:
            self._hooks = HookFollower(run.harness.hooks, services.hooks_file(record.id), run.began, self._hooked)
        if run.harness.transcript:
            self._transcript = TranscriptFollower(run.harness.transcript, self._clues, self._transcribed)

    async def follow(self, task_status: trio.TaskStatus[None]) -> None:
        async with trio.open_nursery() as tasks:
            if self._hooks:
                await tasks.start(self._hooks.run, self._services.files)
            if self._transcript:
                tasks.start_soon(self._transcript.run, self._services.files)
            task_status.started()

    async def catch_up(self, *, transcript_too: bool) -> None:
        if self._hooks:
            await self._hooks.catch_up()
        if self._transcript and transcript_too:
            await self._transcript.catch_up()

    def turned(self) -> None:
        """A turn has begun or ended."""
        self._turns.append(time.time())
        if self._transcript:
            self._transcript.nudge()

    # What it says

    def signals(self, screen: Screen | None) -> list[Signal]:
        """The strongest first. Without a screen that can be read just now, what the last one said stands."""
        sources = self.harness.status
        if screen:
            self._screen_says = self._read(screen)
        followers = (self._hooks, sources.hooks), (self._transcript, sources.transcript)
        told = [Signal(each.status, each.at, decides) for each, decides in followers if each and each.status]
        return told + self._screen_says

    def _read(self, screen: Screen) -> list[Signal]:
        sources, said = self.harness.status, []
        if rule := first_match(sources.title, screen.title):
            said.append(from_rule(rule, "title"))
        if sources.marks and screen.marks.running is not None:
            said.append(Status("working" if screen.marks.running else "idle", source="OSC 133"))
        if sources.screen:
            text = "\n".join(screen.lines(scrollback=False, ansi=False)).rstrip("\n")
            if rule := screen_rule(self.harness, text):
                said.append(from_rule(rule, "screen"))
        return [*map(Signal, said)]

    @property
    def receipts(self) -> list[Receipts]:
        """Of the sources that have ever spoken."""
        hooks, transcript = self._hooks, self._transcript
        return [each.receipts for each in (hooks and hooks.status and hooks, self.transcript and transcript) if each]

    @property
    def _narrators(self) -> list[HookFollower | TranscriptFollower]:
        """Hooks that never tell of a prompt may be speaking of the one before, so they yield to a transcript."""
        hooks = self._hooks if self._hooks and (self._hooks.receipts.count or not self.transcript) else None
        return [each for each in (hooks, self._transcript) if each]

    def last_word(self, since: float) -> Status | None:
        """How a hook or the transcript says that the turn stands, if one has said anything since a monotonic time."""
        told = [each.status for each in self._narrators if each.status and each.at >= since]
        return min(told, key=lambda status: status.state == "working", default=None)

    @property
    def prompted_at(self) -> float:
        return self._transcript.digest.prompted_at if self._transcript else 0

    @property
    def had_preamble(self) -> bool:
        """As far as the transcript of its present conversation shows."""
        return bool(self._transcript and self.transcript and self._transcript.digest.had_preamble)

    @property
    def asked(self) -> str:
        return self._transcript.digest.asked if self._transcript else ""

    @property
    def compacted_at(self) -> float:
        return self._transcript.digest.compacted_at if self._transcript else 0

    @property
    def answer(self) -> str:
        return next(filter(None, (each.answer for each in self._narrators)), "")

    @property
    def gauge(self) -> Gauge:
        return self._transcript.digest.gauge if self._transcript else Gauge()

    @property
    def transcript(self) -> Transcript | None:
        follower = self._transcript
        # An agent may name a file that it makes only with the first prompt.
        if follower and follower.found and follower.conversation and follower.conversation.id == self.conversation:
            return Transcript(follower.format, follower.conversation.path)
        return None

    @property
    def account(self) -> str:
        return account_of(self.run.name, self.harness, self.run.env)

    # What the followers call

    def _hooked(self, hook: Hook) -> None:
        if hook.conversation and hook.means in ("started", "switched"):
            self.conversation, self._named_by_hook = hook.conversation, True
        if self._transcript and hook.conversation == self.conversation and hook.conversation:
            self._transcript.nudge(Conversation(hook.conversation, hook.transcript) if hook.transcript else None)
        self._stir()

    def _clues(self) -> Clues:
        others = (entry for entry in self._services.board.sessions.values() if entry.id != self.record.id)
        taken = frozenset(filter(None, (entry.record.agent.conversation for entry in others if entry.running)))
        # Where hooks name the conversation, only its file is left to find.
        pid = None if self._named_by_hook else self.run.pid
        return Clues(self.run.env, self.run.cwd, pid, self.run.began, self.conversation, taken, tuple(self._turns))

    async def _transcribed(self) -> None:
        assert self._transcript
        conversation = self._transcript.conversation
        assert conversation
        if not self._named_by_hook:
            self.conversation = conversation.id
        self._stir()
        if self.edits is not self._transcript.digest.edits:
            self.edits = self._transcript.digest.edits
            self._services.edited.set()
        if unsaved := (spent := self._transcript.digest.spent) - self._saved:
            record = (self._services.board.sessions.get(self.record.id) or self).record
            whose = f"{self._transcript.format} {conversation.id}", record.id, record.project
            with suppress(Refused):
                await self._services.store.ask(Store.save_usage, [UsageRow(*whose, each) for each in unsaved])
                self._saved = spent
