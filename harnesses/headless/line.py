"""From what a run may do to the command that holds an agent to it. What it cannot be held to is refused."""

import glob
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from actors import Refused
from harnesses.catalog import Catalog
from harnesses.definition import Allow, Commands, Grant, Harness, Headless, Level, compiled
from harnesses.headless.settings import denials, filled, merged, on_top_of
from harnesses.launch import program_of

SCRIPTS = Path(__file__).with_name("scripts")
MAY: dict[Allow, str] = {
    "read": "read files",
    "edit": "read and edit files in its folder",
    "all": "edit any file and run any command as you, without asking",
}
BUT: dict[Allow, str] = {"read": ", but not change them or run commands", "edit": ", but not run commands", "all": ""}

# Agents split a command line at these and match each part, or give them a meaning of their own in a rule.
_NOT_ONE_COMMAND = re.compile(r"[;&|<>()`$\\\x00-\x1f]")


def headless_line(
    catalog: Catalog,
    name: str,
    env: Mapping[str, str],
    *,
    folder: str,
    allow: Allow,
    commands: Sequence[str] = (),
    model: str | None = None,
    conversation: str | None = None,
) -> tuple[list[str], dict[str, str]]:
    """The command, which takes its prompt on standard input, and the variables to add to `env`. It reads files."""
    harness = catalog.find(name)
    launch, headless = harness.launch, harness.headless or Headless()
    level = _level(harness, allow)
    if voider := next((path for pattern in level.voided_by for path in glob.iglob(pattern)), None):
        raise Refused(f"{harness.title} cannot be held to --allow {allow} while {voider} exists; choose another agent")
    grants = [headless, level, *_command_grants(harness, allow, commands)]
    settings = filled(merged(*(grant.settings for grant in grants)), {"scripts": str(SCRIPTS)})
    if settings and headless.denials:
        settings = merged(settings, *denials(headless.denials, env, folder))
    values = {"settings": json.dumps(settings), "scripts": str(SCRIPTS)}

    words = [*(launch.headless or ())]
    words += [filled(word, values) for grant in grants for word in grant.arguments]
    if model:
        if launch.model is None:
            raise Refused(f"{harness.title} takes no --model; leave it out")
        words += [filled(word, {"model": model}) for word in launch.model]
    if conversation:
        if not headless.continues:
            raise Refused(f"{harness.title} cannot continue a conversation headless; let each run begin a new one")
        words += [filled(word, {"conversation": conversation}) for word in launch.resume or ()]
    added = {
        variable: on_top_of(variable, env.get(variable), filled(value, values))
        for grant in grants
        for variable, value in grant.environment.items()
    }
    return [program_of(harness, env), *words], added


def permissions_in_words(harness: Harness, allow: Allow, commands: Sequence[str] = ()) -> str:
    """One sentence. It refuses the same levels and patterns as `headless_line`."""
    level = _level(harness, allow)
    may = level.may or MAY[allow]
    if _command_grants(harness, allow, commands):
        patterns = ", ".join(f"`{pattern.strip()}`" for pattern in commands)
        may += f", and run commands that fit {patterns}, whatever those change"
        if besides := _commands(harness, allow).besides:
            may += f", and {besides}"
    elif not level.runs_commands:
        may += BUT[allow]
    return f"{harness.title} may {may}{level.caveat and '; '}{level.caveat}."


def output_format(harness: Harness) -> str:
    """What `streams.open_stream` takes."""
    return (harness.headless or Headless()).format


def _level(harness: Harness, allow: Allow) -> Level:
    if harness.launch.headless is None:
        raise Refused(f"{harness.title} cannot run headless; choose another agent, or give it `launch.headless`")
    headless = harness.headless or Headless()
    levels = {
        "read": headless.read,
        "edit": headless.edit,
        "all": headless.all or Level(arguments=harness.launch.yolo or ()),
    }
    if (level := levels.get(allow)) is None:
        offered = " or ".join(f"--allow {name}" for name in get_args(Allow) if levels[name])
        raise Refused(f"{harness.title} cannot be held to --allow {allow}; it offers {offered}")
    return level


def _commands(harness: Harness, allow: Allow) -> Commands:
    if (commands := (harness.headless or Headless()).commands) is None:
        without = f"With --allow {allow}, {permissions_in_words(harness, allow)}"
        raise Refused(f"{harness.title} cannot be held to a list of commands; leave out --allow-command. {without}")
    return commands


def _command_grants(harness: Harness, allow: Allow, patterns: Sequence[str]) -> list[Grant]:
    if not patterns or allow == "all":
        return []
    commands = _commands(harness, allow)
    grants = [Grant(arguments=commands.arguments, environment=commands.environment)]
    for pattern in map(str.strip, patterns):
        _check_pattern(harness, commands, pattern)
        values = {"command": pattern}
        grants.append(Grant(arguments=filled(commands.each, values), settings=filled(commands.settings, values)))
    return [*grants, Grant(settings=commands.last)]


def _check_pattern(harness: Harness, commands: Commands, pattern: str) -> None:
    remedy = "write one command, such as `npm test`, or its start and a star, such as `git commit *`"
    if not pattern or pattern.startswith("*"):
        raise Refused(f"the pattern {pattern!r} names no command; {remedy}, or use --allow all")
    found = _NOT_ONE_COMMAND.search(pattern) or re.search(r"\{\w+\}", pattern)
    if misread := found or (commands.misread and compiled(commands.misread).search(pattern)):
        raise Refused(f"{harness.title} would misread the {misread[0]!r} in the pattern {pattern!r}; {remedy}")
