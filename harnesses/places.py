"""The paths that a harness's file names among the person's own."""

from collections.abc import Mapping
from pathlib import Path


def is_personal(name: str) -> bool:
    return name.startswith(("~/", "$"))


def personal_paths(name: str, env: Mapping[str, str]) -> list[Path]:
    """For a name that begins with ~ or $VARIABLE. There is none if that is not set."""
    first, _, rest = name.partition("/")
    return [Path(root, rest)] if (root := env.get(first[1:] or "HOME")) else []
