"""Declaring the console's own commands."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from actors import Refused
from hub.commands.table import Handler, command
from hub.console.console import Console
from hub.sessions.board import Entry

D = TypeVar("D")


def action(name: str, *keys: str) -> Callable[[Handler], Handler]:
    return command(name, surfaces=("console",), keys=keys)


def declare(name: str, summary: str, act: Callable[[Console], Awaitable[None] | None], *keys: str) -> None:
    """For actions that differ from others only by an argument."""

    async def run(console: Console) -> None:
        if pending := act(console):
            await pending

    run.__doc__ = summary
    action(name, *keys)(run)


def current(console: Console) -> Entry:
    if not (entry := console.view.entry):
        raise Refused("Go to a session first" if console.view.focus else "There is no session yet")
    return entry


def open_dialog(console: Console, kind: type[D], called: str) -> D:
    if not isinstance(dialog := console.dialog, kind):
        raise Refused(f"That works only in {called}")
    return dialog
