"""Hooks, put in for one launch. They append to a file, so that they never wait for the daemon and none is lost."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args

from harnesses.definition import HookEvent, HookMeaning, Hooks, compiled

HOOKS_VARIABLE = "ROOST_HOOKS"
SCRIPTS = Path(__file__).with_name("hook_scripts")
BUDGET = 1 << 20  # Bytes for one read.

_OWN_EVENTS = tuple(HookEvent(when={"event": meaning}, means=meaning) for meaning in get_args(HookMeaning))


class Hook(NamedTuple):
    """What one line says.

    started      the agent is up, in this conversation. A second one comes from an agent that it runs.
    switched     it has gone over to this conversation. Any other line that names another one is not its own.
    prompt       it has taken this text
    working      it is at work, or back at it after a dialog
    blocked      it waits for a person
    retrying     it waits out a limit, and will go on by itself
    the others   its turn has ended in that way. The text of `done` is the answer.
    """

    means: HookMeaning
    text: str = ""
    conversation: str | None = None
    transcript: str | None = None
    resets: float | None = None


def hook_arguments(hooks: Hooks) -> list[str]:
    return [word.replace("{scripts}", str(SCRIPTS)).replace("{python}", sys.executable) for word in hooks.arguments]


def hook_environment(hooks: Hooks, env: Mapping[str, str], file: Path) -> dict[str, str]:
    added = {HOOKS_VARIABLE: str(file)}
    for name, template in hooks.environment.items():
        ours = template.replace("{scripts}", str(SCRIPTS))
        with suppress(ValueError):  # What cannot be merged stays the person's, and the agent goes without hooks.
            added[name] = json.dumps(merged_json(json.loads(env[name]), json.loads(ours))) if env.get(name) else ours
    return added


def merged_json(theirs: object, ours: object) -> object:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: merged_json(theirs.get(key), value) for key, value in ours.items()}
    if isinstance(theirs, list) and isinstance(ours, list):
        return theirs + [each for each in ours if each not in theirs]
    return ours


def parse_hook(hooks: Hooks, line: Mapping[str, object]) -> Hook | None:
    def text(field: str) -> str | None:
        return value if isinstance(value := line.get(field), str) and value else None

    fitting = (event for event in hooks.events or _OWN_EVENTS if all(line.get(k) == v for k, v in event.when.items()))
    if not (event := next(fitting, None)) or event.means == "nothing":
        return None
    resets = value if isinstance(value := line.get("resets"), int | float) else None
    words = compiled(hooks.wrapping).sub("", text(event.text) or "") if hooks.wrapping else text(event.text) or ""
    return Hook(event.means, words, text(hooks.conversation), text(hooks.transcript), resets)


class HookReader:
    """The lines of one launch that are the agent's own, as they come. Reading blocks."""

    def __init__(self, hooks: Hooks, file: Path) -> None:
        self.behind = False
        self._hooks, self._file, self._offset = hooks, file, 0
        self._conversation: str | None = None

    def read(self) -> list[Hook]:
        lines: list[bytes] = []
        with suppress(OSError), self._file.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file.readlines(BUDGET) if line.endswith(b"\n")]
        self._offset += (size := sum(map(len, lines)))
        self.behind = size >= BUDGET
        return [hook for line in lines if (hook := self._parse(line)) and self._is_own(hook)]

    def _parse(self, line: bytes) -> Hook | None:
        with suppress(ValueError, RecursionError):
            return parse_hook(self._hooks, fields) if isinstance(fields := json.loads(line), dict) else None
        return None

    def _is_own(self, hook: Hook) -> bool:
        if hook.means == "switched" or (hook.means == "started" and not self._conversation):
            self._conversation = hook.conversation or self._conversation
        return not self._conversation or hook.conversation in (None, self._conversation)
