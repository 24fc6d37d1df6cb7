"""What is remembered of one file, and whether two such memories differ."""

import errno
import hashlib
import os
import stat
import time
from io import FileIO

import msgspec

LARGEST_HASHED = 8 << 20  # Past this, size and modification time decide.


# Without gc=False, a large tree would lengthen every full collection, and those stop the loop.
class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    size: int
    mtime: float = 0
    ctime: float = 0
    inode: int = 0
    digest: bytes = b""
    racy: bool = False  # Read so soon after a write that another could follow and leave the same times.

    @property
    def is_file(self) -> bool:
        return self.size >= 0

    @property
    def lacks_digest(self) -> bool:
        return not self.digest and 0 <= self.size <= LARGEST_HASHED


# Ignored paths are remembered by name, to tell a file that has come into view from one that is new.
IGNORED_FILE, IGNORED_FOLDER = Entry(-1), Entry(-2)


def same_content(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.digest and other.digest:
        return one.digest == other.digest
    return (one.size, one.mtime) == (other.size, other.mtime)


def rest_of_tick(ctime: float, now: float) -> float:
    """For how long a further write might get the same time stamp. Whole seconds betray a coarse file system."""
    tick = 2 if ctime.is_integer() else 0.02
    return min(tick, ctime + tick - now) if abs(now - ctime) < tick else 0


def examine(path: str, known: Entry | None, written: bool) -> Entry | None:
    """The file or link at a path, if any. It is read if it was `written`, or if its times cannot settle the matter."""
    now = time.time()
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_link = stat.S_ISLNK(status.st_mode)
    if not is_link and not stat.S_ISREG(status.st_mode):
        return None
    facts = status.st_size, status.st_mtime, status.st_ctime, status.st_ino
    if known and not written and not known.racy and facts == (known.size, known.mtime, known.ctime, known.inode):
        return known
    unsure_for = rest_of_tick(status.st_ctime, now)
    if status.st_size > LARGEST_HASHED:
        time.sleep(unsure_for)  # So a write that these times would hide comes before anyone is told.
    elif written or unsure_for or (known and known.digest):
        return Entry(*facts, _digest(path, is_link), racy=unsure_for > 0)
    return Entry(*facts)


def with_digest(path: str, known: Entry) -> Entry:
    """Add the digest, unless the file has changed: the new content must not pass for the old."""
    try:
        read = examine(path, None, written=True)
        if read and same_content(known, read) and same_content(known, examine(path, None, written=False)):
            return read
    except OSError:
        pass
    return known


def open_regular(path: str) -> FileIO:
    """Open a file for reading, and never wait for a FIFO that has taken its place."""
    file = FileIO(path, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW))
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "not a regular file", path)
    return file


def _digest(path: str, is_link: bool) -> bytes:
    try:
        if is_link:
            return hashlib.sha256(os.fsencode(os.readlink(path)), usedforsecurity=False).digest()[:15] + b"@"
        with open_regular(path) as file:
            digest = hashlib.sha256(usedforsecurity=False)
            for _ in range((LARGEST_HASHED >> 16) + 1):  # Bounded, as the file may grow as fast as it is read.
                if not (block := file.read(1 << 16)):
                    return digest.digest()[:16]
                digest.update(block)
    except OSError:
        pass
    return b""
