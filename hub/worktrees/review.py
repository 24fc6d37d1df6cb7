"""Comments on lines of a diff, and the prompt that they become."""

import re
import secrets
import time
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from hub.text import counted, plain, plain_lines
from hub.worktrees.patch import FileDiff, Patch

MOST_QUOTED, LONGEST_QUOTED = 60, 500


class Comment(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=lambda: f"{time.time_ns()}-{secrets.token_hex(2)}")  # They sort by age.
    path: str
    first: int = 0  # Line numbers. With none, it is about the whole file.
    last: int = 0
    removed: bool = False  # All of its lines are, so the numbers are those from before.
    quote: tuple[str, ...] = ()  # Each line with its sign.
    text: str = ""

    @property
    def place(self) -> str:
        lines = f":{self.first}" * bool(self.first) + f"-{self.last}" * (self.last > self.first)
        return plain(self.path) + lines + " (removed lines, by their old numbers)" * self.removed


def comment_on(patch: Patch, file: FileDiff, first: int, last: int) -> Comment:
    """An empty one, on the patch's lines from `first` to `last`."""
    quoted = range(max(first, file.body), min(last + 1, file.end))
    new, old = ([*filter(None, numbers[quoted.start : quoted.stop])] for numbers in (patch.new, patch.old))
    if not (numbers := new or old):
        return Comment(path=file.path)
    quote = tuple(patch.lines[at][:LONGEST_QUOTED] for at in quoted[:MOST_QUOTED])
    return Comment(path=file.path, first=numbers[0], last=numbers[-1], removed=not new, quote=quote)


def placed(patch: Patch, comment: Comment) -> tuple[int | None, Comment]:
    """The line to show it under, in a patch that may be newer than it is, and it with that patch's numbers.

    If its code has gone, it goes under its file's heading.
    """
    if not (file := next((each for each in patch.files if each.path == comment.path), None)):
        return None, comment
    numbers, size = patch.old if comment.removed else patch.new, len(comment.quote)
    found = [
        at
        for at in range(file.body, file.end - size + 1)
        if size and all(patch.lines[at + more][:LONGEST_QUOTED] == each for more, each in enumerate(comment.quote))
    ]
    if not found:
        return file.start, comment
    starts = {at: next(filter(None, numbers[at : at + size]), comment.first) for at in found}
    at = min(found, key=lambda at: abs(starts[at] - comment.first))
    return at + size - 1, replace(comment, first=starts[at], last=comment.last + starts[at] - comment.first)


def prompt_of(comments: Sequence[Comment], folder: str) -> str:
    parts = [f"I reviewed the changes in {plain(folder)}. Please address {counted(len(comments), 'comment')}."]
    for number, comment in enumerate(comments, 1):
        quote = plain_lines("\n".join(line.removesuffix("\r") for line in comment.quote))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", quote))])  # The code cannot end it.
        lines = [f"{number}. {comment.place}", *[f"{fence}diff", quote, fence] * bool(quote), plain_lines(comment.text)]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)
