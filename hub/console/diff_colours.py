"""Syntax colour for a diff. Only the pages that come into sight are read, on a thread.

Whole versions of a file are lexed, and not its hunks, since a hunk may begin inside a string or a comment.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import trio

from actors import Refused, Wakeup
from hub.ui.lines import Span
from hub.worktrees.changes import Changes
from hub.worktrees.patch import FileDiff, both_versions

PAGE = 1500  # Lines. A string that runs over a page's edge is misread.
LONGEST_LEXED = 1000  # A longer line is minified or data, and a regular expression on it could hold up the loop.
PAGES_KEPT = 2000  # More than the tallest window can want at once.

# By the start of a Pygments token's name. The first that fits counts.
STYLES = {
    "Token.Comment": "fg:muted italic",
    "Token.Literal.String": "fg:working",
    "Token.Literal.Number": "fg:accent",
    "Token.Keyword.Type": "fg:accent",
    "Token.Keyword.Constant": "fg:accent",
    "Token.Keyword": "fg:attention",
    "Token.Operator.Word": "fg:attention",
    **dict.fromkeys((f"Token.Name.{kind}" for kind in ("Function", "Class", "Tag")), "fg:idle"),
    **dict.fromkeys((f"Token.Name.{kind}" for kind in ("Builtin", "Decorator", "Attribute")), "fg:accent"),
    **dict.fromkeys(("Token.Generic.Heading", "Token.Generic.Subheading"), "fg:idle bold"),
}

Runs = tuple[tuple[int, str], ...]  # Of one line: so many characters in a style.


class Page(NamedTuple):
    file: int  # Where it starts in the patch.
    after: bool  # The version after the change.
    number: int


class Syntax:
    def __init__(self, changes: Changes) -> None:
        self._changes, self._patch = changes, changes.patch
        self._pages: dict[Page, list[Runs]] = {}
        self._wanted: dict[Page, FileDiff] = {}
        self._asked = Wakeup()

    def new_frame(self) -> None:
        """What has scrolled out of sight is not wanted any more."""
        self._wanted = {}

    def spans(self, file: FileDiff, at: int, text: str) -> list[Span]:
        """Plain until its page has been read."""
        after = bool(self._patch.new[at])
        number, within = divmod((self._patch.new[at] or self._patch.old[at]) - 1, PAGE)
        if (page := Page(file.start, after, number)) not in self._pages:
            self._wanted[page] = file
            self._asked.set()
        spans, start = [], 0
        for runs in self._pages.get(page, [])[within : within + 1]:
            for length, style in runs:
                spans.append(Span(text[start : start + length], style))
                start += length
        return [span for span in (*spans, Span(text[start:])) if span.text]

    async def run(self, changed: Callable[[], None]) -> None:
        while True:
            await self._asked.wait()
            while wanted := next((each for each in self._wanted.items() if each[0] not in self._pages), None):
                page, file = wanted
                self._pages[page] = await self._read(page, file)
                if len(self._pages) > PAGES_KEPT:
                    del self._pages[next(iter(self._pages))]
            changed()

    async def _read(self, page: Page, file: FileDiff) -> list[Runs]:
        def read(before: str) -> list[Runs]:
            lines = both_versions(self._patch, file, before)[page.after]
            return lexed(file.path, lines[page.number * PAGE : (page.number + 1) * PAGE])

        with suppress(Refused):  # A submodule has no text.
            before = await self._changes.checkout.run("cat-file", "blob", file.old_blob) if file.old_blob else ""
            return await trio.to_thread.run_sync(read, before, abandon_on_cancel=True)
        return []


def as_shown(line: str) -> str:
    return line.removesuffix("\r").expandtabs(4)


def lexed(path: str, lines: Sequence[str]) -> list[Runs]:
    name = os.path.basename(path)
    ending = os.path.splitext(name)[1]
    if not (lexer := (ending != ".txt" and _lexer(f"any{ending}")) or _lexer(name)):  # As in CMakeLists.txt.
        return []
    text = "".join(f"{as_shown(line) if len(line) <= LONGEST_LEXED else ''}\n" for line in lines)
    pieces = ((_style(str(kind)), piece) for _, kind, piece in lexer().get_tokens_unprocessed(text))
    done, runs = list[Runs](), list[tuple[int, str]]()
    for style, same in groupby(pieces, lambda each: each[0]):
        *ended, rest = "".join(piece for _, piece in same).split("\n")
        for part in ended:
            done.append((*runs, (len(part), style)))
            runs = []
        runs.append((len(rest), style))
    return done


@lru_cache(256)
def _lexer(name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename  # It is slow to import, and to ask.

    return find_lexer_class_for_filename(name)


@lru_cache(256)
def _style(token: str) -> str:
    return next((style for start, style in STYLES.items() if token.startswith(start)), "")
