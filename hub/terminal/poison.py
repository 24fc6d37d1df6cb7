"""Output that crashes the emulator would crash it again at each replay, and take every new daemon with it.

A marker file lasts as long as a replay, and a crash leaves its evidence there. A daemon that was merely killed leaves
none, and must not cost a healthy session its history.
"""

import faulthandler
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

MOST_CRASHES = 2
MOST_ATTEMPTS = 50  # Running out of memory leaves no evidence either.

_ATTEMPT, _CRASH = b"Replaying\n", b"Fatal Python error"


@contextmanager
def guarded_replay(folder: Path) -> Iterator[bool]:
    """Says whether the recording was set aside. The crash handler is the process's, so replay one at a time."""
    marker = folder / "restoring"
    if not (folder / "journal").exists():
        yield False
        return
    past = marker.read_bytes() if marker.exists() else b""
    if poisoned := past.count(_CRASH) >= MOST_CRASHES or past.count(_ATTEMPT) >= MOST_ATTEMPTS:
        log.error("%s cannot be replayed, and is set aside", folder)
        _set_aside(folder)
    with marker.open("ab", buffering=0) as evidence:
        evidence.write(_ATTEMPT)
        faulthandler.enable(evidence)
        try:
            yield poisoned
        except Exception:
            evidence.write(_CRASH + b"\n")
            raise
        finally:
            faulthandler.enable(2)
    marker.unlink()


def _set_aside(folder: Path) -> None:
    aside = folder / "set-aside"
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir()
    for name in ("journal", "slot", "restoring"):
        if (folder / name).exists():
            (folder / name).rename(aside / name)
