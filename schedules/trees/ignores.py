"""Which ignore files hold in a folder, and what they say. All paths here are absolute and free of links."""

import codecs
import os
from functools import lru_cache
from pathlib import PurePath

from schedules.trees.entries import open_regular
from schedules.trees.model import join
from schedules.trees.patterns import Patterns, parse

# Each list of patterns with the length of the path of its folder, the strongest first.
Rules = tuple[tuple[int, Patterns], ...]

DEFAULTS: Rules = ((0, Patterns(parse(["node_modules/", "__pycache__/", ".venv/"]))),)
RULE_NAMES = (".gitignore", ".git")
LARGEST_FILE = 1 << 20


def is_ignored(rules: Rules, path: str, is_folder: bool) -> bool:
    for start, patterns in rules:
        if (index := patterns.last_match(path[start:], is_folder)) >= 0:
            return not patterns.all[index].negated
    return False


def rules_within(folder: str, outer: Rules) -> Rules:
    if exclude := _exclude_file(folder):  # The rules of one repository do not reach into another.
        outer = _load(folder, exclude) + DEFAULTS
    return _load(folder, join(folder, ".gitignore")) + outer


def rules_above(root: str) -> Rules:
    """What the root inherits: nothing if it is ignored itself, since it was asked for by name."""
    rules = DEFAULTS
    for folder in _from_top(root):
        if is_ignored(rules, folder, is_folder=True):
            return DEFAULTS
        if folder != root:
            rules = rules_within(folder, rules)
    return rules


def outside_files(root: str) -> list[str]:
    """The ignore files that bear on a tree, but that the watches of the tree do not cover. They need not exist."""
    folders = _from_top(root)
    exclude = _exclude_file(folders[0])
    return [join(folder, ".gitignore") for folder in folders[:-1]] + ([exclude] if exclude else [])


def _from_top(root: str) -> list[str]:
    """The folders from the top of the repository down to the root; outside a repository, only the root."""
    folders = [root, *map(str, PurePath(root).parents)]
    top = next((index for index, folder in enumerate(folders) if _exclude_file(folder)), 0)
    return folders[top::-1]


def _exclude_file(folder: str) -> str | None:
    """Where `info/exclude` belongs, if the folder is the top of a repository."""
    git = join(folder, ".git")
    if not os.path.exists(git):
        return None
    if pointer := _read(git).removeprefix("gitdir: ").strip():  # A worktree or a submodule.
        git = os.path.join(folder, pointer)
        git = os.path.join(git, _read(join(git, "commondir")).strip())
    return os.path.realpath(join(git, "info/exclude"))


def _load(folder: str, file: str) -> Rules:
    text = _read(file)
    return ((len(folder.rstrip("/")) + 1, _compile(text)),) if text else ()


@lru_cache(maxsize=256)
def _compile(text: str) -> Patterns:
    return Patterns(parse(line.removesuffix("\r") for line in text.split("\n")))


def _read(path: str) -> str:
    try:
        with open_regular(path) as file:
            return os.fsdecode(file.read(LARGEST_FILE).removeprefix(codecs.BOM_UTF8).replace(b"\0", b""))
    except OSError:
        return ""
