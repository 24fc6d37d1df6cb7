"""What a session changed, to read and to comment on. `hub.console.diff_actions` has its keys.

Git and the parser work off the loop, and only the rows in sight are built.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import trio

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.commands.call import Call
from hub.commands.changes import changes_of, origin_of
from hub.console import diff_rows
from hub.console.diff_colours import Syntax
from hub.console.diff_reading import Reading
from hub.console.wording import counted
from hub.settings.declared import LARGEST_SIZE
from hub.store.records import SessionRecord
from hub.store.worktrees import Worktree
from hub.terminal.keys import CTRL, Key
from hub.ui.dialog import ESCAPE, Sheet
from hub.ui.lines import Rows, Span, line, wrapped
from hub.ui.prompts import button_row, rows_moved
from hub.worktrees.changes import Changes
from hub.worktrees.patch import Patch
from hub.worktrees.review import Comment, placed

WIDE = 100  # From here on there is room for the list of files.
WIDEST_LIST = 36
WHEEL_ROWS = 3
BUTTONS = ("diff-comment", "diff-delete", "diff-send", "diff-search", "diff-files", "diff-reload", "diff-land")


class DiffView(Sheet[None]):
    width, place, fills_screen = LARGEST_SIZE, "diff", True

    def __init__(
        self, call: Call, subject: Worktree | SessionRecord, comments: Sequence[Comment], run: Callable[[str], None]
    ) -> None:
        super().__init__(f"Changes of {subject.name}")
        self._call, self.subject, self._run = call, subject, run
        self.owner = subject.owner if isinstance(subject, Worktree) else subject.id
        self.changes: Changes | None = None
        self.reading, self.loaded = Reading(Patch()), trio.Event()
        self.comments = {each.id: each for each in comments}
        self.writing = trio.Lock()  # While a comment is written, the lines under it stay as they are.
        self._lines: dict[str, int | None] = {}  # The patch's line that each comment is under.
        self._syntax: Syntax | None = None
        self._trouble, self._stale, self._page = "", Wakeup(), 1

    # Reading

    def reload(self) -> None:
        self._stale.set()

    async def work(self, changed: Callable[[], None]) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._follow_turns)
            await self._load()
            while True:
                changed()
                async with trio.open_nursery() as colouring:
                    if self._syntax:
                        colouring.start_soon(self._syntax.run, changed)
                    await self._stale.wait()
                    await self._load()
                    colouring.cancel_scope.cancel()

    async def _follow_turns(self) -> None:
        async for event in self._call.services.board.events():
            if event["event"] == "state" and event["id"] == self.owner and event["state"] != "working":
                self.reload()

    async def _load(self) -> None:
        try:
            changes, self._trouble = await changes_of(self._call, self.subject), ""
        except (Refused, NoReply, ActorStopped) as refusal:
            self._trouble = str(refusal)
        else:
            reading = await trio.to_thread.run_sync(Reading, changes.patch)
            async with self.writing:
                comments = [*self.comments.values()]
                places = await trio.to_thread.run_sync(lambda: [placed(changes.patch, each) for each in comments])
                reading.take_place_of(self.reading)
                self.changes, self.reading, self._syntax = changes, reading, Syntax(changes)
                for at, comment in places:
                    if comment.id in self.comments:
                        self.put(comment, at)
        self.loaded.set()

    # Comments

    def put(self, comment: Comment, at: int | None) -> None:
        self.comments[comment.id], self._lines[comment.id] = comment, at

    @property
    def comment_here(self) -> Comment | None:
        at = self.reading.shown[self.reading.row] if self.reading.shown else -1
        return next((each for key, each in self.comments.items() if self._lines.get(key) == at), None)

    def line_of(self, comment: Comment) -> int | None:
        return self._lines.get(comment.id)

    # Keys and the mouse

    @property
    def commands(self) -> dict[str, str]:
        anything, here = bool(self.reading.shown), self.comment_here
        offered = (
            ("diff-comment", "edit" if here else "comment", anything),
            ("diff-delete", "delete", here),
            ("diff-send", f"send {len(self.comments)}", self.comments),
            ("diff-land", "land", isinstance(self.subject, Worktree) and anything),
            ("diff-next-file", "next file", anything),
            ("diff-next-hunk", "next hunk", anything),
            ("diff-search", "search", anything),
            ("diff-next-match", "next match", self.reading.needle),
            ("diff-select", "select", anything),
            ("diff-files", "files", anything),
            ("diff-comments", "comments", self.comments),
            ("diff-reload", "reload", True),
        )
        return {name: word for name, word, applies in offered if applies}

    @property
    def hints(self) -> tuple[tuple[str, str], ...]:
        return (("Esc", "close"),)

    def press(self, key: Key) -> None:
        if key == ESCAPE and self.reading.anchor is not None:
            self.reading.anchor = None
        else:
            super().press(key)

    def on_key(self, key: Key) -> bool:
        pages = {
            Key(" "): 1,
            Key("PageDown"): 1,
            Key("b"): -1,
            Key("PageUp"): -1,
            Key("d", CTRL): 0.5,
            Key("u", CTRL): -0.5,
        }
        if key == Key("q"):
            self.close()
        elif key in pages:
            self.reading.scroll(int(pages[key] * self._page))
        else:
            key = {Key("g"): Key("Home"), Key("G"): Key("End")}.get(key, key)
            self.reading.go(self.reading.row + rows_moved(key, self._page))
        return True

    def wheel(self, by: int) -> None:
        self.reading.scroll(by * WHEEL_ROWS)

    def _clicked(self, row: int, *, comments: bool = False) -> None:
        again = row == self.reading.row
        self.reading.go(row)
        if again or comments:
            self._run("diff-comment")

    # Drawing

    def rows(self, cols: int, rows: int) -> Rows:
        height, commands = max(1, rows - 2), self.commands
        summary = self.changes.summary if self.changes else ""
        status = Span(f"✗ {self._trouble}", "fg:error") if self._trouble else Span(origin_of(self.subject), "fg:muted")
        waiting = Span(
            f" {counted(len(self.comments), 'comment')} to send" * bool(self.comments),
            "fg:accent",
            partial(self._run, "diff-comments"),
        )
        body = self._columns(cols, height) if self.reading.shown else self._nothing(cols)
        return [
            line(cols, [Span(summary + "  " * bool(summary), "bold"), status], [waiting]),
            *(body + [[]] * height)[:height],
            button_row({name: commands[name] for name in BUTTONS if name in commands}, self._run, self.close, cols),
        ]

    def _nothing(self, cols: int) -> Rows:
        words = self._trouble or ("No changes." if self.changes else "Reading…")
        return [[], *([Span(f"  {row}", "fg:muted")] for row in wrapped(words, cols - 2, 4))]

    def _columns(self, cols: int, height: int) -> Rows:
        if cols < WIDE:
            return self._code(cols, height)
        left = min(WIDEST_LIST, cols // 4)
        files = self._files(left, height) + [[Span(" " * left)]] * height
        code = self._code(cols - left - 1, height) + [[]] * height
        return [[*files[at], Span("│", "fg:line"), *code[at]] for at in range(height)]

    def _files(self, cols: int, height: int) -> Rows:
        reading, comments = self.reading, Counter(each.path for each in self.comments.values())
        files, current = reading.patch.files, reading.file_number(reading.row)
        top = max(0, min(current - height // 2, len(files) - height))
        return [
            _clicking(
                diff_rows.file_row(file, cols, comments[file.path], chosen=number == current),
                partial(reading.jump, reading.headings[number]),
            )
            for number, file in enumerate(files[top : top + height], top)
        ]

    def _code(self, cols: int, height: int) -> Rows:
        """A line may take several rows, so what fits is counted from the cursor upwards, and then filled in below."""
        assert self._syntax
        assert self.changes
        self._syntax.new_frame()
        reading, under = self.reading, defaultdict[int | None, list[Comment]](list)
        for key, comment in self.comments.items():
            under[self._lines.get(key)].append(comment)
        room, built, top = max(1, height - 1), self._block(reading.row, cols, under), reading.row
        while top > reading.top and len(built) + len(above := self._block(top - 1, cols, under)) <= room:
            built, top = above + built, top - 1
        reading.top, end = top, reading.row + 1
        while len(built) < height and end < len(reading.shown):
            built, end = built + self._block(end, cols, under), end + 1
        self._page = max(1, end - top - 2)
        if top in reading.headings[(number := reading.file_number(top)) : number + 1]:
            return built
        # The heading of the file at the top stays in sight.
        return [diff_rows.heading(reading.file_at(top), cols, Span(" "), self.changes.uncommitted), *built]

    def _block(self, row: int, cols: int, under: dict[int | None, list[Comment]]) -> Rows:
        assert self._syntax
        assert self.changes
        reading = self.reading
        code = diff_rows.diff_rows(reading, self._syntax, row, cols, self.changes.uncommitted)
        notes = [
            each
            for comment in under.get(reading.shown[row], ())
            for each in diff_rows.comment_rows(comment, cols, reading.digits * 2 + 3)
        ]
        return [_clicking(each, partial(self._clicked, row)) for each in code] + [
            _clicking(each, partial(self._clicked, row, comments=True)) for each in notes
        ]


def _clicking(row: Sequence[Span], act: Callable[[], None]) -> list[Span]:
    return [Span(span.text, span.style, act) for span in row]
