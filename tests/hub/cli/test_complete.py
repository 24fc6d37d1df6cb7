import pytest

import hub.console.attach  # noqa: F401  Declares `attach`.
from hub.cli.complete import complete
from hub.commands.table import commands_on


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["read", "rename", "report", "resume"]),
        ("config ", ["get", "list", "reset", "set"]),
        ("completion ", ["bash", "fish", "zsh"]),
        ("config set console.th", ["console.theme"]),
        ("daemon re", ["restart"]),
        ("new cl", ["claude"]),
        ("new --name x --yolo cl", ["claude"]),
        ("new --y", ["--yolo"]),
        ("close ", ["api", "my app"]),
        ("wait --timeout 5 a", ["api"]),
        ("attach api m", ["my app"]),
        *((typed, []) for typed in ("close api ", "new --cwd ", "new --prompt -", "new -- cl", "zzz ")),
    ],
)
def test_completion_offers_what_may_come_next(typed, offered):
    assert complete(typed.split(" "), {"sessions": ["my app", "api"]}) == offered


def test_every_command_is_offered_first():
    assert set(complete([], [])) == {name.split()[0] for name in commands_on("cli")} | {"completion"}
