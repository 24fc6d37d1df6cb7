"""Everything around the panes, as rows of spans. Pure functions of what there is to show.

A span's `click` is a command's name, or a `Goto`.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from harnesses.catalog import COMMAND
from hub.sessions.board import Entry
from hub.sessions.layout import Group, members
from hub.sessions.status import NEEDS_A_PERSON
from hub.ui.lines import Span, line, width_of

Rows = list[list[Span]]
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
# For each place that the keyboard can be in, the footer's commands, the most wanted first.
HINTS = {
    "pane": "palette sidebar new-session detach zoom scrollback",
    "prefix": "new-session split-right split-down add-right zoom close sidebar palette scrollback search rename detach",
    "sidebar": "open new-session add-right close palette detach rename back",
    "home": "new-session new-shell palette detach",
    "scroll": "leave-scrollback search older-match newer-match page-up page-down top",
    "card": "dismiss scrollback sidebar palette detach",
}
# Where a command's name is not the best word for it.
WORDS = {
    "add-right": "add",
    "leave-scrollback": "leave",
    "new-session": "new",
    "new-shell": "shell",
    "newer-match": "newer",
    "older-match": "older",
    "page-down": "down",
    "page-up": "up",
    "palette": "commands",
    "scrollback": "scroll",
    "sidebar": "sessions",
    "split-down": "below",
    "split-right": "split",
}


class Goto(NamedTuple):
    session: str


def by_project(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    projects: dict[str, list[Entry]] = {}
    for entry in entries:
        projects.setdefault(entry.record.project, []).append(entry)
    return projects


def group_title(group: Group, entries: Sequence[Entry]) -> str:
    names = {entry.id: entry.name for entry in entries}
    return group.name or " + ".join(names[key] for key in members(group.root) if key in names)


def _kind(entry: Entry) -> str:
    record = entry.record
    kind = " ".join(record.arguments)[:200] if record.harness == COMMAND else record.harness
    return " ".join(filter(None, (kind, record.model, "yolo" * entry.yolo)))


def sidebar_rows(
    entries: Sequence[Entry], groups: Sequence[Group], focus: str | None, width: int, height: int
) -> tuple[list[Callable[[], list[Span]]], int]:
    """Rows to be built only if they are in sight, and the index of the focused one."""
    projects = by_project(entries)
    groups = [group for group in groups if group_title(group, entries)]
    roomy = 2 * (len(entries) + len(projects)) + len(groups) + 2 <= height
    rows: list[Callable[[], list[Span]]] = []
    focused = 0

    def add(left: list[Span], right: Sequence[Span] = (), ground: str = "", click: object = None) -> None:
        rows.append(lambda: [span._replace(click=click) for span in line(width, left, right, f"{SURFACE} {ground}")])

    for project, sessions in projects.items():
        add([])
        add([Span(f" {os.path.basename(project) or project}", "fg:muted bold")])
        for entry in sessions:
            symbol, colour = LOOKS[entry.status.state]
            ground, gutter = "bg:selected" * (entry.id == focus), Span("▌", f"fg:{colour}")
            focused = len(rows) if entry.id == focus else focused
            name = Span(entry.name, "bold" * (entry.id == focus or entry.record.unseen))
            state = [Span(" ✦" * entry.record.unseen, "fg:accent"), Span(f" {entry.status.state} ", f"fg:{colour}")]
            add([gutter, Span(f"{symbol} ", f"fg:{colour}"), name], state, ground, Goto(entry.id))
            if roomy:
                add(
                    [gutter, Span(f"  {entry.status.detail or _kind(entry)}", "fg:muted")],
                    [Span(" ")],
                    ground,
                    Goto(entry.id),
                )
    if groups:
        add([])
        add([Span(" Groups", "fg:muted bold")])
    for group in groups:
        keys = members(group.root)
        left = [
            Span(" ◫ ", "fg:accent" if focus in keys else "fg:muted"),
            Span(group_title(group, entries), "bold" * (focus in keys)),
        ]
        add(left, [Span(f" {len(keys)} ", "fg:muted")], click=Goto(keys[0]))
    return rows, focused


def sidebar_title(entries: Sequence[Entry], width: int) -> list[Span]:
    waiting = sum(entry.status.state in NEEDS_A_PERSON for entry in entries)
    right = [
        Span(f"▲ {waiting} " * bool(waiting), "fg:attention bold", "next-waiting"),
        Span(" + ", "fg:accent bold", "new-session"),
    ]
    return line(width, [Span(" ◆ ", "fg:accent"), Span("Roost", "bold")], right, SURFACE)


def pane_title(entry: Entry, caption: str, marker: str, width: int) -> list[Span]:
    """`marker` is empty unless this is the console's current session."""
    symbol, colour = LOOKS[entry.status.state]
    name = Span(entry.name, "bold" if marker else "fg:muted")
    left = [
        Span(f" {symbol} ", f"fg:{colour}"),
        name,
        Span(" yolo " * entry.yolo, "fg:error bold"),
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
    how = [
        Span("▌   ", "fg:error"),
        Span(" Dismiss ", "bg:selected", "dismiss"),
        Span(f"  or press {key}" if (key := keys("dismiss")) else "", "fg:muted"),
    ]
    return [line(width, [Span("▁" * width, "fg:raised")]), line(width, what, (), ground), line(width, how, (), ground)]


def footer(hints: Iterable[tuple[str, str, object]], mode: str, note: Span | None, width: int) -> list[Span]:
    """A note takes the place of the hints, each of which is keys, a word, and what a click does."""
    spans = [Span(f" {mode} ", "fg:ink bg:accent bold")] if mode else []
    if note:
        return line(width, [*spans, note._replace(text=f" {note.text}")], (), SURFACE)
    for keys, word, click in hints:
        hint = [Span(f" {keys} " if keys else " ", "fg:accent bold", click), Span(f"{word} ", "fg:muted", click)]
        if width_of(spans + hint) <= width:
            spans += hint
    return line(width, spans, (), SURFACE)


def home(keys: KeysFor, width: int, height: int) -> Rows:
    def step(command: str, words: str) -> list[Span]:
        return [Span(f"{keys(command):>5}  ", "fg:accent bold", command), Span(words, "", command)]

    block = [
        [Span("    ◆  ", "fg:accent"), Span("Roost", "bold")],
        [Span("       Agents side by side, still running when you leave.", "fg:muted")],
        [],
        step("new-session", "Start an agent, a shell or a command"),
        step("new-shell", "Open a shell here"),
        step("palette", "See every command and its keys"),
        step("detach", "Leave"),
        [],
        [Span("       Or, from any shell:  ", "fg:muted"), Span("roost new --help")],
    ]
    margin = Span(" " * max(0, (width - max(map(width_of, block))) // 2 - 2))
    rows: Rows = [[]] * max(0, (height - len(block)) * 2 // 5) + block + [[]] * height
    return [line(width, [margin, *row]) for row in rows[:height]]
