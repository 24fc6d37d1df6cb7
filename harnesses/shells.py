"""What is known of shells: which programs are one, and how each is made to mark its prompts for one launch."""

import os
import shlex
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from harnesses.catalog import COMMAND, SHELL

SHELLS = frozenset({"ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "sh", "tcsh", "zsh"})
EDIT_LINES = frozenset({"bash", "fish", "zsh"})  # Unless they are told not to.

_MARKS = Path(__file__).with_name("shell_marks")
_TAKE_A_FILE = ("--rcfile", "--init-file")


def is_interactive_shell(name: str, arguments: Sequence[str]) -> bool:
    """Whether a session is a shell at a prompt, as `roost new -- bash --norc` is, and `bash -c CMD` is not."""
    if name == COMMAND:
        name, arguments = SHELL if os.path.basename(arguments[0]) in SHELLS else name, arguments[1:]
    return name == SHELL and all(
        word.startswith("-") or before in _TAKE_A_FILE for before, word in pairwise(["", *arguments])
    )


def with_prompt_marks(argv: list[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The same shell, sending OSC 133, with none of the person's files changed. One given arguments is left alone."""
    match os.path.basename(argv[0]) if len(argv) == 1 else None:
        case "bash":
            return [*argv, "--rcfile", str(_MARKS / "marks.bash")], dict(env)
        case "fish":
            return [*argv, f"--init-command=source {shlex.quote(str(_MARKS / 'marks.fish'))}"], dict(env)
        case "zsh":
            own = {"ROOST_ZDOTDIR": env["ZDOTDIR"]} if "ZDOTDIR" in env else {}
            return argv, {**env, **own, "ZDOTDIR": str(_MARKS / "zsh")}
    return argv, dict(env)
