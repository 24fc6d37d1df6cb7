"""What runs in a pane that watches a run: `roost job logs --follow`, which then stays until the person has read it."""

import os
import sys
import termios
import threading
import tty
from contextlib import suppress

from hub.client.call import call
from hub.client.errors import Failed
from hub.wire.home import Home

LEAVING = (b"q", b"\x03", b"\x04", b"")


def _leave_on_a_key() -> None:
    with suppress(OSError):
        while os.read(0, 1) not in LEAVING:
            pass
    os._exit(0)


def main(job: str, run: str) -> None:
    tty.setcbreak(0)
    settings = termios.tcgetattr(0)
    settings[tty.LFLAG] &= ~termios.ISIG  # Ctrl+C leaves as q does, and no card says that the viewer failed.
    termios.tcsetattr(0, termios.TCSANOW, settings)
    (keys := threading.Thread(target=_leave_on_a_key)).start()
    print(f"\x1b]2;run {run} · q closes this\x1b\\\x1b[?25l", end="", flush=True)
    try:
        call(Home(), ["job", "logs", job, "--run", run, "--follow"])
    except Failed as failure:
        print(f"roost: {failure}")
    print("\x1b[2mPress q to close this.\x1b[0m", flush=True)
    keys.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
