"""`roost attach`: take the client's terminal, and run a console on it."""

import math
import os
import termios
from contextlib import suppress
from functools import partial
from typing import Annotated

import trio

from actors import Refused
from hub.commands.call import Call
from hub.commands.resume import revive
from hub.commands.table import Arg, command
from hub.console.console import Console
from hub.console.display import SAVE_TITLE, Display
from hub.console.keyboard import Keyboard
from hub.console.notifying import pass_notices
from hub.console.toasts import Toasts
from hub.console.view import View
from hub.sessions.hub import Hub
from hub.sessions.layout import side_by_side
from hub.ui.lines import Span
from hub.wire import tty
from hub.wire.frames import Frame


@command("attach", "roost", "roost attach api review", repeatable=True)
async def attach(
    call: Call,
    names: Annotated[
        tuple[str, ...], Arg("sessions to show; the last gets the keyboard", "NAME", suggest="sessions")
    ] = (),
) -> None:
    """Open the console, with these sessions side by side."""
    if call.inside and call.inside.running:
        raise Refused("this is already inside the console; use its sidebar, or unset ROOST_SESSION to nest it")
    view = View(call.services.board, **call.resume) if call.resume else await _first_view(call, names)
    if not call.interactive:
        raise Refused("the console needs a terminal; in a script, use `roost new`, `read`, `keys` and `wait`")
    await call.tell_client({"terminal": True})
    while "terminal" not in (lent := await call.hear_client()):
        pass
    try:
        await _run(call, lent["fd"], view, lent.get("stranded"))
    finally:
        if call.client_gone:
            _restore_for_killed_client(lent["fd"], lent["terminal"])
        os.close(lent["fd"])


async def _first_view(call: Call, names: tuple[str, ...]) -> View:
    board = call.services.board
    if call.interactive:
        await revive(call)
    entries = [await call.session(name) for name in names]
    if ended := next((entry for entry in entries if not entry.on_show), None):
        raise Refused(f"{ended.name} has ended ({ended.status.detail}); see `roost ls`")
    if not (keys := list(dict.fromkeys(entry.id for entry in entries))) or not call.interactive:
        return View(board, board.layout.focus, zoomed=board.layout.zoomed)
    await call.services.hub.ask(Hub.arrange, partial(side_by_side, sessions=keys))
    return View(board, keys[-1], zoomed=len(keys) == 1)


async def _run(call: Call, fd: int, view: View, stranded: str | None) -> None:
    colours = await call.services.hub.ask(Hub.colours)
    display = Display(fd)
    if not call.resume:
        display.aside(SAVE_TITLE)
    console = Console(call, display, view, colours)
    if call.settings.problems:
        console.say(call.settings.problems[0], error=True)
    if stranded:
        console.show(Span(f"Roost restarted meanwhile. What you wrote is in {stranded}", "fg:accent"), math.inf)
    try:
        async with trio.open_nursery() as tasks:
            console.start(tasks)
            tasks.start_soon(_listen_to_client, console)
            tasks.start_soon(Toasts(console).run)
            tasks.start_soon(pass_notices, console)
            tasks.start_soon(Keyboard(console).run)  # Not awaited: each key would wake every frame above this one.
    except* ConnectionError:
        call.client_gone = True
    finally:
        console.scene.close()


async def _listen_to_client(console: Console) -> None:
    while "detach" not in (heard := await console.call.hear_client()):
        if "done" in heard:
            await console.errands_done.send(heard)
        else:
            console.resized()
    console.tasks.cancel_scope.cancel()


def _restore_for_killed_client(fd: int, settings: Frame) -> None:
    with suppress(termios.error):
        # If the person's shell has already set the terminal its own way, that stands.
        tty.restore(fd, settings["saved"] if tty.attributes(fd) == settings["raw"] else None, patience=0)
