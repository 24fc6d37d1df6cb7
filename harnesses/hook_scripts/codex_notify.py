"""Codex's `notify` program. There can be only one, so it goes on to call the one that the person has configured."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

HOME = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def append(notice: dict[str, object]) -> None:
    """Add what Codex leaves out: whether the thread is saved, and where."""
    transcript = next(HOME.glob(f"sessions/*/*/*/rollout-*{notice['thread-id']}*.jsonl"), None)
    line = json.dumps(notice | {"saved": bool(transcript), "transcript": str(transcript or "")})
    with open(os.environ["ROOST_HOOKS"], "ab", buffering=0) as hooks:
        hooks.write(f"{line}\n".encode())


def configurations() -> Iterator[Path]:
    """The files that could name the person's program, the one that counts most first."""
    with suppress(psutil.Error):
        options = "\0".join(psutil.Process(os.getppid()).cmdline()).partition("\0--\0")[0]
        if profile := re.search(r"\0(?:-p|--profile)[\0=]?([^\0]+)", options):
            yield HOME / f"{profile[1]}.config.toml"
    yield HOME / "config.toml"
    yield Path("/etc/codex/config.toml")


def own_program() -> list[str]:
    for file in configurations():
        with suppress(OSError, ValueError, KeyError):
            return list(tomllib.loads(file.read_text("utf-8"))["notify"])
    return []


if __name__ == "__main__":
    with suppress(OSError, ValueError, KeyError):
        append(json.loads(sys.argv[-1]))
    if program := own_program():
        with suppress(OSError):
            os.execvp(program[0], [*program, sys.argv[-1]])
