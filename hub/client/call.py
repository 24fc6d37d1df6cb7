"""One command, from the request to its exit status, across however many daemons it takes.

    client to daemon                              daemon to client
    the request: argv, cwd, env and so on         mismatch  the daemon's version, if it differs
    terminal  with its descriptor, when wanted    resume    what to add to the request if the daemon goes; None: give up
    resized                                       out, err  text to print
    detach                                        terminal  hand it over
    input     what was read                       input     read this many bytes of standard input
    yes       the person's answer                 question  ask it
    done      an errand's result, or its problem  copy      text for the system's clipboard
                                                  edit      an errand: run the person's editor on this text
                                                  clipboard an errand: pass on its image, as a descriptor
                                                  exit      the status, and whether the daemon now ends

The daemon says `resume` before it acts, so a request that got no answer at all was not begun and can be repeated.
"""

import os
import resource
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from hub.client import lifecycle
from hub.client.errors import Failed
from hub.wire import VERSION
from hub.wire.frames import Frame, Link
from hub.wire.home import Home, working_folder

if TYPE_CHECKING:
    from hub.client.attach import Attachment

UNANSWERED_TRIES = 5


def call(home: Home, argv: list[str], *, start: bool = True) -> int:
    command = _Call(home, argv)
    try:
        return command.run(start)
    finally:
        command.give_terminal_back()


class _Call:
    def __init__(self, home: Home, argv: list[str]) -> None:
        self._home = home
        self._attachment: Attachment | None = None
        self._unanswered = 0
        self._input: str | None = None  # Kept for the next daemon.
        os.umask(umask := os.umask(0))
        self._request: Frame = {
            "version": VERSION,
            "argv": argv,
            "cwd": working_folder(),
            "env": dict(os.environ),
            "umask": umask,
            "open_files": resource.getrlimit(resource.RLIMIT_NOFILE)[0],
            "interactive": os.isatty(0) and os.isatty(1),
            "began": time.time(),
            "resume": {},
        }

    def run(self, asked: bool) -> int:
        while self._request["resume"] is not None and self._unanswered < UNANSWERED_TRIES:
            link = lifecycle.connect(self._home, asked=asked)
            self._unanswered += 1
            try:
                if (status := self._converse(link)) is not None:
                    return status
            finally:
                link.close()
            asked = asked and self._unanswered > 0
        raise Failed("the daemon ended before it finished; check the outcome with `roost ls --all`, then try again")

    def _converse(self, link: Link) -> int | None:
        """Return the exit status, or None if this daemon is gone."""
        with suppress(ConnectionError):
            link.send(self._request)
        while True:
            try:
                if self._attachment:
                    self._attachment.wait_for(link)
                frames = link.receive()
            except ConnectionError:
                return None
            for frame in frames:
                if "mismatch" in frame:
                    self._mismatch(frame["mismatch"])
                    return None
                self._handle(frame, link)
                if "exit" in frame:
                    return self._exit(frame)

    def _handle(self, frame: Frame, link: Link) -> None:
        match frame:
            case {"resume": resume}:
                self._request["resume"], self._unanswered = resume, 0
            case {"out": text} | {"err": text}:
                self.give_terminal_back()
                stream = sys.stdout if "out" in frame else sys.stderr
                stream.buffer.write(text.encode(errors="surrogateescape"))
                stream.buffer.flush()
            case {"input": most}:
                if self._input is None:
                    self._input = sys.stdin.buffer.read(most).decode(errors="surrogateescape") if sys.stdin else ""
                with suppress(ConnectionError):
                    link.send({"input": self._input})
            case {"question": question}:
                print(f"{question} [y/N] ", end="", flush=True)
                with suppress(ConnectionError):
                    link.send({"yes": sys.stdin.readline().strip().lower() in ("y", "yes")})
            case {"terminal": _}:
                from hub.client.attach import Attachment

                self._attachment = self._attachment or Attachment()
                self._attachment.hand_over(link)
            case {"copy": text} if self._attachment:
                self._attachment.copy(text)
            case {"edit": text, "editor": editor, "most": most} if self._attachment:
                self._attachment.edit(editor, text, most, link)
            case {"clipboard": _} if self._attachment:
                self._attachment.pass_clipboard_image(link)

    def _exit(self, frame: Frame) -> int:
        if frame.get("last"):
            lifecycle.end(self._home, None)
            lifecycle.wait_until_gone(self._home, "keeper", self._home.holder("keeper"))
        return int(frame["exit"])

    def _mismatch(self, theirs: str) -> None:
        if self._attachment:  # Roost was upgraded under an open console, so this client is the old one.
            self.give_terminal_back()
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        differ = f"this command is version {VERSION}, but the daemon is version {theirs}"
        if not self._request["interactive"]:
            raise Failed(f"{differ}; run `roost daemon restart`, which ends no session")
        print(f"roost: {differ}.\nRestart the daemon? No session ends. [Y/n] ", end="", flush=True)
        if sys.stdin.readline().lower().strip(" ") not in ("\n", "y\n", "yes\n"):
            raise Failed("run `roost daemon restart` when you are ready")
        lifecycle.restart(self._home)

    def give_terminal_back(self) -> None:
        if self._attachment:
            self._attachment.close()
            self._attachment = None
