"""Identities: Markdown files of standing instructions, which may name a harness and a model."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from actors import Refused
from harnesses.catalog import is_agent
from hub.context.documents import Document, documents_for
from hub.sessions.services import Services
from hub.text import plain_lines

SHIPPED = Path(__file__).with_name("shipped_identities")
KEYS = ("description", "harness", "model")
LARGEST = 32 * 1024  # Some agents take it as one argument, in which quoting may double it.

_MODEL = re.compile(r"(?!-)\S+")  # What begins with a dash could pass for an option, such as the one for yolo.


class IdentityFile(NamedTuple):
    name: str
    path: Path
    text: str = ""
    description: str = ""
    harness: str | None = None
    model: str | None = None
    problem: str = ""  # Why it cannot be used.

    def model_for(self, harness: str) -> str | None:
        """One agent's model means nothing to another."""
        return self.model if self.harness in (None, harness) else None


async def identities_in(services: Services, folder: str) -> dict[str, IdentityFile]:
    documents = await documents_for(services, "identities", folder, [SHIPPED])
    return {name: identity_from(document) for name, document in documents.items()}


def identity_from(document: Document) -> IdentityFile:
    if problem := document.problem or _mistake_in(document):
        return IdentityFile(document.name, document.path, problem=problem)
    description, harness, model = (document.fields.get(key) or None for key in KEYS)
    return IdentityFile(document.name, document.path, plain_lines(document.body), description or "", harness, model)


def _mistake_in(document: Document) -> str:
    for key, value in document.fields.items():
        if mistake := _mistake_of(key, value):
            return f"line {document.lines[key]}, {key}: {mistake}"
    if not document.body:
        return "it holds no instructions; write them below its front matter"
    if len(document.body.encode()) > LARGEST:
        return f"its instructions are over {LARGEST >> 10} KiB; shorten them, or name a file for the agent to read"
    return ""


def _mistake_of(key: str, value: str | None) -> str:
    if key == "yolo":
        return "an identity cannot turn on yolo; take this line out, and use --yolo"
    if key not in KEYS:
        near = difflib.get_close_matches(key.lower(), KEYS, 1)
        return f"there is no such key; {f'did you mean {near[0]}?' if near else 'the keys are ' + ', '.join(KEYS)}"
    if value is None:
        return "it must be one line of text"
    if key == "harness" and not is_agent(value):
        return f"{value} is no agent; see `roost harness ls`"
    return "" if key != "model" or not value or is_model(value) else f"{value!r} is not the name of a model"


def is_model(name: str) -> bool:
    return name.isprintable() and bool(_MODEL.fullmatch(name))


def find_identity(known: Mapping[str, IdentityFile], name: str) -> IdentityFile:
    if not (found := known.get(name.lower())):
        raise Refused(f"no identity is named {name!r}; choose one of {', '.join(known)}")
    if found.problem:
        raise Refused(f"{found.path}: {found.problem}")
    return found
