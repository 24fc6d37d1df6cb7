"""From a harness and a person's choices to the command that is run."""

import os
from collections.abc import Mapping, Sequence

from actors import Refused
from harnesses.definition import Harness, Launch, harnesses

COMMAND = "command"  # The harness of a session that is neither an agent nor a shell.
SHELL = "shell"
SHELLS = frozenset({"ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "sh", "tcsh", "zsh"})
LONGEST_ARGUMENT = 128 * 1024 - 2  # Linux's limit.


def find_harness(name: str) -> Harness:
    if name not in harnesses():
        known = ", ".join(harnesses())
        raise Refused(f"no harness is named {name!r}; choose one of {known}, or run it with `roost new -- {name}`")
    return harnesses()[name]


def program_of(harness: Harness, env: Mapping[str, str]) -> str:
    return env.get(harness.launch.program_variable or "") or harness.launch.program


def launch_line(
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
        launch, program = find_harness(name).launch, program_of(find_harness(name), env)
    if prompt and len(os.fsencode(prompt)) > LONGEST_ARGUMENT:
        raise Refused("the first prompt is over 128 KB; put it in a file, and name the file in the prompt")

    def words(option: str, value: str | bool | None) -> list[str]:
        template: tuple[str, ...] | None = getattr(launch, option)
        if value and template is None:
            raise Refused(f"a {name} session takes no --{option}; leave it out, or name an agent")
        return [word.replace(f"{{{option}}}", str(value)) for word in template or ()] if value else []

    options = words("model", model) + words("yolo", yolo)
    return [program, *launch.arguments, *options, *arguments, *words("prompt", prompt)]


def is_agent(name: str) -> bool:
    return name in harnesses() and harnesses()[name].kind == "agent"


def is_interactive_shell(name: str, arguments: Sequence[str]) -> bool:
    """Whether a session is a shell at a prompt, as `roost new -- bash --norc` is, and `bash -c CMD` is not."""
    if name == COMMAND:
        name, arguments = SHELL if os.path.basename(arguments[0]) in SHELLS else name, arguments[1:]
    return name == SHELL and all(word.startswith("-") for word in arguments)
