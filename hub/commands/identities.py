"""Listing identities, and choosing the agent and the model that go with one."""

from collections.abc import Mapping
from typing import Annotated

import trio

from actors import Refused
from harnesses.catalog import Catalog, is_agent
from harnesses.launch import program_of
from hub.commands.call import Call, Reply, columns
from hub.commands.table import Arg, command
from hub.context.identities import SHIPPED, find_identity, identities_in
from hub.sessions.launching import find_program
from hub.store.records import Identity
from hub.text import plain_lines

IdentityName = Annotated[str | None, Arg("its standing instructions; see `roost identities`", "NAME")]


@command("identities", "roost identities", "roost identities reviewer", for_agents=True, repeatable=True)
async def list_identities(call: Call, name: Annotated[str | None, Arg("print this one's file")] = None) -> Reply:
    """List the identities that apply in this folder: Roost's, yours, and a trusted project's."""
    known = await identities_in(call.services, call.surroundings.cwd)
    rows = {
        each.name: {
            "name": each.name,
            "description": each.description or None,
            "harness": each.harness,
            "model": each.model,
            "file": None if each.path.parent == SHIPPED else str(each.path),
            "problem": each.problem or None,
        }
        for each in known.values()
    }
    if name is not None:
        found = find_identity(known, name)
        written = await trio.Path(found.path).read_text("utf-8-sig")
        return Reply(rows[found.name] | {"text": found.text}, plain_lines(written).rstrip("\n"))
    table = [
        (
            *(row[key] for key in ("name", "harness", "model")),
            call.shorten(row["file"] or "built in"),
            f"disabled: {row['problem']}" if row["problem"] else row["description"],
        )
        for row in rows.values()
    ]
    return Reply([*rows.values()], columns([("IDENTITY", "HARNESS", "MODEL", "FILE", "DETAIL"), *table]))


async def cast(
    call: Call,
    catalog: Catalog,
    folder: str,
    name: str | None,
    harness: str | None,
    model: str | None,
    otherwise: str | None = None,
) -> tuple[str, str | None, Identity | None]:
    """The agent, its model and its identity. What the person chose wins over what the identity names."""
    found = None if name is None else find_identity(await identities_in(call.services, folder), name)
    if not harness and found and found.harness:
        harness = found.harness
        await _check_unchosen(call, catalog, harness, f"the identity {found.name}")
    elif not harness and otherwise:
        harness = otherwise
        await _check_unchosen(call, catalog, harness, "that mission")
    harness = harness or await trio.to_thread.run_sync(_first_installed, catalog, folder, call.surroundings.env)
    if not found:
        return harness, model, None
    return harness, model or found.model_for(harness), Identity(found.name, found.text)


async def _check_unchosen(call: Call, catalog: Catalog, harness: str, whose: str) -> None:
    """An agent that never asks amounts to yolo, so only a person can choose it."""
    problem = f"{whose} is for {harness}, which runs commands without asking"
    if not catalog.find(harness).asks_first and (call.from_agent or not await call.confirm(f"{problem}. Start it?")):
        raise Refused(f"{problem}; if you want that, name {harness} in the command")


def _first_installed(catalog: Catalog, folder: str, env: Mapping[str, str]) -> str:
    for name, harness in sorted(catalog.harnesses.items()):
        if is_agent(name) and harness.asks_first and find_program(program_of(harness, env), folder, env):
            return name
    raise Refused("no agent that asks before it runs commands is installed; name one of `roost harness ls`")
