"""Calling the command line's own functions from a console."""

import dataclasses
import time

from hub.commands.call import Call
from hub.console.console import Console
from hub.console.wording import without_commands
from hub.ui.prompts import Confirm


class ConsoleCall(Call):
    """One for each action: it begins now, and keeps clear of the client, whose terminal the console is drawing on."""

    def __init__(self, console: Console) -> None:
        fresh = dataclasses.replace(console.call, began=time.time(), resume={}, repeatable=False, interactive=False)
        super().__init__(**vars(fresh))
        self._console = console

    async def warn(self, text: str) -> None:
        self._console.say(without_commands(text))

    async def confirm(self, question: str) -> bool:
        return bool(await self._console.ask(Confirm("Confirm", question)))

    async def read_input(self, most: int) -> str:
        return "-"  # What a person types here is the text itself, even a lone dash.
