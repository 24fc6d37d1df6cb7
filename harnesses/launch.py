"""From a harness and a person's choices to the command that is run."""

import os
from collections.abc import Mapping, Sequence

from actors import Refused
from harnesses.catalog import COMMAND, Catalog
from harnesses.definition import Harness, Launch

LONGEST_ARGUMENT = 128 * 1024 - 2  # Linux's limit.


def program_of(harness: Harness, env: Mapping[str, str]) -> str:
    return env.get(harness.launch.program_variable or "") or harness.launch.program


def launch_line(
    catalog: Catalog,
    name: str,
    env: Mapping[str, str],
    arguments: Sequence[str] = (),
    *,
    model: str | None = None,
    yolo: bool = False,
    prompt: str | None = None,
) -> list[str]:
    if name == COMMAND:
        launch, program, arguments = Launch(program=arguments[0]), arguments[0], arguments[1:]
    else:
        launch, program = catalog.find(name).launch, program_of(catalog.find(name), env)
    if prompt and len(os.fsencode(prompt)) > LONGEST_ARGUMENT:
        raise Refused("the first prompt is over 128 KB; put it in a file, and name the file in the prompt")

    def words(option: str, value: str | bool | None) -> list[str]:
        template: tuple[str, ...] | None = getattr(launch, option)
        if value and template is None:
            raise Refused(f"a {name} session takes no --{option}; leave it out, or name an agent")
        return [word.replace(f"{{{option}}}", str(value)) for word in template or ()] if value else []

    if launch.yolo is None and name != COMMAND and not catalog.find(name).asks_first:
        yolo = False  # It needs no flag for that.
    options = words("model", model) + words("yolo", yolo)
    return [program, *launch.arguments, *options, *arguments, *words("prompt", prompt)]
