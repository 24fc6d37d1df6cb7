"""A prompt that is being built, and the text that it makes.

That text is Markdown: the instruction, then each other section under its heading. A preset, the raw view, an editor's
file and a queued message are all written that way, so each can be taken apart again.
"""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

INSTRUCTION, CONTEXT, SKILLS = "instruction", "context", "skills"
# In the order in which they are written.
SECTIONS = {
    INSTRUCTION: "what to do",
    CONTEXT: "what it should know first",
    "resources": "files and links to read",
    "examples": "what a good result looks like",
    "constraints": "what it must keep to",
    SKILLS: "instructions to load",
}
# Names of the store's documents: a session's draft, and a project's last prompt.
UNSENT, LAST_SENT = "draft unsent {}", "draft sent {!a}"
EVERY_DRAFT = "draft "

# Never a bare path: some agents would put an attachment in its place, and the receipt would not match.
_IMAGE = "Open the attached image `{}`"
_IMAGE_LINE = re.compile(_IMAGE.format("(/.+)"))
_HEADING_OR_FENCE = re.compile(
    rf"^(?:## +({'|'.join(SECTIONS)}):?[ \t]*$| {{0,3}}(`{{3,}}(?!.*`)|~{{3,}}))",
    re.ASCII | re.IGNORECASE | re.MULTILINE,
)

Sections = Mapping[str, str]


class Draft(Struct, frozen=True):
    sections: dict[str, str] = {}  # One that is empty is shown, and not sent.
    images: tuple[str, ...] = ()  # Files on a shelf.
    preamble_again: bool = False

    @property
    def empty(self) -> bool:
        return not self.images and not any(self.sections.values())


def written(sections: Sections, *, empty_too: bool = False) -> str:
    """An instruction alone is exactly itself."""
    instruction = sections.get(INSTRUCTION, "")
    others = [
        f"## {name.capitalize()}\n\n{_trimmed(sections[name])}"
        for name in SECTIONS
        if name != INSTRUCTION and name in sections and (empty_too or sections[name].strip())
    ]
    return _paragraphs(instruction, *others) if others else instruction


def sections_in(text: str) -> dict[str, str]:
    """Any other heading, and whatever is in a block of code, is text."""
    parts: list[tuple[str, str]] = []
    name, start, fence = INSTRUCTION, 0, ""
    for found in _HEADING_OR_FENCE.finditer(text):
        if found[2]:
            fence = "" if fence and found[2].startswith(fence) else fence or found[2]
        elif not fence:
            parts.append((name, text[start : found.start()]))
            name, start = found[1].lower(), found.end()
    if not parts:
        return {INSTRUCTION: text}
    return merged(*({name: _trimmed(part)} for name, part in [*parts, (name, text[start:])]))


def exactly(text: str) -> dict[str, str]:
    """Sections that make this very text: its own if they do, or else all of it as the instruction."""
    sections = sections_in(text)
    return sections if written(sections) == text else {INSTRUCTION: text}


def merged(*several: Sections) -> dict[str, str]:
    texts = {name: [each[name] for each in several if name in each] for name in SECTIONS}
    return {name: some[0] if len(some) == 1 else _paragraphs(*some) for name, some in texts.items() if some}


def with_images(text: str, images: Sequence[str]) -> str:
    return _paragraphs(text, "\n".join(map(_IMAGE.format, images))) if images else text


def without_images(text: str) -> tuple[str, tuple[str, ...]]:
    """Undoes `with_images`."""
    before, _, last = text.rstrip("\n").rpartition("\n\n")
    images = tuple(found[1] for line in last.split("\n") if (found := _IMAGE_LINE.fullmatch(line)))
    return (before, images) if len(images) > last.count("\n") else (text, ())


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(_trimmed(text) for text in texts if text.strip())


def _trimmed(text: str) -> str:
    return text.lstrip("\n").rstrip()  # A first line keeps its indent.
