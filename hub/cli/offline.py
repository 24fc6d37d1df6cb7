"""What the command line can answer with no daemon: help, completion and bad usage. Runs in the calling process."""

import sys
from itertools import takewhile

from hub.cli.complete import SCRIPTS, complete
from hub.cli.parse import find_command, parse, parser_for, usage
from hub.commands.call import BadUsage, columns
from hub.commands.table import commands_on

OVERVIEW = """\
Roost runs coding agents, shells and commands side by side, and keeps them running.

usage: roost [COMMAND]

{commands}

examples:
  roost new claude --name api
  roost new codex --name review
  roost attach api review

Every command takes --json and --help. Exit status: 0 done, 1 failed, 2 bad usage, 124 timed out."""


def answer(argv: list[str]) -> int:
    try:
        if text := _text(argv):
            print(text)
    except BadUsage as error:
        print(f"roost: {error}", file=sys.stderr)
        return 2
    return 0


def _text(argv: list[str]) -> str:
    match argv:
        case ["__complete", *words]:
            return "\n".join(complete(words, {}))
        case ["completion", shell] if shell in SCRIPTS:
            return SCRIPTS[shell]
        case ["completion", "-h" | "--help"]:
            return "usage: roost completion SHELL\n\nexamples:\n" + "\n".join(f"  {line}" for line in _LOADING)
        case ["completion", *_]:
            raise BadUsage(f"`roost completion` needs one of: {', '.join(SCRIPTS)}")
        case ["help", *words]:
            return _help(words)
    if not {"-h", "--help"} & set(argv):
        parse(argv)
        raise BadUsage(f"run `roost {' '.join(argv[:2])}` with no other arguments")
    return _help(list(takewhile(lambda word: not word.startswith("-"), argv)))


_LOADING = ('eval "$(roost completion bash)"', 'eval "$(roost completion zsh)"', "roost completion fish | source")


def _help(words: list[str]) -> str:
    if not words:
        rows = [("", usage(each), each.summary) for _, each in sorted(commands_on("cli").items())]
        extra = ("", "completion SHELL", "Print the completion script for bash, zsh or fish")
        return OVERVIEW.format(commands=columns([("", "(none)", "Open the console"), *rows, extra]))
    if family := [name for name in commands_on("cli") if f"{name} ".startswith(f"{' '.join(words)} ")]:
        return "\n".join(parser_for(name).format_help() for name in family).rstrip()
    return parser_for(find_command(words)[0].name).format_help().rstrip()
