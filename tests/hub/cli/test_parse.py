import inspect
import shlex

import pytest

import hub.console.attach  # noqa: F401  Declares `attach`.
from hub.cli.parse import parse, parser_for
from hub.commands.call import BadUsage
from hub.commands.table import commands_on


@pytest.mark.parametrize("name", commands_on("cli"))
def test_every_example_is_in_the_help_and_calls_its_own_command(name):
    command = commands_on("cli")[name]
    assert command.examples
    for example in command.examples:
        program, *words = shlex.split(example.partition(" | ")[0])
        invocation = parse(words)
        assert (program, invocation.command) == ("roost", command)
        assert invocation.arguments.keys() == {each.name for each in command.parameters}
        inspect.signature(command.run).bind(None, **invocation.arguments)
        assert example in parser_for(name).format_help()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "new -- ls --json --name x -- y",
            {"harness": None, "name": None, "words": ("ls", "--json", "--name", "x", "--", "y")},
        ),
        ("new --yolo claude --prompt --help", {"harness": "claude", "yolo": True, "prompt": "--help"}),
        ("new --prompt '' --size=80x24", {"prompt": "", "size": (80, 24)}),
        ("new claude --prompt -- --name a", {"prompt": "--", "name": "a"}),
        ("rename -- a -b", {"name": "a", "new_name": "-b"}),
        ("wait --timeout 1m30s a", {"name": "a", "timeout": 90}),
    ],
)
def test_options_go_anywhere_and_values_may_look_like_options(line, expected):
    arguments = parse(shlex.split(line)).arguments
    assert {name: arguments[name] for name in expected} == expected


def test_json_is_asked_for_before_or_after_the_command_but_not_after_the_dashes():
    asked = [parse(line.split()).as_json for line in ("--json ls", "ls --json", "ls", "new -- cat --json")]
    assert asked == [True, True, False, False]


def test_no_command_opens_the_console():
    assert parse([]).command.name == "attach"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("renam", "did you mean rename"),
        ("zzz", "see `roost --help`"),
        ("config", "needs one of: list, get, set, reset"),
        ("close", "required: NAME; see `roost close --help`"),
        ("ls --al", "unrecognized arguments: --al"),
        ("new --name", "expected one argument"),
        ("new --size big", "COLUMNSxROWS"),
        ("wait a --timeout soon", "not a duration"),
    ],
)
def test_bad_usage_is_one_line_with_the_cause(line, message):
    with pytest.raises(BadUsage, match=message) as caught:
        parse(line.split())
    assert "\n" not in str(caught.value)
