"""The settings file. A mistake in it costs only the settings that it touches, and is reported, never fatal."""

import shutil
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
import tomlkit
import tomlkit.exceptions

from actors import Refused
from hub.settings.setting import SETTINGS, Setting, find_setting
from hub.wire.home import chosen_home

T = TypeVar("T")


@dataclass
class Settings:
    """The settings as one caller sees them."""

    values: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def __getitem__(self, setting: Setting[T]) -> T:
        value: T = self.values.get(setting.name, setting.default)
        return value

    def _take(self, name: str, written: object, source: str, place: object) -> None:
        try:
            setting = find_setting(name)
            self.values[setting.name], self.sources[setting.name] = setting.accept(written), source
        except (Refused, ValueError) as error:
            self.problems.append(f"{place}: {error}")


class SettingsFile:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(chosen_home() or platformdirs.user_config_dir("roost"), "config.toml")

    def read(self, env: Mapping[str, str]) -> Settings:
        settings = Settings()
        try:
            for name, written in _flatten(tomllib.loads(self._text())):
                settings._take(name, written, "file", self.path)
        except (OSError, ValueError, RecursionError) as error:
            settings.problems.append(f"{self.path} is ignored: {error}")
        for setting in SETTINGS.values():
            if setting.variable in env:
                settings._take(setting.name, env[setting.variable], setting.variable, setting.variable)
        return settings

    def write(self, setting: Setting[T], value: T | None) -> None:
        """Set a value, or with None remove it, and leave the rest of the file as the person wrote it."""
        section, key = setting.name.split(".")
        try:
            document = tomlkit.parse(self._text())
            # Change the entry that is there, however it is spelled, or the file would hold the setting twice.
            section = next((name for name in document if name.lower() == section), section)
            table = document.setdefault(section, tomlkit.table())
            key = next((name for name in table if name.lower().replace("_", "-") == key), key)
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
            self._replace(tomlkit.dumps(document))
        except (OSError, TypeError, ValueError, tomlkit.exceptions.TOMLKitError) as error:
            raise Refused(f"cannot change {self.path}: {error}; fix the file first") from error

    def _text(self) -> str:
        return self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else ""

    def _replace(self, text: str) -> None:
        target = self.path.resolve()  # It may be a link into a person's dotfiles.
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        partial.write_text(text, "utf-8")
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


def _flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
