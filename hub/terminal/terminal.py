"""A screen on a live PTY. Output goes from here to viewers by plain calls, and never through a mailbox."""

import math
import os
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

import trio

from actors import Refused, Wakeup
from hub.terminal.emulator import Colours, Size
from hub.terminal.encode import BRACKETED_PASTE, COLOUR_REPORTS
from hub.terminal.io import TURN, Outlet, keyboards
from hub.terminal.recording import READ
from hub.terminal.screen import Screen
from hub.terminal.sweeper import Sweeper
from hub.wire.system import unread_input

T = TypeVar("T")

SHORT_READ = 1024  # After a read this short, another would only find nothing.
TRICKLE = 4000  # A program that writes more between two turns may be waiting for us.
SLOW_TURN = 0.01
REOPEN_EVERY = 0.25
ECHO_WAIT = 0.0005
MOST_INPUT = 16 << 20  # Input that the program has not read. Past it, typing is refused and replies are dropped.

# A checkpoint pauses the program for a moment, so a flood takes few, and the rest wait for a lull.
CHECKPOINT_IN_FLOOD, CHECKPOINT_IN_LULL = 64 << 20, 4 << 20
LULL, LULL_BYTES = 0.5, 256 << 10

_compressing = trio.Lock()  # One at a time, or each turn of the loop would take a step from every session.


class Viewer(Protocol):
    @property
    def used_at(self) -> float: ...
    def changed(self) -> None: ...
    def rang(self) -> None: ...
    def copied(self, text: str) -> None: ...


class Terminal:
    def __init__(self, screen: Screen, master: int | None, sweeper: Sweeper) -> None:
        """`master` is None if the program has ended. Otherwise it is ours to close."""
        self.screen, self.emulator, self.master = screen, screen.emulator, master
        self.size = self.emulator.size
        self._sweeper, self._urgent, self._bite = sweeper, False, READ
        self.viewers: list[Viewer] = []  # Consoles that show it.
        self.listeners: list[Callable[[], None]] = []  # Others who are told of output.
        self.on_input: Callable[[bytes, bool], None] = lambda _data, _by_person: None
        self.input_can_wait = False  # Whether `on_input` may be called after the echo.
        self.on_unheard_bell: Callable[[], None] = lambda: None
        self.closed = False
        self._outlet = Outlet(master) if master is not None else None
        self._reading, self._stopped_reading, self._lull = trio.CancelScope(), trio.Event(), Wakeup()
        self._due, self._loans, self._resumed = Wakeup(), trio.Lock(), trio.lowlevel.ParkingLot()
        self._replies = screen.unanswered
        screen.on_reply, screen.on_copy, screen.on_bell = self._replies.append, self._copied, self._rang
        if master is not None:
            os.set_blocking(master, False)
            self._tell_size()
        self._send_replies()
        self._lull.set()  # A long replay is worth a checkpoint.

    async def run(self) -> None:
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._keep_up)
                tasks.start_soon(self._tidy_in_lulls)
                with self._reading:
                    await self._read()
                self._stopped_reading.set()
        finally:
            self.closed = True
            self._let_go()
            self.screen.close()

    # Output

    async def _read(self) -> None:
        if self.master is None or self._outlet is None:
            return
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._outlet.run)
            while self.master is not None:
                if not (self.viewers or self._urgent):
                    await self._sweeper.serve(self.master, self._swept)
                await trio.lowlevel.wait_readable(self.master)
                await self.until_ready()
                if self._take_turn() is None:
                    await trio.sleep(REOPEN_EVERY)  # It may open /dev/tty again, and there is no event for that.

    def _swept(self) -> bool:
        """Take a turn for the sweeper, and say whether to stay with it."""
        return not self.viewers and self.ready and self._take_turn() is not None and not self._urgent

    def _take_turn(self) -> int | None:
        """Read for a moment, and return how much came: None once nothing has the terminal open any more."""
        assert self.master is not None
        total, began, over, self._urgent = 0, time.monotonic(), False, False
        try:
            while True:
                total += (count := self.screen.read(self.master, self._bite))
                self._send_replies()
                if count < min(SHORT_READ, self._bite) or time.monotonic() > began + TURN or keyboards.within(0):
                    over = not count
                    break
        except BlockingIOError:
            pass
        except OSError:  # EIO is Linux's end of file.
            over = True
        if total:
            turn = time.monotonic() - began
            self._changed()
            self._urgent |= total >= min(TRICKLE, self._bite)
            self._pace(turn)
            if self.screen.backlog > CHECKPOINT_IN_FLOOD:
                self._due.set()
        return None if over else total

    def _pace(self, turn: float) -> None:
        """Some output, such as a request to repeat a character, takes long for its size. Take less of it at a time."""
        if turn > SLOW_TURN:
            self.screen.took(turn)
        self._bite = max(16, self._bite // 8) if turn > SLOW_TURN else min(READ, self._bite * 2)

    async def drain(self) -> None:
        """The program has ended: take its last output, and let go of the PTY."""
        self._reading.cancel()
        await self._stopped_reading.wait()
        with trio.move_on_after(1):  # Something that it left behind may go on writing.
            while self.master is not None:
                await trio.lowlevel.checkpoint()
                await self.until_ready()
                if not self._take_turn():
                    break
        self._let_go()

    def _let_go(self) -> None:
        if self.master is not None:
            os.close(self.master)
        self.master = self._outlet = None

    def _changed(self) -> None:
        self._tell_viewers()
        for listener in self.listeners:
            listener()
        self._lull.set()

    def _tell_viewers(self) -> None:
        for viewer in self.viewers:
            viewer.changed()

    def _rang(self) -> None:
        for ring in [viewer.rang for viewer in self.viewers] or [self.on_unheard_bell]:
            ring()

    def _copied(self, text: str) -> None:
        for viewer in self.viewers:
            viewer.copied(text)

    def show_in(self, viewer: Viewer) -> None:
        self._tell_viewers()  # They no longer decide the size alone.
        self.viewers.append(viewer)
        self.screen.watched = True

    def hide_from(self, viewer: Viewer) -> None:
        self.viewers.remove(viewer)
        self.screen.watched = bool(self.viewers)
        self._lull.set()  # Scrolling back has unpacked history.
        self._tell_viewers()  # One of them now decides the size.

    # Input

    def write(self, data: bytes, *, by_person: bool = True) -> None:
        self.write_unannounced(data)
        self.on_input(data, by_person)

    def write_unannounced(self, data: bytes) -> None:
        """For a caller that has an echo to see to first, and then calls `on_input` itself."""
        if not self._outlet:
            raise Refused("its program has ended")
        if len(self._outlet.backlog) + len(data) > MOST_INPUT:
            raise Refused(f"its program has {MOST_INPUT >> 20} MiB of input still to read, so this was not sent")
        self._outlet.write(data)

    @property
    def unread(self) -> int:
        """How much input the program has yet to take."""
        return len(self._outlet.backlog) + unread_input(self.master) if self._outlet and self.master else 0

    @property
    def foreground(self) -> int:
        """The process group that has the terminal, or 0."""
        with suppress(OSError):
            return os.tcgetpgrp(self.master) if self.master is not None else 0
        return 0

    @property
    def raw(self) -> bool:
        """Whether the program takes each key as it comes, and not a line at a time."""
        with suppress(termios.error):
            return self.master is not None and not termios.tcgetattr(self.master)[3] & termios.ICANON
        return False

    @property
    def takes_pastes(self) -> bool:
        """As an agent's input box does, and a question that is answered with a line or a key does not."""
        return self.raw and self.emulator.mode(BRACKETED_PASTE)

    def catch_up(self) -> bool:
        """Take in what the program has written by this instant, and say whether that is now all on the screen."""
        return self.master is not None and self.ready and any(self._take_turn() == 0 for _ in range(3))

    def catch_echo(self) -> None:
        """Wait a moment for the program's answer to a key, which saves it a turn of the loop behind other work."""
        ends = time.monotonic() + ECHO_WAIT
        # Not by sleeping: waking up again takes longer than most programs take to answer.
        while self.master is not None and self.ready and time.monotonic() < ends:
            answered = self._take_turn() != 0
            os.sched_yield()  # The kernel moves a terminal's bytes in a task of its own, often on this core.
            if answered:
                return

    def _send_replies(self) -> None:
        if self._replies:
            self._urgent = True  # A program that asks one thing is about to ask the next.
            if self._outlet and len(self._outlet.backlog) < MOST_INPUT // 16:
                self._outlet.write(b"".join(self._replies))
            self._replies.clear()

    # Size and colours, which the console that was used last decides

    def resize(self, size: Size) -> None:
        if size != self.size and not self.closed:
            self.size = size
            self._tell_size()
            self._due.set()

    def _tell_size(self) -> None:
        if self.master is not None:
            with suppress(termios.error):
                termios.tcsetwinsize(self.master, (self.size.rows, self.size.cols))

    def set_colours(self, colours: Colours) -> None:
        if colours != (before := self.emulator.colours):
            self.emulator.set_colours(colours)
            if colours.dark != before.dark and self.emulator.mode(COLOUR_REPORTS):
                self._replies.append(b"\x1b[?997;1n" if colours.dark else b"\x1b[?997;2n")
                self._send_replies()

    # Long work, which is done on a thread while reading pauses

    @property
    def ready(self) -> bool:
        return not self.emulator.on_loan and self.emulator.size == self.size

    async def until_ready(self) -> None:
        while not self.ready:
            await self._resumed.park()

    async def on_thread(self, work: Callable[[], T]) -> T:
        async with self._loans:
            try:
                return await self.emulator.lend(work)
            finally:
                self._resumed.unpark_all()
                self._send_replies()
                self._lull.set()
                self._tell_viewers()

    async def inject(self, data: bytes) -> None:
        """Show the emulator something as though the program had written it."""
        await self.until_ready()
        self.screen.inject(data)
        self._changed()

    async def _keep_up(self) -> None:
        while True:
            await self._due.wait()
            self._resumed.unpark_all()  # The size may have changed and changed back.
            if self.size != (self.emulator.cols, self.emulator.size.rows):
                await self.on_thread(lambda: self.screen.resize(self.size))
            if self.screen.backlog > CHECKPOINT_IN_FLOOD:
                await self.on_thread(self.screen.checkpoint)

    async def _tidy_in_lulls(self) -> None:
        while True:
            await self._lull.wait()
            before = self.screen.written
            await trio.sleep_until(math.ceil(trio.current_time() + LULL))  # On the second, so one wake-up serves all.
            if self.screen.written - before > LULL_BYTES:
                continue
            if self.emulator.cols != self.size.cols:
                self._due.set()
            if not self.viewers:
                self.screen.forget_picture()
            if self.emulator.compressed and self.screen.backlog <= CHECKPOINT_IN_LULL:
                continue
            async with _compressing:
                if self.screen.backlog > CHECKPOINT_IN_LULL:
                    await self.on_thread(self.screen.checkpoint)
                while self.ready and self.emulator.compress_some():
                    await trio.lowlevel.checkpoint()
