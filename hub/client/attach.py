"""The client's part in a console: lend the terminal to the daemon, pass signals on, and take the terminal back."""

import os
import select
import signal
import socket
import termios
import tty
from contextlib import suppress

from hub.wire.frames import Frame, Link
from hub.wire.system import clipboard_commands
from hub.wire.tty import attributes, restore

FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
ENDING = (signal.SIGTERM, signal.SIGHUP, *FROM_KEYS)


class Attachment:
    def __init__(self) -> None:
        self._saved = attributes(0)
        self._link: Link | None = None
        self._stranded: str | None = None  # A file that was edited for a daemon that has gone since.
        self._signals, self._alarm = socket.socketpair()
        self._alarm.setblocking(False)
        signal.set_wakeup_fd(self._alarm.fileno())
        signal.signal(signal.SIGWINCH, lambda *_: None)
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # The daemon would go on reading what is typed to the shell.
        for number in ENDING:
            signal.signal(number, self._end)
        tty.setraw(0, termios.TCSANOW)

    def hand_over(self, link: Link) -> None:
        self._link = link
        try:
            # Opened anew, so that the daemon's making it non-blocking does not affect the person's shell.
            terminal = os.open(os.ttyname(0), os.O_RDWR | os.O_NOCTTY)
        except OSError:  # After `su`, it belongs to someone else.
            terminal = os.dup(0)
        with suppress(ConnectionError):
            link.send({"terminal": {"saved": self._saved, "raw": attributes(0)}, "stranded": self._stranded}, terminal)
            self._stranded = None
        os.close(terminal)

    def wait_for(self, link: Link) -> None:
        """Return when the daemon has something to say."""
        while link.socket not in select.select([link.socket, self._signals], [], [])[0]:
            self._signals.recv(4096)
            link.send({"resized": True})

    def copy(self, text: str) -> None:
        """Use the first clipboard program that works. OSC 52, which the daemon sends, covers SSH."""
        import subprocess

        for command in clipboard_commands():
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=True)
                return

    def edit(self, editor: str, text: str, most: int, link: Link) -> None:
        """The daemon leaves the terminal alone until it has the answer."""
        from hub.client import errands

        restore(0, self._saved, patience=1)
        for number in FROM_KEYS:  # They are meant for the editor, which would inherit their being ignored.
            signal.signal(number, lambda *_: None)
        answer = errands.edit(editor, text, most)
        for number in FROM_KEYS:
            signal.signal(number, self._end)
        tty.setraw(0, termios.TCSANOW)
        if not _answered(link, answer):
            self._stranded = answer.get("file")
        elif "file" in answer:
            with suppress(OSError):
                os.unlink(answer["file"])

    def pass_clipboard_image(self, link: Link) -> None:
        import tempfile

        from hub.client import errands

        try:
            with tempfile.TemporaryFile(buffering=0) as image:
                answer = errands.read_clipboard_image(image)
                _answered(link, answer, None if "problem" in answer else image.fileno())
        except OSError as error:
            _answered(link, {"problem": f"cannot keep the clipboard's image: {error.strerror}"})

    def _end(self, number: int, _: object) -> None:
        # The daemon must have stopped drawing before the terminal is restored. Its hanging up says that it has.
        with suppress(OSError):
            if self._link:
                self._link.socket.settimeout(1)
                self._link.send({"detach": True})
                while True:
                    self._link.receive()
        raise SystemExit(128 + number)

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        restore(0, self._saved, patience=1)


def _answered(link: Link, answer: Frame, fd: int | None = None) -> bool:
    with suppress(ConnectionError):
        link.send({"done": True, **answer}, fd)
        return True
    return False
