"""The pattern language of gitignore(5).

A pattern here matches one path and not what lies below it, as in git, which walks down and stops at an ignored folder.
Libraries fold the two together, and then disagree with git over negations and over names with newlines.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

_Subject = Literal["path", "name", "backwards"]

_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\*+|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_UNPADDED = re.compile(r"(?: *+(?:\\.|[^ ]))*", re.DOTALL)
_NEVER = "(?!)"
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


class Pattern(NamedTuple):
    segments: tuple[tuple[str, ...], ...]  # The tokens between slashes.
    negated: bool
    anchored: bool  # Else it is matched against the last name, at any depth.
    folders_only: bool

    def plain_start(self) -> list[str]:
        """The leading names that hold no wildcard."""
        names = []
        for tokens in self.segments:
            if any(token[0] in "*?[" for token in tokens):
                break
            names.append("".join(token[-1] for token in tokens))
        return names


def parse(lines: Iterable[str]) -> list[Pattern]:
    patterns = []
    for line in lines:
        unpadded = _UNPADDED.match(line)
        assert unpadded
        body = unpadded[0].removeprefix("!").removesuffix("/")
        if line.startswith("#") or not body:
            continue
        segments: list[list[str]] = [[]]
        for token in _TOKEN.findall(body.removeprefix("/")):
            if token in ("/", "\\/"):
                segments.append([])
            else:
                segments[-1].append(token)
        patterns.append(Pattern(tuple(map(tuple, segments)), line[0] == "!", "/" in body, unpadded[0][-1] == "/"))
    return patterns


class Patterns:
    """A list of patterns, compiled so that a path costs at most three matches however long the list is."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self.all = patterns
        self._for_files, self._for_folders = self._compile(is_folder=False), self._compile(is_folder=True)

    def last_match(self, path: str, is_folder: bool) -> int:
        """The index of the last pattern that matches, or -1."""
        last, name = -1, path.rpartition("/")[2]
        for subject, regex, indices in self._for_folders if is_folder else self._for_files:
            if match := regex.match(path if subject == "path" else name if subject == "name" else name[::-1]):
                last = max(last, indices[(match.lastindex or 0) - 1])
        return last

    def _compile(self, is_folder: bool) -> list[tuple[_Subject, re.Pattern[str], list[int]]]:
        groups: dict[_Subject, dict[int, str]] = {}
        for index, pattern in reversed(list(enumerate(self.all))):
            if is_folder or not pattern.folders_only:
                subject, regex = _translate(pattern)
                groups.setdefault(subject, {})[index] = rf"{regex}\Z()"  # The group tells which pattern matched.
        return [(subject, re.compile("|".join(each.values()), re.DOTALL), [*each]) for subject, each in groups.items()]


def _translate(pattern: Pattern) -> tuple[_Subject, str]:
    if pattern.anchored:
        return "path", _path_regex(pattern)
    (tokens,) = pattern.segments
    # Most patterns are like `*.o`. Read backwards, they fail at the first character and need not search the name.
    return ("backwards", _name_regex(tokens[::-1])) if tokens[0] == "*" else ("name", _name_regex(tokens))


def _path_regex(pattern: Pattern) -> str:
    parts: list[str] = []
    for number, tokens in enumerate(pattern.segments, 1):
        any_depth = len(tokens) == 1 and tokens[0].startswith("**")
        if number == len(pattern.segments):
            parts.append(".+" if any_depth else _name_regex(tokens))
        elif not any_depth:
            parts.append(_name_regex(tokens) + "/")
        elif parts[-1:] != ["(?:.*/)?"]:
            parts.append("(?:.*/)?")
    return "".join(parts)


def _name_regex(tokens: tuple[str, ...]) -> str:
    runs = [""]  # What stands between the stars.
    for token in tokens:
        if token[0] == "*":
            runs.append("")
        else:
            runs[-1] += _character_regex(token)
    if len(runs) == 1:
        return runs[0]
    # Atomic groups, or `*a*a*a*a*b` would backtrack for minutes while holding the GIL.
    return runs[0] + "".join(f"(?>[^/]*?{run})" for run in runs[1:-1]) + "[^/]*" + runs[-1]


def _character_regex(token: str) -> str:
    if token in ("[", "\\"):  # Unfinished, and git lets such a pattern match nothing.
        return _NEVER
    if token == "?":
        return "[^/]"
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for name, low, high in _MEMBER.findall(token[1 + negated : -1]):
        if name and name not in _CLASSES:
            return _NEVER
        members += _CLASSES[name] if name else re.escape(low[-1])
        if high and high[-1] > low[-1]:
            members += "-" + re.escape(high[-1])
    return f"(?!/)[{'^' * negated}{members}]"
