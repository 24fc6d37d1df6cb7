"""Hints on Linux: one watch for each folder, and one inotify instance and two threads for all trees together.

This uses the layer beneath watchdog's observer, which is private API. The observer cannot leave out a subtree, spends
a thread on each flat watch, and only logs that watches have run out.
"""

import errno
import os
import threading
from typing import ClassVar

from watchdog.observers.inotify_c import CallbackId, InotifyEvent, InotifyFD, Mask, WatchDescriptor
from watchdog.observers.inotify_c import InotifyConstants as In

from schedules.trees.hints import Interest, OnHint
from schedules.trees.model import join

# Trees share the watch of a folder, so none may narrow it.
_ITSELF = In.IN_MASK_ADD | In.IN_ONLYDIR | In.IN_DONT_FOLLOW | In.IN_EXCL_UNLINK | In.IN_MOVE_SELF
_NAMES = _ITSELF | In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_ATTRIB
_WRITES = _NAMES | In.IN_MODIFY | In.IN_CLOSE_WRITE  # Closing is the only sign of a write through mmap.
_MASKS = {Interest.ITSELF: Mask(_ITSELF), Interest.NAMES: Mask(_NAMES), Interest.WRITES: Mask(_WRITES)}


class _Watch:
    """One tree's interest in one folder, as watchdog's `WatchCallback`."""

    wd: WatchDescriptor

    def __init__(self, key: str, on_hint: OnHint) -> None:
        self._key, self._on_hint = key, on_hint

    def on_event(self, event: InotifyEvent) -> None:
        # Attributes matter only for a folder, which may have become readable.
        if not event.is_attrib or event.is_directory:
            self._on_hint(join(self._key, os.fsdecode(event.name)))

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        self._on_hint(self._key)

    def on_queue_overflow(self) -> None:
        pass

    def on_events_lost(self) -> None:
        self._on_hint(None)


class _Shared(InotifyFD):
    _turn: ClassVar = threading.Lock()
    _open: ClassVar["_Shared | None"] = None

    def __init__(self) -> None:
        super().__init__()
        self._users = 0
        self._is_reading = False  # Or, if it is stopped before its first read, nobody closes its descriptors.

    @classmethod
    def acquire(cls) -> "_Shared":
        with cls._turn:
            if cls._open is None:
                shared = cls()
                try:
                    shared.start()
                except RuntimeError as error:
                    shared.close()
                    raise OSError(errno.EAGAIN, str(error)) from error
                cls._open = shared
            cls._open._users += 1
            return cls._open

    def release(self) -> None:
        with self._turn:
            self._users -= 1
            if not self._users:
                _Shared._open = None
                self.stop()
                self.join()


class InotifyHints:
    def __init__(self, on_hint: OnHint) -> None:
        self._on_hint = on_hint
        self._shared: _Shared | None = None
        self._watches: dict[str, _Watch] = {}

    def add(self, key: str, folder: str, interest: Interest) -> None:
        self._shared = self._shared or _Shared.acquire()
        watch = _Watch(key, self._on_hint)
        watch.wd = self._shared.add_callback(os.fsencode(folder), _MASKS[interest], watch, CallbackId(id(watch)))
        self.remove(key)  # Only now, so that there is no gap if it is the same folder.
        self._watches[key] = watch
        if watch.wd < 0:  # watchdog keeps this one error to itself.
            self.remove(key)
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), folder)

    def remove(self, key: str) -> None:
        if self._shared and (watch := self._watches.pop(key, None)):
            self._shared.remove_callbacks([(watch.wd, CallbackId(id(watch)))])

    def close(self) -> None:
        for key in list(self._watches):
            self.remove(key)
        if self._shared:
            self._shared.release()
            self._shared = None
