"""A session's screen: the emulator, what the program has reported through it, and the recording of both."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec

from harnesses import program_status
from harnesses.program_status import Report
from harnesses.screens import Glance
from hub.terminal.emulator import SYNCHRONIZED, Colours, Emulator, Point, Size
from hub.terminal.glance import glance_at
from hub.terminal.native import EmulatorError
from hub.terminal.picture import Picture
from hub.terminal.poison import guarded_replay
from hub.terminal.recording import READ, Checkpoint, Output, Recording

log = logging.getLogger(__name__)

REPLAY_SPEED = 100 << 20  # Bytes a second, for ordinary output.
LONGEST_HOLD = 1.0
FRAME = 1 / 60

# The library has no callback for a full reset, or for a shell's marks.
_RESET_OR_MARK = re.compile(rb"\x1b(?:c|\]133;(?:([AC]|P;k=s)|D(?:;(\d{1,3})|;?)[\a\x1b;]))")
_LONGEST_MARK = 12
_LOST = b"\x1b[2m[Roost could not restore this screen. The program was not touched.]\x1b[0m\r\n"


def _ignore(*_: object) -> None:
    pass


class Marks(msgspec.Struct, frozen=True):
    """What OSC 133 has said."""

    running: bool | None = None  # None until the first mark.
    code: int | None = None  # Of the last command.


class Screen:
    """Making one replays its recording, which is slow: do that on a thread."""

    def __init__(self, folder: Path, size: Size, scrollback: int, colours: Colours) -> None:
        self.on_reply: Callable[[bytes], None] = _ignore
        self.on_status: Callable[[], None] = _ignore
        self.on_bell: Callable[[], None] = _ignore
        self.on_copy: Callable[[str], None] = _ignore
        self.watched = self._reports_status = False
        # Counted, because a turn may begin and end between two looks.
        self.starts, self.started_at, self.reported_at, self.reports_heard = 0, 0.0, 0.0, 0
        self.unanswered: list[bytes] = []  # Replies that the last daemon did not live to send.
        self._tail, self._held_at, self._pictured_at = b"", time.monotonic(), 0.0

        self._picture: Picture | None = None
        with guarded_replay(folder) as set_aside, ExitStack() as on_failure:
            self._recording = Recording(folder)
            on_failure.callback(self._recording.close)
            began = time.thread_time()
            self._replay(size, scrollback, colours)
            self.took(time.thread_time() - began)
            if set_aside:
                self.inject(_LOST)
            Picture(self.emulator).refresh()
            on_failure.pop_all()
        while self.emulator.compress_some():
            pass

    def _replay(self, size: Size, scrollback: int, colours: Colours) -> None:
        def begin(checkpoint: Checkpoint) -> None:
            self._scrollback = checkpoint.facts["scrollback"]
            self.emulator = Emulator(Size(*checkpoint.facts["size"]), self._scrollback, checkpoint.snapshot)
            self.emulator.set_colours(colours)
            self.emulator.listen(self)
            self.reports = msgspec.convert(checkpoint.facts["reports"], dict[str, Report])
            self.marks = msgspec.convert(checkpoint.facts.get("marks", {}), Marks)
            self.asks_more: bool = checkpoint.facts.get("asks_more", False)  # The latest mark is a second prompt's.
            self.title = self.emulator.title

        if self._recording.empty:
            self._recording.checkpoint(Checkpoint({"size": size, "scrollback": scrollback, "reports": {}}, b""))
        for entry in self._recording.replay():
            match entry:
                case Checkpoint():
                    begin(entry)
                case Size():
                    self.emulator.resize(entry)
                case Output(data, answered):
                    self.on_reply = _ignore if answered else self.unanswered.append
                    self._feed(data)

    def close(self) -> None:
        self.emulator.stop_listening()
        self._recording.close()
        self.on_reply = self.on_status = self.on_bell = self.on_copy = _ignore

    # Changes, each of them recorded

    def read(self, fd: int, most: int = READ) -> int:
        data = self._recording.read(fd, most)
        self._feed(data)
        self._recording.fed()
        return len(data)

    def inject(self, data: bytes) -> None:
        self._recording.add(data)
        self._feed(data)
        self._recording.fed()

    def resize(self, size: Size) -> None:
        self._recording.resized(size)
        self.emulator.resize(size)

    @property
    def written(self) -> int:
        """How many bytes the program has written in all."""
        return self._recording.length

    @property
    def backlog(self) -> int:
        return self._recording.backlog

    def took(self, seconds: float) -> None:
        """A few bytes can ask for much work, and a replay would have to do it again."""
        self._recording.backlog += int(seconds * REPLAY_SPEED)

    def checkpoint(self) -> None:
        facts = {
            "size": self.emulator.size,
            "scrollback": self._scrollback,
            "reports": msgspec.to_builtins(self.reports),
            "marks": msgspec.to_builtins(self.marks),
            "asks_more": self.asks_more,
        }
        try:
            self._recording.checkpoint(Checkpoint(facts, self.emulator.snapshot()))
        except (EmulatorError, OSError) as error:
            log.warning("no checkpoint this time: %s", error)
            self._recording.backlog = 0

    def _feed(self, data: bytes) -> None:
        recent, done = self._tail + data, len(self._tail)
        self._tail = recent[-_LONGEST_MARK:]  # For a sequence that is split over two reads.
        self._reports_status = self._reports_status or bool(self.reports) or b"\x1b]7501;" in recent
        for found in _RESET_OR_MARK.finditer(recent) if self._reports_status or b"\x1b]133;" in recent else ():
            if found.end() > done:
                self.emulator.feed(recent[done : (done := found.end())])
                self._take_mark(found)
        self.emulator.feed(recent[done:])

    def _take_mark(self, found: re.Match[bytes]) -> None:
        self.asks_more = found[1] == b"P;k=s"
        if self.asks_more:
            self.on_status()
        elif found[0] == b"\x1bc":
            self._report({})
        elif found[1] == b"A":
            self.marks = Marks(False, self.marks.code)
            self._report(program_status.after_program_ended(self.reports))
        else:
            self.marks = Marks(found[1] == b"C", int(found[2]) if found[2] else None)
            if self.marks.running and not self.reports:
                self._count_start()
            self.on_status()

    def _count_start(self) -> None:
        self.starts, self.started_at = self.starts + 1, time.monotonic()

    # Reading

    def picture(self) -> Picture:
        """The latest whole frame."""
        if not self._picture:
            self._picture = Picture(self.emulator)
        if not self.held_until():
            self._take_picture(self._picture)
        return self._picture

    def forget_picture(self) -> None:
        self._picture = None

    def held_until(self) -> float | None:
        """While the program is drawing a frame: when to stop waiting for it, on the monotonic clock."""
        limit = self._held_at + LONGEST_HOLD
        return limit if time.monotonic() < limit and self.emulator.mode(SYNCHRONIZED) else None

    def _take_picture(self, picture: Picture) -> None:
        picture.refresh()
        self._pictured_at = time.monotonic()

    def lines(self, *, scrollback: bool, ansi: bool) -> list[str]:
        """A line for each row."""
        top = 0 if scrollback else self.emulator.history
        count = self.emulator.end.y + 1 - top
        if ansi:
            return self._styled(top, count)
        lines = self.emulator.text(Point(top, 0), self.emulator.end).split("\n")
        return lines + [""] * (count - len(lines))

    def glance(self) -> Glance:
        return glance_at(self.lines(scrollback=False, ansi=True))

    def cursor_row(self) -> str:
        """Without what is dim."""
        return glance_at(self._styled(self.emulator.cursor.y, 1)).bright.rstrip()

    def before_cursor(self) -> str:
        cursor = self.emulator.cursor
        return self.emulator.text(Point(cursor.y, 0), cursor)

    def _styled(self, top: int, count: int) -> list[str]:
        rows = (self._picture or Picture(self.emulator)).window(top, count, self.emulator.cols, {}, for_pane=False)
        return [row.decode() for row in rows]

    # What the emulator calls

    def reply(self, data: bytes) -> None:
        self.on_reply(data)

    def unknown_osc(self, content: bytes, terminator: bytes) -> None:
        number, _, body = content.partition(b";")
        if number != program_status.NUMBER:
            return
        if body.startswith(b"?"):
            self.reply(b"\x1b]%b;%b%b" % (number, program_status.QUERY_REPLY, terminator))
        elif report := program_status.parse(body):
            self.reports_heard += 1
            self._report(program_status.apply(self.reports, report))

    def _report(self, reports: dict[str, Report]) -> None:
        before, now = (each.get(program_status.ROOT) for each in (self.reports, reports))
        if now != before:
            self.reported_at = time.monotonic()
        if now and now.state == "working" and before and before.state not in ("working", "blocked"):
            self._count_start()
        self.reports = reports
        self.on_status()

    def frame_begins(self) -> None:
        # A program that begins each frame as it ends the last is whole only at this instant.
        self._held_at = time.monotonic()
        if self.watched and self._picture and self._held_at - self._pictured_at > FRAME:
            self._take_picture(self._picture)

    def bell(self) -> None:
        self.on_bell()

    def titled(self, title: str) -> None:
        self.title = title

    def copied(self, text: str) -> None:
        self.on_copy(text)
