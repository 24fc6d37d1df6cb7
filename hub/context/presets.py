"""Presets: prompts to start from, each a Markdown file that is written as a draft is."""

import re
from pathlib import Path

from actors import Refused
from hub.context.documents import Document, documents_for
from hub.context.drafts import Sections, sections_in, written
from hub.sessions.launching import made
from hub.sessions.services import Services

FOLDER = "presets"
SHIPPED = Path(__file__).with_name("shipped_presets")

_NAME = re.compile(r"\w[\w.-]{0,49}")


async def presets_for(services: Services, folder: str) -> dict[str, Document]:
    return await documents_for(services, FOLDER, folder, [SHIPPED])


async def preset_named(services: Services, folder: str, name: str) -> dict[str, str]:
    presets = await presets_for(services, folder)
    if not (preset := presets.get(name.lower())):
        raise Refused(f"no preset is named {name!r}; choose one of {', '.join(presets)}")
    return sections_of(preset)


def sections_of(preset: Document) -> dict[str, str]:
    if preset.problem or not preset.body:
        raise Refused(f"the preset {preset.name}: {preset.problem or 'it is empty'} ({preset.path})")
    return sections_in(preset.body)


def own_file(services: Services, name: str) -> Path:
    if not _NAME.fullmatch(stem := "-".join(name.lower().removesuffix(".md").split())):
        raise Refused(f"{name[:60]!r} cannot name a preset; use up to 50 letters, digits and dashes")
    return services.settings.path.with_name(FOLDER) / f"{stem}.md"


def save(file: Path, sections: Sections) -> None:
    text = written(sections, empty_too=True)
    front = "---\n---\n" * text.startswith("---")  # Or its own first lines would be taken for front matter.
    try:
        (made(file.parent) / file.name).write_text(f"{front}{text.rstrip()}\n", "utf-8")
    except OSError as error:
        raise Refused(f"cannot write {file}: {error.strerror}") from None
