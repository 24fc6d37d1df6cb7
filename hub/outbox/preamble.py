"""The preamble, which tells an agent where it is. Each conversation gets it once, as is decided when a message goes.

A conversation has had it if its transcript shows that. Some have no transcript and any may lag, so the store also names
the message that was last to carry it. That is written before the message goes, and counts only once it is delivered.
"""

import html

from msgspec import Struct

from harnesses.catalog import is_agent
from hub.outbox.post import Post
from hub.sessions.board import Entry
from hub.sessions.receipts import PREAMBLE_OPENS
from hub.store.records import Message
from hub.store.store import Store

CARRIER = "preamble {}"


class Carrier(Struct, frozen=True):
    conversation: str = ""
    message: str = ""


def preamble_for(name: str) -> str:
    return (
        f"{PREAMBLE_OPENS}, where the user runs coding agents side by side. "
        f'Your name there is "{html.escape(name, quote=False)}". This note needs no answer.</roost>'
    )


async def is_owed(post: Post, entry: Entry) -> bool:
    if not _listens(entry) or (entry.agent and entry.agent.had_preamble):
        return False
    carrier = await post.services.store.ask(Store.document, CARRIER.format(entry.id), Carrier())
    if carrier.conversation != _conversation(entry) or (entry.agent and not entry.facts.spoken_to):
        return True
    message = await post.find(carrier.message)
    return not (message.state == "delivered" and message.attempt and message.attempt.preamble)


async def to_put_before(post: Post, entry: Entry, message: Message) -> str:
    """For a message that is about to go."""
    if not message.preamble or not _listens(entry):
        return ""
    if await is_owed(post, entry):
        carrier = Carrier(_conversation(entry), message.id)
        await post.services.store.ask(Store.save_document, CARRIER.format(entry.id), carrier)
    elif message.preamble == "once":
        return ""
    # A program that takes no pastes would submit each line alone.
    return preamble_for(entry.name) + ("\n\n" if entry.terminal and entry.terminal.takes_pastes else " ")


def _listens(entry: Entry) -> bool:
    return entry.takes_prompts and not (entry.watch and entry.watch.at_prompt)


def _conversation(entry: Entry) -> str:
    """Where it has no id, it is taken to last as long as Roost can resume it, or else as long as its program."""
    if entry.agent and entry.agent.conversation:
        return entry.agent.conversation
    return "unnamed" if is_agent(entry.record.harness) else f"of {entry.terminal and entry.terminal.foreground}"
