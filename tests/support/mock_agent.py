"""A scriptable agent. It has an input box, reports by OSC 7501, and logs what it reads and what is submitted.

A test changes its habits, or has it act, by writing a line of JSON to its pipe. See `tests.support.agent`.
"""

import base64
import json
import os
import re
import select
import sys
import time
import tty
from pathlib import Path

TOKEN = re.compile(rb"\x1b\[200~(.*?)\x1b\[201~|\x1b\[(?!200~)[\d;]*[A-Za-z~]|\x1b\Z|[^\x1b]", re.DOTALL)

HABITS = {
    "echo": True,  # It draws its box.
    "hint": "",
    "reports": True,
    "deaf_for": 0,  # Seconds after a paste in which Enter is swallowed.
    "turn": 0.05,  # Seconds that a turn takes. With None, it takes until the test ends it.
    "receipts": True,  # With hooks, it tells of each prompt.
    "reading": True,
    "on_paste": None,  # An order that it carries out when a paste ends.
    "on_input": None,  # One that it carries out at the first byte that it reads.
    "conversation": None,
}


class Mock:
    def __init__(self, folder, arguments):
        self.folder, self.habits = folder, HABITS | json.loads((folder / "habits").read_text())
        self.box, self.state, self.pasted_at, self.ends, self.prompt = b"", "", 0, None, ""
        self.hooks = os.environ.get("ROOST_HOOKS")
        self.conversation = arguments[-1] if "--resume" in arguments else self.habits["conversation"]
        self.log("start", arguments=arguments, cwd=os.getcwd())

    def log(self, kind, **facts):
        with (self.folder / "log").open("a") as log:
            log.write(json.dumps({"kind": kind, "at": time.time(), **facts}) + "\n")

    def print(self, text):
        os.write(1, text.encode())

    def draw(self):
        if self.habits["echo"] and self.state != "blocked":
            text = self.box.decode(errors="replace")
            shown = f"[{len(text)} characters]" if "\n" in text or len(text) > 60 else text
            self.print(f"\r\x1b[K> {shown}" + (f"\x1b7\x1b[2m{self.habits['hint']}\x1b[0m\x1b8" if not text else ""))

    def report(self, state, message="", kind=None):
        self.state = state
        fields = f":kind={kind}" * bool(kind) + f":msg={base64.b64encode(message.encode()).decode()}" * bool(message)
        if self.habits["reports"]:
            self.print(f"\x1b]7501;state={state}{fields}\x1b\\")
        self.log("state", state=state)
        self.draw()

    def hook(self, event, **fields):
        if self.hooks:
            line = {"event": event, "conversation": self.conversation, "transcript": self.transcript} | fields
            with open(self.hooks, "a") as hooks:
                hooks.write(json.dumps(line) + "\n")

    @property
    def transcript(self):
        return self.conversation and str(self.folder.parent / f"{self.conversation}.jsonl")

    def record(self, kind, **fields):
        if self.conversation:
            with open(self.transcript, "a") as transcript:
                transcript.write(json.dumps({"type": kind, "at": time.time()} | fields) + "\n")

    # Orders

    def set(self, **habits):
        self.habits |= habits
        self.draw()

    def dialog(self):
        self.print("\r\nRun it?\r\n1. Yes\r\n2. No\r\n")
        self.report("blocked", "Run it?", "permission")

    def acknowledge(self, text):
        self.hook("prompt", text=text)
        self.record("prompt", text=text)

    def finish(self, outcome="done", text="", resets=None):
        answer, self.ends = f"Answer to {self.prompt[:40]}", None
        if outcome == "done":
            self.print(f"\r\x1b[K{answer.replace(chr(10), ' ')}\r\n")
            self.record("answer", text=answer)
            self.record("usage", id=str(time.time()), model="mock", input=100, output=10, cost=0.25, window=1000)
        self.record("turn_end", outcome=outcome, detail=text, resets=resets)
        self.hook(outcome, text=text or answer, resets=resets)
        self.report({"interrupted": "idle", "limited": "error"}.get(outcome, outcome), text)

    def tool(self, name, arguments, output="", failed=False):
        self.record("tool_call", id=(key := str(time.time())), name=name, arguments=arguments)
        self.record("tool_result", id=key, output=output, failed=failed)

    def switch(self, conversation):
        self.conversation = conversation
        self.hook("switched")

    def chdir(self, folder):
        os.chdir(folder)

    def exit(self, code=0):
        os._exit(code)

    def obey(self, order):
        getattr(self, order["do"])(**{key: value for key, value in order.items() if key != "do"})

    # Input

    def take(self, token):
        if token[1] is not None:
            self.log("paste", text=token[1].decode())
            self.box, self.pasted_at = self.box + token[1] * (self.state != "blocked"), time.monotonic()
            if order := self.habits["on_paste"]:
                self.habits["on_paste"] = None
                self.obey(order)
        elif token[0] == b"\r":
            self.enter()
        elif token[0] == b"\x1b" and self.state == "working":
            self.finish("interrupted")
        elif token[0] in (b"\x7f", b"\x15"):
            self.box = self.box[:-1] if token[0] == b"\x7f" else b""
        elif token[0] >= b" " and self.state != "blocked":
            self.box += token[0]

    def enter(self):
        self.log("enter", state=self.state)
        if self.state == "blocked":
            self.log("approval")
            self.report("working")
        elif time.monotonic() > self.pasted_at + self.habits["deaf_for"]:
            self.prompt, self.box = self.box.decode(), b""
            self.log("submission", text=self.prompt)
            self.print("\r\n" * self.habits["echo"])
            self.report("working")
            if self.habits["receipts"]:
                self.acknowledge(self.prompt)
            self.ends = None if self.habits["turn"] is None else time.monotonic() + self.habits["turn"]

    def run(self):
        tty.setraw(0)
        orders, typed, ordered = os.open(self.folder / "orders", os.O_RDWR), b"", b""
        self.print("\x1b[?2004h")
        self.hook("started")
        self.report("idle")
        while True:
            patience = self.ends and max(0, self.ends - time.monotonic())
            ready = select.select([orders, *[0] * self.habits["reading"]], [], [], patience)[0]
            if orders in ready:
                *lines, ordered = (ordered + os.read(orders, 1 << 16)).split(b"\n")
                for line in lines:
                    self.obey(json.loads(line))
                    self.log("obeyed")
            elif ready and self.habits["on_input"]:
                os.read(0, 40)
                self.obey(self.habits["on_input"])
            elif ready:
                typed, at = typed + os.read(0, 1 << 16), 0
                while b"\x1b[201~" in typed[at:] or not typed.startswith(b"\x1b[200~", at):
                    if not (token := TOKEN.match(typed, at)):
                        break
                    at = token.end()
                    self.take(token)
                typed = typed[at:]
                self.draw()
            else:
                self.finish()


if __name__ == "__main__":
    Mock(Path(sys.argv[1]), sys.argv[2:]).run()
