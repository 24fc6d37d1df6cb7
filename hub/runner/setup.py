"""A worktree's set-up command, which runs in the terminal of the program that waits for it and then becomes that.

So the person sees its output and can answer it, and no daemon is needed to finish it. Marks in the worktree's Git
folder say how far it got, and go when the worktree does.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

BEGAN, DONE = "roost-setup-began", "roost-setup-done"
TICK = 0.02  # Files' clocks are coarse, and all that the command wrote must be older than the mark.


def marked_at(git_dir: str, mark: str) -> float | None:
    with suppress(OSError):
        return os.stat(os.path.join(git_dir, mark)).st_mtime
    return None


def mark_began(git_dir: str) -> None:
    _mark(git_dir, BEGAN)


def mark_done(git_dir: str) -> None:
    time.sleep(TICK)
    _mark(git_dir, DONE)


def _mark(git_dir: str, mark: str) -> None:
    with open(os.path.join(git_dir, mark), "w"):
        pass


def before(program: Sequence[str], command: str, folder: str, git_dir: str) -> list[str]:
    return [sys.executable, "-I", "-m", "hub.runner.setup", command, folder, git_dir, *program]


def main(command: str, folder: str, git_dir: str, *program: str) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the command.
    print("\x1b[1mSetting up the worktree:\x1b[0m", "".join(_printable(command)), flush=True)
    mark_began(git_dir)
    if code := subprocess.call(["/bin/sh", "-c", command], cwd=folder):
        print(f"\n\x1b[1;31mThe set-up failed, so {os.path.basename(program[0])} was not started.\x1b[0m")
        print("Resume this session to try again, or skip it with `roost resume NAME --setup ''`.")
        sys.exit(code if code > 0 else 128 - code)
    mark_done(git_dir)
    # Its output goes up into the history, where it cannot be taken for the agent's own screen.
    print("\x1b[0m" + "\n" * (os.get_terminal_size().lines - 1) + "\x1b[H", end="", flush=True)
    try:
        os.execv(program[0], program)
    except OSError as error:
        sys.exit(f"cannot run {program[0]}: {error.strerror}")


def _printable(text: str) -> Iterator[str]:
    return (each if each.isprintable() else " " for each in text)


if __name__ == "__main__":
    main(*sys.argv[1:])
