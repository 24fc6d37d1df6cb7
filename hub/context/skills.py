"""Skills: folders with a SKILL.md, in the places where agents keep them. It reads the disk, so use it on a thread."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from harnesses.definition import Harness
from harnesses.places import is_personal, personal_paths
from hub.context.documents import read_document

FILE = "SKILL.md"


class Skill(NamedTuple):
    name: str
    description: str
    file: Path
    of_project: bool

    @property
    def request(self) -> str:
        """By its file, so that it works for an agent that does not look in that folder, or knows no skills."""
        return f"- Use the skill {self.name}: read `{self.file}`"


def skill_files(harnesses: Iterable[Harness], env: Mapping[str, str], folder: str) -> dict[Path, bool]:
    """Each once, however many links lead to it, with whether it is the project's. None is read."""
    found: dict[str, tuple[Path, bool]] = {}
    for name in dict.fromkeys(name for harness in harnesses for name in harness.skills):
        for place, of_project in _places(name, env, Path(folder)):
            for file in _files_in(place):
                found.setdefault(os.path.realpath(file), (file, of_project))
    return dict(found.values())


def read_skill(file: Path, *, of_project: bool) -> Skill:
    """Agents take front matter that is not quite YAML, so a mistake there costs only the description."""
    document = read_document(file.parent.name, file)
    name, description = (" ".join((document.fields.get(key) or "").split()) for key in ("name", "description"))
    return Skill(name or document.name, description or document.problem, file, of_project)


def _places(name: str, env: Mapping[str, str], folder: Path) -> Iterator[tuple[Path, bool]]:
    if is_personal(name):
        yield from ((path, False) for path in personal_paths(name, env))
        return
    above = [folder, *folder.parents]
    top = next((at for at, each in enumerate(above) if os.path.exists(each / ".git")), 0)
    yield from ((each / name, True) for each in above[: top + 1] if each != Path(env.get("HOME", "")))


def _files_in(place: Path) -> list[Path]:
    try:
        return [each / FILE for each in sorted(place.iterdir()) if os.path.isfile(each / FILE)]
    except OSError:
        return []
