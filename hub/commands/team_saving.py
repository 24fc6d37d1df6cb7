"""Writing a team's file from the sessions that are running."""

import os
from pathlib import Path
from typing import Annotated

import trio

from actors import Refused
from harnesses.catalog import COMMAND, SHELL
from hub.commands import launchpad
from hub.commands.call import Call, Reply
from hub.commands.project_files import locate
from hub.commands.table import Arg, command
from hub.commands.team_checking import PROJECTS_FILE
from hub.context.missions import goal_of
from hub.masking import masked, secrets_in
from hub.sessions import layout
from hub.sessions.board import Entry
from hub.sessions.layout import Group
from hub.teams.file import Member, written
from hub.text import plain, plain_lines


@command("team save", "roost team save", "roost team save review.toml --only api,review --prompts")
async def save(
    call: Call,
    file: Annotated[str | None, Arg(f"by default, the project's {PROJECTS_FILE}; - prints it", suggest="paths")] = None,
    *,
    only: Annotated[
        str | None, Arg("these, with commas; by default, the project's", "NAMES", suggest="sessions")
    ] = None,
    prompts: Annotated[bool, Arg("add each agent's mission and first prompt, with secrets masked")] = False,
    force: Annotated[bool, Arg("replace the file if there is one")] = False,
) -> Reply:
    """Write the running sessions and their layout as a file for `roost up`."""
    path, base, withheld = await locate(call, None if file == "-" else file, PROJECTS_FILE)
    running = [entry for entry in call.services.board.running if not entry.record.viewing]
    chosen = [await call.session(name.strip()) for name in only.split(",")] if only else None
    keys = [entry.id for entry in chosen or await launchpad.of_project(call.surroundings.cwd, running)]
    if ended := [entry.name for entry in chosen or () if not entry.running]:
        raise Refused(f"{ended[0]} is not running; resume it, or leave it out")
    if not (entries := [entry for entry in running if entry.id in keys]):
        raise Refused("no session is running in this project; start some, or name others with --only")
    names = {entry.id: entry.name for entry in entries}
    roots = ((layout.translated(each.root, names), each.name) for each in call.services.board.layout.groups)
    groups = [Group(root, name) for root, name in roots if root and (name or layout.members(root)[1:])]
    members = {entry.name: await trio.to_thread.run_sync(_member, call, entry, base, prompts) for entry in entries}
    text = await trio.to_thread.run_sync(written, members, groups)
    if text != await trio.to_thread.run_sync(masked, text, secrets_in(call.surroundings.env)):
        await call.warn("a command in it seems to hold a secret; move that to an env-file before you share it")
    data = {"file": None if file == "-" else path, "sessions": [*members], "text": text}
    if file == "-":
        return Reply(data, plain_lines(text).rstrip("\n"))
    await trio.to_thread.run_sync(_write, Path(path), text, force, call.surroundings.umask)
    trust = "; run `roost trust` before `roost up`" * withheld
    return Reply(data, plain(f"saved {', '.join(members)} in {call.shorten(path)}{trust}"))


def _member(call: Call, entry: Entry, base: str, prompts: bool) -> Member:
    def portable(path: str) -> str:
        path = os.path.realpath(path)
        return os.path.relpath(path, base) if Path(path).is_relative_to(base) else call.shorten(path)

    record, tree = entry.record, entry.record.worktree
    in_tree = tree and Path(record.cwd).is_relative_to(tree.path)
    folder = portable(tree.project + record.cwd.removeprefix(tree.path) if tree and in_tree else record.cwd)
    known = launchpad.secrets_of(call, entry)
    is_command, with_prompts = record.harness == COMMAND, prompts and record.harness not in (COMMAND, SHELL)
    goal = goal_of(entry.facts).removeprefix(f"Mission: {record.mission}").strip() if with_prompts else ""
    goal = "" if goal == record.mission else goal  # As it is for one that was taken up.
    return Member(
        harness=None if is_command else record.harness,
        identity=record.identity.name if record.identity else None,
        model=record.model,
        arguments=() if is_command else record.arguments,
        command=record.arguments if is_command else None,
        cwd=None if folder == "." else folder,
        env_file=record.env_file and portable(record.env_file),
        worktree=bool(tree),
        setup=tree.setup if tree and tree.setup_given else None,
        yolo=record.yolo,
        mission=masked(record.mission, known) if with_prompts and record.mission else None,
        prompt=masked(goal, known) or None,
    )


def _write(path: Path, text: str, force: bool, umask: int) -> None:
    """It is the person's file, and so has their umask and not the daemon's."""
    try:
        data = text.encode()
        if not path.parent.exists():
            path.parent.mkdir()
            path.parent.chmod(0o777 & ~umask)
        with path.open("wb" if force else "xb") as file:
            file.write(data)
        path.chmod(0o666 & ~umask)
    except FileExistsError:
        raise Refused(f"there is already a file {path}; name another, or replace it with --force") from None
    except UnicodeEncodeError:
        raise Refused("a folder or a command is not UTF-8, which TOML must be; leave its session out") from None
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror}") from None
