"""Which harnesses there are, and which projects may bring their own."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import trio

from actors import Refused
from harnesses.catalog import SHIPPED, Catalog
from harnesses.launch import program_of
from hub.commands.call import Call, Reply, columns
from hub.commands.table import Arg, command
from hub.sessions.launching import find_program, project_of
from hub.store.store import Store
from hub.text import plain


@command("harness ls", "roost harness ls", for_agents=True, repeatable=True)
async def list_harnesses(call: Call) -> Reply:
    """List the harnesses that apply in this folder, and which of them are installed."""
    cwd, env = call.surroundings.cwd, call.surroundings.env
    described = await trio.to_thread.run_sync(_describe, await call.services.catalog(cwd), cwd, env)

    def row(each: dict[str, Any]) -> tuple[str, ...]:
        state = "disabled" if each["problem"] else "installed" if each["installed"] else "missing"
        file = call.shorten(each["file"]) if each["file"] else "built in"
        return each["name"], state, file, each["problem"] or each["path"] or each["install"]

    return Reply(described, columns([("HARNESS", "STATE", "FILE", "DETAIL"), *map(row, described)]))


def _describe(catalog: Catalog, cwd: str, env: Mapping[str, str]) -> list[dict[str, Any]]:
    def describe(name: str) -> dict[str, Any]:
        harness, file = catalog.harnesses.get(name), catalog.files[name]
        path = harness and find_program(program_of(harness, env), cwd, env)
        return {
            "name": name,
            "installed": bool(path),
            "path": path,
            "install": harness and harness.install,
            "file": None if file.parent == SHIPPED else str(file),
            "problem": catalog.problems.get(name),
        }

    return [*map(describe, sorted(catalog.files))]


@command("trust", "roost trust", "roost trust ~/code/shop --revoke", repeatable=True)
async def trust(
    call: Call,
    folder: Annotated[str, Arg("any folder of the project; by default, this one", suggest="paths")] = ".",
    *,
    revoke: Annotated[bool, Arg("stop trusting it")] = False,
) -> Reply:
    """Let a project's own files in .roost/ take effect. They can run any program as you, so read them first."""
    path = await trio.to_thread.run_sync(os.path.realpath, call.path(folder))
    if not revoke and not await trio.to_thread.run_sync(os.path.isdir, path):
        raise Refused(f"there is no folder {path}; name a folder of the project")
    project = await trio.to_thread.run_sync(project_of, path)
    await call.services.store.ask(Store.set_trust, project, not revoke)
    text = f"{plain(call.shorten(project))} is {'not trusted' if revoke else 'trusted'}"
    return Reply({"project": project, "trusted": not revoke}, text)
