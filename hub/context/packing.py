"""Fitting the pieces of a hand-off into a budget, the most important first."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from hub.context.quoting import SECTIONS, clipped, item, tokens
from hub.masking import Masker

MOST_MISSES = 40  # In a row. By then the room that is left is too small to matter.
MARGIN = 200  # Tokens that are masked beyond a cut, which may part a secret from its name.


class Piece(NamedTuple):
    """A later piece in the same place takes the earlier one's, so a short form can be offered before the whole."""

    section: str
    place: float  # Within its section.
    text: str
    most: int | None = None  # Tokens that it is clipped to.
    part: bool = False  # It is only some of what it stands for.


class Packed(NamedTuple):
    line: str
    size: int
    whole: bool


class Pack:
    def __init__(self, room: int, without: Collection[str], mask: Masker) -> None:
        self.room, self._without, self._mask = room, without, mask
        self.extra = 0  # Of its room, what is beyond the budget.
        self._sections: dict[str, dict[float, Packed]] = {name: {} for name in SECTIONS}
        self._items: dict[str, str] = {}  # A huge text may be offered many times.

    def add(self, piece: Piece, spare: int = 0) -> bool:
        """Unless that would leave less than `spare`. It is false only if there was no room."""
        packed = self._sections[piece.section]
        before = packed.get(piece.place)
        if piece.section in self._without or (before and before.whole):
            return True
        heading = 0 if packed else tokens(f"## {SECTIONS[piece.section]}\n\n")
        room = self.room - spare - heading + (before.size if before else 0)
        if piece.text not in self._items:
            self._items[piece.text] = item(self._mask.before_cutting(piece.text))
        whole = self._items[piece.text]
        line = clipped(whole, piece.most) if piece.most else whole
        # Masking is slow, so only what will be kept is masked.
        if piece.most and line is not whole and tokens(line) <= room:
            line = clipped(self._mask(clipped(whole, piece.most + MARGIN)), piece.most)
        if (size := tokens(line + "\n")) > room:
            return False
        if not before or size >= before.size or (line is whole and not piece.part):
            packed[piece.place] = Packed(line, size, line is whole and not piece.part)
            self.room = room - size + spare
        return True

    def fill(self, pieces: Iterable[Piece], spare: int = 0) -> None:
        misses = 0
        for piece in pieces:
            misses = 0 if self.add(piece, spare) else misses + 1
            if misses > MOST_MISSES:
                return

    @property
    def counts(self) -> Counter[str]:
        return Counter({name: len(packed) for name, packed in self._sections.items()})

    @property
    def shortened(self) -> int:
        return sum(not each.whole for packed in self._sections.values() for each in packed.values())

    @property
    def text(self) -> str:
        sections = (
            "\n".join([f"## {SECTIONS[name]}", *(packed[place].line for place in sorted(packed))])
            for name, packed in self._sections.items()
            if packed
        )
        return self._mask("\n\n".join(sections))
