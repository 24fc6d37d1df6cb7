"""The actor that turns the board's events into notices. Each channel sends in a task of its own, with a deadline."""

import logging
import math
import os
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import partial

import trio

from actors import Actor, Refused, Serve
from hub.notices import desktop, web
from hub.notices.bulletin import Bulletin, bulletin
from hub.notices.news import notice_of, session_of, subject_of
from hub.notices.pacing import Pacer, Told
from hub.sessions.board import Board, Event
from hub.settings.declared import DESKTOP_NOTICES, GOOD_NEWS, NOTICES, NTFY, WEB_DETAILS, WEBHOOK, ntfy_address
from hub.settings.file import Settings, SettingsFile

log = logging.getLogger(__name__)

SEND_WITHIN = 15
DESKTOP_FIRST = 3  # Seconds for which consoles wait to hear whether the desktop has shown it.

Send = Callable[[], Awaitable[None]]
Secrets = Callable[[], Awaitable[Collection[str]]]


class Herald(Actor):
    def __init__(self, board: Board, file: SettingsFile, secrets: Secrets, env: Mapping[str, str] = os.environ) -> None:
        self._board, self._file, self._secrets, self._env = board, file, secrets, env
        self._events, self._pacer, self._timer = board.events(), Pacer(), trio.CancelScope()
        self._settings, self._read_at = Settings(), (-1, -math.inf)
        self._failures: dict[str, str] = {}  # Why each channel's last try failed.

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(self._listen)
            self._tasks.start_soon(self._tell_when_due)
            await serve()

    async def _listen(self) -> None:
        async for event in self._events:
            await self._hear(event)

    async def _hear(self, event: Event) -> None:
        entry = self._board.sessions.get(session_of(event))
        watched = bool(entry and entry.terminal and entry.terminal.viewers)
        self._pacer.moved_on(subject_of(event), watched=watched)
        notice = notice_of(event, watched=watched, failed=bool(entry and entry.failed))
        # Dropped here, because what is taken from the pacer starts a quiet spell that trouble would have to wait out.
        if notice and (await self._current_settings())[NOTICES] and (notice.trouble or self._settings[GOOD_NEWS]):
            self._timer.deadline = min(self._timer.deadline, self._pacer.add(notice, trio.current_time()))

    async def _current_settings(self) -> Settings:
        """A burst reads the file once a second at most."""
        if (now := (self._board.settings_changes, trio.current_time() // 1)) != self._read_at:
            self._settings = await trio.to_thread.run_sync(self._file.read, self._env)
            self._read_at = now
        return self._settings

    async def _tell_when_due(self) -> None:
        while True:
            with trio.CancelScope(deadline=self._pacer.due) as self._timer:
                await trio.sleep_forever()
            settings, news = await self._current_settings(), self._pacer.take(trio.current_time())
            if settings[NOTICES] and news:
                self._tell(news, settings)

    def _tell(self, news: list[Told], settings: Settings) -> None:
        async def to_web(post: Callable[[str, list[Told]], Awaitable[None]], address: str) -> None:
            secrets = await self._secrets() if settings[WEB_DETAILS] else ()
            await post(address, await trio.to_thread.run_sync(web.fit_to_leave, news, secrets, settings[WEB_DETAILS]))

        if address := settings[WEBHOOK]:
            self._tasks.start_soon(self._send, WEBHOOK.name, partial(to_web, web.post_webhook, address))
        if address := ntfy_address(settings[NTFY]):
            self._tasks.start_soon(self._send, NTFY.name, partial(to_web, web.post_ntfy, address))
        self._tasks.start_soon(self._tell_here, bulletin(news), settings[DESKTOP_NOTICES])

    async def _tell_here(self, news: Bulletin, on_desktop: bool) -> None:
        """A terminal on the same desktop need not repeat it, but stands in if the desktop fails."""
        answer, answers = trio.open_memory_channel[bool](1)

        async def to_desktop() -> None:
            answer.send_nowait(await self._send(DESKTOP_NOTICES.name, partial(desktop.show, news, self._env)))

        shown = False
        if on_desktop:
            self._tasks.start_soon(to_desktop)
            with trio.move_on_after(DESKTOP_FIRST):
                shown = await answers.receive()
        self._board.changed("notice", **news._asdict(), desktop=shown)

    async def _send(self, channel: str, send: Send) -> bool:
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
        return not failure
