"""The job form's fields, and how they stand for the options of `roost job add`."""

import os
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hub.commands.call import Call
from hub.console.new_session import as_typed, words_of
from hub.jobs.definition import ACTIONS, ONLY_WITH, TRIGGERS, spelled
from hub.runner import placeholders
from hub.store.jobs import Job
from hub.ui.form import Field

TRIGGER = {"Cron": "cron", "Every": "every", "Watch": "watch"}
ACTION = {"Agent": "harness", "Session": "to", "Command": "command"}
DEFAULT = "default"  # In a choice, the option is then left out.
REQUIRED = ("name", *TRIGGERS, *ACTIONS, "prompt")
LISTS = ("glob", "allow_command")
SWITCHES = ("continue_", "worktree")
SHELLS = ("sh", "bash", "zsh", "fish", "dash")

_PLACEHOLDERS = ", ".join(f"{{{name}}}" for name in placeholders.NAMES)


class JobField(NamedTuple):
    option: str  # Empty for one that only decides which others are shown.
    field: Field
    lesser: bool = False


def _lesser(option: str, advice: str, *options: str, apart: bool = False) -> JobField:
    return JobField(option, Field("choice" if options else "text", advice, options, apart), lesser=True)


FIELDS = {
    "Name": JobField("name", Field(advice="What the sidebar, the report and `roost job` call it.")),
    "Trigger": JobField("", Field("choice", "At set times, at an interval, or when files change.", [*TRIGGER], True)),
    "Cron": JobField("cron", Field(advice="Minute, hour, day, month and weekday, as in 0 7 * * mon-fri; or @daily.")),
    "Every": JobField("every", Field(advice="Such as 20m, 6h or 1d.")),
    "Watch": JobField("watch", Field("path", "A file or a tree. Whatever git ignores is left out.")),
    "Only": JobField("glob", Field(advice="Globs with commas between, such as *.py, docs/**. Empty for every file.")),
    "Action": JobField(
        "", Field("choice", "Run an agent headless, prompt a session, or run a command.", [*ACTION], True)
    ),
    "Agent": JobField("harness", Field("choice")),
    "Session": JobField("to", Field("choice", "The prompt waits in its outbox until it is idle.")),
    "Prompt": JobField("prompt", Field("lines", f"It may hold {_PLACEHOLDERS}.")),
    "Command": JobField("command", Field("lines", "It runs with all your permissions. $ROOST_PATHS has what changed.")),
    "May": JobField("allow", Field("choice", options=("read", "edit", "all"))),
    "Folder": JobField("cwd", Field("folder", "Where it runs.")),
    "Worktree": JobField(
        "worktree", Field("choice", "Whether each run gets a Git worktree and a branch.", ("no", "yes"))
    ),
    "Set-up": JobField("setup", Field(advice="A command to run there first, such as npm ci. Empty for the usual one.")),
    "Model": _lesser("model", "", apart=True),
    "May run": _lesser("allow_command", "Commands that it may run too, with commas between: git diff *, pytest *"),
    "Continue": _lesser("continue_", "Whether each run goes on with the last one's conversation.", "no", "yes"),
    "Zone": _lesser("tz", "Such as Europe/Berlin. Empty for this machine's."),
    "Events": _lesser("events", "Some of created, modified, deleted. Empty for all three."),
    "Debounce": _lesser("debounce", "The quiet that ends a burst of changes. Empty for 1s."),
    "Only if": _lesser("if_", "A shell command. Unless it succeeds, the run is skipped."),
    "Overlap": _lesser(
        "overlap",
        "If it fires during a run. By default a time is skipped and a change is queued.",
        DEFAULT,
        "skip",
        "queue",
        "replace",
    ),
    "Timeout": _lesser("timeout", "How long a run may take. Empty for 1h."),
    "Retries": _lesser("retries", "How often to try a failed run again. Empty for never."),
    "Back-off": _lesser("backoff", "The wait before the first retry, which then doubles. Empty for 30s."),
    "Rounds": _lesser("rounds", "How many runs in a row may seem to set off the next. Empty for 3."),
    "Until": _lesser("until", "When it ends, such as 2030-06-30 or tomorrow 9am. Empty for never."),
    "Env file": _lesser("env_file", "A file of more variables, which outlast a reboot."),
}


def applying(value: Callable[[str], str]) -> list[str]:
    """The fields that go with the chosen trigger and action."""
    chosen = {TRIGGER[value("Trigger")], ACTION[value("Action")]}
    if value("Worktree") == "yes" and not chosen.isdisjoint(ONLY_WITH["worktree"]):
        chosen.add("worktree")

    def applies(option: str) -> bool:
        owners = (option,) if option in (*TRIGGERS, *ACTIONS) else ONLY_WITH.get(option)
        return not owners or not chosen.isdisjoint(owners)

    return [label for label, each in FIELDS.items() if applies(each.option)]


def options_of(call: Call, value: Callable[[str], str]) -> dict[str, Any]:
    """Those that are filled in. Paths start from the job's folder."""
    folder = call.path(value("Folder") or ".")

    def read(option: str, text: str) -> object:
        if option in LISTS:
            return tuple(filter(None, map(str.strip, text.split(","))))
        if option in ("watch", "env_file"):
            return call.path(text, folder)
        if option == "command":
            return words_of(call, text)
        if option in ("retries", "rounds"):
            return int(text) if text.isdecimal() and len(text) < 10 else -1  # Which is refused, with the range.
        return text == "yes" if option in SWITCHES else None if (option, text) == ("overlap", DEFAULT) else text

    typed = ((FIELDS[label].option, value(label)) for label in applying(value))
    options = {option: read(option, text) for option, text in typed if option and text} | {"cwd": folder}
    return {option: each for option, each in options.items() if each}


def values_of(call: Call, name: str, job: Job) -> dict[str, str]:
    def written(option: str) -> str:
        value = getattr(job, option)
        if option == "command":
            return command_line(job.command)
        if option in ("watch", "env_file"):
            return call.shorten(value or "")
        return ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value or "")

    def chosen(among: Mapping[str, str]) -> str:
        return next(word for word, option in among.items() if getattr(job, option))

    values = {label: written(each.option) for label, each in FIELDS.items() if each.option not in ("", "name")}
    return values | {
        "Name": name,
        "Trigger": chosen(TRIGGER),
        "Action": chosen(ACTION),
        "Folder": as_typed(call, job.cwd),
    }


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """For `job edit`. What was not touched is not passed, so it stays exactly as it was written."""
    changed = {option: value for option, value in after.items() if before.get(option) != value}
    return changed | {"unset": tuple(map(spelled, before.keys() - after.keys()))}


def command_line(words: tuple[str, ...]) -> str:
    by_shell = len(words) == 3 and os.path.basename(words[0]) in SHELLS and words[1] == "-c"
    return words[2] if by_shell else shlex.join(words)
