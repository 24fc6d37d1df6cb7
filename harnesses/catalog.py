"""The harnesses there are: Roost's own, and folders of files that add to them or change some of their keys.

A file with a mistake disables its harness and no other. Falling back on Roost's own would launch an agent in a way
that the person meant to change.
"""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from actors import Refused
from harnesses.definition import Harness

SHIPPED = Path(__file__).with_name("definitions")
COMMAND = "command"  # The harness of a session that is neither an agent nor a shell. It has no file.
SHELL = "shell"
LARGEST_FILE = 1 << 20

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,31}")


@dataclass(frozen=True)
class Catalog:
    harnesses: dict[str, Harness] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # Why each of the others is disabled.
    files: dict[str, Path] = field(default_factory=dict)  # The last file that spoke of each.

    def find(self, name: str) -> Harness:
        if name in self.problems:
            raise Refused(f"the harness {name} is disabled: {self.problems[name]}")
        if name not in self.harnesses:
            known = ", ".join(sorted(self.harnesses))
            raise Refused(f"no harness is named {name!r}; choose one of {known}, or run it with `roost new -- {name}`")
        return self.harnesses[name]

    def with_folder(self, folder: Path) -> "Catalog":
        grown = Catalog(dict(self.harnesses), dict(self.problems), dict(self.files))
        for name, file in harness_files(folder):
            if name in self.problems:
                continue
            grown.files[name] = file
            try:
                grown.harnesses[name] = _read(name, file, grown.harnesses.pop(name, None))
            except (OSError, ValueError, RecursionError) as error:
                grown.problems[name] = f"{file}: {error}"
        return grown

    def with_withheld(self, folder: Path, why: str) -> "Catalog":
        """Say why a folder's harnesses are missing, without reading them. Any that it would change stay as is."""
        withheld = {name: file for name, file in harness_files(folder) if name not in self.files}
        return Catalog(self.harnesses, self.problems | dict.fromkeys(withheld, why), self.files | withheld)


@cache
def shipped() -> Catalog:
    return Catalog().with_folder(SHIPPED)


def is_agent(name: str) -> bool:
    return name not in (SHELL, COMMAND)


def harness_files(folder: Path) -> Iterable[tuple[str, Path]]:
    try:
        files = sorted(folder.iterdir())
    except OSError:
        return []
    # Not the hidden files that editors and macOS leave beside them.
    return [(file.stem.lower(), file) for file in files if file.suffix.lower() == ".toml" and file.name[0] != "."]


def _read(name: str, file: Path, base: Harness | None) -> Harness:
    if not _NAME.fullmatch(name) or name == COMMAND:
        raise ValueError(f"rename it with up to 32 letters, digits and dashes, other than {COMMAND!r}")
    if not file.is_file() or file.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it must be a regular file of at most {LARGEST_FILE >> 20} MiB")
    text = file.read_text("utf-8-sig")
    try:
        return msgspec.convert(_merged(msgspec.to_builtins(base) or {"title": name}, tomllib.loads(text)), Harness)
    except msgspec.ValidationError as error:
        raise ValueError(explain(str(error), text)) from None


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    def merge(old: object, new: object) -> object:
        return _merged(old, new) if isinstance(old, dict) and isinstance(new, dict) else new

    return base | {key: merge(base.get(key), value) for key, value in changes.items()}


def explain(complaint: str, text: str, within: Sequence[str] = ()) -> str:
    """Turn msgspec's `... field `x` - at `$.launch`` into the key and its line."""
    problem, _, at = complaint.partition(" - at `$")
    path = [*within, *re.findall(r"\.([^.`\[]+)", re.sub(r"\[.*?\]", "", at))]
    if named := re.search(r"(?:^|field )`([^`]+)`", problem):
        path.append(named[1])
    problem = (
        problem.removeprefix("Object ").replace("contains unknown field", "there is no key").replace("field", "key")
    )
    line = line_of(path, text)
    return f"{f'line {line}, ' if line else ''}{'.'.join(path)}: {problem[0].lower()}{problem[1:]}"


def line_of(path: list[str], text: str) -> int | None:
    """The line that sets a key or, failing that, the table that it belongs in."""
    table: list[str] = []
    best, found = 0, None
    for number, line in enumerate(text.splitlines(), 1):
        if match := re.match(r"\s*(\[+)?([^=\]#]+)(?(1)\]|=)", line):
            keys = [part.strip("\"'") for part in re.findall(r"\"[^\"]*\"|'[^']*'|[^.\s]+", match[2])]
            table, full = (keys, keys) if match[1] else (table, table + keys)
            if full[: len(path)] == path[: len(full)] and (shared := min(len(full), len(path))) > best:
                best, found = shared, number
    return found
