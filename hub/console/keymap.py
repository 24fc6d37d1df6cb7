"""Which command a key runs, and which key to show for a command."""

from hub.commands.bindings import ANYWHERE, PREFIX, WITHIN, Binding, parse_binding
from hub.commands.table import commands_on
from hub.settings.file import Settings
from hub.terminal.keys import Key, parse_key


class Keymap:
    def __init__(self, settings: Settings) -> None:
        self.prefix = parse_key(settings[PREFIX])
        bound = [(name, each.keys) for name, each in commands_on("console").items() if each.keys]
        # A person's own bindings come last, and so take a key from a default.
        bound.sort(key=lambda pair: pair[1].name in settings.values)
        self._commands = {parse_binding(text): name for name, setting in bound for text in settings[setting]}

    def command(self, place: str, key: Key) -> str | None:
        bound = (self._commands.get(Binding(each, key)) for each in (place, WITHIN.get(place, place), ANYWHERE))
        return next(filter(None, bound), None)

    def bound_elsewhere(self, command: str, place: str) -> bool:
        """Whether it has keys, but only in other places, and so means nothing here."""
        return command in self._commands.values() and not self.keys(command, place)

    def keys(self, command: str, place: str) -> str:
        """The shortest way to run a command from here, or nothing if it has none."""
        for wanted in (place, ANYWHERE, "prefix"):
            for binding, name in self._commands.items():
                if (binding.place, name) == (wanted, command):
                    return f"{self.prefix} {binding.key}" if wanted == "prefix" != place else str(binding.key)
        return ""
