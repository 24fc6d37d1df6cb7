"""Files with a JSON record on each line: following one as it grows, and looking at either end of one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from harnesses.conversation import Prompt
from harnesses.transcripts.fields import Fields, decode
from harnesses.transcripts.files import Version, let_age, version_of
from harnesses.transcripts.reader import BUDGET, Entry

OVERLAP = 4096  # Bytes that are read again, to tell a file that has grown from one that was rewritten.
TAIL = 1 << 18
PAUSE = 0.15  # Seconds of silence after which an agent has written all that it had to write at one go.


class Parser(ABC):
    """Turns one file's records, in order, into entries."""

    skipped: tuple[bytes, ...] = ()  # How the lines begin that are not worth decoding.
    counts_usage = True  # If not, it may leave that out.
    undecided = False  # The last record means one thing if another follows at once, and another if none does.

    @abstractmethod
    def parse(self, record: Fields) -> Iterable[Entry]: ...

    def paused(self) -> Iterable[Entry]:
        """No record followed."""
        return ()

    def entries(self, lines: Iterable[bytes]) -> Iterator[Entry]:
        for line in lines:
            if not line.startswith(self.skipped):
                yield from self.parse(decode(line))


class Follower:
    def __init__(self, path: str, new_parser: Callable[[], Parser]) -> None:
        self.behind, self.counts_usage = False, True
        self._path = path
        self._new_parser = new_parser
        self._parser = new_parser()
        self._version: Version | None = None
        self._offset = 0
        self._overlap = b""
        self._latest = 0.0
        self._repeating = False  # The file was rewritten, and nothing newer than `_latest` has come of it yet.

    def read(self) -> list[Entry]:
        version = version_of(self._path)
        if version == self._version and not self.behind:
            return []
        self._version, self.behind = version, False
        if version is None:
            return []
        try:
            with open(self._path, "rb", buffering=TAIL) as file:
                lines = self._next_lines(file)
        except OSError:
            self._version = None
            return []
        self._parser.counts_usage = self.counts_usage
        entries = list(self._parser.entries(lines))
        if self._parser.undecided and not self.behind and self._offset == version.size:
            let_age(version, PAUSE)
            self.behind = version_of(self._path) != version
            if not self.behind:
                entries += self._parser.paused()
        return [entry for entry in entries if self._is_new(entry)]

    def _next_lines(self, file: BinaryIO) -> list[bytes]:
        file.seek(self._offset - len(self._overlap))
        if file.read(len(self._overlap)) != self._overlap:
            self._offset, self._overlap, self._parser, self._repeating = 0, b"", self._new_parser(), True
            file.seek(0)
        lines = file.readlines(BUDGET)
        if lines and not lines[-1].endswith(b"\n"):
            lines.pop()
        else:
            self.behind = bool(file.read(1))
        if lines:
            self._offset += sum(map(len, lines))
            self._overlap = (self._overlap + b"".join(line[-OVERLAP:] for line in lines))[-OVERLAP:]
        return lines

    def _is_new(self, entry: Entry) -> bool:
        if entry.at is None:
            return True
        if entry.at > self._latest:
            self._latest, self._repeating = entry.at, False
        return not self._repeating


def head(path: str) -> Iterator[bytes]:
    """The first lines, read as they are asked for."""
    with suppress(OSError), open(path, "rb") as file:
        while file.tell() < BUDGET and (line := file.readline()):
            yield line


def tail(path: str) -> list[bytes]:
    """The last lines. The first of them may be cut, and then decodes to nothing."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL, 0))
        return file.readlines()
    return []


def header(path: str) -> Fields:
    return decode(next(head(path), b""))


def last_text(path: str, *keys: str) -> str:
    """The value that a field last had, if that was near the end of the file."""
    marker = f'"{keys[-1]}"'.encode()
    values = (decode(line).text(*keys) for line in reversed(tail(path)) if marker in line)
    return next(filter(None, values), "")


def first_prompt(path: str, parser: Parser) -> str:
    return next((entry.text for entry in parser.entries(head(path)) if isinstance(entry, Prompt)), "")
