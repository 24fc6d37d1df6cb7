"""Jobs as TOML: a table `[jobs.NAME]` for each, with the options of `roost job add` as its keys."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, get_args

import msgspec
import tomlkit

from harnesses.catalog import explain, line_of
from harnesses.definition import Allow
from hub.jobs.definition import DURATIONS
from hub.store.jobs import Job, JobRecord, OverlapRule
from schedules.trees import Kind

LARGEST_FILE = 8 << 20

CHOICES = {"allow": get_args(Allow), "events": get_args(Kind), "overlap": get_args(OverlapRule)}

_LISTS = ("glob", "allow-command")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    jobs: dict[str, dict[str, Any]]


def key_at_fault(error: msgspec.ValidationError) -> str:
    found = re.search(r"`\$\.([\w-]+)[^`]*`$|field `(.*)`$", str(error))
    return found[1] or found[2] if found else ""


def job_from(written: Mapping[str, Any]) -> Job:
    """Raises msgspec's ValidationError."""

    def usual(key: str, value: object) -> object:
        if key == "command" and isinstance(value, str):
            return ("/bin/sh", "-c", value) if value.strip() else ()
        if isinstance(value, date) or (key in DURATIONS and type(value) in (int, float)):
            return str(value)
        if key == "events" and isinstance(value, str):
            return value.replace(",", " ").split()
        return (value,) if key in _LISTS and isinstance(value, str) else value

    keyed = {name.replace("_", "-"): value for name, value in written.items()}
    return msgspec.convert({key: usual(key, value) for key, value in keyed.items()}, Job)


def with_choices(problem: str, key: str) -> str:
    """msgspec's complaint of a key's value, with the remedy that it leaves out."""
    if key in CHOICES and (wrong := re.search("[Ii]nvalid enum value (.*)", problem)):
        return f"{problem[: wrong.start()]}{wrong[1]} is not one of {', '.join(CHOICES[key])}"
    if "there is no key" in problem:
        return f"{problem}; {remedy_for(key, Job.__struct_encode_fields__, 'keys')}"
    return problem


def remedy_for(word: str, known: Sequence[str], what: str) -> str:
    near = difflib.get_close_matches(word.lower(), known, 1)
    return f"did you mean {near[0]}?" if near else f"the {what} are {', '.join(known)}"


class JobFile:
    def __init__(self, path: Path) -> None:
        """Raises ValueError, with the place of the mistake, or OSError."""
        if path.stat().st_size > LARGEST_FILE or not path.is_file():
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
                problem = explain(str(error), self._text, ["jobs", name])
                raise ValueError(with_choices(problem, key_at_fault(error))) from None

    def place(self, name: str, key: str) -> str:
        path = [*filter(None, ("jobs", name, key))]
        return f"line {line_of(path, self._text)}, {'.'.join(path)}"


def as_toml(value: object) -> object:
    # TOML drops a first newline, and a reader may change a carriage return.
    if isinstance(value, str) and "\n" in value and "\r" not in value and not value.startswith("\n"):
        return tomlkit.string(value, multiline=True)
    return value


def exported(records: Iterable[JobRecord]) -> str:
    tables = {
        each.name: {key: as_toml(value) for key, value in msgspec.to_builtins(each.job).items()} for each in records
    }
    return tomlkit.dumps({"jobs": tables}).rstrip("\n")
