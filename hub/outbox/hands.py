"""What a courier can do to a live session, and how it waits for it."""

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import trio

from actors import Refused
from hub.outbox.post import Post
from hub.sessions.shell import foreground_of, leads_session
from hub.sessions.watch import Watch
from hub.terminal.emulator import Point
from hub.terminal.encode import PASTE_END, encode_key, encode_paste
from hub.terminal.history import Mark
from hub.terminal.keys import parse_key
from schedules.clock import LONGEST_NAP

PACE = 0.01  # Output wakes a courier no more often than this.
READS_WITHIN = 0.001  # A program that waits for input does, and no sleep is that short.
LONGEST_OUTPUT = 2000  # Rows of a screen that stand in for an answer.


class SessionRestarted(Exception):
    """Its actor did, so this terminal is no longer read. The program goes on."""


async def nap(post: Post, session: str, seconds: float) -> None:
    """Until something changes for a session's queue, or the time is up."""
    with trio.move_on_after(seconds if seconds == math.inf else min(seconds, LONGEST_NAP)):
        await post.ledger.queues[session].changed.wait()
        await trio.sleep(PACE)


def show_hold(post: Post, session: str, reason: str) -> None:
    queue = post.ledger.queues[session]
    if reason != (before := queue.hold):
        queue.hold = reason
        if reason and not before and queue.due:
            post.announce("message", queue.due[0])
        else:
            post.services.board.changed()


class Hands:
    def __init__(self, post: Post, session: str, watch: Watch) -> None:
        self.watch, self._post, self._session, self._terminal = watch, post, session, watch.terminal
        self._mark: Mark | None = None
        self._submitted_at = -math.inf

    @property
    def program_ended(self) -> bool:
        entry = self._post.services.board.sessions.get(self._session)
        if entry and entry.running and (self._terminal.closed or entry.watch is not self.watch):
            raise SessionRestarted
        return not entry or not entry.running or self._terminal.master is None

    def show(self, reason: str) -> None:
        show_hold(self._post, self._session, reason)

    async def nap(self, seconds: float) -> None:
        await nap(self._post, self._session, seconds)

    async def until(self, done: Callable[[], bool], seconds: float) -> bool:
        ends = time.monotonic() + seconds
        while not self.program_ended:
            if done():
                return True
            if time.monotonic() > ends:
                break
            await self.nap(0.05)
        return False

    async def catch_up(self, *, transcript_too: bool = False) -> None:
        if self.watch.agent:
            await self.watch.agent.catch_up(transcript_too=transcript_too)

    async def paste(self, text: str, check: Callable[[], None] = lambda: None) -> bool:
        """Return when it has been read, and say whether the same program took all of it.

        A shell would run the lines that a dying agent had left unread. So where there is one behind it, each line
        waits until the last has been read, and brings the newline that ends that one.
        """
        terminal, front = self._terminal, foreground_of(self._terminal)
        data = encode_paste(terminal.emulator, text.encode(errors="replace"))
        exposed = not front.is_shell and (self.watch.shell or front.is_script or not leads_session(front.pid))
        first, *rest = data.split(b"\n") if exposed else [data]

        def same_reader() -> bool:
            now = foreground_of(terminal)
            return (now.pid, now.is_shell) == (front.pid, front.is_shell) and self.watch.speaker_takes_pastes

        self._write(first)
        ended = not rest
        try:
            for count, line in enumerate(rest, 1):
                await self.until_read(check)
                if not same_reader():
                    return False
                self._write(b"\n" + line)
                ended = count == len(rest)
        finally:
            if not ended and not terminal.closed and same_reader():
                self.end_paste()
        await self.until_read(check)
        return True

    async def until_read(self, check: Callable[[], None]) -> None:
        began = time.monotonic()
        await trio.lowlevel.checkpoint()
        while self._terminal.unread and not self.program_ended:
            if (waited := time.monotonic() - began) < READS_WITHIN:
                os.sched_yield()
                await trio.lowlevel.checkpoint()
                continue
            check()
            self.show("the program is not reading its input" if waited > 2 else "")
            await trio.sleep(min(waited / 10, 0.5))

    def end_paste(self) -> None:
        self._write(PASTE_END)

    def press(self, keys: Sequence[str], times: int = 1) -> None:
        self._write(b"".join(encode_key(self._terminal.emulator, parse_key(key)) for key in keys) * times)

    def submit(self, key: str) -> None:
        self.forget_output()
        self._mark = Mark(self._terminal.emulator, self._terminal.emulator.cursor)
        self._submitted_at = time.monotonic()
        self.watch.box.entering()
        if self.watch.at_prompt and self.watch.box.pasted:
            self.watch.command_line = self.watch.box.pasted.text
        self.press([key])
        if self.watch.agent:
            self.watch.agent.turned()

    def drop_line(self) -> bool:
        """Take back the unfinished command that was submitted last, unless a person has taken it over."""
        if untouched := self.watch.box.last_key < self._submitted_at:
            self.press(["C-c"])
            self.watch.box.paste_is_gone()
        return untouched

    def _write(self, data: bytes) -> None:
        with suppress(Refused):  # It has ended, or reads nothing. Whoever waits for the effect will find that.
            self._terminal.write(data, by_person=False)

    async def output(self) -> str:
        """What the program has printed since the last submission, without a shell's next prompt."""
        emulator, mark, at_prompt = self._terminal.emulator, self._mark, self.watch.at_prompt

        def read() -> str:
            end = Point(emulator.cursor.y - 1, emulator.cols - 1) if at_prompt else emulator.end
            start = mark and mark.point
            top = max(
                start.y + 1 if start and not emulator.on_alternate_screen else emulator.history, end.y - LONGEST_OUTPUT
            )
            return emulator.text(Point(top, 0), end, unwrap=True).strip("\n") if top <= end.y else ""

        return "" if self._terminal.closed else await self._terminal.on_thread(read)

    def forget_output(self) -> None:
        if self._mark:
            self._mark.close()
        self._mark = None
