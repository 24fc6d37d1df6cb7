"""From what a person asked for to an order for the keeper. It touches the disk, so it runs on a thread."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from actors import Refused
from harnesses.catalog import SHELL, Catalog, is_agent
from harnesses.hooks import hook_environment
from harnesses.instructions import instructed
from harnesses.launch import launch_line
from harnesses.shells import with_prompt_marks
from hub.runner import setup
from hub.sessions.environment import SHELF_VARIABLE, Surroundings, session_environment
from hub.sessions.resuming import opened, opening_for
from hub.store.records import SessionRecord
from hub.store.worktrees import PROJECT_MARK
from hub.wire.frames import Frame

LONGEST_NAME = 64
# No commas or colons, which separate names from each other and from hosts, and nothing that looks like an option.
_UNFIT = re.compile(r"[,:]|^[-\s]|\s$")


class Launching(NamedTuple):
    """What a launch takes from whoever asked for it."""

    surroundings: Surroundings
    catalog: Catalog
    scrollback: int
    prompt: str | None = None


def order_for(
    record: SessionRecord, launching: Launching, hooks_file: Path, shelf: Path, others: Sequence[SessionRecord]
) -> tuple[SessionRecord, Frame]:
    """The order, and the record with the conversation that it opens."""
    surroundings, catalog, _, prompt = launching
    if not os.path.isdir(record.cwd):
        raise Refused(f"there is no folder {record.cwd}; create it, or choose another with --cwd")
    env = session_environment(record.id, record.cwd, surroundings.env, record.env_file, catalog)
    harness = catalog.harnesses.get(record.harness)
    opening = opening_for(record, harness, env, others) if harness and is_agent(record.harness) else None
    hooks = harness.hooks if harness else None
    instructing: list[str] = []
    if record.identity and harness and harness.instructions:
        made(shelf)
        instructing, env = instructed(harness.instructions, record.identity.text, shelf / ".identity", env)
    program, *rest = launch_line(
        catalog,
        record.harness,
        env,
        record.arguments,
        model=record.model,
        yolo=record.yolo,
        prompt=prompt,
        opening=opening,
        hooks=hooks,
        shelf=str(shelf),
        instructing=instructing,
    )
    tree = record.worktree
    # A set-up may be what makes a program such as .venv/bin/python.
    path = find_program(program, record.cwd, env) or (program if awaits_setup(record) and os.sep in program else None)
    if not path:
        remedy = f"to fix that: {harness.install}" if harness else "check its spelling, its permissions and PATH"
        raise Refused(f"no command {program!r} was found that can be run; {remedy}")
    argv, env = with_prompt_marks([path, *rest], env) if record.harness == SHELL else ([path, *rest], env)
    if hooks:
        env |= hook_environment(hooks, env, _emptied(hooks_file))
    if is_agent(record.harness):
        env[SHELF_VARIABLE] = str(made(shelf))
    env |= tree.variables if tree else {}
    if tree and awaits_setup(record):
        argv = setup.before(argv, tree.setup, tree.path, tree.git_dir)
    inherited = {"umask": surroundings.umask, "open_files": surroundings.open_files}
    order = {"argv": argv, "cwd": record.cwd, "env": env, "size": record.size, **inherited}
    return opened(record, opening) if is_agent(record.harness) else record, order


def awaits_setup(record: SessionRecord) -> bool:
    return bool((tree := record.worktree) and tree.setup and not setup.marked_at(tree.git_dir, setup.DONE))


def made(folder: Path) -> Path:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(f"cannot make {folder}: {error.strerror}") from error
    return folder


def _emptied(file: Path) -> Path:
    try:
        file.parent.mkdir(0o700, exist_ok=True)
        file.unlink(missing_ok=True)
        file.touch(0o600)
    except OSError as error:
        raise Refused(f"cannot write {file}: {error.strerror}") from error
    return file


def find_program(program: str, cwd: str, env: Mapping[str, str]) -> str | None:
    folders = os.pathsep.join(os.path.join(cwd, folder) for folder in env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(os.path.join(cwd, program) if os.sep in program else program, path=folders)


def top_of(folder: str) -> str:
    """The checkout that a folder is in, or else the folder."""
    path = Path(folder)
    return str(next((parent for parent in (path, *path.parents) if os.path.exists(parent / ".git")), path))


def project_of(folder: str) -> str:
    """The top of a folder's checkout. For a worktree of Roost's, where that came from."""
    top = Path(top_of(folder))
    with suppress(OSError, ValueError):
        git_dir = os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
        return os.fsdecode((top / git_dir / PROJECT_MARK).read_bytes())
    return str(top)


def nearest_folder(folder: str) -> str:
    return next(str(path) for path in (Path(folder), *Path(folder).parents) if os.path.isdir(path))


def check_name(name: str) -> str:
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable() or _UNFIT.search(name):
        raise Refused(
            f"{name[:80]!r} cannot be a name; use up to {LONGEST_NAME} printable characters, "
            "with no comma or colon, no dash in front and no space at either end"
        )
    return name


def free_name(wanted: str, taken: Collection[str]) -> str:
    stem = _UNFIT.sub("", "".join(filter(str.isprintable, wanted)))[: LONGEST_NAME - 8] or "session"
    return next(name for number in count(1) if (name := f"{stem}-{number}" if number > 1 else stem) not in taken)
