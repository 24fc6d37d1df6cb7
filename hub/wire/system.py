"""Everything that differs between Linux and macOS."""

import os
import select
import sys
from typing import IO

if sys.platform == "darwin":
    USER_STATE = "~/Library/Application Support"

    def watch_exit(pid: int) -> select.kqueue:
        """Something that turns readable when a process ends, though it is not our child."""
        queue = select.kqueue()
        queue.control([select.kevent(pid, select.KQ_FILTER_PROC, fflags=select.KQ_NOTE_EXIT)], 0)
        return queue

    def clipboard_commands() -> list[list[str]]:
        return [["pbcopy"]]

    UTF8_INPUT = 0x4000  # IUTF8, which the termios module lacks before Python 3.13.

else:
    USER_STATE = "~/.local/state"

    def watch_exit(pid: int) -> IO[bytes]:
        """Something that turns readable when a process ends, though it is not our child."""
        import ctypes

        # Not `os.pidfd_open`, which portable builds of Python lack. The call has this number on every architecture.
        if (fd := ctypes.CDLL(None, use_errno=True).syscall(434, pid, 0)) < 0:
            raise OSError(ctypes.get_errno(), "pidfd_open failed")
        return open(fd, "rb", buffering=0)

    def clipboard_commands() -> list[list[str]]:
        by_variable = [
            ("WAYLAND_DISPLAY", ["wl-copy"]),
            ("DISPLAY", ["xclip", "-selection", "clipboard"]),
            ("DISPLAY", ["xsel", "--clipboard", "--input"]),
            ("WSL_DISTRO_NAME", ["clip.exe"]),
        ]
        return [command for variable, command in by_variable if os.environ.get(variable)]

    UTF8_INPUT = 0o40000
