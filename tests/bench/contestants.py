"""Roost, tmux and the bare PTY behind one interface, so that each case is written once.

Every session is a `sh` script in a 200x50 pane. With `full_width`, a pane attached alone is 200x48 for all three,
which is what Roost's header and footer leave when its sidebar is off.
"""

import subprocess
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

from tests.bench.terminal import COLS, ROWS, Terminal
from tests.support import roost

TMUX = "/usr/bin/tmux"
PANE_ROWS = ROWS - 2
TMUX_CONFIG = """\
set -g history-limit 10000
set -g status off
set -s escape-time 0
set -as terminal-features ',*:RGB'
"""


class Contestant:
    def __init__(self, folder, full_width):
        self.folder, self.full_width = folder, full_width
        self.scratch = roost.Roost(folder)
        self.env = self.scratch.env
        self.terminal = None

    def open(self, argv, rows=ROWS):
        self.terminal = Terminal(argv, self.env, self.scratch.project, rows)
        return self.terminal

    def detach(self):
        if self.terminal:
            self.terminal.close()
            self.terminal = None

    def close(self):
        self.detach()


class Roost(Contestant):
    def __init__(self, folder, full_width):
        super().__init__(folder, full_width)
        self.ls = [self.scratch.command, "ls"]
        if full_width:
            self.env["ROOST_CONSOLE_SIDEBAR"] = "false"

    def new(self, name, script):
        self.scratch.new(name, "/bin/sh", "-c", script, size=f"{COLS}x{ROWS}")

    def attach(self, *names):
        return self.open([self.scratch.command, "attach", *names])

    def enter(self, name):
        self.scratch.run("keys", name, "Enter")

    def read(self, name, scrollback=False):
        return self.scratch.read(name, *(["--scrollback"] if scrollback else []))

    def pids(self):
        status = self.scratch.status()
        return [status["pid"], status["keeper_pid"], self.terminal.pid]

    def close(self):
        self.detach()
        self.scratch.run("shutdown", check=False)


class Tmux(Contestant):
    def __init__(self, folder, full_width):
        super().__init__(folder, full_width)
        (folder / "tmux.conf").write_text(TMUX_CONFIG)
        self.command = [TMUX, "-S", str(folder / "socket"), "-f", str(folder / "tmux.conf")]
        self.ls = [*self.command, "ls"]
        self.panes = {}

    def run(self, *args, check=True):
        argv = [*self.command, *map(str, args)]
        done = subprocess.run(argv, env=self.env, cwd=self.scratch.project, capture_output=True, text=True, timeout=90)
        assert not check or done.returncode == 0, f"tmux {args} exited with {done.returncode}: {done.stderr}"
        return done.stdout

    def new(self, name, script):
        # A pane's id still finds it after it has joined another session's window.
        options = ("-d", "-s", name, "-x", COLS, "-y", ROWS, "-P", "-F", "#{pane_id}")
        self.panes[name] = self.run("new-session", *options, "/bin/sh", "-c", script).strip()

    def attach(self, *names):
        panes = [self.panes[name] for name in names]
        for left, right in pairwise(panes):
            self.run("join-pane", "-h", "-s", right, "-t", left)
        if self.full_width:
            self.run("resize-window", "-t", panes[0], "-x", COLS, "-y", PANE_ROWS)
        return self.open([*self.command, "attach", "-t", panes[-1]])

    def enter(self, name):
        self.run("send-keys", "-t", self.panes[name], "Enter")

    def read(self, name, scrollback=False):
        return self.run("capture-pane", "-p", "-t", self.panes[name], *(["-S", "-"] if scrollback else []))

    def pids(self):
        return [int(self.run("display-message", "-p", "#{pid}")), self.terminal.pid]

    def close(self):
        self.detach()
        self.run("kill-server", check=False)


class Bare(Contestant):
    """The floor: attaching runs one script straight in the outer terminal."""

    def __init__(self, folder, full_width):
        super().__init__(folder, full_width)
        self.scripts = {}

    def new(self, name, script):
        self.scripts[name] = script

    def attach(self, name):
        return self.open(["/bin/sh", "-c", self.scripts[name]], PANE_ROWS if self.full_width else ROWS)


@contextmanager
def contest(folder, floor=False, full_width=False):
    """Roost, tmux and perhaps the floor, in the order of the table's columns. Leaving ends all that they started."""
    kinds = {"roost": Roost, "tmux": Tmux} | ({"bare": Bare} if floor else {})
    with ExitStack() as stack:
        yield [stack.enter_context(closing(kind(folder / name, full_width))) for name, kind in kinds.items()]
