"""Running a command of the table from a console."""

import logging
from typing import Any

import trio

from actors import ActorStopped, NoReply, Refused
from hub.commands.call import BadUsage
from hub.commands.table import COMMANDS, Command
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import current
from hub.ui.prompts import AskText, Confirm

log = logging.getLogger(__name__)


def start(console: Console, name: str, *arguments: object) -> None:
    console.takes_keys = console.latest_command = trio.Event()
    console.tasks.start_soon(guarded, console, name, *arguments)


async def guarded(console: Console, name: str, *arguments: object) -> None:
    own = console.takes_keys
    try:
        await run(console, name, *arguments)
    except (Refused, BadUsage, NoReply, ActorStopped) as error:
        console.say(str(error), error=True)
    except Exception:
        log.exception("the command %s crashed", name)
        console.say(f"The command {name} crashed; see `roost daemon logs`", error=True)
    console.changed()
    console.catch_up()
    if console.takes_keys is own or console.takes_keys is not console.latest_command:  # Keys may wait for a later one.
        console.takes_keys.set()


async def run(console: Console, name: str, *clicked: object) -> None:
    command = COMMANDS[name]
    if "cli" not in command.surfaces:
        await command.run(console, *clicked)
    elif (arguments := await _gather(console, command)) is not None:
        await command.run(ConsoleCall(console), **arguments)


async def _gather(console: Console, command: Command) -> dict[str, Any] | None:
    """A command of the command line acts on the current session, and asks for whatever else it needs."""
    entry = current(console)
    arguments: dict[str, Any] = {}
    for each in command.parameters:
        if each.arg.suggest == "sessions":
            arguments[each.name] = entry.id
        elif each.required:
            text = await console.ask(AskText(f"{command.name.capitalize()} {entry.name}", each.arg.help.capitalize()))
            if not text:
                return None
            arguments[each.name] = each.arg.parse(text)
    question = entry.running and command.confirm and command.confirm.format(name=entry.name)
    if question and not await console.ask(Confirm(command.name.capitalize(), question)):
        return None
    return arguments
