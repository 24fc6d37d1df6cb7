"""From a team's file to a plan for each member. Every mistake is found here, before anything starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import trio
from msgspec.structs import replace

from actors import Refused
from hub.commands import launchpad, sessions
from hub.commands.call import Call
from hub.commands.project_files import locate_trusted
from hub.commands.sessions import Plan
from hub.context.identities import find_identity, identities_in, is_model
from hub.git import GitFailed, git
from hub.outbox.messages import check_text
from hub.sessions.environment import read_env_file
from hub.sessions.launching import check_name, order_for, project_of
from hub.sessions.layout import Group
from hub.teams.file import TeamFile

PROJECTS_FILE = os.path.join(".roost", "team.toml")


class Checked(NamedTuple):
    plan: Plan
    project: str

    @property
    def name(self) -> str:
        return self.plan.draft.name


async def checked_team(call: Call, file: str | None) -> tuple[list[Checked], list[Group]]:
    path, base = await locate_trusted(call, file, PROJECTS_FILE)
    try:
        team = await trio.to_thread.run_sync(TeamFile, Path(path))
    except FileNotFoundError:
        raise Refused(
            f"there is no file {path}; write one, or save the running sessions with `roost team save`"
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return [await _checked(call, team, name, path, base) for name in team.members], team.groups


async def _checked(call: Call, team: TeamFile, name: str, path: str, base: str) -> Checked:
    @contextmanager
    def blaming(key: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise Refused(f"{path}: {team.place(name, key)}: {refusal}") from None

    member = team.members[name]
    folder = await trio.to_thread.run_sync(os.path.realpath, call.path(member.cwd or ".", base))
    harness, env_file = member.harness, member.env_file and call.path(member.env_file, base)
    with blaming(""):
        check_name(name)
    with blaming("cwd"):
        if not await trio.to_thread.run_sync(os.path.isdir, folder):
            raise Refused(f"there is no folder {folder}")
    with blaming("identity"):
        if member.identity:
            identity = find_identity(await identities_in(call.services, folder), member.identity)
            harness = harness or identity.harness
    with blaming("model"):
        if member.model and not is_model(member.model):
            raise Refused(f"{member.model!r} is not the name of a model")
    with blaming("mission"):
        if member.mission is not None:
            launchpad.check_title(member.mission)
    with blaming("prompt"):
        if member.prompt is not None:
            check_text(member.prompt)
    with blaming("env-file"):
        await trio.to_thread.run_sync(read_env_file, env_file)
    with blaming("worktree"):
        if member.worktree:
            await _check_repository(call, folder)
    with blaming("command" if member.command else "harness" if member.harness else "identity" * bool(harness)):
        plan = await sessions.planned(
            call,
            harness,
            member.words,
            name=name,
            cwd=folder,
            model=member.model,
            identity=member.identity,
            mission=member.mission,
            prompt=member.prompt,
            yolo=member.yolo,
            env_file=env_file,
            worktree=member.worktree,
            setup=member.setup,
        )
        # A set-up may be what makes a program such as .venv/bin/python.
        if not (member.worktree and member.command and os.sep in member.words[0]):
            await trio.to_thread.run_sync(_rehearse, plan._replace(draft=replace(plan.draft, model=None, yolo=False)))
    for key in ("model", "yolo"):
        with blaming(key):
            definition = plan.launching.catalog.harnesses.get(plan.draft.harness)
            if getattr(plan.draft, key) and definition and getattr(definition.launch, key) is None:
                await trio.to_thread.run_sync(_rehearse, plan)
    return Checked(plan, await trio.to_thread.run_sync(project_of, folder))


async def _check_repository(call: Call, folder: str) -> None:
    try:
        await git(folder, "rev-parse", "--verify", "HEAD", env=call.surroundings.env)
    except GitFailed:
        raise Refused(f"{folder} is not in a Git repository that has a commit") from None


def _rehearse(plan: Plan) -> None:
    """All of a launch but the start of its program."""
    with TemporaryDirectory() as scratch:
        order_for(plan.draft, plan.launching, Path(scratch, "hooks"), Path(scratch, "shelf"), [])
