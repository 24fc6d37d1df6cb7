"""Emptying an input box for a message, with nothing of a person's lost, and putting their draft back afterwards."""

import time
from collections.abc import Awaitable, Callable

from harnesses.screens import can_stash
from hub.outbox.hands import Hands
from hub.outbox.holds import Hold
from hub.sessions.draft import Draft

EMPTIES_WITHIN = 2
MOST_ROUNDS = 1000

DRAFT = Hold("a draft is in its input box")
STUCK = Hold("a draft is in its input box, and cannot be put aside safely; submit it or clear it")
LEFTOVER = Hold("an unconfirmed prompt is still in its input box; submit it or clear it")


async def clear_leftover(hands: Hands) -> bool:
    """Remove Roost's own unsubmitted paste, whose text is in the outbox. If it was never seen, it may be there too."""
    box = hands.watch.box
    if not (pasted := box.pasted):
        return True
    if box.look() == "ours" or not (box.is_read or pasted.seen):
        if pasted.cleared:
            return False
        pasted.cleared = True
        hands.press(*_clearing(hands, pasted.text))
        if not await hands.until(lambda: not hands.watch.terminal.unread and box.look() == "empty", EMPTIES_WITHIN):
            return False
    box.paste_is_gone()
    return True


async def put_aside(hands: Hands, save: Callable[[str], Awaitable[bool]], *, forced: bool) -> bool:
    """`save` stores the text, and says whether keys may still be pressed."""
    box = hands.watch.box
    if box.stuck_since == box.last_key:
        return False
    unseen = box.draft.text if forced and box.draft.exact and not box.is_read else None
    if text := box.exact_draft() or unseen:
        if not await save(text):
            await save("")
            return False
        is_gone = box.is_as_before()
        hands.press(*(_clearing(hands, text) if box.is_read else (["BSpace"], len(text))))
    elif box.is_read and box.rules.stash and can_stash(box.rules, hands.watch.terminal.screen.glance()):
        is_gone = box.is_as_before()
        hands.press(box.rules.stash)
    else:
        return False
    if await hands.until(lambda: not hands.watch.terminal.unread and is_gone(), EMPTIES_WITHIN):
        box.put_aside()
        return True
    if text and box.exact_draft() == text:  # It is all still there.
        await save("")
    box.stuck_since = box.last_key  # Those keys are not tried again until the person has been back.
    return False


async def put_back(hands: Hands, text: str) -> None:
    hands.watch.box.put_back(Draft(text))
    await hands.paste(text)


def forgotten_in(hands: Hands, patience: float) -> float:
    return hands.watch.box.last_key + patience - time.monotonic()


def _clearing(hands: Hands, text: str) -> tuple[tuple[str, ...], int]:
    """The keys, and how often: once for each row that the text can take up."""
    if hands.watch.at_prompt:
        return ("C-c",), 1
    width = max(hands.watch.terminal.size.cols // 2 - 4, 4)
    rows = sum(len(line) // width + 1 for line in text.split("\n", MOST_ROUNDS))
    return hands.watch.box.rules.clear, min(rows, MOST_ROUNDS)
