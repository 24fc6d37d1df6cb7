"""Roost's own format: each line is an item. A hook names the file."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from harnesses.conversation import Conversation, Item
from harnesses.transcripts.fields import Fields
from harnesses.transcripts.format import Format
from harnesses.transcripts.jsonl import Follower, Parser
from harnesses.transcripts.reader import Entry, Source


class Roost(Format):
    def source(self, conversation: Conversation) -> Source:
        return Follower(conversation.path, _Parser)


class _Parser(Parser):
    def parse(self, record: Fields) -> Iterator[Entry]:
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(record.value, Item)
