"""The sidebar, as rows of spans. A session has up to three rows, as many as leave room for all the others."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from harnesses.catalog import COMMAND
from hub.console import wording
from hub.console.chrome import LOOKS, SURFACE, Goto, by_project, group_title
from hub.console.mail import Mail
from hub.sessions.board import Entry
from hub.sessions.layout import Group, members
from hub.sessions.status import NEEDS_A_PERSON
from hub.ui.lines import Span, line, width_of

SHORTEST_NAME = 8  # The state's word makes way for this much of a name. Its symbol stays.
NEARLY_FULL = 0.8

_Part = Callable[[Entry], tuple[list[Span], list[Span]]]


def needs_a_person(entry: Entry, mail: Mail) -> bool:
    return entry.status.state in NEEDS_A_PERSON or bool(mail.troubled or mail.stuck)


class Sidebar(NamedTuple):
    entries: Sequence[Entry]
    mail: Mapping[str, Mail]
    focus: str | None
    zone: tzinfo
    width: int
    wrong_jobs: int = 0
    on_jobs: bool = False

    def title(self) -> list[Span]:
        waiting = sum(needs_a_person(entry, self.mail[entry.id]) for entry in self.entries)
        queued = sum(mail.waiting for mail in self.mail.values())
        right = [
            Span(f"▲ {waiting} " * bool(waiting), "fg:attention bold", "next-waiting"),
            Span(f"✗ {wording.short(self.wrong_jobs)} " * bool(self.wrong_jobs), "fg:error bold", "next-wrong-job"),
            Span(f"≡{wording.short(queued)}" * bool(queued and self.width >= 22), "fg:muted", "show-outbox"),
            Span(" + ", "fg:accent bold", "new-job" if self.on_jobs else "new-session"),
        ]
        return line(self.width, [Span(" ◆ ", "fg:accent"), Span("Roost", "bold")], right, SURFACE)

    def tabs(self) -> list[Span]:
        def tab(text: str, command: str, colour: str, *, shown: bool) -> Span:
            return Span(f" {text} ", "fg:accent bg:selected bold" if shown else f"fg:{colour}", command)

        name = "Automation" if self.width >= 22 else "Auto"
        sessions = tab("Sessions", "show-sessions", "muted", shown=not self.on_jobs)
        jobs = tab(name, "show-jobs", "error" if self.wrong_jobs else "muted", shown=self.on_jobs)
        return line(self.width, [sessions, jobs], (), SURFACE)

    def rows(self, groups: Sequence[Group], height: int) -> tuple[list[Callable[[], list[Span]]], int]:
        """Rows to be built only if they are in sight, and the index of the focused one."""
        projects = by_project(self.entries)
        groups = [group for group in groups if group_title(group, self.entries)]
        room = height - 2 * len(projects) - len(groups) - 2 * bool(groups)
        parts = {entry.id: self._parts(entry) for entry in self.entries}
        each = next((most for most in (3, 2) if sum(len(own[:most]) for own in parts.values()) <= room), 1)
        rows: list[Callable[[], list[Span]]] = []
        focused = 0
        for project, sessions in projects.items():
            rows += self._heading(os.path.basename(project) or project)
            for entry in sessions:
                focused = len(rows) if entry.id == self.focus else focused
                own = parts[entry.id]
                if entry.id != self.focus:
                    own = own[: max(each, 2 * (entry.status.state in NEEDS_A_PERSON))]
                    if len(own) == 2 and len(parts[entry.id]) == 3 and not self._news(entry):
                        own = parts[entry.id][::2]  # Its gauge says more than its harness's name.
                rows += [partial(self._session_row, entry, part) for part in own]
        if groups:
            rows += [*self._heading("Groups"), *(partial(self._group_row, group) for group in groups)]
        return rows, focused

    def _heading(self, text: str) -> list[Callable[[], list[Span]]]:
        return [partial(line, self.width, left, (), SURFACE) for left in ([], [Span(f" {text}", "fg:muted bold")])]

    def _group_row(self, group: Group) -> list[Span]:
        keys = members(group.root)
        left = [
            Span(" ◫ ", "fg:accent" if self.focus in keys else "fg:muted"),
            Span(group_title(group, self.entries), "bold" * (self.focus in keys)),
        ]
        row = line(self.width, left, [Span(f" {len(keys)} ", "fg:muted")], SURFACE)
        return [span._replace(click=Goto(keys[0])) for span in row]

    # A session's rows, each as what goes on its left and on its right

    def _parts(self, entry: Entry) -> Sequence[_Part]:
        return [self._name, self._doing, self._gauge][: 2 + any(each is not None for each in entry.gauge)]

    def _session_row(self, entry: Entry, part: _Part) -> list[Span]:
        left, right = part(entry)
        gutter = Span("▌", f"fg:{LOOKS[entry.status.state][1]}")
        ground = f"{SURFACE} {'bg:selected' * (entry.id == self.focus)}"
        row = line(self.width, [gutter, *left], [*right, Span(" ")], ground)
        return [span._replace(click=span.click or Goto(entry.id)) for span in row]

    def _name(self, entry: Entry) -> tuple[list[Span], list[Span]]:
        (symbol, colour), mail = LOOKS[entry.status.state], self.mail[entry.id]
        name = Span(entry.name, "bold" * (entry.id == self.focus or entry.record.unseen))
        to_queue = Goto(entry.id, "show-queue")
        marks = [
            Span(f" !{wording.short(mail.troubled)}" * bool(mail.troubled), "fg:error bold", to_queue),
            Span(
                f" {'▲' if mail.stuck else '‖' if mail.hold else '≡'}{wording.short(mail.waiting)}"
                * bool(mail.waiting),
                "fg:attention bold" if mail.stuck else "fg:accent bold" if mail.hold else "fg:muted",
                to_queue,
            ),
            Span(" ✦" * entry.record.unseen, "fg:accent"),
        ]
        state = Span(f" {'log' if entry.record.viewing and entry.running else entry.status.state}", f"fg:{colour}")
        fits = 4 + min(width_of([name]), SHORTEST_NAME) + width_of([*marks, state]) <= self.width
        return [Span(f"{symbol} ", f"fg:{colour}"), name], [*marks, *[state] * fits]

    def _news(self, entry: Entry) -> str:
        status = entry.status
        if status.state == "limited" and status.resets:
            return f"resets {wording.clock(status.resets, self.zone)}"
        return status.detail

    def _doing(self, entry: Entry) -> tuple[list[Span], list[Span]]:
        record = entry.record
        kind = " ".join(record.arguments)[:200] if entry.harness == COMMAND else entry.harness
        kind = f"run {record.viewing}" if record.viewing else kind
        model = None if len(self._parts(entry)) == 3 else record.model
        what = self._news(entry) or " ".join(filter(None, (kind, model, "yolo" * entry.yolo)))
        urgent = entry.status.state in NEEDS_A_PERSON
        return [Span(f"  {what}", f"fg:{LOOKS[entry.status.state][1]}" if urgent else "fg:muted")], []

    def _gauge(self, entry: Entry) -> tuple[list[Span], list[Span]]:
        gauge = entry.gauge
        full = bool(gauge.window and (gauge.context or 0) >= NEARLY_FULL * gauge.window)
        amounts = (
            (wording.context_use(gauge), "fg:attention" if full else "fg:muted"),
            (wording.cost(gauge), "fg:muted"),
        )
        right = [Span(f" {text}", style) for text, style in amounts if text]
        model = wording.short_model(gauge.model or entry.record.model or "", entry.harness)
        return [Span(f"  {model}" * (self.width - width_of(right) >= 8), "fg:muted")], right
