"""What a tool call does, whatever its agent calls the tool."""

import re
import shlex
from dataclasses import dataclass
from typing import NamedTuple

from harnesses.conversation import ToolCall
from harnesses.transcripts.fields import Fields


class Ran(NamedTuple):
    command: str


class Edited(NamedTuple):
    paths: tuple[str, ...]  # As the agent gave them: absolute, or from its folder.


class Read(NamedTuple):
    path: str


@dataclass(frozen=True)
class Asked:
    """A question for the user, whose answer is the tool's result."""


class Step(NamedTuple):
    text: str
    status: str = "pending"  # Or in_progress, completed, cancelled or deleted.


class Planned(NamedTuple):
    """A whole plan, in place of the last."""

    steps: tuple[Step, ...]


class Stepped(NamedTuple):
    """A change to one step. What is empty stays as it was. A new one has no key, and gets the next number."""

    key: str
    step: Step


Action = Ran | Edited | Read | Asked | Planned | Stepped

# Names are compared in lower case, without underscores.
_SHELLS = {"bash", "shell", "execute", "execcommand", "shellcommand", "runshellcommand", "powershell"}
_EDITORS = {"edit", "multiedit", "notebookedit", "editfile", "replace", "create", "write", "writefile", "writetextfile"}
_PATCHERS = {"applypatch", "patch"}
_READERS = {"read", "readfile", "readtextfile", "view"}
_ASKERS = {"askuserquestion", "askuser", "question", "requestuserinput"}
_PLANNERS = {"todowrite", "writetodos", "updateplan", "updatetodo"}

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_CHECKBOX = re.compile(r"^\s*[-*] \[(.)\] (.+)", re.MULTILINE)
# What stands before a command's own output.
_HEADER = re.compile(r"\A(?:(?:Chunk ID|Wall time|Process exited|Original token|Exit code)\b.*\n)+Output:\n?")


def action_of(call: ToolCall) -> Action | None:
    name, given = call.name.lower().replace("_", ""), Fields(call.arguments)
    if name in _SHELLS:
        command = _first(given, "command", "cmd") or _joined([word.text() for word in given.children("command")])
        return ("apply_patch" in command and _patched(command)) or Ran(command)
    if name in _PATCHERS:
        return _patched(_first(given, "input", "patch", "patchText"))
    if (name in _EDITORS or name in _READERS) and (path := _first(given, *_PATH_KEYS)):
        return Read(path) if name in _READERS else Edited((path,))
    if name in _PLANNERS:
        return Planned(_steps(given))
    if name in ("taskcreate", "taskupdate"):
        return Stepped(given.text("taskId"), Step(given.text("subject"), given.text("status")))
    return Asked() if name in _ASKERS else None


def own_output(result: str) -> str:
    return _HEADER.sub("", result)


def _first(given: Fields, *keys: str) -> str:
    return next(filter(None, map(given.text, keys)), "")


def _joined(words: list[str]) -> str:
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def _patched(patch: str) -> Edited | None:
    paths = tuple(path.strip() for path in _PATCHED.findall(patch))
    return Edited(paths) if paths else None


def _steps(given: Fields) -> tuple[Step, ...]:
    if ticked := _CHECKBOX.findall(given.text("todos")):
        return tuple(Step(text, "pending" if mark == " " else "completed") for mark, text in ticked)
    listed = given.children("todos") or given.children("plan")
    return tuple(Step(_first(each, "content", "step", "description"), each.text("status")) for each in listed)
