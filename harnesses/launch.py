"""From a harness and a person's choices to the command that is run, and back."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby, pairwise
from typing import Literal, NamedTuple

from actors import Refused
from harnesses.catalog import COMMAND, Catalog, is_agent
from harnesses.definition import Harness, Hooks, Launch, Words, compiled
from harnesses.hooks import hook_arguments

LONGEST_ARGUMENT = 127 * 1024  # Linux's limit, less room for an option's name.

_INTERPRETER = re.compile(r"(node|bun|deno|[Pp]ython|ruby|perl|(ba|da|z)?sh)[\d.]*")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|exec|env|command|nohup|time|npx|then|do", re.DOTALL)
_OPERATORS = "();|&\n"


class Opening(NamedTuple):
    """Which conversation an agent starts in."""

    how: Literal["begin", "resume", "latest"]
    conversation: str = ""


def program_of(harness: Harness, env: Mapping[str, str]) -> str:
    return env.get(harness.launch.program_variable or "") or harness.launch.program


def launch_line(
    catalog: Catalog,
    name: str,
    env: Mapping[str, str],
    arguments: Sequence[str] = (),
    *,
    model: str | None = None,
    yolo: bool = False,
    prompt: str | None = None,
    opening: Opening | None = None,
    hooks: Hooks | None = None,
    shelf: str | None = None,
    instructing: Sequence[str] = (),
) -> list[str]:
    if name == COMMAND:
        launch, program, arguments = Launch(program=arguments[0]), arguments[0], arguments[1:]
    else:
        launch, program = catalog.find(name).launch, program_of(catalog.find(name), env)

    def words(option: str, value: object) -> list[str]:
        template: tuple[str, ...] | None = getattr(launch, option)
        if value and template is None:
            raise Refused(f"a {name} session takes no --{option}; leave it out, or name an agent")
        return [word.replace(f"{{{option}}}", str(value)) for word in template or ()] if value else []

    if launch.yolo is None and name != COMMAND and not catalog.find(name).asks_first:
        yolo = False  # It needs no flag for that.
    options = words("model", model) + words("yolo", yolo) + words("shelf", launch.shelf and shelf)
    options += instructing
    if hooks:
        options += hook_arguments(hooks)
    if opening:
        template: Words = getattr(launch, opening.how) or ()
        options += [word.replace("{conversation}", opening.conversation) for word in template]
        arguments = _without_conversation(launch, arguments)
    return [program, *launch.arguments, *options, *arguments, *words("prompt", prompt)]


def fits_on_command_line(launch: Launch, arguments: Sequence[str], prompt: str) -> bool:
    """Some agents drop a prompt that comes with an old conversation, or send it before they have loaded that."""
    short = len(os.fsencode(prompt)) < LONGEST_ARGUMENT
    return short and launch.prompt is not None and not picks_conversation(launch, arguments)


def picks_conversation(launch: Launch, arguments: Sequence[str]) -> bool:
    return any(word.partition("=")[0] in launch.picks_conversation for word in arguments)


def _without_conversation(launch: Launch, arguments: Sequence[str]) -> list[str]:
    """What the person chose at the first launch is no longer where the conversation is."""
    return [
        word
        for before, word in pairwise(["", *arguments])
        if not picks_conversation(launch, [word]) and (before not in launch.picks_conversation or word.startswith("-"))
    ]


def recognise(catalog: Catalog, command: Sequence[str]) -> str | None:
    """The agent that a running command is, if it is one that takes prompts at its terminal."""
    if command and _INTERPRETER.fullmatch(os.path.basename(command[0])):
        script = [*dropwhile(lambda word: word.startswith("-"), command[1:])]
    else:
        script = [*command]
    for name, harness in catalog.harnesses.items():
        launch = harness.launch
        if _INTERPRETER.fullmatch(program := os.path.basename(launch.program)):
            fits = bool(launch.arguments) and tuple(command[1 : 1 + len(launch.arguments)]) == launch.arguments
        else:
            fits = bool(script) and os.path.basename(script[0]).removesuffix(".js").strip() == program
        only_headless = [word for word in launch.headless or () if word not in launch.arguments][:1]
        if fits and is_agent(name) and not {*only_headless, "--help", "-h", "--version"} & set(command):
            return name
    return None


def starts_agent(catalog: Catalog, line: str) -> bool:
    """Whether a line for a shell seems to. Quotes are not heeded, since all that hangs on it is a hold."""
    commands = (part.split() for part in re.split(r"[;\n]|&&|\|\|", line[:4000]) if "|" not in part)
    return any(recognise(catalog, [*dropwhile(lambda word: "=" in word, words)]) for words in commands)


def acts_unasked(harness: Harness, arguments: Sequence[str]) -> bool:
    """By its nature, or by any spelling of yolo among its arguments."""
    launch = harness.launch
    spellings = [*launch.yolo_spellings, *map(re.escape, [*_with_values(launch.yolo or ())][-1:])]
    given = [*_with_values([*launch.arguments, *arguments])]
    return not harness.asks_first or any(compiled(each).fullmatch(word) for each in spellings for word in given)


def _with_values(arguments: Sequence[str]) -> Iterator[str]:
    """Each option alone, and as OPTION=VALUE with each word that follows it."""
    option = ""
    for word in arguments:
        if word.startswith("-"):
            option = word.partition("=")[0]
        yield f"{option}={word}" if option and not word.startswith("-") else word


def launches_unasked(catalog: Catalog, name: str, arguments: Sequence[str]) -> bool:
    """Whether a harness, or an agent that a plain command starts, would run commands without asking."""
    if name != COMMAND:
        return acts_unasked(catalog.find(name), arguments)
    program = os.path.basename(arguments[0])
    for_shell = arguments[2:] and _INTERPRETER.fullmatch(program) and re.fullmatch(r"-\w*c", arguments[1])
    for words in _commands_in(arguments[2]) if for_shell else [arguments]:
        command = [*dropwhile(_BEFORE_PROGRAM.fullmatch, words)]
        if (agent := recognise(catalog, command)) and acts_unasked(catalog.find(agent), command):
            return True
    return False


def _commands_in(line: str) -> list[Sequence[str]]:
    lexer = shlex.shlex(line.replace("\\\n", ""), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = [*lexer]
    except ValueError:  # It has a quote that only a shell understands, such as one in a comment.
        words = re.findall(r"[^\s;&|()]+|[;&|()\n]", line)
    return [[*part] for between, part in groupby(words, lambda word: not word.strip(_OPERATORS)) if not between]
