"""Running one program with no terminal, and passing on what it writes."""

import os
import selectors
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from hub.wire.system import watch_exit

Sink = Callable[[bytes], None]

MOST_AFTER_EXIT = 64  # Reads. Something that it left behind may go on writing.


class Child:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], stdin: IO[bytes] | None, *, merged: bool) -> None:
        # In a session of its own, so that a prompt for a password fails at once, and does not wait all night.
        self.process = subprocess.Popen(
            argv,
            env=env,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merged else subprocess.PIPE,
            start_new_session=True,
        )

    def follow(self, out: Sink, err: Sink) -> int:
        """Until it exits, even if something else still has its pipes."""
        process, selector, ended = self.process, selectors.DefaultSelector(), watch_exit(self.process.pid)
        selector.register(ended, selectors.EVENT_READ)
        for pipe, sink in ((process.stdout, out), (process.stderr, err)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, sink)
        last_reads: int | None = None
        while last_reads != 0 and (ready := selector.select(None if last_reads is None else 0)):
            last_reads = last_reads and last_reads - 1
            for key, _ in ready:
                if data := key.data and os.read(key.fd, 1 << 16):
                    key.data(data)
                else:
                    selector.unregister(key.fileobj)
                    last_reads = last_reads if key.data else MOST_AFTER_EXIT
        return process.wait()
