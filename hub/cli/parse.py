"""From the words of a command line to a command and its arguments."""

import argparse
import difflib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, NoReturn

from hub.commands.call import BadUsage
from hub.commands.table import COMMANDS, Command, Parameter, commands_on

DEFAULT = "attach"


class Invocation(NamedTuple):
    command: Command
    arguments: dict[str, Any]
    as_json: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{message}; see `{self.prog} --help`")


class _Collect(argparse.Action):
    def __call__(self, _: argparse.ArgumentParser, into: argparse.Namespace, value: Any, flag: object = None) -> None:
        setattr(into, self.dest, (*getattr(into, self.dest), value))


def find_command(words: list[str]) -> tuple[Command, list[str]]:
    """The command that the words begin with, and the words after its name."""
    known = commands_on("cli")
    for length in (2, 1):
        if len(words) >= length and (command := known.get(" ".join(words[:length]))):
            return command, words[length:]
    if not words:
        return known[DEFAULT], []
    if actions := [name.split()[1] for name in known if name.startswith(f"{words[0]} ")]:
        raise BadUsage(f"`roost {words[0]}` needs one of: {', '.join(actions)}")
    close = difflib.get_close_matches(words[0], {name.split()[0] for name in known}, n=1)
    raise BadUsage(
        f"there is no command {words[0]!r}; " + (f"did you mean {close[0]}?" if close else "see `roost --help`")
    )


def parse(argv: list[str]) -> Invocation:
    leading_json = argv[:1] == ["--json"]
    command, words = find_command(argv[leading_json:])
    takes_value = {each.flag for each in command.parameters if each.is_option and each.kind is not bool}
    options, rest = [], iter(words)
    for word in rest:
        if word == "--":
            break
        # Joined, so that a value may begin with a dash.
        options.append(f"{word}={value}" if word in takes_value and (value := next(rest, None)) is not None else word)
    tail = list(rest)
    if collector := next((each for each in command.parameters if each.arg.after_dashes), None):
        arguments = vars(parser_for(command.name).parse_args(options)) | {collector.name: tuple(tail)}
    elif tail:
        arguments = vars(parser_for(command.name).parse_args([*options, "--", *tail]))
    else:
        arguments = vars(parser_for(command.name).parse_intermixed_args(options))
    for each in command.parameters:
        if (
            each.flag in takes_value and arguments[each.name] == []
        ):  # Before Python 3.13, argparse eats a value of "--".
            arguments[each.name] = "--"
    return Invocation(command, arguments, bool(arguments.pop("json")) or leading_json)


@cache
def parser_for(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    parser = _Parser(
        f"roost {name}",
        usage=f"roost {usage(command)} [OPTIONS]"
        + "".join(f" [-- {each.shown_as}...]" for each in command.parameters if each.arg.after_dashes).replace(
            "%", "%%"
        ),
        description="\n\n".join(
            [command.help, *(f"After --: {each.arg.help}." for each in command.parameters if each.arg.after_dashes)]
        ),
        epilog="\n  ".join(["examples:", *command.examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    for each in command.parameters:
        facts: dict[str, Any] = {
            "help": each.arg.help.replace("%", "%%"),
            "metavar": each.shown_as,
            "type": _explained(each.arg.parse),
        }
        if each.kind is bool:
            parser.add_argument(each.flag, dest=each.name, action="store_true", help=each.arg.help)
        elif each.is_option and each.many:
            parser.add_argument(each.flag, dest=each.name, action=_Collect, default=each.default, **facts)
        elif each.is_option:
            parser.add_argument(each.flag, dest=each.name, default=each.default, **facts)
        elif each.required:
            parser.add_argument(each.name, **facts)
        elif not each.arg.after_dashes:
            parser.add_argument(each.name, nargs="*" if each.many else "?", default=each.default, **facts)
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def usage(command: Command) -> str:
    def shown(each: Parameter) -> str:
        return each.shown_as if each.required else f"[{each.shown_as}{'...' * each.many}]"

    positional = (each for each in command.parameters if not each.is_option and not each.arg.after_dashes)
    return " ".join([command.name, *map(shown, positional)])


def _explained(parse: Callable[[str], object]) -> Callable[[str], object]:
    def convert(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:  # Otherwise argparse puts its own words in place of the reason.
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert
