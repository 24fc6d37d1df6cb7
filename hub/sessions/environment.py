"""The environment of a session: its caller's, less what would mislead it. Values are never written to disk."""

import json
import logging
import os
import shlex
import stat
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import trio
from dotenv import dotenv_values

from actors import Refused
from harnesses.catalog import SHELL, Catalog, shipped
from harnesses.hooks import HOOKS_VARIABLE
from harnesses.launch import program_of
from harnesses.markers import without_markers
from hub.store.worktrees import WORKTREE_VARIABLES
from hub.terminal.emulator import TERM
from hub.wire import VERSION

log = logging.getLogger(__name__)

SESSION_VARIABLE, SHELF_VARIABLE = "ROOST_SESSION", "ROOST_SHELF"
OWNER_VARIABLE = "ROOST_OWNER"  # In a run, the state folder of its Roost, since each numbers its runs from 1.
LOGIN_WITHIN = 10

_MARK = "roost-environment:"
_PRINT_ENVIRONMENT = f"import json, os; print(); print({_MARK!r} + json.dumps(dict(os.environ)))"


@dataclass(frozen=True)
class Surroundings:
    """What a program would have inherited from the person's shell, had it been started there."""

    cwd: str
    env: Mapping[str, str]
    umask: int
    open_files: int


def outside_any_session(env: Mapping[str, str], catalog: Catalog | None = None) -> dict[str, str]:
    ours = SESSION_VARIABLE, OWNER_VARIABLE, SHELF_VARIABLE, HOOKS_VARIABLE, *WORKTREE_VARIABLES
    return {name: value for name, value in without_markers(env, catalog).items() if name not in ours}


def session_environment(
    session: str, cwd: str, env: Mapping[str, str], env_file: str | None, catalog: Catalog
) -> dict[str, str]:
    ours = {"TERM": TERM, "COLORTERM": "truecolor", "TERM_PROGRAM": "roost", "TERM_PROGRAM_VERSION": VERSION}
    # The caller's may be relative, and the session must reach this same hub from any folder.
    home = {"ROOST_HOME": os.environ["ROOST_HOME"]} if "ROOST_HOME" in os.environ else {}
    return (
        outside_any_session(env, catalog)
        | read_env_file(env_file)
        | ours
        | home
        | {"PWD": cwd, SESSION_VARIABLE: session}
    )


def read_env_file(env_file: str | None) -> dict[str, str]:
    if not env_file:
        return {}
    try:
        if not stat.S_ISREG(os.stat(env_file).st_mode):  # A pipe could block for ever, and cannot be read again.
            raise Refused(f"the --env-file {env_file} is not a regular file; export the variables instead")
        with Path(env_file).open(encoding="utf-8-sig") as file:
            values = dotenv_values(stream=file, interpolate=False)
    except (OSError, ValueError) as error:
        raise Refused(f"cannot read the --env-file {env_file}: {getattr(error, 'strerror', error)}") from error
    return {name: value for name, value in values.items() if value is not None}


async def login_environment(env: Mapping[str, str]) -> Mapping[str, str]:
    """What the person's login shell sets up, for sessions whose own environment went with a reboot."""
    command = [
        program_of(shipped().find(SHELL), env),
        "-l",
        "-c",
        shlex.join([sys.executable, "-Ic", _PRINT_ENVIRONMENT]),
    ]
    with trio.move_on_after(LOGIN_WITHIN):
        try:
            ran = await trio.run_process(
                command, env=dict(env), capture_stdout=True, stderr=subprocess.DEVNULL, check=False
            )
            found = dict(json.loads(ran.stdout.rpartition(_MARK.encode())[2].splitlines()[0]))
            # Many systems' profiles start PATH afresh, and agents are often put on it only by an interactive shell.
            folders = os.pathsep.join(each.get("PATH", "") for each in (found, env)).split(os.pathsep)
            return found | {"PATH": os.pathsep.join(dict.fromkeys(filter(None, folders)))}
        except (OSError, ValueError, IndexError):
            pass
    log.warning("the login shell gave no environment; using the caller's")
    return env
