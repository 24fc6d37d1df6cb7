"""Telling a person of messages that did not go as asked, of usage limits, and of jobs that fail.

The store has the time up to which some console has told of them, so the next one to open knows what nobody has seen.
"""

import time
from collections import Counter
from contextlib import suppress

import trio

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.console.console import Console
from hub.console.wording import counted, without_commands
from hub.jobs.policy import FAILURES
from hub.outbox.messages import TROUBLED
from hub.sessions.board import Event
from hub.store.store import Store
from hub.ui.lines import Span

TOAST_SECONDS = 12
TOLD = "troubles told until"


def news_in(event: Event) -> str:
    """What a person should hear of it, if anything."""
    if event["event"] not in ("held", "message"):
        return ""
    subject, state, detail = f"Message {event['id']} to {event['name']}", event["state"], event["detail"]
    why = f": {without_commands(detail)}" if detail else ""
    if event["event"] == "held":
        return f"{subject} is still held{why}"
    if state in TROUBLED:
        return f"{subject} {'is ' * (state == 'unconfirmed')}{state}{why}"
    return f"{subject} was delivered {detail}" if state == "delivered" and detail else ""  # Which says how late.


def job_news_in(event: Event) -> str:
    if event["event"] == "run" and event["state"] in FAILURES:
        return f"Run {event['id']} of {event['name']} {event['state'].replace('-', ' ')}: {event['detail']}"
    paused_itself = event["event"] == "job" and event["state"] == "paused" and event["detail"]
    return f"Job {event['name']} has paused: {event['detail']}" if paused_itself else ""


class Toasts:
    def __init__(self, console: Console) -> None:
        self._console, self._store = console, console.call.services.store
        self._events, self._told = console.board.events(), Wakeup()
        self._shown: Span | None = None
        self._covered = 0

    async def run(self) -> None:
        async with trio.open_nursery() as tasks:
            with suppress(Refused, NoReply, ActorStopped):
                self._tell_of_missed(await self._store.ask(Store.document, TOLD, 0.0))
            tasks.start_soon(self._record)
            async for event in self._events:
                if news := news_in(event):
                    self._show(news)
                elif (event["event"], event.get("state")) == ("state", "limited"):
                    self._show(f"{event['name']} has hit a usage limit", "continue-elsewhere")
                elif news := job_news_in(event):
                    self._show(without_commands(news), "next-wrong-job")
                elif event["event"] == "clash":
                    self._show(f"{event['name']} and {event['other']} both edited {event['detail']}", "show-diff")

    def _tell_of_missed(self, since: float) -> None:
        queues = self._console.call.post.ledger.queues.values()
        missed = Counter(
            each.state for queue in queues for each in queue.troubled.values() if (each.settled or 0) > since
        )
        if missed:
            states = ", ".join(f"{count:,} {state}" for state, count in missed.items())
            self._show(f"{counted(missed.total(), 'message')} went wrong while you were away: {states}")

    def _show(self, news: str, click: str = "show-outbox") -> None:
        """The newest takes the place of one that is still on show, and counts it."""
        self._covered = self._covered + 1 if self._shown and self._console.note is self._shown else 0
        more = f"(+{self._covered:,}) " * bool(self._covered)
        self._shown = Span(f"▲ {more}{news}", "fg:attention bold", click)
        self._console.show(self._shown, TOAST_SECONDS)
        self._told.set()

    async def _record(self) -> None:
        while True:
            await self._told.wait()
            with suppress(Refused, NoReply, ActorStopped):
                await self._store.ask(Store.save_document, TOLD, time.time())
