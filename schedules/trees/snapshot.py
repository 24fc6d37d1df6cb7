"""The tree as it was last reported, on disk.

The file is a series of checksummed frames: whose it is, the whole tree, an empty frame, and then what has changed
since. It is written afresh once the changes outweigh the tree. A last frame cut short by a crash is left out, which at
worst repeats a burst. Frames are small, since encoding one holds the GIL.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path

import msgspec

from schedules.trees.entries import Entry, open_regular
from schedules.trees.model import Watched

FORMAT = 1
FRAME_RECORDS = 1000
_HEAD = struct.Struct("<II")  # Length and checksum.
_DECODER = msgspec.msgpack.Decoder(dict[bytes, Entry | None])


class Snapshot:
    def __init__(self, file: Path, watched: Watched) -> None:
        self.file, self.draft = file, file.with_name(file.name + ".new")
        self.entries: dict[str, Entry] = {}
        identity = ascii((FORMAT, *watched._replace(debounce=1.0)))  # Another debounce watches the same files.
        self._identity = hashlib.sha256(identity.encode()).digest()
        self._unsaved: dict[str, None] = {}
        self._records = 0
        self._appendable = False

    def load(self) -> bool:
        """False if the file is missing, damaged or of another watch."""
        try:
            with open_regular(str(self.file)) as file:
                self._replay(file.readall())
        except (OSError, ValueError, msgspec.DecodeError):
            self.entries.clear()
            return False
        return True

    def put(self, path: str, entry: Entry | None) -> None:
        if self.entries.get(path) != entry:
            self._set(path, entry)
            self._unsaved[path] = None

    def save(self) -> None:
        if self._appendable and not self._unsaved:
            return
        self._records += len(self._unsaved)
        append = self._appendable and self._records <= 2 * len(self.entries) + FRAME_RECORDS and self.file.exists()
        self._appendable = False  # For as long as the file may end in half a frame.
        if append:
            with open(self.file, "ab", opener=_owner_only) as file:
                file.writelines(self._frames(self._unsaved))
        else:
            self._rewrite()
        self._appendable = True
        self._unsaved.clear()

    def _set(self, path: str, entry: Entry | None) -> None:
        if entry:
            self.entries[path] = entry
        else:
            self.entries.pop(path, None)

    def _replay(self, data: bytes) -> None:
        frames = list(_unframe(data))
        if frames[:1] != [self._identity] or b"" not in frames:
            raise ValueError("not a whole snapshot of this watch")
        for frame in filter(None, frames[1:]):
            for path, entry in _DECODER.decode(frame).items():
                self._set(os.fsdecode(path), entry)
                self._records += 1
        self._appendable = sum(_HEAD.size + len(frame) for frame in frames) == len(data)

    def _rewrite(self) -> None:
        self.file.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.draft.unlink(missing_ok=True)
        with open(self.draft, "xb", opener=_owner_only) as file:
            file.write(_frame(self._identity))
            file.writelines(self._frames(self.entries))
            file.write(_frame(b""))
            file.flush()
            os.fsync(file.fileno())
        self.draft.replace(self.file)
        self._records = len(self.entries)

    def _frames(self, paths: Iterable[str]) -> Iterator[bytes]:
        rest = iter(paths)
        while records := {os.fsencode(path): self.entries.get(path) for path in islice(rest, FRAME_RECORDS)}:
            yield _frame(msgspec.msgpack.encode(records))


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _frame(body: bytes) -> bytes:
    return _HEAD.pack(len(body), zlib.crc32(body)) + body


def _unframe(data: bytes) -> Iterator[bytes]:
    stream = BytesIO(data)
    while len(head := stream.read(_HEAD.size)) == _HEAD.size:
        length, checksum = _HEAD.unpack(head)
        if len(body := stream.read(length)) < length:
            return
        if zlib.crc32(body) != checksum:
            raise ValueError("a damaged frame")
        yield body
