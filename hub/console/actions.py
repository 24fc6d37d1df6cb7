"""The console's own commands, with their default keys. Where tmux has a key for the same thing, it is the same key."""

from functools import partial
from typing import Any

import trio

from actors import Refused
from hub.commands.table import commands_on
from hub.console import (  # noqa: F401  They declare the rest.
    diff_actions,
    job_actions,
    outbox_actions,
    report_actions,
    running,
    sending,
    transferring,
)
from hub.console.chrome import group_title
from hub.console.console import Console
from hub.console.declaring import action, current, declare
from hub.console.geometry import border_of, neighbour
from hub.console.mail import mail_of
from hub.console.pane import Pane
from hub.console.sidebar import needs_a_person
from hub.console.starting import start, start_from_dialog
from hub.sessions import layout
from hub.sessions.board import Entry
from hub.sessions.launching import check_name
from hub.ui.prompts import AskText, Choice, Picker

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
NUDGE = 2


@action("palette", "F1", "prefix :", "prefix ?", "sidebar :", "sidebar ?", "jobs :", "jobs ?")
async def palette(console: Console) -> None:
    """Find a command, a session or a group."""
    entries, place = console.view.entries, console.place
    choices: list[Choice[Any]] = [
        Choice(name, each.summary, console.keys_for(name))
        for name, each in sorted(commands_on("console").items(), key=lambda item: "cli" in item[1].surfaces)
        if name != "palette" and not console.keymap.bound_elsewhere(name, place)
    ]
    if dialog := console.dialog:
        choices, entries = [each for each in choices if each.value in dialog.commands], []
    choices += [Choice(entry, f"Go to {entry.name}", entry.status.state) for entry in entries]
    for group in console.board.layout.groups:
        if first := next((entry for entry in entries if entry.id in layout.members(group.root)), None):
            choices.append(Choice(first, f"Go to {group_title(group, entries)}", "group"))
    match await console.ask(Picker("Commands", choices)):
        case str(name):
            await running.run(console, name)
        case Entry() as entry:
            console.view.go_to(entry.id)


# Splits and groups


async def _split(console: Console, *, stacked: bool, choose: bool) -> None:
    here = current(console).id
    key = await (_choose_session(console) if choose else start(console))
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
    return await start_from_dialog(console) if chosen == "" else chosen


declare(
    "split-right",
    "Split right, with a new shell.",
    partial(_split, stacked=False, choose=False),
    "prefix %",
    "sidebar %",
)
declare(
    "split-down", "Split down, with a new shell.", partial(_split, stacked=True, choose=False), 'prefix "', 'sidebar "'
)
declare(
    "add-right", "Add a session on the right.", partial(_split, stacked=False, choose=True), "prefix v", "sidebar v"
)
declare("add-below", "Add a session below.", partial(_split, stacked=True, choose=True), "prefix -", "sidebar -")


@action("zoom", "prefix z", "sidebar z")
async def zoom(console: Console) -> None:
    """Zoom this pane, or show its group again."""
    console.view.zoomed = not console.view.zoomed


@action("ungroup", "prefix !", "sidebar !")
async def ungroup(console: Console) -> None:
    """Take this pane out of its group."""
    await console.rearrange(partial(layout.without, session=current(console).id))


@action("name-group", "prefix $", "sidebar $")
async def name_group(console: Console) -> None:
    """Name this group."""
    key, group = current(console).id, console.view.group
    name = await console.ask(AskText("Name this group", "Leave it empty for no name", (group and group.name) or ""))
    if name is not None:
        await console.rearrange(partial(layout.named, session=key, name=(name and check_name(name)) or None))


def _move_focus(console: Console, dx: int, dy: int) -> None:
    here, console.view.zoomed = current(console).id, False
    console.changed()
    console.catch_up()
    if key := neighbour(console.scene.places, here, dx, dy):
        console.view.go_to(key)
    elif dx < 0:
        console.view.go_to(here, preview=True)


async def _nudge(console: Console, dx: int, dy: int) -> None:
    here = current(console).id
    if border := border_of(console.scene.borders, console.scene.places[here], stacked=bool(dy)):
        shares = border.moved((dx + dy) * NUDGE)
        await console.rearrange(partial(layout.with_shares, session=here, path=border.path, shares=shares))


for _way, (_dx, _dy) in DIRECTIONS.items():
    declare(f"focus-{_way}", f"Move the focus {_way}.", partial(_move_focus, dx=_dx, dy=_dy), f"prefix {_way.title()}")
    declare(f"resize-{_way}", f"Move the border {_way}.", partial(_nudge, dx=_dx, dy=_dy), f"prefix C-{_way.title()}")


# Getting around


@action("detach", "F10", "prefix d", "sidebar q", "jobs q")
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
    mail = partial(mail_of, console.call.post)
    waiting = {entry.id for entry in entries if needs_a_person(entry, mail(entry.id)) or entry.failed} - {here}
    if not (wanted := waiting or {entry.id for entry in entries if entry.record.unseen} - {here}):
        console.say("No other session needs you")
        return
    console.view.step([entry.id for entry in entries if entry.id in wanted or entry.id == here], 1)


def _toggle_sidebar(console: Console) -> None:
    console.scene.sidebar_wanted = not console.scene.sidebar_wanted


declare("next-pane", "Go to the next pane of this group.", _step_pane, "prefix o")
declare("next-view", "Go to the next session or group.", partial(_step_view, by=1), "prefix n")
declare("previous-view", "Go to the previous session or group.", partial(_step_view, by=-1), "prefix p")
declare("sidebar", "Choose a session in the sidebar.", partial(_step_preview, by=0), "prefix s", "prefix w")
declare("toggle-sidebar", "Hide or show the sidebar.", _toggle_sidebar, "prefix b")
declare("preview-next", "Preview the next session.", partial(_step_preview, by=1), "sidebar Down", "sidebar j")
declare("preview-previous", "Preview the previous session.", partial(_step_preview, by=-1), "sidebar Up", "sidebar k")
declare(
    "open",
    "Type in the previewed session.",
    lambda console: console.view.go_to(current(console).id),
    "sidebar Enter",
    "sidebar Right",
)
declare("back", "Go back to where you were.", lambda console: console.view.go_back(), "sidebar Escape")


# Scrollback


def _browse(console: Console) -> Pane:
    console.view.go_to(current(console).id)
    if not (pane := console.pane):
        raise Refused("This session's screen is not back yet")
    pane.browsing = True
    pane.changed()
    return pane


def _scroll(console: Console, rows: int = 0, pages: float = 0) -> None:
    pane = _browse(console)
    pane.scroll(rows + int(pages * max(1, pane.rect.rows - 1)))


declare("scrollback", "Scroll back through this session.", _scroll, "prefix [", "sidebar [")
declare("page-up", "Scroll up a page.", partial(_scroll, pages=-1), "scroll PageUp", "scroll b", "prefix PageUp")
declare("page-down", "Scroll down a page.", partial(_scroll, pages=1), "scroll PageDown", "scroll Space")
declare("line-up", "Scroll up a line.", partial(_scroll, rows=-1), "scroll Up", "scroll k")
declare("line-down", "Scroll down a line.", partial(_scroll, rows=1), "scroll Down", "scroll j")
declare("top", "Scroll to the oldest line.", partial(_scroll, rows=-(1 << 30)), "scroll g", "scroll Home")
declare("bottom", "Scroll to the newest line.", partial(_scroll, rows=1 << 30), "scroll G", "scroll End")
declare(
    "older-match", "Find the next older match.", lambda console: _browse(console).next_match(older=True), "scroll n"
)
declare(
    "newer-match", "Find the next newer match.", lambda console: _browse(console).next_match(older=False), "scroll N"
)
declare(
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
    if not (needle := await console.ask(AskText(f"Search {current(console).name}", "Find, from the newest line up"))):
        return
    pane = _browse(console)
    pane.find(needle)
    ours = pane.search
    while pane.search is ours and ours and ours.work():
        await trio.lowlevel.checkpoint()
    pane.next_match(older=True)
    if pane.search and not pane.search.progress[1]:
        console.say(f"No match for {needle!r}", error=True)
