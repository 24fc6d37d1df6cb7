"""Titles, cards and the empty screen, as rows of spans. Pure functions of what there is to show.

A span's `click` is a command's name, or a `Goto`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from harnesses.catalog import is_agent
from hub.sessions.board import Entry
from hub.sessions.layout import Group, members
from hub.ui.lines import Rows, Span, line, width_of

KeysFor = Callable[[str], str]

SURFACE = "fg:text bg:surface"
CARD_ROWS = 3

# Never a colour alone: each state has a symbol too.
LOOKS = {
    "starting": ("◌", "muted"),
    "idle": ("○", "idle"),
    "working": ("●", "working"),
    "blocked": ("▲", "attention"),
    "limited": ("◔", "attention"),
    "error": ("✗", "error"),
    "exited": ("✗", "error"),
    "unknown": ("·", "muted"),
}


class Goto(NamedTuple):
    session: str
    then: str = ""  # A command to run there.


def by_project(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    projects: dict[str, list[Entry]] = {}
    for entry in entries:
        projects.setdefault(entry.record.project, []).append(entry)
    return projects


def group_title(group: Group, entries: Sequence[Entry]) -> str:
    names = {entry.id: entry.name for entry in entries}
    return group.name or " + ".join(names[key] for key in members(group.root) if key in names)


def pane_title(entry: Entry, caption: str, marker: str, width: int) -> list[Span]:
    """`marker` is empty unless this is the console's current session."""
    symbol, colour = LOOKS[entry.status.state]
    name = Span(entry.name, "bold" if marker else "fg:muted")
    left = [
        Span(f" {symbol} ", f"fg:{colour}"),
        name,
        Span(" yolo " * entry.yolo, "fg:error bold"),
        Span(f"  {tree.branch}" if (tree := entry.record.worktree) else "", "fg:idle", "show-diff"),
        Span(f"  {caption}", "fg:muted"),
    ]
    pill = [Span(" "), Span(f" {marker} ", "fg:ink bg:idle bold" if marker == "preview" else "fg:ink bg:accent bold")]
    tools = [Span(" + ", "fg:muted", "add-right"), Span("□", "fg:muted", "zoom"), Span(" × ", "fg:muted", "close")]
    options = ([*pill, *tools], pill, []) if marker else (tools, [])
    right = next(option for option in options if not option or width_of([*left[:3], *option]) <= width)
    return line(width, left, right, f"fg:text bg:{'selected' if marker else 'raised'}")


def card(entry: Entry, keys: KeysFor, width: int) -> Rows:
    ground = "fg:text bg:raised"
    what = [Span("▌ ✗ ", "fg:error"), Span(f"{entry.name} ended: ", "bold"), Span(entry.status.detail, "fg:error bold")]
    agent = is_agent(entry.record.harness)
    offers = {"resume-session": "Resume" if agent else "Run again"}
    offers |= {"resume-fresh": "Start fresh"} if agent and entry.record.resumed else {}
    how, keyed = [Span("▌  ", "fg:error")], [Span("▌  ", "fg:error")]
    for name, word in (offers | {"dismiss": "Dismiss"}).items():
        button = [Span(" "), Span(f" {word} ", "bg:selected", name)]
        how += button
        keyed += [*button, Span(f"{key} " if (key := keys(name)) else "", "fg:accent bg:selected", name)]
    how = keyed if width_of(keyed) <= width else how
    return [line(width, [Span("▁" * width, "fg:raised")]), line(width, what, (), ground), line(width, how, (), ground)]


def home(keys: KeysFor, width: int, height: int) -> Rows:
    steps = {
        "new-session": "Start an agent, a shell or a command",
        "new-shell": "Open a shell here",
        "resume-earlier": "Resume a conversation of this folder",
        "show-jobs": "Run work by the clock or on a change",
        "palette": "See every command and its keys",
        "detach": "Leave",
    }
    motto = "Agents side by side, still running when you leave."
    return invitation("Roost", motto, steps, "roost new --help", keys, width, height)


def invitation(
    title: str, motto: str, steps: Mapping[str, str], typed: str, keys: KeysFor, width: int, height: int
) -> Rows:
    block = [
        [Span("    ◆  ", "fg:accent"), Span(title, "bold")],
        [Span(f"       {motto}", "fg:muted")],
        [],
        *([Span(f"{keys(name):>5}  ", "fg:accent bold", name), Span(words, "", name)] for name, words in steps.items()),
        [],
        [Span("       Or, from any shell:  ", "fg:muted"), Span(typed)],
    ]
    margin = Span(" " * max(0, (width - max(map(width_of, block))) // 2 - 2))
    rows: Rows = [[]] * max(0, (height - len(block)) * 2 // 5) + block + [[]] * height
    return [line(width, [margin, *row]) for row in rows[:height]]
