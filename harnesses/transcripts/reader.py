"""What reading has in common, whatever the format: one end for each turn, and the usage of sub-agents."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from harnesses.conversation import Compaction, Item, TurnEnd, Usage

BUDGET = 1 << 20  # Bytes of input for one read.
DEEPEST = 5  # Sub-agents of sub-agents. Without a limit, a transcript that names itself would never end.


class Source(Protocol):
    @property
    def behind(self) -> bool: ...

    def read(self) -> list["Entry"]: ...


class Subagent(NamedTuple):
    """A sub-agent has reported back. Taking its usage at this point gives it the same place in every reading."""

    source: Source
    at: float | None


Entry = Item | Subagent


class Reader:
    """Follows one conversation. It keeps nothing open, so it needs no closing. One thread at a time may use it."""

    def __init__(self, source: Source, depth: int = 0) -> None:
        self._source = source
        self._depth = depth
        self._waiting: deque[Entry] = deque()
        self._subagent: tuple[Reader, float | None] | None = None
        self._in_turn = False

    @property
    def behind(self) -> bool:
        """More is there already."""
        return bool(self._subagent or self._waiting or self._source.behind)

    def read(self) -> list[Item]:
        """The items that are new since the last call. There may be none, even while it is behind.

        Where a write can be half of the news, it waits a fraction of a second for the other half.
        """
        if self._subagent:
            return self._usage_of(*self._subagent)
        if not self._waiting:
            self._waiting.extend(self._source.read())
        return list(self._up_to_a_subagent())

    def _up_to_a_subagent(self) -> Iterator[Item]:
        while self._waiting and not self._subagent:
            entry = self._waiting.popleft()
            if isinstance(entry, Subagent):
                if self._depth < DEEPEST:
                    self._subagent = Reader(entry.source, self._depth + 1), entry.at
            elif isinstance(entry, TurnEnd):
                # An agent may mark an end twice, or mark that of a command. A failure is news even so.
                if self._in_turn or entry.outcome in ("error", "limited"):
                    yield entry
                self._in_turn = False
            else:
                self._in_turn |= not isinstance(entry, Usage | Compaction)
                yield entry

    def _usage_of(self, subagent: "Reader", until: float | None) -> list[Item]:
        usages = [item for item in subagent.read() if isinstance(item, Usage)]
        if not subagent.behind:
            self._subagent = None
        # If it was given more work later, that belongs with its next report.
        return [replace(usage, aside=True) for usage in usages if not until or (usage.at or 0) <= until]
