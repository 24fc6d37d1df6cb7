"""An identity for an agent whose system prompt cannot be added to. It goes as a prompt, ahead of all others, once to
each conversation and again when that has been compacted.
"""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple

from hub.outbox.outbox import Outbox
from hub.outbox.post import Post
from hub.sessions.board import Entry
from hub.store.records import Message
from hub.store.store import Store

UNNAMED = ""  # Many agents name a conversation only once it has had a prompt.
REQUEST = "identity"


class Footing(NamedTuple):
    conversation: str
    since: float  # What it was told before then is lost.


def footing_of(entry: Entry) -> Footing:
    if (emptied := entry.facts.emptied) and emptied[0] == entry.facts.conversation:
        return Footing(UNNAMED, emptied[1])
    if entry.facts.conversation:
        return Footing(entry.facts.conversation, entry.agent.compacted_at if entry.agent else 0)
    return Footing(UNNAMED, 0 if entry.facts.spoken_to else entry.record.launched)


def after_telling(told: Mapping[str, float], footing: Footing, now: float) -> tuple[dict[str, float], bool]:
    """When each conversation was last told, and whether that takes a message now."""
    told, (conversation, since) = dict(told), footing
    if conversation not in told and UNNAMED in told:
        told[conversation] = told.pop(UNNAMED)
    lacks = told.get(conversation, -1) < since
    return told | ({conversation: max(now, since)} if lacks else {}), lacks


def worded(instructions: str) -> str:
    """Within these tags, a hand-off does not take it for the user's goal."""
    return (
        "<roost>\nThe user's standing instructions for this whole conversation follow. They are no task: "
        f"answer only OK for now.\n\n{instructions.replace('</roost>', '</ roost>')}\n</roost>"
    )


async def instruct(post: Post, entry: Entry) -> None:
    """Repeating this adds nothing, also after a kill between its two writes."""
    assert entry.record.identity
    store, document, now = post.services.store, f"instructed {entry.id}", time.time()
    footing, before = footing_of(entry), await store.ask(Store.document, document, dict[str, float]())
    told, lacks = after_telling(before, footing, now)
    queue = post.ledger.of(entry.id)
    on_its_way = any(each.request.startswith(REQUEST) for each in (*queue.due, *queue.in_hand.values()))
    if lacks and not on_its_way:
        message = Message(
            request=f"{REQUEST} {entry.id} {footing.conversation} {footing.since}",
            session=entry.id,
            to=entry.name,
            text=worded(entry.record.identity.text),
            created=now,
            touched=math.inf,  # So that it is never parked or paused, for later prompts to pass it.
            due=now,
            order=0,
            for_agent=True,
            state="queued",
        )
        await post.outbox.ask(Outbox.add, [message])
    if told != before:
        await store.ask(Store.save_document, document, told)
