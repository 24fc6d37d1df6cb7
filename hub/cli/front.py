"""The actor that serves one client: it runs one command, and is never restarted, since that would run it twice."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import trio

from actors import Actor, ActorStopped, NoReply, Ref, Refused, Serve
from hub.channel import Channel
from hub.cli.complete import complete
from hub.cli.parse import Invocation, parse
from hub.commands.call import BadUsage, Call, Reply, TimedOut
from hub.jobs.office import Office
from hub.pacing import json_pieces
from hub.sessions.environment import Surroundings
from hub.text import plain
from hub.wire import VERSION
from hub.wire.frames import Frame

log = logging.getLogger(__name__)

REQUEST_WITHIN = 30
LINES_AT_A_TIME, CHUNK = 200, 1 << 18
STATUSES = {BadUsage: 2, TimedOut: 124}


class Front(Actor):
    def __init__(self, office: Office, ref: Ref["Front"], client: Channel) -> None:
        self._office, self._services, self._ref, self._client = office, office.services, ref, client
        self._heard, self._to_hear = trio.open_memory_channel[Frame](16)
        self._abandonable: Call | None = None

    async def run(self, serve: Serve) -> None:
        with self._client:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(serve)
                with suppress(ConnectionError, trio.TooSlowError):
                    with trio.fail_after(REQUEST_WITHIN):
                        request = await self._client.receive()
                    tasks.start_soon(self._listen, tasks.cancel_scope)
                    await self._answer(request)
                tasks.cancel_scope.cancel()

    async def _listen(self, work: trio.CancelScope) -> None:
        """Pass on what the client says. When it has gone, a command that only waits or shows is of no more use."""
        with suppress(ConnectionError):
            while True:
                await self._heard.send(await self._client.receive())
        if self._abandonable:
            self._abandonable.client_gone = True
            work.cancel()

    async def _answer(self, request: Frame) -> None:
        if request.get("version") != VERSION:
            await self._client.send({"mismatch": VERSION})
            return
        try:
            await self._run(request)
        except ConnectionError:
            return
        except (BadUsage, Refused, NoReply, ActorStopped) as error:
            await self._complain(str(error), exit=STATUSES.get(type(error), 1))
        except Exception:
            log.exception("%s failed", self._ref.name)
            await self._complain("an internal error ended this command; see `roost daemon logs`", exit=1)

    async def _run(self, request: Frame) -> None:
        if request["argv"][:1] == ["__complete"]:
            sessions = [entry.name for entry in self._services.board.sessions.values() if entry.on_show]
            names = {"sessions": sessions, "jobs": [each.name for each in self._office.jobs.values()]}
            await self._emit(False, Reply(None, "\n".join(complete(request["argv"][1:], names))))
            await self._client.send({"exit": 0})
            return
        command, _, as_json = invocation = parse(request["argv"])
        self._ref.name += f" ({command.name})"
        surroundings = Surroundings(request["cwd"], request["env"], request["umask"], request["open_files"])
        call = Call(
            self._office,
            surroundings,
            self._services.settings.read(surroundings.env),
            self._client.send,
            self._to_hear.receive,
            request["interactive"],
            request["began"],
            partial(self._emit, as_json),
            request["resume"],
            as_json,
            command.repeatable,
        )
        if call.from_agent and not command.for_agents:
            raise Refused(f"an agent may not run `roost {command.name}`; ask the user to do it")
        await self._client.send({"resume": call.resume if command.repeatable else None})
        self._abandonable = call if command.repeatable else None
        if not call.resume:
            for problem in call.settings.problems:
                await self._complain(problem)
        await self._perform(invocation, call)

    async def _perform(self, invocation: Invocation, call: Call) -> None:
        try:
            reply = await invocation.command.run(call, **invocation.arguments)
            # If the daemon dies now, a command that is repeated must not print its reply a second time.
            waiting = ""
            for chunk in _chunks(await _pieces(reply, as_json=call.as_json)) if reply else ():
                if waiting:
                    await self._client.send({"resume": None})
                    await self._client.send({"out": waiting})
                waiting = chunk
            await self._client.send({"exit": 0, "out": waiting, "last": call.ends_daemon})
        finally:
            if call.ends_daemon:  # Also if the client has gone, as it has when it ran in one of the sessions.
                self._services.home.stopped = True
                self._services.stopping.set()

    async def _emit(self, as_json: bool, reply: Reply) -> None:
        for chunk in _chunks(await _pieces(reply, as_json=as_json)):
            await self._client.send({"out": chunk})

    async def _complain(self, text: str, **more: int) -> None:
        await self._client.send({"err": f"roost: {plain(text)}\n", **more})


async def _pieces(reply: Reply, *, as_json: bool) -> Iterable[str]:
    if as_json:
        return [*await json_pieces(reply.data), "\n"]
    if isinstance(text := reply.text, str):
        return (text, "\n") if text else ()
    return ("\n".join(text[at : at + LINES_AT_A_TIME]) + "\n" for at in range(0, len(text), LINES_AT_A_TIME))


def _chunks(pieces: Iterable[str]) -> Iterator[str]:
    """A long reply is never joined whole, which would hold up the loop."""
    held, size = list[str](), 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) >= CHUNK:
            text, held, size = "".join(held), [], 0
            yield from (text[start : start + CHUNK] for start in range(0, len(text), CHUNK))
    if held:
        yield "".join(held)
