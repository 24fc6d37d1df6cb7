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

    def clipboard_image_commands() -> list[list[str]]:
        # A copied file comes first, since its image on the clipboard is only its icon.
        script = """
            ObjC.import("AppKit");
            const board = $.NSPasteboard.generalPasteboard, file = $.NSURL.URLFromPasteboard(board);
            const data = !file.isNil() && file.isFileURL
                ? file.filePathURL.absoluteString.dataUsingEncoding($.NSUTF8StringEncoding)
                : $.NSBitmapImageRep.imageRepWithData($.NSImage.alloc.initWithPasteboard(board).TIFFRepresentation)
                    .representationUsingTypeProperties($.NSBitmapImageFileTypePNG, $());
            $.NSFileHandle.fileHandleWithStandardOutput.writeData(data);
        """
        return [["osascript", "-l", "JavaScript", "-e", script]]

    def unread_input(master: int) -> int:
        """How many bytes wait in the kernel for the program on a terminal's other side."""
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(master, termios.TIOCOUTQ, bytes(4)), sys.byteorder)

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

    def clipboard_image_commands() -> list[list[str]]:
        kinds = ("image/png", "image/jpeg", "image/webp", "image/gif", "text/uri-list")
        script = (
            "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; $png = New-Object IO.MemoryStream; "
            "[Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png); "
            "$png.WriteTo([Console]::OpenStandardOutput())"
        )
        by_variable = [
            *(("WAYLAND_DISPLAY", ["wl-paste", "--no-newline", "--type", kind]) for kind in kinds),
            *(("DISPLAY", ["xclip", "-selection", "clipboard", "-out", "-target", kind]) for kind in kinds),
            ("WSL_DISTRO_NAME", ["powershell.exe", "-NoProfile", "-STA", "-Command", script]),
        ]
        return [command for variable, command in by_variable if os.environ.get(variable)]

    def unread_input(master: int) -> int:
        """How many bytes wait in the kernel for the program on a terminal's other side."""
        import fcntl
        import select
        import termios

        try:
            other_side = fcntl.ioctl(master, 0x5441, os.O_RDONLY | os.O_NOCTTY | os.O_CLOEXEC)  # TIOCGPTPEER
        except OSError:
            return 0
        try:
            poll = select.poll()
            poll.register(other_side)
            poll.poll(0)  # It makes the kernel hand over what was written a moment ago, which would not be counted.
            return int.from_bytes(fcntl.ioctl(other_side, termios.FIONREAD, bytes(4)), sys.byteorder)
        finally:
            os.close(other_side)

    UTF8_INPUT = 0o40000
