"""Commands about Roost itself."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import trio

from actors import Ref, Refused, Supervisor
from hub.commands.call import Call, Reply, columns
from hub.commands.resume import revive
from hub.commands.table import Arg, command
from hub.sessions.hub import Hub
from hub.text import plain

DAEMON_ACTIONS = ("start", "stop", "restart", "status", "logs", "install", "uninstall")
SHOWN_FIELDS = ("event", "name", "state", "detail", "missed", "title")


@command("events", "roost events --json", for_agents=True, repeatable=True)
async def events(call: Call) -> None:
    """Print what happens from now on, a line for each event."""
    async for event in call.services.board.events():
        words = (event[field] for field in SHOWN_FIELDS if event.get(field))
        await call.emit(Reply(event, plain("  ".join([event["time"][11:19], *map(str, words)]))))


@command("tree", "roost tree", for_agents=True, repeatable=True)
async def tree(
    call: Call, *, kill: Annotated[str | None, Arg("first make this actor crash, which loses nothing", "ACTOR")] = None
) -> Reply:
    """Show the live supervision tree, with restarts and mailbox depths."""
    sessions = call.services.board.sessions
    names = {
        f"{kind} {key}": f"{kind} {entry.name}" for key, entry in sessions.items() for kind in ("session", "courier")
    }
    if kill and not call.resume:
        await call.remember(killed=True)
        await _kill(call, kill, names)
    root = _describe(call.services.root, names)
    table = await trio.to_thread.run_sync(
        lambda: columns([("ACTOR", "STATE", "RESTARTS", "MAILBOX"), *_rows(root, "", "")])
    )
    return Reply(root, table)


async def _kill(call: Call, name: str, names: Mapping[str, str]) -> None:
    if call.from_agent:
        raise Refused("an agent may not kill actors; ask the user to do it")
    for pool in (
        call.services.sessions,
        call.post.couriers,
        call.post.schedules,
        call.office.triggers,
        call.office.runs,
    ):
        if ref := next((ref for ref in pool.children if name in (ref.name, names.get(ref.name))), None):
            return await pool.ask(Supervisor.kill, ref)
    raise Refused(f"no session, courier, send, job or run is named {name!r}; see `roost tree`")


def _describe(ref: Ref[Any], names: Mapping[str, str]) -> dict[str, Any]:
    facts = {"state": ref.state, "restarts": ref.restarts, "mailbox": ref.depth, "capacity": ref.capacity}
    return {
        "name": names.get(ref.name, ref.name),
        **facts,
        "children": [_describe(each, names) for each in ref.children],
    }


def _rows(node: dict[str, Any], branch: str, indent: str) -> Iterator[tuple[object, ...]]:
    yield branch + node["name"], node["state"], node["restarts"], f"{node['mailbox']}/{node['capacity']}"
    for child in node["children"]:
        last = child is node["children"][-1]
        yield from _rows(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def _action(text: str) -> str:
    if text not in DAEMON_ACTIONS:
        raise ValueError(f"{text!r} is not one of {', '.join(DAEMON_ACTIONS)}")
    return text


@command("daemon", "roost daemon status", "roost daemon restart", repeatable=True)
async def daemon(
    call: Call, action: Annotated[str, Arg(", ".join(DAEMON_ACTIONS), parse=_action, suggest=lambda: DAEMON_ACTIONS)]
) -> None:
    """Start, stop or restart the daemon, or show its status or log. Sessions keep running.

    Any command starts the daemon when it needs one. `start` also brings back the shells and agents that a shutdown or
    a reboot ended, as opening the console does. `install` has systemd or launchd start the daemon after a reboot, so
    that jobs run, and `uninstall` undoes that.
    """
    if action != "start":  # The client does the others itself, since they must work when the daemon does not.
        raise Refused(f"run `roost daemon {action}` with no other arguments")
    await revive(call)


@command("shutdown", "roost shutdown")
async def shutdown(call: Call) -> None:
    """End the daemon, the keeper and every session, as a reboot would."""
    call.ends_daemon = call.office.closing = True
    await call.services.hub.ask(Hub.shut_down, timeout=120)
