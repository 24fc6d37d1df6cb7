from itertools import combinations

import hub.console.actions  # noqa: F401  Declares the key bindings.
from hub.commands.bindings import ANYWHERE, PREFIX, parse_binding
from hub.commands.table import commands_on
from hub.console.keymap import Keymap
from hub.settings.file import Settings
from hub.terminal.keys import Key


def test_no_two_default_bindings_collide():
    bound = [(name, parse_binding(text)) for name, each in commands_on("console").items() for text in each.keys.default]
    assert len(bound) > 30
    collisions = [
        (first, second, str(one.key))
        for (first, one), (second, other) in combinations([*bound, ("the prefix", parse_binding(PREFIX.default))], 2)
        if one.key == other.key and (one.place == other.place or ANYWHERE in (one.place, other.place))
    ]
    assert collisions == []


def test_a_persons_binding_takes_its_key_from_a_default():
    keymap = Keymap(Settings({"keys.palette": ["prefix z"], "keys.prefix": "C-a"}))
    assert (keymap.command("prefix", Key("z")), keymap.command("sidebar", Key("F1"))) == ("palette", None)
    assert (keymap.keys("palette", ANYWHERE), keymap.keys("zoom", "prefix")) == ("Ctrl+A z", "")
