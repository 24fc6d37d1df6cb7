"""Actors and their addresses.

A message is one of the actor's own methods with its arguments, as in `await ref.ask(Counter.add, 2)`. The type checker
therefore knows which messages a mailbox takes and what each reply is, and messages still run one at a time.
"""

import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NoReturn, TypeVar, TypeVarTuple

import trio

from actors.errors import ActorStopped, NoReply, Refused

log = logging.getLogger(__name__)

Serve = Callable[[], Awaitable[NoReturn]]


class Actor:
    async def run(self, serve: Serve) -> None:
        """Live one life: set up, call `serve()` to report ready and take messages, and clean up on the way out.

        Returning is a normal exit. A restart makes a new instance, so no half-changed state outlives a crash.
        """
        await serve()


A = TypeVar("A", bound=Actor)
R = TypeVar("R")
Args = TypeVarTuple("Args")


@dataclass(frozen=True, slots=True)
class Down:
    """What a monitor learns when an actor's life ends."""

    error: Exception | None
    restarting: bool


@dataclass(eq=False)
class _Message:
    method: Callable[..., Awaitable[Any]]
    args: tuple[Any, ...]
    answered: trio.Event = field(default_factory=trio.Event)
    reply: Any = None
    error: Exception | None = None
    asked: bool = False

    def fail(self, error: Exception) -> None:
        self.error = error
        self.answered.set()


class Ref(Generic[A]):
    """An actor's address and mailbox. Both outlast restarts: a crash costs only the message being handled.

    When the mailbox is full, senders wait.
    """

    def __init__(self, name: str, capacity: int = 256) -> None:
        self.name = name
        self.capacity = capacity
        self.state: Literal["starting", "running", "restarting", "stopped"] = "starting"
        self.restarts = 0
        self.children: Collection[Ref[Any]] = ()  # A live view: copy it to keep it across an await.
        self.last_down = Down(None, restarting=False)
        self._queue: list[_Message] = []  # It is short, and an empty deque weighs more than the rest of a Ref.
        self._senders = trio.lowlevel.ParkingLot()
        self._receiver = trio.lowlevel.ParkingLot()
        self._monitors = trio.lowlevel.ParkingLot()
        self._server: trio.lowlevel.Task | None = None

    @property
    def depth(self) -> int:
        return len(self._queue)

    async def tell(self, method: Callable[[A, *Args], Awaitable[object]], *args: *Args) -> None:
        """Queue a message, and return without waiting for it to be handled."""
        await self._post(_Message(method, args))

    async def ask(self, method: Callable[[A, *Args], Awaitable[R]], *args: *Args, timeout: float = 30) -> R:
        """Return the reply, or raise the actor's `Refused`, `ActorStopped` or `NoReply`."""
        if trio.lowlevel.current_task() is self._server:
            raise RuntimeError(f"{self.name} asked itself, and would wait for ever")
        message = _Message(method, args, asked=True)
        try:
            with trio.move_on_after(timeout):
                await self._post(message)
                await message.answered.wait()
        finally:
            if not message.answered.is_set() and message in self._queue:
                self._queue.remove(message)
                self._senders.unpark()
        if not message.answered.is_set():
            raise NoReply(self.name, timeout)
        if message.error:
            raise message.error
        reply: R = message.reply
        return reply

    async def monitor(self) -> Down:
        """Wait until the actor next goes down. If it has stopped for good, say so at once."""
        if self.state == "stopped":
            await trio.lowlevel.checkpoint()
        else:
            await self._monitors.park()
        return self.last_down

    async def _post(self, message: _Message) -> None:
        await trio.lowlevel.checkpoint()
        while self.depth >= self.capacity:
            await self._senders.park()
        if self.state == "stopped":
            raise ActorStopped(self.name)
        self._queue.append(message)
        self._receiver.unpark()

    # The rest is for the supervisor.

    async def serve(self, actor: A) -> NoReturn:
        self.state, self._server = "running", trio.lowlevel.current_task()
        while True:
            await trio.lowlevel.checkpoint()
            while not self._queue:
                await self._receiver.park()
            message = self._queue.pop(0)
            self._senders.unpark()  # One place, one sender: waking them all is quadratic when thousands wait.
            try:
                message.reply = await message.method(actor, *message.args)
            except Refused as refusal:
                message.fail(refusal)
                if not message.asked:
                    log.warning("%s refused %s: %s", self.name, message.method.__name__, refusal)
            except BaseException:
                message.fail(ActorStopped(self.name))
                raise
            message.answered.set()

    def went_down(self, down: Down) -> None:
        self.state = "restarting" if down.restarting else "stopped"
        self.last_down = down
        while self._queue and not down.restarting:
            self._queue.pop(0).fail(ActorStopped(self.name))
        self._senders.unpark_all()
        self._monitors.unpark_all()
