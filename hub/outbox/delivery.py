"""Putting one message into a program: one paste, then Enter while that is safe and of use, then the receipt."""

import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import trio
from msgspec.structs import replace

from harnesses.screens import guarded
from hub.outbox import messages
from hub.outbox.evidence import ASKED_FOR_MORE, evidence_of
from hub.outbox.hands import Hands
from hub.outbox.holds import LEFT_TO_SHELL, Hold, obstacle
from hub.outbox.outbox import Outbox, Step
from hub.outbox.post import Post
from hub.sessions.receipts import fingerprint
from hub.sessions.turns import AT_REST
from hub.store.records import Attempt, Message, MessageState

ENTER_AGAIN_AFTER = (1.0, 1.5, 2.0)
LONGEST_COOKED_LINE = 1000  # A terminal that is read a line at a time drops the rest of a longer one.
WHOLE_WRITE = 1000  # A longer paste may have been cut short by the daemon's death.


class Over(Exception):
    def __init__(self, state: MessageState, reason: str) -> None:
        self.state: MessageState = state
        self.reason = reason


class Delivery:
    def __init__(self, post: Post, hands: Hands, message: Message, preamble: str = "") -> None:
        self._post, self._hands, self._watch, self._message = post, hands, hands.watch, message
        self._box, self._terminal, self._queue = hands.watch.box, hands.watch.terminal, post.ledger.of(message.session)
        self._rules = self._watch.box.rules
        self._to_shell = message.attempt.to_shell if message.attempt else self._watch.at_prompt
        self._preamble = message.attempt.preamble if message.attempt else preamble
        text = message.text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
        self._text = guarded(self._rules, self._preamble + text)
        self._front, self._marks = self._terminal.foreground, self._terminal.screen.marks
        self._written: int | None = None  # How much the program had written when Enter was first pressed.
        self._mid_turn = False

    def unfit(self) -> Hold | None:
        """Without bracketed paste, each line would be submitted alone."""
        if "\n" in self._text and not self._to_shell and not self._terminal.takes_pastes:
            return Hold("the program is not taking pastes, so the lines would arrive one by one")
        if not self._terminal.raw and max(map(len, self._text.encode().split(b"\n"))) > LONGEST_COOKED_LINE:
            return Hold("the program reads whole lines, and would lose the end of a long one")
        return None

    async def begin(self, may_paste: Callable[[], bool]) -> None:
        heard = {each.source: each.count for each in self._watch.agent.receipts} if self._watch.agent else {}
        at, print_ = time.time(), await trio.to_thread.run_sync(fingerprint, self._text)
        attempt = Attempt(at, print_, heard, self._to_shell, preamble=self._preamble)
        await self._step(partial(messages.begun, planned=self._message, attempt=attempt))
        if not may_paste():  # Storing it took a moment.
            await self._step(messages.taken_back)
            return
        self._box.pasting(self._text)
        await self._conclude(self._paste)

    async def take_up(self) -> None:
        """An earlier courier had begun. Whatever became of its paste, there is no second one."""
        attempt = self._message.attempt
        assert attempt
        if not self._box.pasted:
            self._box.pasting(self._text, earlier=True)
        whole = attempt.pasted or (len(self._text) <= WHOLE_WRITE and "\n" not in self._text)
        if not whole and not obstacle(self._watch, self._message):
            self._hands.end_paste()
        self._mid_turn = True  # Its turn may be the one that is under way.
        await self._conclude(partial(self._after_restart, attempt))

    async def _conclude(self, work: Callable[[], Awaitable[NoReturn]]) -> None:
        try:
            await work()
        except Over as over:
            if over.state == "delivered":
                self._box.paste_is_gone()
                await self._step(partial(messages.delivered, evidence=over.reason, now=time.time()))
                return
            await self._box.leave_paste()
            if over.state != "cancelled":
                await self._step(partial(messages.settled, state=over.state, reason=over.reason, now=time.time()))
        finally:
            self._queue.unsubmitted = False

    async def _paste(self) -> NoReturn:
        self._queue.unsubmitted = True
        if not await self._hands.paste(self._text, self._check):
            raise Over("failed", "its program exited during the paste, so Enter was not pressed")
        gap_ends = trio.current_time() + self._rules.paste_gap
        await self._step(lambda each: replace(each, attempt=each.attempt and replace(each.attempt, pasted=True)))
        await trio.sleep_until(gap_ends)
        await self._hands.until_read(self._check)  # The kernel may have had more on its way.
        await self._submit()

    async def _after_restart(self, attempt: Attempt) -> NoReturn:
        await self._await_receipt(ENTER_AGAIN_AFTER[0])
        if attempt.pasted and self._box.look() == "ours":
            await self._submit()
        await self._await_receipt(self._rules.receipt_within if self._watch.agent else 0)
        raise Over("unconfirmed", "Roost restarted while it was being sent, and there is no sign that it arrived")

    async def _submit(self) -> NoReturn:
        await self._first_enter()
        for patience in () if self._to_shell else ENTER_AGAIN_AFTER:
            await self._await_receipt(patience)
            await self._hands.catch_up()
            if self._was_swallowed() and not obstacle(self._watch, self._message):
                self._enter()
        await self._await_receipt(self._rules.receipt_within - (0 if self._to_shell else sum(ENTER_AGAIN_AFTER[:-1])))
        if self._to_shell and self._terminal.raw and self._watch.at_prompt and self._hands.drop_line():
            raise Over("failed", f"{ASKED_FOR_MORE}, so the line was dropped")
        still_there = "; it is still in the input box" if self._box.look() == "ours" else ""
        raise Over("unconfirmed", f"Enter was pressed, but there is no sign that it was taken{still_there}")

    async def _first_enter(self) -> None:
        """Wait out whatever has come up since the paste."""
        gives_up = time.monotonic() + self._rules.receipt_within
        while True:
            await self._hands.catch_up()
            hold = obstacle(self._watch, self._message)
            self._check()
            if hold and (hold.reason == LEFT_TO_SHELL or self._terminal.foreground != self._front):
                raise Over("failed", "its program exited after the paste, so Enter was not pressed")
            content = None if hold else self._box.look()
            if content == "draft":
                raise Over("unconfirmed", "a person typed into it before Enter was pressed; it is in the input box")
            if content == "ours" or (content == "empty" and not self._box.is_read and not self._was_seen()):
                self._enter()
                return
            if hold and (expires := self._message.expires) and time.time() >= expires:
                raise Over("expired", f"it was pasted, but {hold.reason}")
            if hold:
                gives_up = time.monotonic() + self._rules.receipt_within
            elif time.monotonic() > gives_up:
                raise Over("unconfirmed", "the paste is not in the input box, so Enter was not pressed")
            self._hands.show(f"pasted, but {hold.reason}" if hold else "")
            expires_in = (self._message.expires or math.inf) - time.time()
            await self._hands.nap(min(hold.ends_in, max(expires_in, 0)) if hold else 0.25)

    def _enter(self) -> None:
        self._mid_turn = self._watch.status.state == "working"
        self._marks, self._written = self._terminal.screen.marks, self._terminal.screen.written
        self._queue.unsubmitted = False
        self._hands.submit((self._mid_turn and self._rules.steer) or "Enter")

    def _was_seen(self) -> bool:
        return bool(self._box.pasted and self._box.pasted.seen)

    def _was_swallowed(self) -> bool:
        """Where the box cannot be seen, an Enter that has started nothing is taken to have been."""
        content, pasted = self._box.look(), self._box.pasted
        if not pasted or not pasted.entered or self._terminal.screen.starts != pasted.entered.starts:
            return content == "ours" and self._box.is_read
        unseen = content == "empty" and not (self._box.is_read or pasted.seen or self._mid_turn)
        return content == "ours" or unseen

    async def _await_receipt(self, seconds: float) -> None:
        """A turn under way does not count, if the agent will write the prompt down only when that is over."""
        ends, deferred = time.monotonic() + seconds, self._rules.late_receipt or (self._mid_turn and self._watch.agent)
        while True:
            self._check()
            status = self._watch.status
            self._hands.show("" if status.state in AT_REST else f"the session is {status.state}")
            if deferred and status.in_turn and self._box.look() != "ours":
                await self._hands.nap(math.inf)
                ends = time.monotonic() + seconds
            elif (left := ends - time.monotonic()) > 0:
                await self._hands.nap(min(left, 0.25))
            else:
                return

    def _check(self) -> None:
        """End the delivery if it has been settled, one way or another."""
        if evidence := self._evidence():
            raise Over("delivered", evidence)
        if (now := self._post.ledger.messages.get(self._message.id)) is None or now.state != "sending":
            raise Over("cancelled", "")
        if self._hands.program_ended:
            if self._queue.unsubmitted:
                raise Over("failed", "its program ended after the paste, so Enter was not pressed")
            raise Over("unconfirmed", "its program ended with no sign that it was taken")

    def _evidence(self) -> str | None:
        attempt = self._message.attempt
        assert attempt
        if self._to_shell:
            screen = self._terminal.screen
            marked = self._marks.running is False  # Otherwise this shell sends no marks, and any answer must do.
            ran = self._written is not None and (
                screen.marks is not self._marks if marked else screen.written > self._written
            )
            return "the shell took the line" if ran else None
        return evidence_of(self._watch, attempt, in_box=True)

    async def _step(self, step: Step) -> None:
        self._message = await self._post.outbox.ask(Outbox.change, self._message.id, step)
