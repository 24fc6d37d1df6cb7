"""A harness: what one TOML file says about an agent, or about the shell."""

import re
from typing import Literal

import msgspec

CtrlCExits = Literal["never", "idle", "always"]


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Launch(_Strict, frozen=True):
    program: str
    program_variable: str | None = None  # If it is set, it names the program.
    arguments: tuple[str, ...] = ()
    # Words to add for each option, with {model} and {prompt} filled in. None: the option does not apply.
    model: tuple[str, ...] | None = None
    yolo: tuple[str, ...] | None = None
    prompt: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not self.program:
            raise ValueError("`program` is empty")
        for option in ("model", "prompt"):
            words: tuple[str, ...] | None = getattr(self, option)
            if words is not None and set(re.findall(r"\{(\w+)\}", " ".join(words))) != {option}:
                raise ValueError(f"`{option}` must hold {{{option}}}, and no other placeholder")


class Environment(_Strict, frozen=True):
    """What the agent puts in the environment of the commands that it runs."""

    markers: tuple[str, ...] = ()  # Patterns of names that only it sets.
    imposed: dict[str, str] = {}  # Ordinary variables, which are its doing only if a marker is there too.


class Harness(_Strict, frozen=True):
    launch: Launch
    title: str = ""
    install: str = "install it, or check PATH"
    asks_first: bool = True  # If not, it runs commands unasked, and is shown and treated as yolo.
    ctrl_c_exits: CtrlCExits = "never"  # When one Ctrl+C would exit it, and so a console asks for two.
    models: tuple[str, ...] = ()  # Suggestions; any name is passed on.
    environment: Environment = Environment()
