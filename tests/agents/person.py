"""What a person does at the console."""

import re

from tests.agents.clis import EVERY_CLI
from tests.agents.model.script import answer

LEFT, RIGHT = "\x02\x1b[D", "\x02\x1b[C"
END, ENTER, SHIFT_ENTER = "\x1b[F", "\r", "\x1b[13;2u"


def attach(roost, *names):
    """Open the console on sessions named after their CLIs, and wait until each can take a prompt."""
    window = roost.console("attach", *names, cols=200, rows=50)
    for name in names:
        window.expect(EVERY_CLI[name].ready, timeout=60)
        settle(roost, name)
    return window


def settle(roost, name):
    if EVERY_CLI[name].reports_state:
        roost.wait(name, until="idle")


def write(window, text):
    """Type into the focused pane, so that the next key counts as a key."""
    window.send(text)
    # Most CLIs take text that comes this fast for a paste, and an Enter on its heels for a new line in that paste.
    # Claude Code is past that once it shows the text. Codex goes on for a moment, unless another key comes first.
    window.expect(re.escape(text))
    window.send(END)


def submit(window, text):
    write(window, text)
    window.send(ENTER)


def see_answer(roost, window, name, tag):
    """Wait for the answer to show, in the session that was asked, and for the turn to end."""
    window.expect(re.escape(answer(tag)))
    settle(roost, name)
    assert roost.read(name).count(answer(tag)) == 1
