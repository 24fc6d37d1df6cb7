"""A terminal window for tests: a program in a PTY, with an emulator that shows what a person would see."""

import re
import time

import pexpect
from pyghostty import Terminal

DARK = ((220, 220, 225), (22, 22, 28))
LIGHT = ((40, 40, 48), (252, 252, 250))


class Window:
    def __init__(self, argv, env, cwd, cols=120, rows=32, colours=DARK):
        self.child = pexpect.spawn(argv[0], argv[1:], env=env, cwd=str(cwd), dimensions=(rows, cols), use_poll=True)
        self.child.delaybeforesend = None
        self.terminal = Terminal(cols, rows, fg=colours[0], bg=colours[1])
        self.terminal.on_reply(self.send)
        self.output = bytearray()
        self.ended = False

    def pump(self, timeout):
        """Show whatever arrives within `timeout`, and say whether anything did."""
        try:
            data = self.child.read_nonblocking(65536, timeout)
        except pexpect.TIMEOUT:
            return False
        except pexpect.EOF:
            self.ended = True
            return False
        self.output += data
        self.terminal.feed(data)
        return True

    def until(self, check, timeout=20):
        """Wait for `check()` to hold between two frames."""
        deadline = time.monotonic() + timeout
        while self.terminal.mode(2026) or not (result := check()):
            assert time.monotonic() < deadline, f"the window never showed it:\n{self.text}"
            assert not self.ended, f"the program ended:\n{self.text}"
            self.pump(0.05)
        return result

    def expect(self, pattern, timeout=20):
        return self.until(lambda: re.search(pattern, self.text, re.MULTILINE), timeout)

    def gone(self, pattern):
        self.until(lambda: not re.search(pattern, self.text, re.MULTILINE))

    @property
    def text(self):
        return self.terminal.text()

    @property
    def lines(self):
        rows = self.terminal.size[1]
        return (self.text.split("\n") + [""] * rows)[:rows]

    def find(self, text, left=0):
        """The cell where `text` starts, from column `left` on, in a row without wide characters."""

        def cells():
            return [(line.index(text, left), y) for y, line in enumerate(self.lines) if text in line[left:]]

        return self.until(cells)[0]

    def send(self, keys):
        self.child.send(keys)

    def mouse(self, button, x, y, end="M"):
        self.send(f"\x1b[<{button};{x + 1};{y + 1}{end}")

    def click(self, x, y):
        self.mouse(0, x, y)
        self.mouse(0, x, y, "m")

    def drag(self, start, end):
        self.mouse(0, *start)
        self.mouse(32, *end)
        self.mouse(0, *end, "m")

    def resize(self, cols, rows):
        self.terminal.resize(cols, rows)
        self.child.setwinsize(rows, cols)

    def wait(self):
        """Wait for the program to end, and return its exit status."""
        self.until(lambda: self.ended)
        return self.child.wait()

    def close(self):
        self.child.ptyproc.delayafterclose = 0.01
        self.child.close(force=True)
