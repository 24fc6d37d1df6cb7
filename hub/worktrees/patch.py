"""Reading Git's patches. A patch may have a million lines, so they stay plain strings, with their numbers in arrays."""

import codecs
import os
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

MOST_LINES = 500_000

Status = Literal["added", "deleted", "modified", "renamed"]

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass
class FileDiff:
    path: str
    start: int  # Its header's place among the patch's lines.
    body: int  # That of its first hunk.
    end: int
    status: Status = "modified"
    old_path: str | None = None
    old_blob: str | None = None
    added: int = 0
    removed: int = 0
    note: str = ""  # What its lines do not say.


@dataclass
class Patch:
    lines: list[str] = field(default_factory=list)
    # For each line, its number before and after the change, or 0 if it has none.
    old: "array[int]" = field(default_factory=lambda: array("i"))
    new: "array[int]" = field(default_factory=lambda: array("i"))
    files: list[FileDiff] = field(default_factory=list)
    cut: bool = False


def parse(lines: Iterable[str], most: int = MOST_LINES) -> Patch:
    """It is slow, and is called on a thread. Each line may end with its line feed."""
    patch, file, in_header, old, new = Patch(), FileDiff("", 0, 0, 0), True, 0, 0
    for at, whole in enumerate(lines):
        if at == most:
            patch.cut = True
            break
        line, numbers = whole.removesuffix("\n"), (0, 0)
        if line.startswith("diff --git "):
            patch.files.append(file := FileDiff(_path_in(line), at, at + 1, at))
            in_header = True
        elif line.startswith("@") and (hunk := _HUNK.match(line)):
            in_header, old, new = False, int(hunk[1]), int(hunk[2])
        elif in_header:
            _note_header(file, line)
            file.body = at + 1
        elif line.startswith("+"):
            numbers, new, file.added = (0, new), new + 1, file.added + 1
        elif line.startswith("-"):
            numbers, old, file.removed = (old, 0), old + 1, file.removed + 1
        elif line.startswith(" "):
            numbers, old, new = (old, new), old + 1, new + 1
        file.end = at + 1
        patch.lines.append(line)
        patch.old.append(numbers[0])
        patch.new.append(numbers[1])
    return patch


def _note_header(file: FileDiff, line: str) -> None:
    match line.split(" ", 2):
        case ["new", "file", _]:
            file.status = "added"
        case ["deleted", "file", _]:
            file.status = "deleted"
        case ["rename", "from", path]:
            file.status, file.old_path = "renamed", _unquoted(path)
        case ["rename", "to", path]:
            file.path = _unquoted(path)
        case ["new", "mode", mode]:
            file.note = f"mode {mode[-3:]}"
        case ["index", blobs, *_]:
            file.old_blob = blob if (blob := blobs.partition("..")[0]).strip("0") else None
        case ["Binary", *_] | ["GIT", "binary", _]:
            file.note = "binary or very large"


def _path_in(header: str) -> str:
    """Unless the file was renamed, which later lines tell, the header has the same name twice."""
    both = header.removeprefix("diff --git ")
    return _unquoted(both[len(both) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    if len(name) > 1 and name[0] == name[-1] == '"':
        return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]), "replace")[0])
    return name


def both_versions(patch: Patch, file: FileDiff, before: str) -> tuple[list[str], list[str]]:
    """All of a file's lines before and after. The later ones are worked out, since the file may have changed again."""
    old, new, copied = before.split("\n"), list[str](), 0
    for at in range(file.body, file.end):
        if number := patch.old[at]:
            new += old[copied : number - 1]
            copied = number
        if patch.new[at]:
            new.append(patch.lines[at][1:])
    return old, new + old[copied:]
