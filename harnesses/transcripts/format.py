"""What each format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from harnesses.conversation import Conversation
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.reader import Source


class Stored(NamedTuple):
    conversation: Conversation
    updated: float


class Format(ABC):
    """The defaults are those of a format whose files cannot be looked for."""

    @abstractmethod
    def source(self, conversation: Conversation) -> Source: ...

    def find(self, clues: Clues, conversation_id: str) -> Conversation | None:
        """That conversation, if it exists."""
        return None

    def current(self, clues: Clues) -> Conversation | None:
        """The conversation of the process, unless there is doubt."""
        return None

    def stored(self, clues: Clues) -> Iterable[Stored]:
        """The folder's conversations that changed after `clues.since`, newest first, without those of sub-agents."""
        return ()

    def title(self, clues: Clues, conversation: Conversation) -> str:
        """Its name or its first prompt. Empty if nothing was said in it."""
        return ""
