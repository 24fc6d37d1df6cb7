"""Sessions that several cases need."""

import shlex

from tests.support.roost import eventually

READY = b"PANE-READY"
# `cat` waits without waking, and ends when its terminal does.
IDLE = f"echo {READY.decode()}; exec cat"


def quote(path):
    return shlex.quote(str(path))


def attach_idle(contestant):
    """Attach to a session of its own, so that all the others stay hidden and keep their size."""
    contestant.new("front", IDLE)
    contestant.attach("front").greet(READY)


def fill(contestant, count, lines):
    """Start `count` sessions that print `lines` and fall idle, and return their names."""
    path = contestant.folder / "lines"
    path.write_text("\n".join(lines) + "\n")
    names = [f"full{number}" for number in range(count)]
    for name in names:
        contestant.new(name, f"cat {quote(path)}; {IDLE}")
        eventually(lambda name=name: READY.decode() in contestant.read(name), timeout=60)
    return names
