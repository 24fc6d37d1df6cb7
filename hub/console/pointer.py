"""The mouse: clicks on the chrome, dragging borders, selecting text, and whatever a program has asked to get."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from hub.console import running
from hub.console.chrome import Goto
from hub.console.console import Console
from hub.console.geometry import Border
from hub.console.job_list import ShowJob
from hub.console.job_page import ShowRun
from hub.console.pane import Pane
from hub.sessions.layout import with_shares
from hub.terminal.encode import WHEEL_AS_ARROWS, encode_key, encode_mouse
from hub.terminal.history import around
from hub.terminal.keys import ALT, LEFT, SHIFT, WHEEL_DOWN, WHEEL_UP, Key, Mouse

WHEEL_ROWS = 3
DOUBLE_CLICK = 0.4


class Pointer:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._drag: Callable[[Mouse], Awaitable[None]] | None = None  # It gets every event until the release.
        self._last_click, self._clicks = (0.0, 0, 0), 0

    async def handle(self, mouse: Mouse) -> None:
        console = self._console
        if (drag := self._drag) and mouse.action != "press":
            self._drag = None if mouse.action == "release" else drag
            await drag(mouse)
            return
        if mouse.action == "press" and console.resizing:  # The release was lost.
            self._drag, console.resizing = None, False
        under = next((key for key, rect in console.scene.places.items() if rect.holds(mouse.x, mouse.y)), None)
        pane = console.scene.panes.get(under or "")
        pane = pane if pane and pane.rect.holds(mouse.x, mouse.y) else None
        if console.dialog:
            self._in_dialog(mouse)
        elif mouse.action == "press" and mouse.button in (WHEEL_UP, WHEEL_DOWN):
            self._wheel(mouse, pane)
        elif mouse.action == "press":
            self._press(mouse, under, pane)
        elif pane and _gets_mouse(pane, mouse):
            await self._forward(pane, mouse)

    def _in_dialog(self, mouse: Mouse) -> None:
        console, layer = self._console, self._console.dialog_layer
        if mouse.action != "press" or not layer:
            return
        if mouse.button in (WHEEL_UP, WHEEL_DOWN):
            console.in_dialog(lambda dialog: dialog.wheel(-1 if mouse.button == WHEEL_UP else 1))
        elif layer.rect.holds(mouse.x, mouse.y):
            console.in_dialog(lambda dialog: dialog.click(mouse.x - layer.rect.x, mouse.y - layer.rect.y))
        elif mouse.y == console.display.size.rows - 1:
            if console.dialog and (name := console.scene.click_at(mouse.x, mouse.y)) in console.dialog.commands:
                running.start(console, str(name))
        elif console.dialog and not console.dialog.holds_work:
            console.in_dialog(lambda dialog: dialog.close())
        console.changed()

    def _wheel(self, mouse: Mouse, pane: Pane | None) -> None:
        console, rows = self._console, -WHEEL_ROWS if mouse.button == WHEEL_UP else WHEEL_ROWS
        if console.scene.sidebar.holds(mouse.x, mouse.y):
            console.scene.scroll_sidebar(rows)
            console.changed()
        elif pane and _gets_mouse(pane, mouse):
            console.send(pane, _encoded(pane, mouse))
        elif pane and pane.emulator.on_alternate_screen and pane.emulator.mode(WHEEL_AS_ARROWS):
            console.send(pane, encode_key(pane.emulator, Key("Up" if rows < 0 else "Down")) * WHEEL_ROWS)
        elif pane:
            pane.scroll(rows)

    def _press(self, mouse: Mouse, under: str | None, pane: Pane | None) -> None:
        console, scene = self._console, self._console.scene
        clicked = scene.click_at(mouse.x, mouse.y) if mouse.button == LEFT else None
        border = next((each for each in scene.borders if each.rect.holds(mouse.x, mouse.y)), None)
        console.prefixed = False
        console.changed()
        if under:
            console.view.go_to(under)
        if isinstance(clicked, str):
            running.start(console, clicked)
        elif border:
            self._drag = partial(self._move_border, border)
        elif scene.sidebar.holds(mouse.x, mouse.y) and mouse.x == scene.sidebar.cols - 1:
            self._drag = self._size_sidebar
        elif isinstance(clicked, ShowJob):
            console.show_job(clicked.job)
        elif isinstance(clicked, ShowRun):
            running.start(console, "job-runs", clicked.run)
        elif isinstance(clicked, Goto):
            console.view.go_to(clicked.session)
            if clicked.then:
                running.start(console, clicked.then)
        elif pane and _gets_mouse(pane, mouse):
            console.send(pane, _encoded(pane, mouse))
            self._drag = partial(self._forward, pane)
        elif pane and mouse.button == LEFT:
            self._begin_selection(pane, mouse)

    async def _forward(self, pane: Pane, mouse: Mouse) -> None:
        self._console.send(pane, _encoded(pane, mouse))

    # Programs are resized once, on the release: each resize makes an agent draw its whole conversation again.

    async def _move_border(self, border: Border, mouse: Mouse) -> None:
        console = self._console
        console.resizing = mouse.action != "release"
        shares = border.moved(mouse.y - border.rect.y if border.stacked else mouse.x - border.rect.x)
        await console.rearrange(partial(with_shares, session=console.view.focus or "", path=border.path, shares=shares))

    async def _size_sidebar(self, mouse: Mouse) -> None:
        self._console.resizing = mouse.action != "release"
        await self._console.rearrange(partial(replace, sidebar_width=mouse.x + 1))

    def _begin_selection(self, pane: Pane, mouse: Mouse) -> None:
        when, *where = self._last_click
        again = time.monotonic() - when < DOUBLE_CLICK and where == [mouse.x, mouse.y]
        self._last_click, self._clicks = (time.monotonic(), mouse.x, mouse.y), self._clicks % 3 + 1 if again else 1
        point = pane.point_at(mouse.x, mouse.y)
        pane.select(around(pane.emulator, point, "word" if self._clicks == 2 else "line") if self._clicks > 1 else None)
        self._drag = partial(self._extend_selection, pane, mouse)

    async def _extend_selection(self, pane: Pane, pressed: Mouse, mouse: Mouse) -> None:
        console = self._console
        if pane not in console.scene.panes.values():
            return
        if (mouse.x, mouse.y) != (pressed.x, pressed.y) or (pane.selection and self._clicks == 1):
            anchor = pane.selection[0] if pane.selection else pane.point_at(pressed.x, pressed.y)
            if mouse.action == "move" and not 0 <= mouse.y - pane.rect.y < pane.rect.rows:
                pane.scroll(-1 if mouse.y < pane.rect.y else 1)
            pane.select((anchor, pane.point_at(mouse.x, mouse.y)))
        if mouse.action == "release" and (text := pane.selected_text).strip():
            console.copy(text)
            console.copied_at = time.monotonic()
            console.say(f"Copied {len(text):,} characters")


def _gets_mouse(pane: Pane, mouse: Mouse) -> bool:
    """Shift or Alt takes the mouse back from a program, to select."""
    running_program = pane.terminal.master is not None
    return running_program and pane.emulator.wants_mouse and not pane.position and not mouse.mods & (SHIFT | ALT)


def _encoded(pane: Pane, mouse: Mouse) -> bytes:
    return encode_mouse(pane.emulator, mouse._replace(x=mouse.x - pane.rect.x, y=mouse.y - pane.rect.y))
