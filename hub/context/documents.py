"""Markdown files with YAML front matter, from Roost's own folder, the person's, and a trusted project's.

A later folder's file takes the place of an earlier one's of the same name, even if it has a mistake: falling back would
use the text that the person meant to replace.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import trio

from hub.sessions.launching import project_of
from hub.sessions.services import Services
from hub.store.store import Store

LARGEST_FILE = 1 << 20
LONGEST_FRONT_MATTER = 16_000

_OPENING = re.compile(r"\n*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    name: str
    path: Path
    body: str = ""
    fields: Mapping[str, str | None] = field(default_factory=dict)  # As written. None for a list or a table.
    lines: Mapping[str, int] = field(default_factory=dict)  # Where each field is.
    problem: str = ""  # Why it cannot be used.


async def documents_for(
    services: Services, kind: str, folder: str, shipped: Sequence[Path] = ()
) -> dict[str, Document]:
    """The `*.md` files in the folders named `kind`. Those of a project that is not trusted are named, but not read."""
    project = await trio.to_thread.run_sync(lambda: project_of(os.path.realpath(folder)))
    trusted, own = await services.store.ask(Store.is_trusted, project), Path(project, ".roost", kind)

    def gather() -> dict[str, Document]:
        folders = [*shipped, services.settings.path.with_name(kind), *[own] * trusted]
        files = {name: file for each in folders for name, file in _markdown_in(each).items()}
        why = "it is the project's own; read it, then run `roost trust` there"
        withheld = {name: Document(name, file, problem=why) for name, file in _markdown_in(own).items()}
        return dict(sorted((withheld | {name: read_document(name, file) for name, file in files.items()}).items()))

    return await trio.to_thread.run_sync(gather)


def _markdown_in(folder: Path) -> dict[str, Path]:
    try:
        files = sorted(folder.iterdir())
    except OSError:
        return {}
    # Not the hidden files that editors and macOS leave beside them.
    return {file.stem.lower(): file for file in files if file.suffix.lower() == ".md" and file.name[0] != "."}


def read_document(name: str, file: Path) -> Document:
    """It reads the disk, so call it on a thread."""
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it must be a regular file of at most {LARGEST_FILE >> 20} MiB")
        return parse_document(name, file, file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        return Document(name, file, problem="it is not text in UTF-8")
    except (OSError, ValueError) as error:
        return Document(name, file, problem=getattr(error, "strerror", None) or str(error))


def parse_document(name: str, file: Path, text: str) -> Document:
    """Raises ValueError, with the line of the mistake."""
    if "\0" in text:
        raise ValueError("it is not text in UTF-8")
    if not (opening := _OPENING.match(text)):
        return Document(name, file, text.strip())
    if not (closing := _CLOSING.search(text, opening.end())) or closing.start() > LONGEST_FRONT_MATTER:
        raise ValueError("line 1: its front matter has no closing line of ---")
    return Document(name, file, text[closing.end() :].strip(), *_fields(text[: closing.start()]))


def _fields(front: str) -> tuple[dict[str, str | None], dict[str, int]]:
    import yaml

    try:
        # Only composed, so that nothing is built from a tag, and `model: 3.10` stays as it was written.
        root = yaml.compose(front, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line}: {error.problem}; put a value with signs in it between quotes") from None
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not YAML") from None
    assert root  # The opening line begins a document, if only an empty one.
    if root.value and not isinstance(root, yaml.MappingNode):
        raise ValueError("line 2: write its front matter as lines of `key: value`")
    fields, lines = dict[str, str | None](), dict[str, int]()
    for key, value in root.value or ():
        line = key.start_mark.line + 1
        if not isinstance(key.value, str) or key.value in fields:
            raise ValueError(f"line {line}: each key must be a word, and be given once")
        fields[key.value], lines[key.value] = value.value.strip() if isinstance(value.value, str) else None, line
    return fields, lines
