"""Starting a program in a terminal of its own."""

import os
import resource
import shlex
import signal
import termios
from contextlib import suppress

import pexpect

from hub.wire.frames import Frame
from hub.wire.system import UTF8_INPUT


def spawn(order: Frame) -> tuple[int, int]:
    """Return the program's pid and the terminal's master."""

    def in_child() -> None:
        # Not pexpect's `cwd`: if that fails, the forked child carries on as a second keeper.
        os.chdir(order["cwd"])
        os.umask(order["umask"])
        with suppress(ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (order["open_files"], resource.getrlimit(resource.RLIMIT_NOFILE)[1])
            )
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        settings = termios.tcgetattr(0)
        settings[0] |= UTF8_INPUT
        termios.tcsetattr(0, termios.TCSANOW, settings)

    program, *arguments = order["argv"]
    cols, rows = order["size"]
    # Given no arguments, pexpect splits the program's own path at spaces.
    child = pexpect.spawn(
        program if arguments else shlex.quote(program),
        arguments,
        env=order["env"],
        dimensions=(rows, cols),
        preexec_fn=in_child,
    )
    master = os.dup(child.child_fd)
    # When its process object is dropped, pexpect kills the child unless it believes it closed.
    process = child.ptyproc  # type: ignore[attr-defined]
    process.fileobj.close()
    process.closed = True
    assert child.pid is not None
    return child.pid, master
