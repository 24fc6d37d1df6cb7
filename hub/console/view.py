"""What one console is looking at, and how that follows the hub's changes. It neither draws nor reads keys."""

from hub.console.chrome import by_project
from hub.sessions.board import Board, Entry
from hub.sessions.layout import Group, Node, group_of, members


class View:
    def __init__(self, board: Board, focus: str | None, *, zoomed: bool, on_jobs: bool = False) -> None:
        self._board = board
        self.zoomed = zoomed
        self.on_jobs = on_jobs  # The automation tab has the keyboard and the stage, and `focus` is where to go back to.
        self.in_sidebar = False  # The sidebar has the keyboard, and `focus` is only a preview.
        self.stranded = False  # Its session went and left it in the sidebar, perhaps in the middle of a word.
        self._left_from: str | None = None
        self._beside: list[str] = []
        self._watching = False  # A run, whose viewer leads back to the automation tab.
        entries = self.entries
        self.focus = focus if self._on_show(focus) else entries[-1].id if entries else None
        self.follow()

    @property
    def entries(self) -> list[Entry]:
        """In the sidebar's order."""
        on_show = (entry for entry in self._board.sessions.values() if entry.on_show)
        return [entry for project in by_project(on_show).values() for entry in project]

    @property
    def entry(self) -> Entry | None:
        return None if self.on_jobs else self._board.sessions.get(self.focus or "")

    @property
    def group(self) -> Group | None:
        return group_of(self._board.layout, self.focus) if self.focus else None

    @property
    def root(self) -> Node | None:
        if self.on_jobs:
            return None
        return self.focus if self.zoomed or not self.group else self.group.root

    def _on_show(self, key: str | None) -> bool:
        return key in self._board.sessions and self._board.sessions[key].on_show

    def follow(self) -> None:
        """If the focused session has gone, move to one beside it, or to the sidebar: keys must reach no stranger."""
        if not self._on_show(self.focus):
            self.zoomed = False
            self.focus = next(filter(self._on_show, self._beside), None)
            if not self.focus:
                self.on_jobs |= self._watching and not self.in_sidebar
                self.stranded |= bool(self._beside) and not self.in_sidebar
                self.in_sidebar, self.focus = True, next((entry.id for entry in reversed(self.entries)), None)
        together = members(self.group.root) if self.group else []
        at = together.index(self.focus) if self.focus in together else 0
        self._beside = sorted(together, key=lambda key: abs(together.index(key) - at))
        self.zoomed &= len(together) > 1
        self._watching = bool(self.entry and self.entry.record.viewing)

    def go_to(self, key: str, *, preview: bool = False) -> None:
        if preview and not self.in_sidebar:
            self._left_from = self.focus
        self.zoomed &= key == self.focus
        self.focus, self.in_sidebar, self.on_jobs = key, preview, False
        self.follow()

    def go_back(self) -> None:
        if key := self._left_from if self._on_show(self._left_from) else self.focus:
            self.go_to(key)

    def step(self, among: list[str], by: int, *, preview: bool = False) -> None:
        if among:
            at = among.index(self.focus) if self.focus in among else -by
            self.go_to(among[(at + by) % len(among)], preview=preview)

    def views(self) -> list[str]:
        """A session from each group, and each one that is alone."""
        firsts: dict[Node, str] = {}
        for entry in self.entries:
            root = group_of(self._board.layout, entry.id).root
            if root not in firsts or entry.id == self.focus:
                firsts[root] = entry.id
        return list(firsts.values())
