"""What context can be taken from: a transcript, or the text on a terminal or in a log."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

import trio

from harnesses.conversation import Answer, Compaction, Conversation, Item, Prompt, ToolCall, ToolResult, TurnEnd
from harnesses.definition import TranscriptFormat
from harnesses.transcripts import open_reader
from hub.context.notes import Notes
from hub.context.quoting import Origin
from hub.sessions.following import read_on

NOTEBOOKS_KEPT = 4
MARK_LINES = 20

Mark = tuple[int, ...]  # How far a source had got.


class Notebook:
    """The notes of one transcript, which are brought up to date when they are wanted."""

    def __init__(self, form: TranscriptFormat, conversation: Conversation) -> None:
        self.notes, self.in_use = Notes(), trio.Lock()
        self._form: TranscriptFormat = form
        self._conversation, self._reader = conversation, open_reader(form, conversation, usage=False)

    async def catch_up(self) -> None:
        async with self.in_use:
            await read_on(self._reader, self.notes.take)

    def pages(self) -> Iterator[str]:
        """The whole conversation as Markdown, a part at a time."""
        reader = open_reader(self._form, self._conversation, usage=False)
        while True:
            yield "".join(map(_written, reader.read()))
            if not reader.behind:
                return


notebook_of = lru_cache(NOTEBOOKS_KEPT)(Notebook)


@dataclass(frozen=True)
class Screenful:
    blocks: Sequence[str]  # A shell's commands, each with its output, or else the whole text as one.

    def pages(self) -> Iterator[str]:
        return (f"{block}\n" for block in self.blocks)

    def _prints(self) -> list[int]:
        return [zlib.crc32(line.encode(errors="replace")) for block in self.blocks for line in block.split("\n")]

    @property
    def mark(self) -> Mark:
        """Lines have no lasting numbers, since the oldest fall away. So the last few are known by their text."""
        prints = self._prints()
        return len(prints), *prints[-MARK_LINES:]

    def after(self, mark: Mark) -> list[str] | None:
        """None if that place cannot be found. The last line may have been unfinished then."""
        (count, *settled, last), prints = mark, self._prints()
        places = range(min(count, len(prints)) - 1, len(settled) - 1, -1)
        at = next((at for at in places if prints[at - len(settled) : at] == settled), None)
        if at is None:
            return None
        at += prints[at] == last
        lines = [block.split("\n") for block in self.blocks]
        starts = accumulate(map(len, lines), initial=0)
        rest = ("\n".join(block[max(at - start, 0) :]) for start, block in zip(starts, lines, strict=False))
        return [block for block in rest if block.strip()]


@dataclass(frozen=True)
class Source:
    key: str  # Equal for as long as its marks can be compared.
    origin: Origin
    content: Notebook | Screenful
    env: Mapping[str, str] = field(default_factory=dict)  # Whose secrets it may have shown.


def _written(item: Item) -> str:
    match item:
        case Prompt():
            return f"# User\n\n{item.text}\n\n"
        case Answer():
            return f"## Agent\n\n{item.text}\n\n"
        case ToolCall():
            # Not as JSON, whose escapes would hide secrets from the patterns.
            return "".join([f"### {item.name}\n\n", *_fields(item.arguments), "\n"])
        case ToolResult():
            return f"### {'Failed' if item.failed else 'Result'}\n\n{item.output}\n\n"
        case Compaction():
            return f"## Compacted\n\n{item.summary}\n\n"
        case TurnEnd() if item.outcome != "done":
            return f"## The turn ended: {item.outcome}\n\n{item.detail}\n\n"
    return ""


def _fields(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from _fields(each, key)
    else:
        yield f"{name}: {value}\n"
