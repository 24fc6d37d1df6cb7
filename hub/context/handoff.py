"""Making a hand-off from a source. No model is asked, so it works when the source is out of quota."""

import os
import secrets
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio

from actors import Refused
from hub.context.choosing import Choice, Scope, on_screen
from hub.context.packing import Pack, Piece
from hub.context.quoting import SECTIONS, clipped, framed, tokens
from hub.context.repository import Repository, repository_of
from hub.context.sources import Mark, Notebook, Screenful, Source
from hub.masking import MASK, Masker, secrets_in
from hub.sessions.following import make_way
from hub.store.records import Received
from hub.text import plain_lines

FILE = "conversation"
PARTS = (*SECTIONS, FILE)
LONGEST_GOAL = 20_000
SMALLEST_ROOM = 30
# Of the room, for files, errors and the like, if the user's own words cannot all be kept anyway, or if they are so many
# that most must be about steps long past.
ESSENTIAL_SHARE, MANY_PROMPTS = 0.4, 100
_LONGEST_LEFT_OUT = "999 of 9999 instructions; " * 5 + "parts of 999 others"


@dataclass(frozen=True)
class Wishes:
    budget: int
    goal_is_extra: bool = False  # A budget that nobody chose makes room for the goal.
    note: str = ""
    turns: Collection[int] | None = None
    without: Collection[str] = ()
    masked: bool = True


@dataclass(frozen=True)
class Handoff:
    source: Source
    material: str
    left_out: str = ""
    follows: str = ""  # The message of the hand-off that it only adds to.
    mark: Mark | None = None  # None if it does not cover all up to some place.

    @property
    def only_new(self) -> bool:
        return bool(self.follows)

    @property
    def secrets(self) -> int:
        return self.material.count(MASK)

    def text(self, file: str, note: str) -> str:
        facts = self.material, self.source.origin
        return plain_lines(framed(*facts, only_new=self.only_new, left_out=self.left_out, file=file, note=note))


def masker(source: Source, wishes: Wishes) -> Masker:
    return Masker(secrets_in(source.env), wishes.masked)


async def make(source: Source, wishes: Wishes, file: str, before: Received | None) -> Handoff:
    """`file` is where the whole of it will be, and `before` what the target has had."""
    frame = Handoff(source, "", _LONGEST_LEFT_OUT, _message(before)).text(file, wishes.note)

    def fitted(build: Callable[[Pack], Handoff]) -> Handoff:
        """Masking and quoting come last, and can make a text longer."""
        room = wishes.budget - tokens(frame)
        while True:
            made = build(pack := Pack(room, wishes.without, masker(source, wishes)))
            if (over := tokens(made.text(file, wishes.note)) - wishes.budget - pack.extra) <= 0:
                return made
            room -= over + pack.room

    if isinstance(content := source.content, Screenful):
        return await trio.to_thread.run_sync(fitted, partial(_from_screen, source, content, wishes, before))
    repository = None
    if "repository" not in wishes.without:
        since = before.at if before else 0
        repository = await repository_of(source.origin.folder, source.env, content.notes.began, since)
    async with content.in_use:
        return await trio.to_thread.run_sync(fitted, partial(_from_notes, source, content, repository, wishes, before))


def _from_notes(
    source: Source, book: Notebook, repository: Repository | None, wishes: Wishes, before: Received | None, pack: Pack
) -> Handoff:
    scope = Scope(before.mark[0] if before else 0, wishes.turns)
    choice = Choice(book.notes, scope, source.origin.folder, repository)
    if choice.is_empty:
        raise _nothing(source, before)
    if wishes.turns and not any(1 <= turn <= book.notes.turn for turn in wishes.turns):
        raise Refused(f"{source.origin.title} has only the turns 1 to {book.notes.turn}")
    goal = choice.goal.text if choice.goal and "goal" not in wishes.without else ""
    needed = min(tokens(goal.replace("\n", "\n  ")), LONGEST_GOAL) + SMALLEST_ROOM
    pack.extra = needed if wishes.goal_is_extra else 0
    pack.room += pack.extra
    if pack.room < needed or (goal and not pack.add(Piece("goal", 0, goal, LONGEST_GOAL))):
        raise _too_small(wishes, needed - pack.room, "the goal")
    for_words = int(pack.room * (1 - ESSENTIAL_SHARE))
    too_much = for_words if choice.totals["instructions"] > MANY_PROMPTS else pack.room
    if "instructions" not in wishes.without and choice.size_of_instructions > too_much:
        pack.fill(choice.essentials(), spare=for_words)
    for pieces in (*choice.instructions(lambda: pack.room), choice.essentials(), *choice.the_rest()):
        pack.fill(pieces)
    if not pack.counts.total():
        raise Refused("with those parts left out, there is nothing to hand over")
    totals = {name: total for name, total in choice.totals.items() if name not in wishes.without}
    mark = (book.notes.count,) if wishes.turns is None else None
    return Handoff(source, pack.text, _left_out(pack, totals), _message(before), mark)


def _from_screen(source: Source, screen: Screenful, wishes: Wishes, before: Received | None, pack: Pack) -> Handoff:
    new = screen.after(before.mark) if before else None
    if not (blocks := [block for block in (screen.blocks if new is None else new) if block.strip()]):
        raise _nothing(source, before)
    if wishes.turns:
        raise Refused(f"{source.origin.title} has no transcript, and so no turns to choose")
    if pack.room < SMALLEST_ROOM:
        raise _too_small(wishes, SMALLEST_ROOM - pack.room, "anything")
    follows = "" if new is None else _message(before)
    if len(screen.blocks) > 1:
        pack.fill(on_screen(blocks, pack.room))
        left_out = _left_out(pack, {"screen": len(blocks)}).replace("screen", "commands")
        return Handoff(source, pack.text, left_out, follows, screen.mark)
    lines = masker(source, wishes)(blocks[0]).split("\n")
    kept = _last_lines(lines, pack.room)
    pack.room -= tokens("\n".join(kept))
    left_out = f"the first {len(lines) - len(kept)} lines" if len(kept) < len(lines) else ""
    return Handoff(source, "\n".join(kept), left_out, follows, screen.mark)


def _message(before: Received | None) -> str:
    return before.message if before else ""


def _last_lines(lines: Sequence[str], room: int) -> Sequence[str]:
    for count, line in enumerate(reversed(lines)):
        if (room := room - tokens(f"{line}\n")) < 0:
            return lines[-count:] if count else [clipped(line, room + tokens(line) - 1)]
    return lines


def _left_out(pack: Pack, totals: dict[str, int]) -> str:
    counts = pack.counts
    missing = [f"{total - counts[name]} of {total} {name}" for name, total in totals.items() if total > counts[name]]
    return "; ".join([*missing, *([f"parts of {pack.shortened} items"] if pack.shortened else [])])


def _nothing(source: Source, before: Received | None) -> Refused:
    if before:
        return Refused(f"{source.origin.title} has nothing new since the last transfer; --again sends it all")
    return Refused(f"{source.origin.title} is empty: there is nothing to hand over yet")


def _too_small(wishes: Wishes, lacking: int, what: str) -> Refused:
    enough = wishes.budget + max(lacking, SMALLEST_ROOM)
    return Refused(f"a budget of {wishes.budget} tokens is too small for {what}; give it at least {enough}")


async def write_whole(source: Source, wishes: Wishes, files: Sequence[Path]) -> None:
    """An agent that is reading the last version goes on seeing all of that."""
    mask, pages = masker(source, wishes), source.content.pages()
    drafts = [file.with_name(f".{secrets.token_hex(4)}") for file in files]

    def write_page() -> bool:
        page = next(pages, None)
        data = mask(page or "").encode(errors="replace")
        for draft in drafts:
            draft.parent.mkdir(0o700, parents=True, exist_ok=True)
            with draft.open("ab") as written:
                written.write(data)
        return page is not None

    try:
        while await trio.to_thread.run_sync(write_page):
            await make_way()
        for draft, file in zip(drafts, files, strict=True):
            await trio.to_thread.run_sync(os.replace, draft, file)
    except OSError as error:
        raise Refused(f"cannot write {files[0]}: {error.strerror}") from None
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()
