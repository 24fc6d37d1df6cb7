"""Being told that a file has changed.

The watch is on the file's folder, since the file may not exist yet, or may be replaced. All folders share one watchdog
observer, and so one inotify instance. Not noticed: the folder itself being renamed, and writes by another machine.
"""

import logging
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from actors import Actor, Serve, Wakeup

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver, ObservedWatch

log = logging.getLogger(__name__)

REST = 0.01  # Changes that follow a call within this time merge into one more call.
POLL = 1


@dataclass(frozen=True, eq=False)
class _Listener:
    name: str
    on_change: Callable[[], None]


@dataclass(eq=False)
class _Folder:
    path: Path
    listeners: tuple[_Listener, ...] = ()  # Replaced, never changed, because watchdog's thread reads it.
    watched: bool = False
    warned: bool = False


def from_any_thread(action: Callable[[], None]) -> Callable[[], None]:
    """A function that has the action done soon on this loop, if it still runs."""
    token = trio.lowlevel.current_trio_token()

    def soon() -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(action)

    return soon


class Watches:
    """All that touches watchdog's observer. Each method blocks, and only one may run at a time."""

    def __init__(self, recursive: bool = False, every_name: bool = False) -> None:
        """With `every_name`, folders and deletions are told of too, and not only files that are written."""
        self._recursive, self._every_name = recursive, every_name
        self._observer: BaseObserver | None = None
        self._watches: dict[Path, ObservedWatch] = {}

    def add(self, folder: Path, on_names: Callable[[list[str] | None], None], on_gone: Callable[[], None]) -> None:
        """Watch a folder afresh. `on_names` gets the names that changed, or None if events were lost."""
        from watchdog import events, observers

        inside, every_name = os.path.join(folder, ""), self._every_name

        class Handler(events.FileSystemEventHandler):
            def dispatch(self, event: "FileSystemEvent") -> None:
                if isinstance(event, events.EventsLostEvent):
                    on_names(None)
                elif isinstance(event, events.DirDeletedEvent) and event.src_path == str(folder):
                    on_gone()
                elif every_name or not event.is_directory:
                    paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path)]
                    on_names([path.removeprefix(inside) for path in paths if path.startswith(inside)])

        wanted: list[type[FileSystemEvent]] = [
            events.FileCreatedEvent,
            events.FileModifiedEvent,
            events.FileMovedEvent,
            events.DirDeletedEvent,
            events.EventsLostEvent,
        ]
        if every_name:
            wanted += [events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent]
        self.remove(folder)  # The dead watch of a deleted folder would be reused.
        os.scandir(folder).close()  # watchdog says nothing of a folder that it may not read.
        try:
            if not self._observer:
                observer = observers.Observer()
                observer.start()
                self._observer = observer
            self._watches[folder] = self._observer.schedule(
                Handler(), str(folder), recursive=self._recursive, event_filter=wanted
            )
        finally:
            self._stop_if_unused()

    def remove(self, folder: Path) -> None:
        if self._observer and folder in self._watches:
            self._observer.unschedule(self._watches.pop(folder))
            self._stop_if_unused()

    def _stop_if_unused(self) -> None:
        if self._observer and not self._watches:
            self._observer.stop()
            self._observer.join()
            self._observer = None


class FileWatcher(Actor):
    """Restart the same instance: its watches stay, and what changed in between is reported then."""

    def __init__(self) -> None:
        self._watches, self._turn = Watches(), trio.Lock()
        self._folders: dict[Path, _Folder] = {}
        self._changed: set[_Listener] = set()  # watchdog's thread adds to it, and the loop takes from it.
        self._change, self._watch_failed = Wakeup(), Wakeup()

    @asynccontextmanager
    async def watching(self, path: Path, on_change: Callable[[], None]) -> AsyncIterator[None]:
        """Have `on_change` called on the loop when the file, or a sibling whose name begins with its name, is written.

        The watch is in place on entry, so read the file once inside and no change is missed. A call may be spurious.
        """
        path = await trio.to_thread.run_sync(lambda: Path(os.path.realpath(path)))
        folder = self._folders.setdefault(path.parent, _Folder(path.parent))
        listener = _Listener(path.name, on_change)
        folder.listeners += (listener,)
        try:
            await self._settle(folder)
            yield
        finally:
            folder.listeners = tuple(other for other in folder.listeners if other is not listener)
            if not folder.listeners:
                with trio.CancelScope(shield=True):
                    await self._settle(folder)

    async def run(self, serve: Serve) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(serve)
            tasks.start_soon(self._poll)
            while True:
                self._call_changed()
                await trio.sleep(REST)
                await self._change.wait()

    def _call_changed(self) -> None:
        changed = self._changed.copy()
        self._changed.difference_update(changed)
        for folder in self._folders.values():
            for listener in changed.intersection(folder.listeners):
                try:
                    listener.on_change()
                except Exception:  # One listener's bug must not use up the restarts of the watcher that all share.
                    log.exception("the listener for %s failed", folder.path / listener.name)

    async def _poll(self) -> None:
        """Stand in for the watches that are missing, and try them again: a folder often appears a little later."""
        while True:
            while not self._unwatched():
                await self._watch_failed.wait()
            await trio.sleep(POLL)
            for folder in self._unwatched():
                await self._settle(folder)
                self._changed.update(folder.listeners)
                self._change.set()

    def _unwatched(self) -> list[_Folder]:
        return [folder for folder in self._folders.values() if not folder.watched]

    async def _settle(self, folder: _Folder) -> None:
        """Watch the folder if it has listeners, and drop it if it has none."""
        async with self._turn:
            if not folder.listeners and self._folders.get(folder.path) is folder:
                del self._folders[folder.path]
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(self._watches.remove, folder.path)
            elif folder.listeners and not folder.watched:
                await self._watch(folder)

    async def _watch(self, folder: _Folder) -> None:
        def on_names(names: list[str] | None) -> None:
            # Only the first change of a burst wakes the loop.
            if fresh := _concerned(folder.listeners, names) - self._changed:
                self._changed.update(fresh)
                wake()

        def lose_watch() -> None:
            folder.watched = False
            self._watch_failed.set()

        wake, on_gone = from_any_thread(self._change.set), from_any_thread(lose_watch)

        def add() -> None:
            folder.watched = True  # First, since the folder may go again before this thread reports back.
            self._watches.add(folder.path, on_names, on_gone)

        try:
            await trio.to_thread.run_sync(add)
        except (OSError, RuntimeError) as error:  # The latter when no more threads can start.
            lose_watch()
            if not folder.warned:
                folder.warned = True
                log.warning("cannot watch %s, so it is checked every %g s: %s", folder.path, POLL, error)


def _concerned(listeners: Iterable[_Listener], names: list[str] | None) -> set[_Listener]:
    return {each for each in listeners if names is None or any(name.startswith(each.name) for name in names)}
