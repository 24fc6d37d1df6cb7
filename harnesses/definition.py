"""A harness: what one TOML file says about an agent, or about the shell."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec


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


class Environment(_Strict, frozen=True):
    """What the agent puts in the environment of the commands that it runs."""

    markers: tuple[str, ...] = ()  # Patterns of names that only it sets.
    imposed: dict[str, str] = {}  # Ordinary variables, which are its doing only if a marker is there too.


class Harness(_Strict, frozen=True):
    title: str
    install: str
    launch: Launch
    kind: Literal["agent", "shell"] = "agent"
    models: tuple[str, ...] = ()  # Suggestions; any name is passed on.
    environment: Environment = Environment()


@cache
def harnesses() -> dict[str, Harness]:
    definitions = sorted(files("harnesses").joinpath("definitions").iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".toml"): msgspec.convert(tomllib.loads(file.read_text("utf-8")), Harness)
        for file in definitions
    }
