"""The actor that takes one session's messages to it, one at a time, and follows each to the end of its turn.

It remembers nothing that matters: a new one finds in the ledger where the last had got to.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import trio
from msgspec.structs import replace

from actors import Actor, Refused, Serve
from hub.outbox import drafts, messages, preamble
from hub.outbox.delivery import Delivery
from hub.outbox.evidence import NotYet, evidence_of, outcome_of
from hub.outbox.hands import Hands, SessionRestarted, nap, show_hold
from hub.outbox.holds import Hold, by_state, by_time, next_of, obstacle
from hub.outbox.outbox import Outbox, Step
from hub.outbox.post import Post
from hub.sessions.board import Entry
from hub.settings.declared import DRAFT_PATIENCE, LONG_HOLD, TYPING_PAUSE
from hub.store.records import Message

STORE_RETRY = 5
AGAIN = Hold("", 0)  # Something has been done, and the next thing may be possible at once.


class Courier(Actor):
    def __init__(self, post: Post, session: str) -> None:
        self._post, self._session, self._queue = post, session, post.ledger.queues[session]
        self._hands: Hands | None = None
        self._last_pasted: str | None = None
        self._held: tuple[str, float] = "", math.inf  # The first in line, and since when it has waited.

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            tasks.start_soon(self._follow_session)
            while True:
                entry = self._post.services.board.sessions.get(self._session)
                with self._listening(entry), suppress(SessionRestarted):
                    try:
                        hold = await self._work(entry)
                    except messages.Changed:
                        hold = AGAIN
                    except Refused as refusal:
                        hold = Hold(str(refusal), STORE_RETRY)
                    show_hold(self._post, self._session, hold.reason)
                    await nap(self._post, self._session, min(hold.ends_in, self._tell_of_long_hold()))

    async def _follow_session(self) -> None:
        while True:
            await self._post.services.board.change_of(self._session).wait()
            self._queue.changed.set()

    @contextmanager
    def _listening(self, entry: Entry | None) -> Iterator[None]:
        """Output matters only to a message that is due. Keys and hooks may also settle one that is unconfirmed."""
        queue, wake = self._queue, self._queue.changed.set
        sources: list[list[Callable[[], None]]] = []
        if entry and entry.watch and (queue.due or queue.in_hand or queue.troubled):
            sources = [entry.watch.listeners, entry.watch.terminal.listeners][: 2 if queue.due or queue.in_hand else 1]
        for listeners in sources:
            listeners.append(wake)
        try:
            yield
        finally:
            for listeners in sources:
                listeners.remove(wake)

    async def _work(self, entry: Entry | None) -> Hold:
        """Do the next thing that can be done, or say what stands in its way."""
        if not entry or not entry.running:
            return await self._wind_up()
        if not entry.watch or entry.watch.terminal.closed:
            return Hold("the session is starting")
        if not self._hands or self._hands.watch is not entry.watch:
            self._hands, self._last_pasted = Hands(self._post, self._session, entry.watch), None
        hands, in_hand = self._hands, [*self._queue.in_hand.values()]
        if sending := next((each for each in in_hand if each.state == "sending"), None):
            self._last_pasted = sending.id
            await Delivery(self._post, hands, sending).take_up()
            return AGAIN
        await self._take_late_evidence(hands)
        waits = [
            await self._follow_turn(hands, each) for each in in_hand if each.state == "delivered" and not each.outcome
        ]
        turn = Hold("the session is working", min(waits)) if waits else None
        message = next_of(entry, self._queue)
        hold = await self._deliver(entry, hands, message, turn) if message else Hold("")
        # Not between two messages, or the draft would come and go for each.
        if hold is not AGAIN and not (message and turn):
            await self._put_draft_back(hands)
        return hold._replace(ends_in=min([hold.ends_in, *waits]))

    async def _deliver(self, entry: Entry, hands: Hands, message: Message, turn: Hold | None) -> Hold:
        watch, typing_pause = hands.watch, 0 if message.force else self._post.settings[TYPING_PAUSE]

        def in_the_way() -> Hold | None:
            if hands.program_ended:
                return Hold("", 0.1)
            return by_time(watch, typing_pause) or obstacle(watch, message)

        passes = message.force or (message.steer and watch.status.state == "working")
        hold = by_state(watch.status, message, steers=bool(watch.box.rules.steer)) or (None if passes else turn)
        if hold := hold or by_time(watch, typing_pause):
            return hold
        await hands.catch_up(transcript_too=True)
        limit = None if message.force else partial(self._post.limits.hold, entry)
        delivery = Delivery(self._post, hands, message, await preamble.to_put_before(self._post, entry, message))
        if (
            hold := in_the_way()
            or delivery.unfit()
            or (limit and limit())
            or await self._empty_box(hands, message, in_the_way)
        ):
            return hold
        await self._stop_confusion_with(message)
        self._last_pasted = message.id
        await delivery.begin(
            lambda: not in_the_way() and watch.box.look() == "empty" and not self._post.set_aside(message)
        )
        return AGAIN

    async def _empty_box(self, hands: Hands, message: Message, in_the_way: Callable[[], Hold | None]) -> Hold | None:
        box = hands.watch.box
        content = box.look()
        if content == "hidden":
            return Hold("its input box is not on screen", 0.05 if box.is_busy else math.inf)
        if content != "draft":
            if not box.pasted:
                return None
            return AGAIN if await drafts.clear_leftover(hands) else drafts.LEFTOVER
        if not message.force and (left := drafts.forgotten_in(hands, self._post.settings[DRAFT_PATIENCE])) > 0:
            return drafts.DRAFT._replace(ends_in=left)

        async def save(text: str) -> bool:
            key_before = box.last_key
            await self._change(message, partial(replace, draft="\n".join(filter(None, (message.draft, text)))))
            return box.last_key == key_before and not in_the_way()

        return AGAIN if await drafts.put_aside(hands, save, forced=message.force) else drafts.STUCK

    async def _put_draft_back(self, hands: Hands) -> None:
        watch = hands.watch
        owed = next((each for each in self._queue.in_hand.values() if each.draft), None)
        if not owed or by_time(watch, self._post.settings[TYPING_PAUSE]):
            return
        # Pasting submits nothing, so a box that can be seen takes it in mid-turn too, as it would a forced message.
        draft = replace(owed, text=owed.draft, force=watch.box.is_read)
        if obstacle(watch, draft) or watch.box.look() in ("hidden", "draft") or not await drafts.clear_leftover(hands):
            return
        if not obstacle(watch, draft) and not Delivery(self._post, hands, draft).unfit():
            await drafts.put_back(hands, owed.draft)
            await self._change(owed, partial(replace, draft=""))

    async def _take_late_evidence(self, hands: Hands) -> None:
        for message in [each for each in self._queue.troubled.values() if each.state == "unconfirmed"]:
            in_box = message.id == self._last_pasted
            if message.attempt and (evidence := evidence_of(hands.watch, message.attempt, in_box=in_box)):
                if in_box:
                    hands.watch.box.paste_is_gone()
                await self._change(message, partial(messages.delivered, evidence=evidence, now=time.time()))

    async def _stop_confusion_with(self, message: Message) -> None:
        """From now on, the same text in a hook or the transcript is this message's, and not an older one's."""
        for older in [each for each in self._queue.troubled.values() if each.attempt and each.text == message.text]:
            await self._change(older, partial(replace, attempt=None))

    async def _follow_turn(self, hands: Hands, message: Message) -> float:
        """Note how its turn ended, or say how long that may still take."""
        assert message.attempt
        assert message.settled
        watch = hands.watch
        if not isinstance(end := outcome_of(watch, message.attempt, message.settled), NotYet):
            await hands.catch_up(transcript_too=True)  # It may know better.
            watch.look()
            end = outcome_of(watch, message.attempt, message.settled)
        if isinstance(end, NotYet):
            return end.look_again_in
        answer = watch.agent.answer if watch.agent and watch.agent.receipts else await hands.output()
        if watch.shell and watch.shell.asks_more:
            hands.drop_line()
        await self._change(message, partial(messages.answered, outcome=end.outcome, why=end.why, answer=answer))
        return 0

    async def _wind_up(self) -> Hold:
        """The program has gone, perhaps just after it said that its turn was done."""
        if (hands := self._hands) and not hands.watch.terminal.closed and hands.watch.look().finished:
            for message in [*self._queue.in_hand.values()]:
                if message.state == "delivered" and not message.outcome:
                    await self._follow_turn(hands, message)
        for message in [*self._queue.in_hand.values()]:
            if message.state == "sending":
                why = "its program ended with no sign that it was taken"
                await self._change(message, partial(messages.settled, state="unconfirmed", reason=why, now=time.time()))
            elif message.state == "delivered" and not message.outcome:
                why = "its program ended before the turn did"
                await self._change(message, partial(messages.answered, outcome="exited", why=why, answer=""))
        if self._hands and self._hands.watch.agent:
            await self._hands.catch_up(transcript_too=True)
            await self._take_late_evidence(self._hands)
        return Hold("")

    def _tell_of_long_hold(self) -> float:
        """Return how long it is until the hold is a long one."""
        if not self._queue.due:
            return math.inf
        first, now = self._queue.due[0], time.monotonic()
        self._held = self._held if self._held[0] == first.id else (first.id, now)
        if (left := self._held[1] + self._post.settings[LONG_HOLD] - now) > 0:
            return left
        self._held = first.id, math.inf
        self._post.announce("held", first)
        return math.inf

    async def _change(self, message: Message, step: Step) -> None:
        await self._post.outbox.ask(Outbox.change, message.id, step)
