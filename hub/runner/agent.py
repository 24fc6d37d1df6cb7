"""Following a headless agent: its events become a readable log, and its own result the run's."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from harnesses.conversation import Usage
from harnesses.headless.streams import open_stream
from harnesses.prices import cost_of
from hub.runner.child import Child, Sink

LONGEST_LINE = 64 << 20
LONGEST_ANSWER = 1 << 20

_WHY = {"limited": "usage limit", "refused": "a tool was refused", "error": "error"}


def follow_agent(child: Child, order: dict[str, Any], log: Sink, err: Sink, said: Callable[[], str]) -> dict[str, Any]:
    stream = open_stream(order["format"], before=msgspec.convert(order["used"], list[Usage]), model=order["model"])
    pending = bytearray()

    def take(data: bytes) -> None:
        pending.extend(data)
        if b"\n" in data or len(pending) > LONGEST_LINE:
            *lines, rest = pending.split(b"\n")
            pending[:] = rest if len(rest) <= LONGEST_LINE else b""
            for line in lines:
                if text := stream.take(bytes(line)):
                    log(text.encode(errors="replace"))
        if stream.gave_up:
            with suppress(ProcessLookupError):
                os.killpg(child.process.pid, signal.SIGKILL)

    code = child.follow(take, err)
    if pending:
        take(b"\n")
    result = stream.result(code, said())
    usage = [msgspec.structs.replace(each, cost=cost_of(each)) for each in result.usage]
    return {
        "state": "passed" if result.outcome == "done" else "failed",
        "reason": ": ".join(filter(None, (_WHY.get(result.outcome), result.reason))),
        "code": code,
        "answer": result.answer[:LONGEST_ANSWER],
        "conversation": result.conversation,
        "limited": result.outcome == "limited",
        "resets": result.resets,
        "usage": msgspec.to_builtins(usage),
    }
