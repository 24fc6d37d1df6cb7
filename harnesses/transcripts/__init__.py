"""What agents keep on disk, as the items of `harnesses.conversation`. Everything here blocks, and writes nothing."""

from collections.abc import Mapping
from itertools import islice

from harnesses.conversation import Conversation, Listing
from harnesses.definition import TranscriptFormat
from harnesses.transcripts.claude import Claude
from harnesses.transcripts.clues import Clues
from harnesses.transcripts.codex import Codex
from harnesses.transcripts.copilot import Copilot
from harnesses.transcripts.fast_agent import FastAgent
from harnesses.transcripts.format import Format
from harnesses.transcripts.gemini import Gemini
from harnesses.transcripts.jsonl import Follower
from harnesses.transcripts.opencode import OpenCode
from harnesses.transcripts.pi import Pi
from harnesses.transcripts.qwen import Qwen
from harnesses.transcripts.reader import DEEPEST, Reader
from harnesses.transcripts.roost import Roost

__all__ = ["Clues", "Reader", "conversations", "locate", "open_reader"]

TITLE_LENGTH = 200

_FORMATS: dict[TranscriptFormat, Format] = {
    "claude": Claude(),
    "codex": Codex(),
    "copilot": Copilot(),
    "fast-agent": FastAgent(),
    "gemini": Gemini(),
    "opencode": OpenCode(),
    "pi": Pi(),
    "qwen": Qwen(),
    "roost": Roost(),
}


def open_reader(format: TranscriptFormat, conversation: Conversation, *, usage: bool = True) -> Reader:  # noqa: A002
    """Without `usage`, some or all of that is left out, which is faster."""
    source = _FORMATS[format].source(conversation)
    if isinstance(source, Follower):
        source.counts_usage = usage
    return Reader(source, 0 if usage else DEEPEST)  # Sub-agents are read only for their usage.


def locate(format: TranscriptFormat, clues: Clues) -> Conversation | None:  # noqa: A002
    """The conversation that the process is in now. With no process, or in doubt, the known one if it exists.

    An agent can name its conversation before the first prompt, so with a process the file may be yet to come.
    """
    agent = _FORMATS[format]
    current = agent.current(clues) if clues.pid is not None else None
    return current or (agent.find(clues, clues.known) if clues.known else None)


def conversations(format: TranscriptFormat, env: Mapping[str, str], cwd: str, limit: int = 30) -> list[Listing]:  # noqa: A002
    """The folder's conversations, newest first, less those in which nothing was said."""
    agent, clues = _FORMATS[format], Clues(env, cwd)
    listings = (
        Listing(conversation, " ".join(title.split())[:TITLE_LENGTH], updated)
        for conversation, updated in agent.stored(clues)
        if (title := agent.title(clues, conversation))
    )
    return list(islice(listings, limit))
