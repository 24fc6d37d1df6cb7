"""Looking at paths, and entering what is there in the ledger.

A folder is watched before it is listed, so each file is either listed or hinted at. What cannot be read is taken to be
as it was. Everything here blocks.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from schedules.trees.entries import IGNORED_FILE, IGNORED_FOLDER, Entry, examine, with_digest
from schedules.trees.hints import Hints, Interest
from schedules.trees.ignores import DEFAULTS, RULE_NAMES, Rules, rules_above, rules_within
from schedules.trees.ledger import Ledger, Span
from schedules.trees.model import join
from schedules.trees.selection import Selection, Verdict

HASH_FILES, HASH_BYTES = 200, 8 << 20  # One helping, between which hints get their turn.


@dataclass
class _Folder:
    names: set[str] = field(default_factory=set)  # Of its folders, and of what the ledger holds.
    outer: Rules = ()
    rules: Rules | None = None  # None until it has been listed.


class _Look(NamedTuple):
    span: Span | None  # That of the hints. At the start there are none.
    revealing: bool = False  # What is found was there before, but ignored.


class Scanner:
    def __init__(self, ledger: Ledger, selection: Selection, hints: Hints, check_cancelled: Callable[[], None]) -> None:
        self._ledger, self._selection, self._hints, self._check_cancelled = ledger, selection, hints, check_cancelled
        self._root = ""
        self._folders: dict[str, _Folder] = {}
        self._unlisted: list[tuple[str, Rules, _Look]] = []  # A stack, as a tree may be deeper than Python recurses.
        self.unhashed: set[str] = set()
        self.failures: dict[str, OSError] = {}

    def expect(self, paths: Iterable[str]) -> None:
        """Learn what the snapshot holds, so as to miss what is gone."""
        for path in paths:
            while path:
                path, _, name = path.rpartition("/")
                if folder := self._folders.get(path):
                    folder.names.add(name)
                    break
                self._folders[path] = _Folder({name})

    def look_at_root(self, real: str, mode: int, span: Span | None) -> None:
        self._root = real
        if stat.S_ISDIR(mode):
            self._enter("", rules_above(real), _Look(span))
            self._list_all()
        elif mode:
            self._look_at_file("", _Look(span), written=True)
        else:
            self._drop("", _Look(span))

    def look_at(self, path: str, span: Span) -> None:
        parent, _, name = path.rpartition("/")
        folder, look = self._folders.get(parent), _Look(span)
        if folder is None or folder.rules is None:
            return
        try:
            is_folder = stat.S_ISDIR(os.lstat(join(self._root, path)).st_mode)
            self._visit(folder, path, name, is_folder, look, written=True)
        except (FileNotFoundError, NotADirectoryError):
            folder.names.discard(name)
            self._drop(path, look)
        except OSError as error:
            self.failures[parent] = error
        if name in RULE_NAMES:
            self._unlisted.append((parent, folder.outer, look))
        self._list_all()

    def hash_some(self) -> None:
        files = size = 0
        while self.unhashed and files < HASH_FILES and size < HASH_BYTES:
            known = self._ledger.latest(path := self.unhashed.pop())
            if known and known.lacks_digest:
                self._ledger.note(path, with_digest(join(self._root, path), known), _when(known, None))
                files, size = files + 1, size + known.size

    def _list_all(self) -> None:
        while self._unlisted:
            path, outer, look = self._unlisted.pop()
            try:
                self._list(path, outer, look)
            except (FileNotFoundError, NotADirectoryError):
                self._drop(path, look)  # Its parent's watch tells what has taken its place.
            except OSError as error:
                self.failures[path] = error

    def _list(self, path: str, outer: Rules, look: _Look) -> None:
        self._check_cancelled()
        real = join(self._root, path)
        folder = self._folders.setdefault(path, _Folder())
        self.failures.pop(path, None)
        try:
            self._hints.add(path, real, Interest.WRITES)
        except (FileNotFoundError, NotADirectoryError):
            raise
        except OSError as error:  # It is listed all the same, and again at each retry.
            self.failures[path] = error
        with os.scandir(real) as listing:
            found = {each.name: each.is_dir(follow_symlinks=False) for each in listing}
        folder.outer = outer
        folder.rules = rules_within(real, outer) if any(name in found for name in RULE_NAMES) else outer
        for name in [name for name in folder.names if name not in found]:
            folder.names.remove(name)
            self._drop(join(path, name), look)
        for name, is_folder in found.items():
            self._visit(folder, join(path, name), name, is_folder, look, written=False)

    def _visit(self, parent: _Folder, path: str, name: str, is_folder: bool, look: _Look, written: bool) -> None:
        rules = parent.rules or ()
        verdict = self._selection.judge(path, join(self._root, path), is_folder, rules)
        was_known = name in parent.names
        if verdict is Verdict.UNWANTED:
            if was_known:
                parent.names.remove(name)
                self._drop(path, look)
            return
        parent.names.add(name)
        mark = IGNORED_FOLDER if is_folder else IGNORED_FILE
        was_ignored = was_known and self._ledger.latest(path) == mark
        if verdict is Verdict.IGNORED:
            if was_known and not was_ignored:
                self._drop(path, None)
            self._ledger.adopt(path, mark)
            return
        if was_ignored:
            look = look._replace(revealing=True)
        if is_folder:
            self._enter(path, DEFAULTS if verdict is Verdict.NAMED else rules, look)
        else:
            self._look_at_file(path, look, written)

    def _enter(self, path: str, outer: Rules, look: _Look) -> None:
        if self._ledger.latest(path):  # It was a file, or ignored.
            self._ledger.note(path, None, _when(None, look.span))
        self._unlisted.append((path, outer, look))

    def _look_at_file(self, path: str, look: _Look, written: bool) -> None:
        self._check_cancelled()
        if path in self._folders:
            self._drop(path, look)
        entry = examine(join(self._root, path), self._ledger.latest(path), written)
        when = _when(entry, look.span)
        if entry and entry.lacks_digest:
            self.unhashed.add(path)
        if entry and look.revealing:
            # If it was written after the ignore file, it has changed in plain view, from who knows what.
            written_since = look.span is not None and _changed_at(entry) > look.span.first
            self._ledger.reveal(path, Entry(0) if written_since else entry, when.last)
        self._ledger.note(path, entry, when)

    def _drop(self, path: str, look: _Look | None) -> None:
        """Forget a path and all below it: as deleted, or without a look as merely out of view."""
        paths = [path]
        while paths:
            path = paths.pop()
            self.failures.pop(path, None)
            if folder := self._folders.pop(path, None):
                self._hints.remove(path)
                paths.extend(join(path, name) for name in folder.names)
            if look:
                self._ledger.note(path, None, _when(None, look.span))
            else:
                self._ledger.adopt(path, None)


def _changed_at(entry: Entry) -> float:
    return time.monotonic() - max(0, time.time() - entry.ctime)


def _when(entry: Entry | None, hinted: Span | None) -> Span:
    """A file may be newer than the hint that led to it, and its own hint will then find nothing new."""
    if entry is None and hinted:
        return hinted
    at = _changed_at(entry) if entry else time.monotonic()
    return Span(hinted.first, max(hinted.last, at)) if hinted else Span(at, at)
