"""One run: its check, then its command or its agent, then what changed."""

import errno
import json
import os
import signal
import time
from contextlib import chdir, nullcontext, suppress
from typing import Any

from hub.masking import masked, secrets_in, without
from hub.runner import DIFF, LOG, ORDER, PATHS, RESULT, placeholders, setup
from hub.runner.changes import Changes
from hub.runner.child import Child
from hub.runner.log import Log
from hub.text import without_escapes

Result = dict[str, Any]

LAST_WORDS = 4000
CANNOT_RUN = (126, 127)


def main(folder: str) -> None:
    with open(os.path.join(folder, ORDER)) as file:
        order = json.load(file)
    secrets = secrets_in(os.environ)
    with open(os.path.join(folder, LOG), "wb", buffering=0) as log_file:
        log = Log(log_file, secrets)
        result = Runner(folder, order, log, secrets).carry_out()
        log.close()
    result |= {key: without(result[key], secrets) for key in ("reason", "answer") if key in result}
    with open(partial := os.path.join(folder, "partial"), "w") as file:
        json.dump(result | {"ended": time.time()}, file)
    os.replace(partial, os.path.join(folder, RESULT))


class Runner:
    def __init__(self, folder: str, order: dict[str, Any], log: Log, secrets: list[str]) -> None:
        self._folder, self._order, self._log, self._secrets = folder, order, log, secrets
        self._stopped, self._last_words = False, b""
        # The same signals reach its children. It stays, to say how far they got.
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        self._stopped = True

    def carry_out(self) -> Result:
        order, tree = self._order, self._order.get("worktree")
        if tree and tree["setup"] and (failure := self._set_up(tree)):
            return failure
        changes = Changes(os.path.join(self._folder, "git"))
        prompt_has_diff = "diff" in placeholders.used_in(order["prompt"])
        needs_diff = order["kind"] == "command" or order["check"] or prompt_has_diff
        with chdir(tree["of"]) if tree and needs_diff else nullcontext():  # A fresh worktree has nothing uncommitted.
            source = Changes(os.path.join(self._folder, "source")) if tree and needs_diff else changes
            diff = source.uncommitted(order["paths"]) if needs_diff else b""
        with open(paths_file := os.path.join(self._folder, PATHS), "wb") as file:
            file.write(os.fsencode("".join(f"{path}\0" for path in order["paths"])))
        env = {
            **os.environ,
            "ROOST_JOB": order["job"],
            "ROOST_TIME": order["time"],
            "ROOST_PATHS": placeholders.listed(order["paths"], None),
            "ROOST_PATHS_FILE": paths_file,
            "ROOST_DIFF": placeholders.cut(diff),
        }
        values = {
            "job": order["job"],
            "time": order["time"],
            "paths": placeholders.listed(order["paths"], paths_file),
            "diff": masked(env["ROOST_DIFF"], self._secrets) if prompt_has_diff else "",
        }
        prompt = placeholders.fill(order["prompt"], values)
        try:
            result = self._check(env) or self._act(env, prompt)
        except OSError as error:
            remedy = "; a script needs a first line such as #!/bin/sh" * (error.errno == errno.ENOEXEC)
            result = {"state": "failed", "reason": f"cannot run {error.filename or 'it'}: {error.strerror}{remedy}"}
        if self._stopped and result["state"] != "passed":
            result |= {"state": "interrupted", "reason": "it was ended by a signal", "limited": False}
        return result | self._what_changed(changes) | {"prompt": prompt}

    def _set_up(self, tree: dict[str, str]) -> Result | None:
        setup.mark_began(tree["git_dir"])
        with chdir(tree["path"]):
            code = self._plain(["/bin/sh", "-c", tree["setup"]], dict(os.environ))
        setup.mark_done(tree["git_dir"])  # Even if it failed: what it wrote is still no work of the run's.
        if self._stopped:
            return {"state": "interrupted", "reason": "it was ended by a signal during its set-up"}
        return {"state": "failed", "reason": f"its set-up failed: {self._last_line() or code}"} if code else None

    def _check(self, env: dict[str, str]) -> Result | None:
        if self._order["check"] and (code := self._plain(["/bin/sh", "-c", self._order["check"]], env)):
            if code in CANNOT_RUN:
                return {"state": "failed", "reason": f"its check could not be run: {self._last_line()}"}
            return {"state": "skipped", "reason": f"nothing to do: its check exited with {code}"}
        return {"state": "interrupted"} if self._stopped else None

    def _act(self, env: dict[str, str], prompt: str) -> Result:
        self._last_words = b""
        if self._order["kind"] == "send":
            return {"state": "passed"}  # The daemon sends it.
        if self._order["kind"] == "agent":
            return self._agent(prompt)
        code = self._plain(self._order["argv"], env)
        ended = f"exit code {code}" if code >= 0 else f"killed by signal {-code}"
        reason = f"{ended}: {line}" if (line := self._last_line()) else ended
        return {"state": "failed" if code else "passed", "reason": reason if code else "", "code": code}

    def _plain(self, argv: list[str], env: dict[str, str]) -> int:
        return Child(argv, env, self._order["umask"]).follow(self._heard, self._heard)

    def _agent(self, prompt: str) -> Result:
        with open(path := os.path.join(self._folder, "prompt"), "w+b") as file:
            os.unlink(path)
            file.write(prompt.encode(errors="replace"))
            file.seek(0)
            child = Child(self._order["argv"], os.environ, self._order["umask"], file)
        from hub.runner.agent import follow_agent

        return follow_agent(child, self._order, self._log.write, self._heard, self._said)

    def _heard(self, data: bytes) -> None:
        self._log.write(data)
        self._last_words = (self._last_words + data)[-LAST_WORDS:]

    def _said(self) -> str:
        return without(without_escapes(self._last_words.decode(errors="replace")), self._secrets)

    def _last_line(self) -> str:
        return self._said().strip().rpartition("\n")[2].strip()[:200]

    def _what_changed(self, changes: Changes) -> Result:
        changed, diff = changes.since()
        with suppress(OSError), open(os.path.join(self._folder, DIFF), "wb", buffering=0) as file:
            kept = Log(file, self._secrets)
            kept.write(diff)
            kept.close()
        added = diff.count(b"\n+") - diff.count(b"\n+++ ")
        removed = diff.count(b"\n-") - diff.count(b"\n--- ")
        return {"changed": changed, "lines": [added, removed]}
