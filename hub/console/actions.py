"""The console's own commands, with their default keys. Where tmux has a key for the same thing, it is the same key."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio

from actors import Refused
from hub.commands import sessions
from hub.commands.table import Handler, command, commands_on
from hub.console import running
from hub.console.chrome import group_title
from hub.console.console import Console
from hub.console.geometry import border_of, neighbour
from hub.console.new_session import NewSession
from hub.console.pane import Pane
from hub.sessions import layout
from hub.sessions.board import Entry
from hub.sessions.hub import Hub
from hub.sessions.launching import check_name
from hub.sessions.status import NEEDS_A_PERSON
from hub.ui.prompts import AskText, Choice, Picker

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
NUDGE = 2


def action(name: str, *keys: str) -> Callable[[Handler], Handler]:
    return command(name, surfaces=("console",), keys=keys)


def _declare(name: str, summary: str, act: Callable[[Console], Awaitable[None] | None], *keys: str) -> None:
    """For actions that differ from others only by an argument."""

    async def run(console: Console) -> None:
        if pending := act(console):
            await pending

    run.__doc__ = summary
    action(name, *keys)(run)


def _current(console: Console) -> Entry:
    if not (entry := console.view.entry):
        raise Refused("There is no session yet")
    return entry


@action("palette", "F1", "prefix :", "prefix ?", "sidebar :", "sidebar ?")
async def palette(console: Console) -> None:
    """Find a command, a session or a group."""
    entries, place = console.view.entries, console.place
    choices: list[Choice[Any]] = [
        Choice(name, each.summary, console.keys_for(name))
        for name, each in sorted(commands_on("console").items(), key=lambda item: "cli" in item[1].surfaces)
        if name != "palette" and not console.keymap.bound_elsewhere(name, place)
    ]
    choices += [Choice(entry, f"Go to {entry.name}", entry.status.state) for entry in entries]
    for group in console.board.layout.groups:
        if first := next((entry for entry in entries if entry.id in layout.members(group.root)), None):
            choices.append(Choice(first, f"Go to {group_title(group, entries)}", "group"))
    match await console.ask(Picker("Commands", choices)):
        case str(name):
            await running.run(console, name)
        case Entry() as entry:
            console.view.go_to(entry.id)


# Starting sessions


def _folder(console: Console) -> str:
    return console.view.entry.record.cwd if console.view.entry else console.call.surroundings.cwd


async def _start(console: Console, **choices: Any) -> str:
    choices.setdefault("cwd", _folder(console))
    return str((await sessions.new(console.call, **choices)).data["id"])


async def _start_from_dialog(console: Console) -> str | None:
    dialog = NewSession(console.call, folder := _folder(console), await console.call.services.catalog(folder))
    while choices := await console.ask(dialog):
        try:
            return await _start(console, **choices)
        except Refused as refusal:  # The dialog comes back as it was filled in.
            console.say(str(refusal), error=True)
    return None


@action("new-session", "prefix c", "sidebar n")
async def new_session(console: Console) -> None:
    """Start an agent, a shell or a command."""
    if key := await _start_from_dialog(console):
        console.view.go_to(key)


@action("new-shell", "prefix t", "sidebar t")
async def new_shell(console: Console) -> None:
    """Open a shell."""
    console.view.go_to(await _start(console))


@action("dismiss", "card Delete")
async def dismiss(console: Console) -> None:
    """Dismiss the card of a program that failed."""
    if not (entry := _current(console)).running:
        await console.hub.ask(Hub.close, entry.id)


# Splits and groups


async def _split(console: Console, *, stacked: bool, choose: bool) -> None:
    here = _current(console).id
    key = await (_choose_session(console) if choose else _start(console))
    if key:
        await console.rearrange(partial(layout.with_split, beside=here, session=key, stacked=stacked))
        console.view.go_to(key)


async def _choose_session(console: Console) -> str | None:
    others = [
        Choice(each.id, each.name, each.status.state)
        for each in console.view.entries
        if each.id not in console.scene.places
    ]
    picker = Picker("Add to this view", [*others, Choice("", "New session…")])
    chosen = await console.ask(picker) if others else ""
    return await _start_from_dialog(console) if chosen == "" else chosen


_declare(
    "split-right",
    "Split right, with a new shell.",
    partial(_split, stacked=False, choose=False),
    "prefix %",
    "sidebar %",
)
_declare(
    "split-down", "Split down, with a new shell.", partial(_split, stacked=True, choose=False), 'prefix "', 'sidebar "'
)
_declare(
    "add-right", "Add a session on the right.", partial(_split, stacked=False, choose=True), "prefix v", "sidebar v"
)
_declare("add-below", "Add a session below.", partial(_split, stacked=True, choose=True), "prefix -", "sidebar -")


@action("zoom", "prefix z", "sidebar z")
async def zoom(console: Console) -> None:
    """Zoom this pane, or show its group again."""
    console.view.zoomed = not console.view.zoomed


@action("ungroup", "prefix !", "sidebar !")
async def ungroup(console: Console) -> None:
    """Take this pane out of its group."""
    await console.rearrange(partial(layout.without, session=_current(console).id))


@action("name-group", "prefix $", "sidebar $")
async def name_group(console: Console) -> None:
    """Name this group."""
    key, group = _current(console).id, console.view.group
    name = await console.ask(AskText("Name this group", "Leave it empty for no name", (group and group.name) or ""))
    if name is not None:
        await console.rearrange(partial(layout.named, session=key, name=(name and check_name(name)) or None))


def _move_focus(console: Console, dx: int, dy: int) -> None:
    here, console.view.zoomed = _current(console).id, False
    console.changed()
    console.catch_up()
    if key := neighbour(console.scene.places, here, dx, dy):
        console.view.go_to(key)
    elif dx < 0:
        console.view.go_to(here, preview=True)


async def _nudge(console: Console, dx: int, dy: int) -> None:
    here = _current(console).id
    if border := border_of(console.scene.borders, console.scene.places[here], stacked=bool(dy)):
        shares = border.moved((dx + dy) * NUDGE)
        await console.rearrange(partial(layout.with_shares, session=here, path=border.path, shares=shares))


for _way, (_dx, _dy) in DIRECTIONS.items():
    _declare(f"focus-{_way}", f"Move the focus {_way}.", partial(_move_focus, dx=_dx, dy=_dy), f"prefix {_way.title()}")
    _declare(f"resize-{_way}", f"Move the border {_way}.", partial(_nudge, dx=_dx, dy=_dy), f"prefix C-{_way.title()}")


# Getting around


@action("detach", "F10", "prefix d", "sidebar q")
async def detach(console: Console) -> None:
    """Leave the console; every session keeps running."""
    console.tasks.cancel_scope.cancel()


def _step_pane(console: Console) -> None:
    console.view.step(layout.members(console.view.group.root) if console.view.group else [], 1)


def _step_view(console: Console, by: int) -> None:
    console.view.step(console.view.views(), by)


def _step_preview(console: Console, by: int) -> None:
    console.view.step([entry.id for entry in console.view.entries], by, preview=True)


@action("next-waiting", "prefix a", "sidebar a")
async def next_waiting(console: Console) -> None:
    """Go to the next session that needs you, or else to one with news."""
    entries, here = console.view.entries, console.view.focus
    waiting = {entry.id for entry in entries if entry.status.state in NEEDS_A_PERSON or entry.failed} - {here}
    if not (wanted := waiting or {entry.id for entry in entries if entry.record.unseen} - {here}):
        console.say("No other session needs you")
        return
    console.view.step([entry.id for entry in entries if entry.id in wanted or entry.id == here], 1)


def _toggle_sidebar(console: Console) -> None:
    console.scene.sidebar_wanted = not console.scene.sidebar_wanted


_declare("next-pane", "Go to the next pane of this group.", _step_pane, "prefix o")
_declare("next-view", "Go to the next session or group.", partial(_step_view, by=1), "prefix n")
_declare("previous-view", "Go to the previous session or group.", partial(_step_view, by=-1), "prefix p")
_declare("sidebar", "Choose a session in the sidebar.", partial(_step_preview, by=0), "prefix s", "prefix w")
_declare("toggle-sidebar", "Hide or show the sidebar.", _toggle_sidebar, "prefix b")
_declare("preview-next", "Preview the next session.", partial(_step_preview, by=1), "sidebar Down", "sidebar j")
_declare("preview-previous", "Preview the previous session.", partial(_step_preview, by=-1), "sidebar Up", "sidebar k")
_declare(
    "open",
    "Type in the previewed session.",
    lambda console: console.view.go_to(_current(console).id),
    "sidebar Enter",
    "sidebar Right",
)
_declare("back", "Go back to where you were.", lambda console: console.view.go_back(), "sidebar Escape")


# Scrollback


def _browse(console: Console) -> Pane:
    console.view.go_to(_current(console).id)
    if not (pane := console.pane):
        raise Refused("This session's screen is not back yet")
    pane.browsing = True
    pane.changed()
    return pane


def _scroll(console: Console, rows: int = 0, pages: float = 0) -> None:
    pane = _browse(console)
    pane.scroll(rows + int(pages * max(1, pane.rect.rows - 1)))


_declare("scrollback", "Scroll back through this session.", _scroll, "prefix [", "sidebar [")
_declare("page-up", "Scroll up a page.", partial(_scroll, pages=-1), "scroll PageUp", "scroll b", "prefix PageUp")
_declare("page-down", "Scroll down a page.", partial(_scroll, pages=1), "scroll PageDown", "scroll Space")
_declare("line-up", "Scroll up a line.", partial(_scroll, rows=-1), "scroll Up", "scroll k")
_declare("line-down", "Scroll down a line.", partial(_scroll, rows=1), "scroll Down", "scroll j")
_declare("top", "Scroll to the oldest line.", partial(_scroll, rows=-(1 << 30)), "scroll g", "scroll Home")
_declare("bottom", "Scroll to the newest line.", partial(_scroll, rows=1 << 30), "scroll G", "scroll End")
_declare(
    "older-match", "Find the next older match.", lambda console: _browse(console).next_match(older=True), "scroll n"
)
_declare(
    "newer-match", "Find the next newer match.", lambda console: _browse(console).next_match(older=False), "scroll N"
)
_declare(
    "leave-scrollback",
    "Leave the scrollback.",
    lambda console: _browse(console).go_live(),
    "scroll q",
    "scroll Escape",
    "scroll C-c",
)


@action("search", "prefix /", "scroll /", "sidebar /")
async def search(console: Console) -> None:
    """Search this session's scrollback."""
    if not (needle := await console.ask(AskText(f"Search {_current(console).name}", "Find, from the newest line up"))):
        return
    pane = _browse(console)
    pane.find(needle)
    ours = pane.search
    while pane.search is ours and ours and ours.work():
        await trio.lowlevel.checkpoint()
    pane.next_match(older=True)
    if pane.search and not pane.search.progress[1]:
        console.say(f"No match for {needle!r}", error=True)
