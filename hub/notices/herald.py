"""The actor that turns the board's events into notices. Each channel sends in a task of its own, with a deadline."""

import logging
import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import trio

from actors import Actor, Refused, Serve, Wakeup
from hub.notices import desktop, web
from hub.notices.news import notice_of
from hub.notices.pacing import Pacer, Told, bulletin
from hub.sessions.board import Board, Event
from hub.settings.declared import DESKTOP_NOTICES, NOTICES, NTFY, WEBHOOK, ntfy_address
from hub.settings.file import SettingsFile

log = logging.getLogger(__name__)

SEND_WITHIN = 15


class Herald(Actor):
    def __init__(self, board: Board, settings: SettingsFile, env: Mapping[str, str] = os.environ) -> None:
        self._board, self._settings, self._env = board, settings, env
        self._events, self._pacer, self._news = board.events(), Pacer(), Wakeup()
        self._failures: dict[str, str] = {}  # Why each channel's last try failed.

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(self._listen)
            self._tasks.start_soon(self._tell_when_due)
            await serve()

    async def _listen(self) -> None:
        async for event in self._events:
            self._hear(event)

    def _hear(self, event: Event) -> None:
        of_session = event["event"] in ("state", "exited", "closed")
        entry = self._board.sessions.get(event["id"]) if of_session else None
        watched = bool(entry and entry.terminal and entry.terminal.viewers)
        if of_session:
            self._pacer.moved_on(event["id"], watched=watched)
        if notice := notice_of(event, watched=watched, failed=bool(entry and entry.failed)):
            self._pacer.add(notice)
            self._news.set()

    async def _tell_when_due(self) -> None:
        while True:
            with trio.move_on_at(self._pacer.due):
                await self._news.wait()
            if news := self._pacer.take(trio.current_time()):
                await self._tell(news)

    async def _tell(self, news: list[Told]) -> None:
        settings = await trio.to_thread.run_sync(self._settings.read, self._env)
        if not settings[NOTICES]:
            return
        if settings[WEBHOOK]:
            self._tasks.start_soon(self._send, WEBHOOK.name, partial(web.post_webhook, settings[WEBHOOK], news))
        if settings[NTFY]:
            self._tasks.start_soon(self._send, NTFY.name, partial(web.post_ntfy, ntfy_address(settings[NTFY]), news))
        whole, program = bulletin(news, details=True), None
        if settings[DESKTOP_NOTICES]:
            with trio.move_on_after(1):  # PATH may hold a slow mount, and the terminal is waiting.
                program = await trio.to_thread.run_sync(desktop.find_program, self._env, abandon_on_cancel=True)
        if program:
            self._tasks.start_soon(self._send, DESKTOP_NOTICES.name, partial(desktop.show, program, whole, self._env))
        on_desktop = bool(program) and not self._failures.get(DESKTOP_NOTICES.name)
        self._board.changed("notice", **whole._asdict(), desktop=on_desktop)

    async def _send(self, channel: str, send: Callable[[], Awaitable[None]]) -> None:
        failure = f"no answer within {SEND_WITHIN} s"
        try:
            with trio.move_on_after(SEND_WITHIN):
                await send()
                failure = ""
        except Refused as refusal:
            failure = str(refusal)
        except Exception as error:  # A crash would restart the outbox and the consoles. Its text may hold an address.
            failure = type(error).__name__
        if failure and failure != self._failures.get(channel):
            log.warning("%s: a notice was not sent: %s", channel, failure)
        self._failures[channel] = failure
