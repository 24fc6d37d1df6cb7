"""What the programs in the panes print. It is seeded, so every run and every contestant gets the same bytes."""

import random
import string
from functools import cache

from tests.bench.contestants import PANE_ROWS
from tests.bench.terminal import COLS

AGENT_ROWS = 12


@cache
def vocabulary():
    # Random letters, all equally likely: harder to compress than prose, so the memory figure is not flattered.
    rng = random.Random(0)
    return ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10))) for _ in range(5000)]


def words(rng, width):
    """Exactly `width` columns, the last of them not blank."""
    return " ".join(rng.choices(vocabulary(), k=width // 3 + 1))[: width - 1] + "."


def colour(rng, layer=38):
    return "\x1b[{};2;{};{};{}m".format(layer, *rng.randbytes(3))


def log_line(rng):
    stamp = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.uniform(0, 59):06.3f}"
    return f"{stamp} {rng.choice(['INFO', 'WARN', 'DEBUG'])} {words(rng, rng.randint(40, 160))}\n"


def colour_line(rng):
    return "".join(colour(rng) + colour(rng, 48) + words(rng, 4) for _ in range(COLS // 4 - 1)) + "\x1b[0m\n"


def cjk_line(rng):
    return "".join(chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(rng.randint(30, COLS // 2 - 1))) + "\n"


def redraw(rng):
    """Every cell of the pane, as a full-screen program writes them."""
    rows = (f"\x1b[{y + 1};1H\x1b[38;5;{rng.randrange(256)}m{words(rng, COLS)}" for y in range(PANE_ROWS))
    return "".join(rows) + "\x1b[0m"


def agent_frame(rng, status="working"):
    """Erase the last frame line by line and draw the next, in one synchronized update, as Ink does."""
    body = [f"{colour(rng)}●\x1b[39m {words(rng, rng.randint(40, 110))}" for _ in range(AGENT_ROWS - 4)]
    spinner = f"{colour(rng)}{rng.choice('⠋⠙⠹⠸⠼⠴⠦⠧')} \x1b[1m{status}\x1b[0m"
    box = [f"\x1b[2m╭{'─' * 78}╮", f"│\x1b[22m > {words(rng, 74)} \x1b[2m│", f"╰{'─' * 78}╯\x1b[22m"]
    erase = "\x1b[2K\x1b[1A" * AGENT_ROWS + "\x1b[2K\x1b[G"
    return "\x1b[?2026h" + erase + "\n".join([*body, spinner, *box]) + "\n\x1b[?2026l"


FLOODS = {
    "log lines": log_line,
    "dense colour": colour_line,
    "CJK": cjk_line,
    "full redraws": redraw,
    "agent repaints": agent_frame,
}


def flood(piece, megabytes):
    """One megabyte, repeated: that is many screens, and generating it all would take longer than the benchmark."""
    rng, block = random.Random(1), bytearray()
    while len(block) < 1_000_000:
        block += piece(rng).encode()
    return block * megabytes


def history(count):
    """Different lines, each as wide as the pane."""
    rng = random.Random(2)
    return [f"{number:05} {words(rng, COLS - 6)}" for number in range(count)]
