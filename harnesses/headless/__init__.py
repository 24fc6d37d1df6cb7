"""Agents that answer one prompt unwatched: the command that starts one, and in `streams` what it prints."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harnesses.definition import Allow
    from harnesses.headless.line import headless_line, output_format, permissions_in_words

__all__ = ["Allow", "headless_line", "output_format", "permissions_in_words"]


def __getattr__(name: str) -> object:
    # On demand: `line` brings in trio, and every run has a process that needs only `streams`.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("harnesses.headless.line"), name)
