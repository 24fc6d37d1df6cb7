"""Which paths of a tree count."""

import re
from enum import Enum, auto

from schedules.trees.ignores import Rules, is_ignored
from schedules.trees.patterns import Patterns, parse

_DROPPING = re.compile(
    r"""
    .*\.sw[po] | \..*\.sw[a-z]                           # vim
    | .*~ | \.\#.* | \#.*\#                              # backups; the locks and auto-saves of Emacs
    | .*___jb_(tmp|old)___ | .*\.kate-swp | \.goutputstream-.* | \.~lock\..*\# | \.DS_Store
    """,
    re.VERBOSE | re.DOTALL,
)


class Verdict(Enum):
    UNWANTED = auto()  # For as long as this watch lasts.
    IGNORED = auto()  # Until an ignore file changes.
    WANTED = auto()
    NAMED = auto()  # Ignored, but a glob spells it out.


class Selection:
    def __init__(self, globs: tuple[str, ...], excluded: frozenset[str]) -> None:
        self._globs, self._excluded = Patterns(parse(globs)), excluded
        including = {index: glob for index, glob in enumerate(self._globs.all) if not glob.negated}
        self._last_including = max(including, default=-1)
        self._named_paths: set[str] = set()
        self._named_anywhere: set[str] = set()
        for glob in including.values():
            names = glob.plain_start()
            named = self._named_paths if glob.anchored else self._named_anywhere
            named.update("/".join(names[: end + 1]) for end in range(len(names)))

    def judge(self, path: str, real: str, is_folder: bool, rules: Rules) -> Verdict:
        """`path` is relative to the root, and `real` is the same path from the top of the file system."""
        name = path.rpartition("/")[2]
        if name == ".git" or real in self._excluded or not self._passes_globs(path, is_folder):
            return Verdict.UNWANTED
        named = path in self._named_paths or name in self._named_anywhere
        if not is_folder and not named and _DROPPING.fullmatch(name):
            return Verdict.UNWANTED
        if is_ignored(rules, real, is_folder):
            return Verdict.NAMED if named else Verdict.IGNORED
        return Verdict.WANTED

    def _passes_globs(self, path: str, is_folder: bool) -> bool:
        """The last glob that matches the path, or a folder that it is in, decides."""
        if not self._globs.all:
            return True
        last = self._globs.last_match(path, is_folder)
        while path := path.rpartition("/")[0]:
            last = max(last, self._globs.last_match(path, is_folder=True))
        if is_folder:  # It is left out only if no later glob could bring back something in it.
            return last <= self._last_including
        return not self._globs.all[last].negated if last >= 0 else self._last_including < 0
