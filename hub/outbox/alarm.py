"""The actor of a message that waits for a time or for another session, or that may expire.

All that it knows is in the ledger, so killing it loses nothing.
"""

import math
import time
from functools import partial

import trio

from actors import Actor, Refused, Serve
from hub.outbox import messages
from hub.outbox.after import awaited
from hub.outbox.outbox import Outbox
from hub.outbox.post import Post
from hub.settings.declared import LONG_HOLD
from hub.store.records import Message
from schedules.clock import LONGEST_NAP

RETRY = 5


def needs_alarm(message: Message) -> bool:
    return message.state == "scheduled" or (message.state == "queued" and message.expires is not None)


class Alarm(Actor):
    def __init__(self, post: Post, key: str) -> None:
        self._post, self._key = post, key
        self._held_since: float | None = None

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            while (message := self._post.ledger.messages.get(self._key)) and needs_alarm(message):
                try:
                    await self._mind(message)
                except Refused:  # The store cannot be written to.
                    await trio.sleep(RETRY)

    async def _mind(self, message: Message) -> None:
        post, now, expires = self._post, time.time(), message.expires or math.inf
        if message.state == "scheduled" and now >= message.due and not message.after:
            await post.outbox.ask(Outbox.fall_due, message.id)
        elif now >= expires:
            why = post.standing(message)[1]
            await post.outbox.ask(Outbox.change, message.id, partial(messages.expired, why=why, now=now))
        elif message.state == "queued" or now < message.due:
            await post.services.alarms.sleep_until(expires if message.state == "queued" else message.due)
        else:
            await self._mind_other(message, message.after or "", expires - now)

    async def _mind_other(self, message: Message, other: str, patience: float) -> None:
        post, now = self._post, time.monotonic()
        changed = post.services.board.change_of(other)
        if not (hold := awaited(message, post.services.board.sessions.get(other), post.ledger.of(other))):
            await post.outbox.ask(Outbox.fall_due, message.id)
            return
        if hold.kind == "failure" and not message.stuck:
            await post.outbox.ask(Outbox.change, message.id, partial(messages.let_down, why=hold.reason))
            return
        self._held_since = None if hold.kind == "turns" else self._held_since or now
        until_long = (self._held_since or math.inf) + post.settings[LONG_HOLD] - now
        if until_long <= 0:
            self._held_since = until_long = math.inf
            post.announce("held", message)
        with trio.move_on_after(min(until_long, patience if patience == math.inf else min(patience, LONGEST_NAP))):
            await changed.wait()
