"""What a headless agent prints, as a readable log and then a result. Nothing here imports trio."""

import os
from collections.abc import Mapping, Sequence

from harnesses.conversation import Usage
from harnesses.headless.streams.claude import Claude
from harnesses.headless.streams.codex import Codex
from harnesses.headless.streams.copilot import Copilot
from harnesses.headless.streams.fast_agent import FastAgent
from harnesses.headless.streams.gemini import Gemini
from harnesses.headless.streams.opencode import OpenCode
from harnesses.headless.streams.pi import Pi
from harnesses.headless.streams.qwen import Qwen
from harnesses.headless.streams.stream import Known, Result, Stream
from harnesses.headless.streams.text import Text

__all__ = ["Result", "Stream", "open_stream"]

_FORMATS: dict[str, type[Stream]] = {
    "claude": Claude,
    "codex": Codex,
    "copilot": Copilot,
    "fast-agent": FastAgent,
    "gemini": Gemini,
    "opencode": OpenCode,
    "pi": Pi,
    "qwen": Qwen,
    "text": Text,
}


def open_stream(
    format: str,  # noqa: A002
    before: Sequence[Usage] = (),
    model: str | None = None,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> Stream:
    """`before` is what earlier runs of the conversation used, and `model` the one that was asked for.

    `env` and `cwd` are the agent's, if not this process's: some tell part of a result only to their transcript.
    """
    return _FORMATS[format](Known(before, model or "", os.environ if env is None else env, cwd or "."))
