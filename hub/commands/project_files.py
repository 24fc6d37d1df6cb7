"""Finding a file that a command acts on. One in a project's .roost/ counts only if the project is trusted."""

import os
from typing import NamedTuple

import trio

from actors import Refused
from hub.commands.call import Call
from hub.sessions.launching import project_of, top_of
from hub.store.store import Store


class Located(NamedTuple):
    path: str
    base: str  # The folder that its paths start from.
    withheld: bool


async def locate(call: Call, file: str | None, default: str) -> Located:
    path = await trio.to_thread.run_sync(os.path.realpath, call.path(file or default))
    # By default it is this project's, even if it is a link to somewhere else.
    folder = os.path.dirname(path).removesuffix(f"{os.sep}.roost") if file else call.surroundings.cwd
    top = await trio.to_thread.run_sync(lambda: top_of(os.path.realpath(folder)))
    project = await trio.to_thread.run_sync(project_of, top)
    # A worktree's copy is the project's too.
    path, base = (path, top) if file else (os.path.join(project, default), project)
    if not path.startswith(os.path.join(base, ".roost", "")):
        return Located(path, os.path.dirname(path), withheld=False)
    return Located(path, base, not await call.services.store.ask(Store.is_trusted, project))


async def locate_trusted(call: Call, file: str | None, default: str) -> tuple[str, str]:
    path, base, withheld = await locate(call, file, default)
    if withheld and await trio.Path(path).exists():
        raise Refused(f"{path} is the project's own; read it, then run `roost trust` there")
    return path, base
