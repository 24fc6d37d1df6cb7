"""Running one program with no terminal, and passing on what it writes."""

import os
import selectors
import subprocess
from collections.abc import Callable, Mapping, Sequence
from io import BufferedRandom

from hub.wire.system import watch_exit

Sink = Callable[[bytes], None]

MOST_AFTER_EXIT = 64  # Reads. Something that it left behind may go on writing.


class Child:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], umask: int, prompt: BufferedRandom | None = None
    ) -> None:
        """One with a prompt is an agent, whose errors are kept apart from its events."""
        # In a session of its own, so that a prompt for a password fails at once, and does not wait all night.
        self.process = subprocess.Popen(
            argv,
            env=env,
            umask=umask,
            stdin=prompt or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if prompt else subprocess.STDOUT,
            start_new_session=True,
        )

    def follow(self, out: Sink, err: Sink) -> int:
        """Until it exits, even if something else still has its pipes."""
        process, selector = self.process, selectors.DefaultSelector()
        for pipe, sink in ((process.stdout, out), (process.stderr, err)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, sink)
        selector.register(ended := watch_exit(process.pid), selectors.EVENT_READ)
        while process.poll() is None:
            _pass_on(selector, None)
        selector.unregister(ended)
        for _ in range(MOST_AFTER_EXIT):
            if not _pass_on(selector, 0):
                break
        return process.returncode


def _pass_on(selector: selectors.BaseSelector, timeout: float | None) -> bool:
    pipes = [key for key, _ in selector.select(timeout) if key.data]
    for pipe in pipes:
        if data := os.read(pipe.fd, 1 << 16):
            pipe.data(data)
        else:
            selector.unregister(pipe.fileobj)
    return bool(pipes)
