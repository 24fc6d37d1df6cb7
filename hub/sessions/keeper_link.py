"""The daemon's side of the keeper. If the keeper dies, this starts another and hands it every terminal."""

import logging
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

import trio

from actors import Actor, Refused, Serve
from hub.channel import Channel
from hub.wire import background
from hub.wire.frames import Frame
from hub.wire.home import Home

log = logging.getLogger(__name__)

RUN_PREFIX = "run-"  # Of the ids of programs that are no sessions.
RETRY_EVERY = 0.05
START_WITHIN = 15


@dataclass
class Program:
    pid: int
    master: int
    env: dict[str, str]
    ended: trio.Event = field(default_factory=trio.Event)
    code: int | None = None


class KeeperLink(Actor):
    def __init__(self, home: Home, programs: dict[str, Program], held: dict[str, dict[str, str]]) -> None:
        """`programs` outlives a restart of this actor, because its descriptors may be the only ones left."""
        self._home, self._programs, self._held = home, programs, held
        self._channel: Channel | None = None
        self._connected = trio.Event()
        self._answer, self._answers = trio.open_memory_channel[str | None](1)
        self._spawning: str | None = None

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._stay_connected)
            await self._connected.wait()
            await serve()

    async def spawn(self, key: str, order: Frame) -> Program:
        await self._connected.wait()
        self._spawning = key
        await self._send({"op": "spawn", "id": key, **order})
        if failure := await self._answers.receive():
            raise Refused(f"cannot start {order['argv'][0]}: {failure}")
        return self._programs[key]

    async def programs(self) -> dict[str, Program]:
        return dict(self._programs)

    async def release(self, key: str) -> None:
        """Close both copies of a program's terminal, which hangs it up."""
        await self._connected.wait()
        if program := self._programs.pop(key, None):
            os.close(program.master)
            program.master = -1  # The number may be reused, and a session actor that restarts must not take it.
            await self._send({"op": "release", "id": key})

    async def hold(self, key: str, env: dict[str, str] | None) -> None:
        """Have the keeper hold an environment for the next daemon or, with None, forget it."""
        await self._connected.wait()
        self._held.pop(key, None)
        self._held |= {} if env is None else {key: env}
        await self._send({"op": "hold", "id": key, "env": env})

    async def held(self, key: str) -> dict[str, str] | None:
        return self._held.get(key)

    async def forget_held(self) -> None:
        """A keeper that holds nothing ends with its daemon."""
        for key in [*self._held]:
            await self.hold(key, None)

    async def goodbye(self) -> None:
        """This daemon is ending on purpose, and the keeper must not bring it back."""
        await self._send({"op": "goodbye"})

    async def _send(self, frame: Frame, fd: int | None = None) -> None:
        if self._channel:
            with suppress(ConnectionError):  # The receiving task deals with the keeper's death.
                await self._channel.send(frame, fd)

    async def _stay_connected(self) -> None:
        while True:
            with await self._connect() as self._channel, suppress(ConnectionError):
                await self._send({"op": "hello", "argv": background.command("daemon"), "env": dict(os.environ)})
                known: set[str] = set()
                while True:
                    await self._handle(await self._channel.receive(), known)
            log.warning("the keeper has gone; starting another")
            self._channel = None
            if self._connected.is_set():
                self._connected = trio.Event()
            self._settle(self._spawning, "the keeper died just then; try again")

    async def _connect(self) -> Channel:
        with trio.fail_after(START_WITHIN):
            while not (connection := self._home.connect("keeper")):
                if self._home.holder("keeper"):
                    await trio.sleep(RETRY_EVERY)
                    continue
                started = await trio.run_process(
                    background.command("keeper"), stdout=subprocess.DEVNULL, capture_stderr=True, check=False
                )
                if started.stderr:
                    log.error("the keeper could not start: %s", started.stderr.decode(errors="replace"))
        return Channel(trio.socket.from_stdlib_socket(connection))

    async def _handle(self, frame: Frame, known: set[str]) -> None:
        match frame:
            case {"op": "program", "id": key, "fd": master}:
                known.add(key)
                if key in self._programs:
                    os.close(master)
                else:
                    self._programs[key] = Program(frame["pid"], master, frame["env"])
                self._settle(key, None)
            case {"op": "failed", "id": key, "reason": reason}:
                self._settle(key, reason)
            case {"op": "exited", "id": key, "code": code} if key in self._programs:
                self._programs[key].code = code
                self._programs[key].ended.set()
            case {"op": "held", "id": key, "env": env}:
                known.add(key)
                self._held[key] = env
            case {"op": "ready"}:
                for key in self._held.keys() - known:
                    await self._send({"op": "hold", "id": key, "env": self._held[key]})
                for key in self._programs.keys() - known:
                    program = self._programs[key]
                    facts = {
                        "pid": program.pid,
                        "env": program.env,
                        "ended": program.ended.is_set(),
                        "code": program.code,
                    }
                    await self._send({"op": "adopt", "id": key, **facts}, program.master)
                self._connected.set()

    def _settle(self, key: str | None, failure: str | None) -> None:
        if key and key == self._spawning:
            self._spawning = None
            self._answer.send_nowait(failure)
