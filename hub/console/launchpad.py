"""What stands under the new-session dialog's Mission: the project's recent ones, and what its agents are doing."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from actors import Refused
from hub.commands import launchpad
from hub.commands.call import Call
from hub.console.wording import clock
from hub.context.missions import Doing, Mission, last_at_work
from hub.ui.lines import Rows, Span, cut, line, wrapped
from hub.ui.prompts import Choice, best_matches

STOPPED_ROWS, FRAME_ROWS = 2, 4  # The frame is those and two headings.
FEWEST_LISTED, MOST_LISTED = 5, 10  # Missions and agents together.


class Launchpad:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._folder: str | None = None  # The one that these are of.
        self._missions: list[Choice[Mission]] = []
        self._others: list[Doing] | None = None
        self._stopped: dict[str, str] = {}  # By session.
        self._query, self.at = "", -1
        self.taken: Mission | None = None

    @property
    def matching(self) -> list[Mission]:
        return [each.value for each in best_matches(self._missions, "" if self.taken else self._query)]

    @property
    def highlighted(self) -> Mission | None:
        return next(iter(self.matching[self.at :]), None) if self.at >= 0 else None

    def typed(self, text: str) -> None:
        """A title that is changed is a new mission's."""
        self._query, self.at = text, -1
        if self.taken and self.taken.title != text:
            self.taken = None

    def move(self, by: int) -> bool:
        """False if the key is the form's, to go to another field."""
        if moved := bool(self.matching) and self.at + by >= -1:
            self.at = min(self.at + by, len(self.matching) - 1)
        return moved

    async def load(self, folder: str, changed: Callable[[], None]) -> None:
        """Whatever is missing, the most useful first."""
        with suppress(Refused):
            if folder != self._folder:
                self._folder, self._missions, self._others, self.at = None, [], None, -1
                found = await launchpad.recent_missions(self._call, folder)
                self._folder, self._missions = folder, [Choice(each, each.title, each.entry.name) for each in found]
                changed()
            self._others = await launchpad.others_in(self._call, folder)
            changed()
            if (mission := self.highlighted or self.taken) and mission.entry.id not in self._stopped:
                self._stopped[mission.entry.id] = await launchpad.where_it_stopped(self._call, mission)
                changed()

    def rows(self, cols: int, room: int, pick: Callable[[Mission], None]) -> Rows:
        listed = max(FEWEST_LISTED, min(room - FRAME_ROWS, MOST_LISTED))
        others = min(listed // 2, len(self._others or ()))
        missions = self._mission_rows(cols, listed - others, pick)
        return [*missions, *self._stopped_rows(cols), *self._other_rows(cols, others)]

    def _mission_rows(self, cols: int, most: int, pick: Callable[[Mission], None]) -> Rows:
        found, height = self.matching, min(most, len(self._missions))
        if not height:
            return [[Span("This project has no earlier missions." if self._folder else "Looking…", "fg:muted")]]
        top = max(0, min(self.at - height // 2, len(found) - height))
        rows = [_heading(cols, "Recent", f"{len(found)} in all" * (len(found) > height))]
        for index, mission in enumerate(found[top : top + height], top):
            entry, here = mission.entry, index == self.at
            when = entry.status.state if entry.running else clock(last_at_work(entry), self._call.zone())
            marker = Span("▸ " if here else "✓ " if mission is self.taken else "  ", "fg:accent")
            note = Span(f" {entry.harness} · {when} ", "fg:muted nobold")
            row = line(cols, [marker, Span(mission.title)], [note], "bg:selected bold" * here)
            rows.append([span._replace(click=partial(pick, mission)) for span in row])
        return rows + [[]] * (height + 1 - len(rows))

    def _stopped_rows(self, cols: int) -> Rows:
        """They keep their height, so that nothing jumps while the list is browsed."""
        mission, rows = self.highlighted or self.taken, list[list[Span]]()
        if mission:
            text = f"{mission.entry.name} left off: {self._stopped.get(mission.entry.id, '…') or 'nothing was said'}"
            rows = [[Span(row, "fg:muted")] for row in wrapped(text, cols, STOPPED_ROWS)]
        return rows + [[]] * (STOPPED_ROWS * bool(self._missions) - len(rows))

    def _other_rows(self, cols: int, most: int) -> Rows:
        if not self._others:
            return [[Span("No other agent is at work here.", "fg:muted")]] * (self._others is not None)
        hidden = len(self._others) - most
        return [_heading(cols, "Here now", f"and {hidden} more" * (hidden > 0))] + [
            cut([Span(f"  {each.name} "), Span(f"{each.state} · {each.summary}", "fg:muted")], cols)
            for each in self._others[:most]
        ]


def _heading(cols: int, title: str, count: str) -> list[Span]:
    return line(cols, [Span(title, "fg:accent")], [Span(f"{count} ", "fg:muted")])
