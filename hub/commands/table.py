"""Each command is declared once, by decorating its function. The command line, its help and completion, the key
bindings and the palette are all read from here.

Parameters before `*` are given by position and those after it as options. The docstring is the help.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from hub.commands.bindings import parse_binding
from hub.settings.setting import Setting

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
Surface = Literal["cli", "console"]

COMMANDS: dict[str, "Command"] = {}


@dataclass(frozen=True)
class Arg:
    help: str
    shown_as: str | None = None
    parse: Callable[[str], object] = str  # Raises ValueError with the reason.
    suggest: Callable[[], Iterable[str]] | Literal["sessions", "jobs", "paths"] | None = None
    after_dashes: bool = False  # It takes whatever follows `--`.


SessionName = Annotated[str, Arg("a session's name or id", "NAME", suggest="sessions")]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any
    arg: Arg
    default: Any
    is_option: bool

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def many(self) -> bool:
        return get_origin(self.kind) is tuple

    @property
    def flag(self) -> str:
        return "--" + self.name.rstrip("_").replace("_", "-")

    @property
    def shown_as(self) -> str:
        return self.arg.shown_as or self.name.rstrip("_").upper()


@dataclass(frozen=True)
class Command:
    name: str
    run: Callable[..., Awaitable[Any]]
    surfaces: tuple[Surface, ...]
    examples: tuple[str, ...]
    keys: Setting[list[str]] | None
    for_agents: bool  # Whether it may be called from inside an agent's session.
    repeatable: bool  # Whether a client may simply ask the next daemon, if this one ends before it answers.
    confirm: str | None  # What a console asks first.
    signature: Callable[..., Any]  # `run`, unless it shares its parameters with another command.

    @property
    def help(self) -> str:
        return inspect.getdoc(self.run) or ""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0].rstrip(".")

    @cached_property
    def parameters(self) -> list[Parameter]:
        hints = get_type_hints(self.signature, include_extras=True)
        return [
            Parameter(each.name, *get_args(hints[each.name]), each.default, each.kind is each.KEYWORD_ONLY)  # type: ignore[call-arg]
            for each in list(inspect.signature(self.signature).parameters.values())[1:]
        ]


def command(
    name: str,
    *examples: str,
    surfaces: tuple[Surface, ...] = ("cli",),
    keys: Iterable[str] = (),
    for_agents: bool = False,
    repeatable: bool = False,
    confirm: str | None = None,
    like: Callable[..., Any] | None = None,
) -> Callable[[Handler], Handler]:
    def declare(run: Handler) -> Handler:
        assert name not in COMMANDS, name
        summary, bound = (inspect.getdoc(run) or "").partition("\n")[0], None
        if "console" in surfaces:
            bound = Setting(f"keys.{name}", list(keys), summary, check=lambda texts: [*map(parse_binding, texts)])
        COMMANDS[name] = Command(name, run, surfaces, examples, bound, for_agents, repeatable, confirm, like or run)
        return run

    return declare


def commands_on(surface: Surface) -> dict[str, Command]:
    return {name: each for name, each in COMMANDS.items() if surface in each.surfaces}
