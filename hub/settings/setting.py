"""Declaring a setting, and turning what a person wrote into its value."""

import difflib
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import tomlkit

from actors import Refused

T = TypeVar("T")

SETTINGS: dict[str, "Setting[Any]"] = {}

_SWITCH = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a list of texts"}


@dataclass(frozen=True)
class Setting(Generic[T]):
    """Its type is its default's."""

    name: str
    default: T
    help: str
    choices: tuple[str, ...] = ()
    within: tuple[float, float] | None = None
    check: Callable[[T], object] | None = None  # Raises ValueError with the reason.
    secret: bool = False  # Kept out of listings, and from agents.

    def __post_init__(self) -> None:
        SETTINGS[self.name] = self

    @property
    def variable(self) -> str:
        return "ROOST_" + self.name.upper().replace(".", "_").replace("-", "_")

    @property
    def kind(self) -> str:
        span = f" from {self.within[0]} to {self.within[1]}" if self.within else ""
        return f"one of {', '.join(self.choices)}" if self.choices else _KINDS[type(self.default)] + span

    def accept(self, written: object) -> T:
        """Take a TOML value, or text from the command line or the environment. Raises ValueError."""
        value: Any = self._from_text(written.strip()) if isinstance(written, str) else written
        if type(self.default) is float and type(value) is int:
            value = float(value)
        if (
            type(value) is not type(self.default)
            or (isinstance(value, list) and not all(isinstance(item, str) for item in value))
            or (self.choices and value not in self.choices)
            or (self.within and isinstance(value, int | float) and not self.within[0] <= value <= self.within[1])
        ):
            raise ValueError(f"{self.name} must be {self.kind}, not {written!r}")
        try:
            if self.check:
                self.check(value)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        accepted: T = value
        return accepted

    def _from_text(self, text: str) -> object:
        if isinstance(self.default, bool):
            return _SWITCH.get(text.lower(), text)
        if isinstance(self.default, str):
            return text.lower() if self.choices else text
        if isinstance(self.default, list) and not text.startswith("["):
            return [text] if text else []
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text


def find_setting(name: str) -> Setting[Any]:
    if setting := SETTINGS.get(name.lower()) or SETTINGS.get(name.lower().replace("_", "-")):
        return setting
    close = difflib.get_close_matches(name, SETTINGS, n=1)
    raise Refused(
        f"no setting is named {name!r}; " + (f"did you mean {close[0]}?" if close else "see `roost config list`")
    )


def spell(value: Any) -> str:
    """A value as `roost config set` would take it."""
    return value if isinstance(value, str) else str(tomlkit.item(value).as_string())
