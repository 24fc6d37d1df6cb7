"""JSON that another program wrote. A field that is missing or of the wrong type costs that field, not the record."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

LARGEST = 2**53  # Anything above it is no count and no time, and would overflow where it is stored.


class Fields:
    """Each accessor takes a path of keys, and gives an empty value if nothing of its type is there."""

    __slots__ = ("value",)

    def __init__(self, value: object = None) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return bool(self.value)

    def get(self, *path: str) -> object:
        value = self.value
        for key in path:
            if type(value) is not dict:
                return None
            value = value.get(key)
        return value

    def child(self, *path: str) -> "Fields":
        return Fields(self.get(*path))

    def children(self, *path: str) -> list["Fields"]:
        return [Fields(each) for each in value] if isinstance(value := self.get(*path), list) else []

    def mapping(self, *path: str) -> dict[str, object]:
        return value if isinstance(value := self.get(*path), dict) else {}

    def text(self, *path: str) -> str:
        value = self.value
        for key in path:  # Not by `get`: a long transcript comes here a million times.
            value = value.get(key) if type(value) is dict else None
        return value if type(value) is str else ""

    def number(self, *path: str) -> float | None:
        value = self.get(*path)
        return value if (type(value) is int or type(value) is float) and 0 < value < LARGEST else None

    def count(self, *path: str) -> int:
        return int(self.number(*path) or 0)

    def time(self, *path: str) -> float | None:
        """Unix time, from ISO 8601 or from milliseconds."""
        if text := self.text(*path):
            try:
                return datetime.fromisoformat(text).timestamp()
            except (ValueError, OverflowError):
                return None
        return milliseconds / 1000 if (milliseconds := self.number(*path)) else None

    def texts(self, *path: str) -> list[str]:
        """The pieces of a content field, which is a string or a list of blocks."""
        if text := self.text(*path):
            return [text]
        return [text for block in self.children(*path) if (text := block.text("text"))]

    def content(self, *path: str) -> str:
        return "\n".join(self.texts(*path))


def decode(data: bytes | str) -> Fields:
    try:
        return Fields(msgspec.json.decode(data))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return _decode_leniently(data)


def _decode_leniently(data: bytes | str) -> Fields:
    """msgspec refuses invalid UTF-8, and the half of a surrogate pair that JavaScript leaves where it cuts a string."""
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        value = json.loads(data.decode(errors="replace") if isinstance(data, bytes) else data)
        return Fields(msgspec.json.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
    return Fields()


def decode_file(path: Path) -> Fields:
    try:
        return decode(path.read_bytes())
    except OSError:
        return Fields()
