"""The shapes of what is stored. A new field with a default needs no migration."""

from typing import Literal

from msgspec import Struct

from harnesses.conversation import Outcome
from harnesses.definition import CtrlCExits, TranscriptFormat
from hub.store.worktrees import Worktree

# running      it has a program
# ended        its program ended, and its screen is kept
# interrupted  a shutdown or a reboot ended it, and it will be brought back
# closed       only this record is left
Phase = Literal["running", "ended", "interrupted", "closed"]


class Transcript(Struct, frozen=True):
    format: TranscriptFormat
    path: str


class Pause(Struct, frozen=True):
    """It applies to the messages that were both made and due before these times."""

    why: str
    made_before: float
    due_before: float


class AgentFacts(Struct, frozen=True, kw_only=True):
    """What a session's actor has learned of the agent in it, and must not forget."""

    by_hand: str | None = None  # The harness of one that runs in a shell just now.
    conversation: str | None = None
    transcript: Transcript | None = None
    box_found: bool = False
    spoken_to: bool = False
    # Messages due before this were meant for an agent in this shell. It is infinite until a person uses the shell.
    hosted_until: float = 0
    setback: str = ""  # Why its last turn did not end well.
    pause: Pause | None = None
    emptied: tuple[str | None, float] | None = None  # The conversation that a person last cleared, and when.


class Received(Struct, frozen=True):
    """A hand-off that a session's present conversation was sent."""

    source: str
    mark: tuple[int, ...]  # How far the source had got.
    message: str
    at: float
    follows: str = ""  # The message of the hand-off that it only adds to.


class Identity(Struct, frozen=True):
    """As its file was when the session began, so that nothing that happens to the file can take it away."""

    name: str
    text: str


class SessionRecord(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    harness: str
    arguments: tuple[str, ...] = ()  # The whole command, or what was added to the harness's own.
    model: str | None = None
    identity: Identity | None = None
    mission: str = ""  # Its title, if it was given one.
    yolo: bool = False  # A person asked for it.
    asks_first: bool = True  # Whether it does otherwise, by its harness and its arguments.
    ctrl_c_exits: CtrlCExits = "never"
    env_file: str | None = None
    cwd: str
    worktree: Worktree | None = None  # As it was at the launch.
    start: str | None = None  # The commit that its folder was at when it began.
    project: str
    size: tuple[int, int]
    created: float
    phase: Phase = "running"
    pid: int | None = None
    code: int | None = None  # Negative for a signal, and None if nobody saw it.
    note: str = ""  # Why it ended, where the code does not say.
    left: bool = False  # A person left it, so whatever its code, it did not fail.
    unseen: bool = False
    prompted: bool = False  # It was given a prompt as an argument.
    resumed: float | None = None
    closed: float | None = None  # When it last was.
    agent: AgentFacts = AgentFacts()
    parked: Pause | None = None
    viewing: str | None = None  # The run whose log it shows, if that is all it does.
    received: tuple[Received, ...] = ()

    @property
    def launched(self) -> float:
        return self.resumed or self.created

    @property
    def never_asks(self) -> bool:
        return self.yolo or not self.asks_first


# `held` is never stored: it is how a queued message is shown while something stands in its way.
MessageState = Literal["scheduled", "queued", "sending", "delivered", "unconfirmed", "failed", "cancelled", "expired"]


Ending = Literal[Outcome, "exited"]
# Whether a message carries the preamble: only if its conversation has not had that, or in any case.
Preamble = Literal["once", "again"]


class Attempt(Struct, frozen=True):
    """Stored before the first byte is written, so that no later daemon writes the text again."""

    at: float
    fingerprint: str
    heard: dict[str, int]  # How many prompts each source had told of. Only later ones are evidence.
    to_shell: bool = False
    pasted: bool = False  # The program has read all of it.
    preamble: str = ""  # What was put before the message's text.


class Message(Struct, frozen=True, kw_only=True):
    id: str = ""
    request: str  # The same for a request that is repeated, which therefore adds nothing.
    session: str
    to: str  # The session's name when this was made.
    sender: str = ""  # A person, if empty.
    text: str
    created: float
    touched: float  # When a person last asked for it to go.
    due: float
    order: float  # Its place in the queue: its due time, unless it was moved.
    after: str | None = None  # A session whose turns must end first.
    stuck: str = ""  # How one of those turns went wrong.
    expires: float | None = None
    steer: bool = False
    force: bool = False
    for_agent: bool = False  # It was sent to a program in a shell, and must not reach that shell.
    continues: bool = False  # It takes up a turn that a usage limit cut short.
    preamble: Preamble | None = None
    state: MessageState
    reason: str = ""
    evidence: str = ""
    late: float = 0  # Seconds that it was overdue because Roost was not running.
    attempt: Attempt | None = None
    settled: float | None = None  # When it reached its present state, if that is a final one.
    outcome: Ending | None = None  # Of the turn that it started.
    answer: str = ""
    draft: str = ""  # A person's, which made way for it and is yet to be put back.


class Spent(Struct, frozen=True):
    day: str
    model: str
    tokens: tuple[int, ...]  # Input, output, read from the cache, written to it.
    cost: float | None

    def plus(self, other: "Spent", times: int = 1) -> "Spent":
        tokens = tuple(before + times * more for before, more in zip(self.tokens, other.tokens, strict=True))
        cost = self.cost if other.cost is None else (self.cost or 0) + times * other.cost
        return Spent(self.day, self.model, tokens, cost)


class UsageRow(Struct, frozen=True):
    conversation: str
    session: str
    project: str
    spent: Spent
