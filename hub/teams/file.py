"""A team as TOML: a table `[sessions.NAME]` for each member, and a table `[[groups]]` for each that share a view."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, Union

import msgspec
import tomlkit

from actors import Refused
from harnesses.catalog import explain, is_agent, line_of
from hub.jobs.files import as_toml, remedy_for
from hub.sessions.launching import check_name
from hub.sessions.layout import Group, Node, Split, members

T = TypeVar("T", bound=msgspec.Struct)

LARGEST_FILE = 1 << 20
MOST_MEMBERS = 64

_GROUP = re.compile(r"^[ \t]*\[\[[ \t]*groups[ \t]*\]\]", re.MULTILINE)
Word = Annotated[str, msgspec.Meta(min_length=1)]


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, rename="kebab"):
    pass


class Member(_Strict, frozen=True):
    """Its keys are the options of `roost new`."""

    harness: Word | None = None
    identity: Word | None = None
    model: Word | None = None
    arguments: tuple[str, ...] = ()
    command: str | tuple[str, ...] | None = None
    cwd: str | None = None
    env_file: Word | None = None
    worktree: bool = False
    setup: str | None = None
    yolo: bool = False
    mission: str | None = None
    prompt: str | None = None

    @property
    def words(self) -> tuple[str, ...]:
        return ("/bin/sh", "-c", self.command) if isinstance(self.command, str) else self.command or self.arguments

    def mistakes(self) -> Iterator[tuple[str, str]]:
        """Each with its key."""
        for key, value in msgspec.to_builtins(self).items():
            if not isinstance(value, bool) and "\0" in "".join(value):
                yield key, "it holds a NUL character"
            if self.command is not None and key in ("harness", "identity", "mission", "arguments"):
                yield key, "it does not go with `command`; give an agent more words with `arguments`"
            if key in ("model", "yolo", "identity", "mission") and not self._is_agent:
                yield key, "it is only for an agent; name one with `harness`"
        if self.command is not None and not "".join(self.command).strip():
            yield "command", "it is empty; leave it out for a shell"
        if self.arguments and not self.harness:
            yield "arguments", "they need a `harness`; write any other program as `command`"
        if self.setup is not None and not self.worktree:
            yield "setup", "it goes only with `worktree = true`"

    @property
    def _is_agent(self) -> bool:
        return is_agent(self.harness) if self.harness else bool(self.identity or self.mission)


class Panes(_Strict, frozen=True):
    columns: tuple[Union[str, "Panes"], ...] = ()
    rows: tuple[Union[str, "Panes"], ...] = ()
    sizes: tuple[Annotated[float, msgspec.Meta(gt=0, le=1e6)], ...] = ()

    def node(self) -> Node:
        """With members' names in the place of sessions' ids. Raises Mistake."""
        if bool(self.columns) == bool(self.rows):
            raise Mistake("rows", "give either `columns` or `rows`, as a list of sessions")
        parts = tuple(each if isinstance(each, str) else each.node() for each in self.columns or self.rows)
        if len(sizes := self.sizes or (1,) * len(parts)) != len(parts):
            raise Mistake("sizes", f"there are {len(sizes)} for {len(parts)} panes")
        return Split(bool(self.rows), parts, tuple(size / sum(sizes) for size in sizes)) if parts[1:] else parts[0]


class NamedPanes(Panes, frozen=True):
    name: Word | None = None


class _File(_Strict, frozen=True):
    sessions: dict[str, Any] = {}
    groups: tuple[Any, ...] = ()


class Mistake(Exception):
    """Its arguments are the key and the problem."""


class TeamFile:
    def __init__(self, path: Path) -> None:
        """Raises ValueError, with the place of the mistake, or OSError."""
        if path.stat().st_size > LARGEST_FILE or not path.is_file():
            raise ValueError(f"it must be a file of at most {LARGEST_FILE >> 20} MiB")
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError("it is not text in UTF-8; save it as that") from None
        self._text = _without_long_strings(text)
        whole = _converted(tomllib.loads(text), _File, self._text, [])
        if not 0 < len(whole.sessions) <= MOST_MEMBERS:
            raise ValueError(f"a team has 1 to {MOST_MEMBERS} sessions; write each as a table [sessions.NAME]")
        self.members = {name: self._member(name, table) for name, table in whole.sessions.items()}
        self.groups: list[Group] = []
        for table in whole.groups:
            self.groups.append(self._group(table))

    def place(self, name: str, key: str = "") -> str:
        return _place([*filter(None, ("sessions", name, key))], self._text)

    def _member(self, name: str, table: object) -> Member:
        member = _converted(table, Member, self._text, ["sessions", name])
        for key, problem in member.mistakes():
            raise ValueError(f"{self.place(name, key)}: {problem}")
        return member

    def _group(self, table: object) -> Group:
        text = _only_group(self._text, len(self.groups))
        panes = _converted(table, NamedPanes, text, ["groups"])
        try:
            group = Group(panes.node(), panes.name)
            self._check(group, "rows" if panes.rows else "columns")
        except Mistake as mistake:
            raise ValueError(f"{_place(['groups', mistake.args[0]], text)}: {mistake.args[1]}") from None
        return group

    def _check(self, group: Group, key: str) -> None:
        placed = [name for each in (*self.groups, group) for name in members(each.root)]
        for name in members(group.root):
            if name not in self.members:
                raise Mistake(key, f"no session is named {name!r}; {remedy_for(name, [*self.members], 'sessions')}")
            if placed.count(name) > 1:
                raise Mistake(key, f"{name} can be in only one pane")
        if group.name and group.name in {*self.members, *(each.name for each in self.groups)}:
            raise Mistake("name", f"{group.name} already names a session or a group")
        try:
            check_name(group.name or "unnamed")
        except Refused as refusal:
            raise Mistake("name", str(refusal)) from None


def _converted(table: object, kind: type[T], text: str, within: list[str]) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem = explain(str(error), text, within).replace("`object`", "a table").replace(" | null`", "`")
        if unknown := re.search("unknown field `(.*?)`", str(error)):
            problem += f"; {remedy_for(unknown[1], kind.__struct_encode_fields__, 'keys')}"
        raise ValueError(problem) from None


def _place(path: list[str], text: str) -> str:
    return f"line {line_of(path, text) or 1}, {'.'.join(path)}"


def _without_long_strings(text: str) -> str:
    """A line of a long prompt could pass for a key or a table."""
    return re.sub(r"(?s)\"{3}.*?\"{3}|'{3}.*?'{3}", lambda found: "\n" * found[0].count("\n"), text)


def _only_group(text: str, number: int) -> str:
    """One group's table, on the lines where it stood."""
    before, *tables = _GROUP.split(text)
    if number >= len(tables):
        return text
    return "\n" * "".join([before, *tables[:number]]).count("\n") + "[[groups]]" + tables[number]


def written(team: Mapping[str, Member], groups: Sequence[Group]) -> str:
    tables = {
        name: {key: as_toml(value) for key, value in msgspec.to_builtins(member).items()}
        for name, member in team.items()
    }
    views = [({"name": group.name} if group.name else {}) | _panes(group.root) for group in groups]
    return tomlkit.dumps({"sessions": tables} | ({"groups": views} if views else {}))


def _panes(node: Node) -> dict[str, Any]:
    if isinstance(node, str):
        return {"columns": [node]}
    parts = tomlkit.array()
    for part in node.parts:
        nested = tomlkit.inline_table()
        nested.update({} if isinstance(part, str) else _panes(part))
        parts.append(nested or part)
    sizes = [max(1, round(100 * share / sum(node.shares))) for share in node.shares]
    return {"rows" if node.stacked else "columns": parts} | ({"sizes": sizes} if len({*sizes}) > 1 else {})
