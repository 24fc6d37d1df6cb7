"""Giving a person's terminal back. The client does it, and the daemon does it for a client that was killed."""

import os
import select
import termios
from contextlib import suppress
from typing import Any

# Undoes every mode that a console sets: frames, links, keyboard, mouse, focus, paste, colour reports, cursor, screen.
RESET = (
    b"\x1b[?2026l\x1b]8;;\x1b\\\x1b[<u\x1b[>4m\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\x1b[?1004l\x1b[?2004l"
    b"\x1b[?2031l\x1b[0m\x1b[0 q\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;2t"
)


def attributes(fd: int) -> list[Any]:
    """The terminal's line settings, in a form that survives JSON."""
    *flags, characters = termios.tcgetattr(fd)
    return [*flags, [code if isinstance(code, int) else ord(code) for code in characters]]


def restore(fd: int, saved: list[Any] | None, patience: float) -> None:
    """Never waits long and never fails, since the terminal may be stalled or gone."""
    with suppress(OSError):
        if not patience or select.select([], [fd], [], patience)[1]:
            os.write(fd, RESET)
    with suppress(OSError, termios.error):
        os.set_blocking(fd, True)
        if saved:
            termios.tcflush(fd, termios.TCIFLUSH)  # Mouse reports still under way must not reach the shell.
            termios.tcsetattr(fd, termios.TCSANOW, saved)
