"""A Roost of its own for one test or trial: a scratch home, a scrubbed environment, and the real command."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.window import Window

INSTALLED = Path(sys.executable).with_name("roost")


def eventually(check, timeout=20, every=0.02):
    """Return the first true result of `check`, for conditions that raise no event of their own."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return result


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Roost:
    """Use it as a context manager: leaving shuts down everything that it started."""

    def __init__(self, folder, command=INSTALLED, **env):
        self.command = str(command)
        self.home, self.state, self.project = (Path(folder, name).resolve() for name in ("home", "roost", "project"))
        self.bin = self.home / "bin"
        self.bin.mkdir(parents=True, exist_ok=True)
        self.project.mkdir(exist_ok=True)
        (self.bin / "roost").symlink_to(self.command)
        (self.home / ".bashrc").write_text("PS1='$ '\n")
        self.env = {
            "HOME": str(self.home),
            "ROOST_HOME": str(self.state),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "ROOST_NOTICES_DESKTOP": "off",  # Or the machine's own would show them.
            **env,
        }
        self.windows = []
        self.expects_crashes = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("shutdown", check=False)
        for window in self.windows:
            window.close()

    def start(self, *args, env=None, **options):
        options = {"cwd": self.project, "stdin": subprocess.DEVNULL, "text": True} | options
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.command, *map(str, args)], env=self.env | (env or {}), **pipes | options)

    def run(self, *args, check=True, **options):
        process = self.start(*args, **options)
        out, err = process.communicate(timeout=90)
        assert not check or process.returncode == 0, f"roost {args} exited with {process.returncode}: {err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def timed(self, *args):
        """In milliseconds."""
        began = time.perf_counter()
        self.run(*args)
        return (time.perf_counter() - began) * 1000

    def json(self, *args, **options):
        end = args.index("--") if "--" in args else len(args)
        return json.loads(self.run(*args[:end], "--json", *args[end:], **options).stdout)

    def new(self, name, *command, size=None, **options):
        """Start a command, or a shell if there is none, and return its `ls` row."""
        sized = ("--size", size) if size else ()
        return self.json("new", "--name", name, *sized, *(("--", *command) if command else ()), **options)

    def row(self, name):
        return next(row for row in self.json("ls", "--all") if name in (row["name"], row["id"]))

    def read(self, name, *options):
        return self.run("read", name, *options).stdout

    def wait(self, name, match=None, until=None):
        conditions = (*(("--match", match) if match else ()), *(("--until", until) if until else ()))
        done = self.run("wait", name, *conditions, "--timeout", 30, check=False)
        assert done.returncode == 0, f"{done.stderr}\n{self.run('read', name, check=False).stdout}"

    def type(self, name, line):
        self.run("keys", name, "Enter", f"--text={line}")

    def message(self, key):
        return next(row for row in self.json("outbox", "--all") if row["id"] == key)

    def becomes(self, key, state, reason=""):
        """Wait until a message is in a state, for a reason that holds these words, and return it."""
        seen = []

        def there():
            seen[:] = [self.message(key)]
            return seen[0]["state"] == state and reason in (seen[0]["reason"] or "")

        try:
            eventually(there, every=0.15)
        except AssertionError:
            raise AssertionError(f"message {key} is not {state} ({reason}): {seen[0] | {'text': '...'}}") from None
        return seen[0]

    def configure(self, settings):
        for name, value in settings.items():
            self.run("config", "set", name, value)

    def status(self):
        return json.loads(self.run("daemon", "status", "--json", check=False).stdout)

    def kill(self, process):
        """`kill -9` the daemon ("pid") or the keeper ("keeper_pid"), and wait for its replacement."""
        old = self.status()[process]
        with suppress(ProcessLookupError):
            os.kill(old, signal.SIGKILL)
        eventually(lambda: self.status()[process] not in (old, None))

    def patched(self, code, everywhere=False):
        """The environment in which the daemon, or every process, runs this code first, to give it a fault."""
        folder = self.home / "patch"
        folder.mkdir(exist_ok=True)
        body = textwrap.indent(code, "    ")
        (folder / "sitecustomize.py").write_text(
            f"import sys\nif {everywhere} or 'hub.daemon' in sys.orig_argv:\n{body}"
        )
        return {"PYTHONPATH": str(folder)}

    def console(self, *args, env=None, **options):
        """Run `roost ARGS` in a terminal window."""
        window = Window([self.command, *args], self.env | (env or {}), self.project, **options)
        self.windows.append(window)
        if args[:1] in ((), ("attach",)):  # Keys typed before the terminal is raw would be translated.
            window.until(lambda: window.terminal.mode(1049))
        return window
