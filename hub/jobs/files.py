"""Jobs as TOML: a table `[jobs.NAME]` for each, with the options of `roost job add` as its keys."""

import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from harnesses.catalog import explain, line_of
from hub.jobs.definition import DURATIONS
from hub.store.jobs import Job, JobRecord

LARGEST_FILE = 8 << 20

_LISTS = ("glob", "events", "allow-command")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    jobs: dict[str, dict[str, Any]]


def job_from(written: Mapping[str, Any]) -> Job:
    """Raises msgspec's ValidationError."""

    def usual(key: str, value: object) -> object:
        if key == "command" and isinstance(value, str):
            return "/bin/sh", "-c", value
        if isinstance(value, date) or (key in DURATIONS and type(value) in (int, float)):
            return str(value)
        return (value,) if key in _LISTS and isinstance(value, str) else value

    return msgspec.convert({(key := name.replace("_", "-")): usual(key, value) for name, value in written.items()}, Job)


class JobFile:
    def __init__(self, path: Path) -> None:
        """Raises ValueError, with the place of the mistake, or OSError."""
        if not path.is_file() or path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it must be a file of at most {LARGEST_FILE >> 20} MiB")
        self._text, self.jobs = path.read_text("utf-8-sig"), dict[str, Job]()
        try:
            tables = msgspec.convert(tomllib.loads(self._text), _File).jobs
        except msgspec.ValidationError as error:
            raise ValueError(f"{explain(str(error), self._text)}; write each job as a table [jobs.NAME]") from None
        for name, table in tables.items():
            try:
                self.jobs[name] = job_from(table)
            except msgspec.ValidationError as error:
                raise ValueError(explain(str(error), self._text, ["jobs", name])) from None

    def place(self, name: str, key: str) -> str:
        path = [*filter(None, ("jobs", name, key))]
        return f"line {line_of(path, self._text)}, {'.'.join(path)}"


def exported(records: Iterable[JobRecord]) -> str:
    def spelled(value: object) -> object:
        return (
            tomlkit.string(value, multiline=True)
            if isinstance(value, str) and "\n" in value and "\r" not in value and value[0] != "\n"
            else value
        )

    tables = {
        each.name: {key: spelled(value) for key, value in msgspec.to_builtins(each.job).items()} for each in records
    }
    return tomlkit.dumps({"jobs": tables}).rstrip("\n")
