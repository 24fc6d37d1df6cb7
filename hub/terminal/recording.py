"""A terminal's output on disk, from which its screen comes back after the daemon is killed.

`read` and then `write` loses what lies between the two. So the kernel reads straight into the *slot*, a small file
that is mapped into memory, and a full slot is appended to the *journal*. The journal opens with a checkpoint, and a
new checkpoint replaces the whole file by a rename. Offsets count bytes since the session began.

    slot     base offset, fed offset, then output from `base` on, followed by zeros
    journal  records of (kind, offset, length, payload): a Checkpoint's two, then output and resizes in order

Nothing is synced: this outlives a process, not a power cut, which ends the program too.
"""

import json
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hub.terminal.emulator import Size

FORMAT = 1
SLOT = 1 << 16
READ = 4096  # A PTY hands over no more than this at a time.
RESIZE_COST = 1 << 18  # Replaying a reflow takes about as long as replaying this much output.

_RECORD, _SIZE = struct.Struct("<cQI"), struct.Struct("<HH")
_FACTS, _SNAPSHOT, _OUTPUT, _RESIZE = b"F", b"S", b"O", b"R"
_BASE, _FED, _START = 0, 1, 16
_ZEROS = bytes(SLOT - _START)


class Checkpoint(NamedTuple):
    facts: dict[str, Any]  # Whatever the snapshot does not hold.
    snapshot: bytes


class Output(NamedTuple):
    data: bytes
    answered: bool  # Whether an earlier daemon already replied to the queries in it.


class Recording:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "journal"
        slot = folder / "slot"
        if not slot.exists() or slot.stat().st_size != SLOT:
            slot.write_bytes(bytes(SLOT))  # Real zeros: a read into a sparse page can be cut short by the kill.
        with slot.open("r+b") as file:
            self._slot = mmap.mmap(file.fileno(), SLOT)
        self._view = memoryview(self._slot)
        self._offsets = self._view[:_START].cast("Q")
        self._end = _START
        self._journal = self._path.open("ab", buffering=0)
        self.backlog = 0  # What a replay would cost, in bytes.

    @property
    def empty(self) -> bool:
        return not self._path.stat().st_size

    def close(self) -> None:
        self._offsets.release()
        self._view.release()
        self._slot.close()
        self._journal.close()

    def read(self, fd: int, most: int = READ) -> bytes:
        """Read from the PTY. Call `fed` once the emulator has had the bytes."""
        if self._end > SLOT - READ:
            self._flush()
        start = self._end
        # A page that was written to disk faults on its next change. Take that fault here, not inside the read.
        self._slot[start] = self._slot[start + READ - 1] = 0
        self._end += os.readv(fd, [self._view[start : start + most]])
        return self._slot[start : self._end]

    def add(self, data: bytes) -> None:
        """Record a short sequence as though the program had written it."""
        self._flush()
        self._end += len(data)
        self._slot[_START : self._end] = data

    def fed(self) -> None:
        self._offsets[_FED] = self.length

    @property
    def length(self) -> int:
        return self._offsets[_BASE] + self._end - _START

    def resized(self, size: Size) -> None:
        self._flush()
        self._append(_RESIZE, _SIZE.pack(*size))
        self.backlog += RESIZE_COST

    def checkpoint(self, checkpoint: Checkpoint) -> None:
        self._flush()
        partial = self._path.with_suffix(".partial")
        with partial.open("wb") as file:
            file.write(self._record(_FACTS, json.dumps({"format": FORMAT} | checkpoint.facts).encode()))
            file.write(self._record(_SNAPSHOT, checkpoint.snapshot))
        journal = partial.open("ab", buffering=0)
        partial.replace(self._path)
        self._journal.close()
        self._journal, self.backlog = journal, 0

    def replay(self) -> Iterator[Checkpoint | Output | Size]:
        """Everything that was recorded. It must be read to the end before anything more is."""
        base, fed = self._offsets
        reached, facts = base, {}
        for kind, offset, payload in self._records():
            reached = offset
            if kind == _FACTS:
                facts = json.loads(payload)
            elif kind == _SNAPSHOT:
                yield Checkpoint(facts, payload)
            elif kind == _RESIZE:
                self.backlog += RESIZE_COST
                yield Size(*_SIZE.unpack(payload))
            else:
                reached += len(payload)
                self.backlog += len(payload)
                yield Output(payload, answered=True)
        if reached > base:  # Killed during a flush: the journal already has what the slot held.
            self._empty_slot(reached)
            return
        held = self._slot[_START:]
        held = held[: max(len(held.rstrip(b"\0")), fed - base)]
        self._end = _START + len(held)
        yield Output(held[: max(0, fed - base)], answered=True)
        yield Output(held[max(0, fed - base) :], answered=False)
        self.fed()

    def _records(self) -> Iterator[tuple[bytes, int, bytes]]:
        with self._path.open("rb") as file:
            whole = 0
            while len(head := file.read(_RECORD.size)) == _RECORD.size:
                kind, offset, length = _RECORD.unpack(head)
                if kind not in (_FACTS, _SNAPSHOT, _OUTPUT, _RESIZE) or len(payload := file.read(length)) < length:
                    break
                whole = file.tell()
                yield kind, offset, payload
        self._journal.truncate(whole)  # A torn last record is still in the slot.

    def _flush(self) -> None:
        if length := self._end - _START:
            # In this order, a kill after any step loses nothing and doubles nothing.
            self._append(_OUTPUT, self._slot[_START : self._end])
            self._empty_slot(self._offsets[_BASE] + length)
            self.backlog += length

    def _empty_slot(self, base: int) -> None:
        self._slot[_START:] = _ZEROS
        self._offsets[_BASE], self._end = base, _START

    def _append(self, kind: bytes, payload: bytes) -> None:
        record, written = self._record(kind, payload), 0
        with suppress(OSError):
            written = self._journal.write(record) or 0
        if written < len(record):
            # The disk is full. The live screen matters more, and the next checkpoint closes the gap.
            self._journal.truncate(os.fstat(self._journal.fileno()).st_size - written)
            self.backlog += RESIZE_COST

    def _record(self, kind: bytes, payload: bytes) -> bytes:
        return _RECORD.pack(kind, self._offsets[_BASE], len(payload)) + payload
