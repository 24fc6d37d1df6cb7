"""Composing the screen: which panes there are and where, and the chrome around them."""

from typing import TYPE_CHECKING, Any

from hub.console import chrome, job_list
from hub.console.display import Layer
from hub.console.footer import footer
from hub.console.geometry import Border, Rect, fits, place
from hub.console.job_page import JobPage, no_jobs
from hub.console.mail import mail_of
from hub.console.pane import Pane
from hub.console.sidebar import Sidebar
from hub.sessions.board import Entry
from hub.settings.declared import SIDEBAR
from hub.ui.dialog import Dialog
from hub.ui.lines import Rows, Span, ansi, click_at, line, width_of

if TYPE_CHECKING:
    from hub.console.console import Console

NARROWEST_SIDEBAR, NARROWEST_STAGE = 16, 20


class Scene:
    def __init__(self, console: "Console") -> None:
        self._console = console
        self.panes: dict[str, Pane] = {}
        self.places: dict[str, Rect] = {}  # Of each session on the stage, its title row included.
        self.borders: list[Border] = []
        self.sidebar = Rect(0, 0, 0, 0)
        self._sessions_top = self._jobs_top = 0
        self.sidebar_wanted = console.settings[SIDEBAR]
        self._chrome: dict[Rect, tuple[Rows, Layer]] = {}
        self._captions: dict[str, str] = {}
        self._revealed: str | None = None
        self._revealed_job: str | None = None

    def close(self) -> None:
        while self.panes:
            self.panes.popitem()[1].close()

    @property
    def layers(self) -> list[Layer]:
        return [
            *(layer for _, layer in self._chrome.values()),
            *(Layer(pane.rect, pane.rows) for pane in self.panes.values()),
        ]

    def click_at(self, x: int, y: int) -> object:
        for rect, (rows, _) in self._chrome.items():
            if rect.holds(x, y):
                return click_at(rows[y - rect.y], x - rect.x)
        return None

    def arrange(self) -> None:
        console, view = self._console, self._console.view
        cols, rows = console.display.size
        self.sidebar = Rect(0, 0, self._sidebar_width(cols), rows - 1)
        stage = Rect(self.sidebar.cols, 0, cols - self.sidebar.cols, rows - 1)
        self.places, self.borders = place(view.root, stage) if view.root else ({}, [])
        if view.focus and self.places and not fits(self.places):
            self.places, self.borders = {view.focus: stage}, []

        before, self.panes, self._chrome = self.panes, {}, {}
        for key, rect in self.places.items():
            self._place_session(console.board.sessions[key], rect, before)
        for pane in before.values():
            pane.close()
        for border in self.borders:
            if not border.stacked:
                self._put(border.rect, [[Span("│", "fg:line")]] * border.rect.rows)
        if view.on_jobs:
            self._put(stage, self._job_page(stage))
        elif not view.focus:
            self._put(stage, chrome.home(console.keys_for, stage.cols, stage.rows))
        self._place_sidebar()
        self._put(Rect(0, rows - 1, cols, 1), [footer(console, cols)])

    def refresh(self) -> None:
        for key, pane in self.panes.items():
            if pane.stale:
                pane.refresh(self._console.theme)
            if self._caption(key) != self._captions.get(key):
                self._place_title(key)

    def scroll_sidebar(self, rows: int) -> None:
        if self._console.view.on_jobs:
            self._jobs_top += rows
        else:
            self._sessions_top += rows

    def floating(self, dialog: Dialog[Any]) -> Layer | None:
        cols, rows = self._console.display.size
        lines = dialog.render(cols, rows - 1)
        if (width := width_of(lines[0])) > cols or len(lines) > rows:
            return None
        rect = Rect((cols - width) // 2, max(0, (rows - 1 - len(lines)) // 3), width, len(lines))
        return Layer(rect, [ansi(row, self._console.theme) for row in lines])

    def _put(self, rect: Rect, rows: Rows) -> None:
        if rect.cols > 0 and rect.rows > 0:
            self._chrome[rect] = rows, Layer(rect, [ansi(row, self._console.theme) for row in rows])

    def _sidebar_width(self, cols: int) -> int:
        view = self._console.view
        anything = view.focus or self._console.call.office.jobs
        if not view.on_jobs and not (anything and (view.in_sidebar or (self.sidebar_wanted and cols >= 60))):
            return 0
        wanted = self._console.board.layout.sidebar_width or (28 if cols >= 120 else 22)
        return min(cols // 2, max(NARROWEST_SIDEBAR, min(wanted, cols - NARROWEST_STAGE)))

    def _place_session(self, entry: Entry, rect: Rect, before: dict[str, Pane]) -> None:
        body = rect._replace(y=rect.y + 1, rows=rect.rows - 1)
        if entry.failed and body.rows > chrome.CARD_ROWS:
            body = body._replace(rows=body.rows - chrome.CARD_ROWS)
            card = chrome.card(entry, lambda name: self._console.keymap.keys(name, "card"), body.cols)
            self._put(body._replace(y=body.y + body.rows, rows=chrome.CARD_ROWS), card)
        if entry.terminal and body.rows > 0 and body.cols > 0:
            kept = entry.id in before and before[entry.id].terminal is entry.terminal
            self.panes[entry.id] = before.pop(entry.id) if kept else Pane(entry.terminal, self._console)
            self.panes[entry.id].move_to(body)
        else:
            note = [Span(f" {entry.status.detail or 'Restoring…'}", "fg:muted")]
            self._put(body, [line(body.cols, [] if y else note) for y in range(body.rows)])
        self._place_title(entry.id)

    def _caption(self, key: str) -> str:
        pane, entry = self.panes.get(key), self._console.board.sessions[key]
        return (pane and (pane.position or pane.title)) or self._console.call.shorten(entry.record.cwd)

    def _place_title(self, key: str) -> None:
        view, rect = self._console.view, self.places[key]
        marker = "" if key != view.focus else "preview" if view.in_sidebar else "zoom" if view.zoomed else "focus"
        self._captions[key] = self._caption(key)
        title = chrome.pane_title(self._console.board.sessions[key], self._captions[key], marker, rect.cols)
        self._put(rect._replace(rows=min(1, rect.rows)), [title])

    def _job_page(self, stage: Rect) -> Rows:
        console, tab = self._console, self._console.jobs
        if not (record := tab.record):
            return no_jobs(console.keys_for, stage.cols, stage.rows)
        return JobPage(tab.office, record, tab.details, console.zone, stage.cols).rows(tab.offers, stage.rows)

    def _place_sidebar(self) -> None:
        console, view, (_, _, width, height) = self._console, self._console.view, self.sidebar
        if not width or height < 1:
            return
        entries = view.entries
        mail = {entry.id: mail_of(console.call.post, entry.id) for entry in entries}
        sidebar = Sidebar(entries, mail, view.focus, console.zone, width, len(console.jobs.wrong), view.on_jobs)
        rows, room = [sidebar.title(), sidebar.tabs()], max(0, height - 2)
        rows += self._job_rows(width, room) if view.on_jobs else self._session_rows(sidebar, room)
        self._put(self.sidebar, (rows + [line(width, [], (), chrome.SURFACE)] * room)[:height])

    def _session_rows(self, sidebar: Sidebar, room: int) -> Rows:
        rows, focused = sidebar.rows(self._console.board.layout.groups, room)
        top = self._sessions_top
        if sidebar.focus != self._revealed:  # Only then, so that the wheel can scroll it out of sight.
            self._revealed, top = sidebar.focus, max(focused + 3 - room, min(top, focused - 2))
        self._sessions_top = top = max(0, min(top, len(rows) - room))
        return [build() for build in rows[top : top + room]]

    def _job_rows(self, width: int, room: int) -> Rows:
        tab, fit = self._console.jobs, max(1, (room - 1) // job_list.ROWS_EACH)
        records, top = tab.records, self._jobs_top
        at = tab.place_in(records)
        if tab.chosen != self._revealed_job:
            self._revealed_job, top = tab.chosen, max(at + 1 - fit, min(top, at))
        self._jobs_top = top = max(0, min(top, len(records) - fit))
        place = Span(f"{at + 1:,}/{len(records):,} " * (len(records) > fit), "fg:muted", "find-job")
        rows = job_list.rows_of(tab.office, records[top : top + fit], tab.chosen, self._console.zone, width)
        return [line(width, [Span(" Report ", "fg:accent", "show-report")], [place], chrome.SURFACE), *rows]
