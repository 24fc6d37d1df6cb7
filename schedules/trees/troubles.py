"""What stands in a watch's way, in words, with the remedy."""

import errno
from pathlib import Path

_LIMITS = {errno.ENOSPC: ("watches", 524288), errno.EMFILE: ("instances", 1024)}


def is_shortage(error: OSError) -> bool:
    return error.errno in _LIMITS


def explain(path: str, error: OSError) -> str:
    if error.errno in _LIMITS and "inotify" in str(error.strerror):
        what, ample = _LIMITS[error.errno]
        value = max(ample, 2 * _limit(what))
        return (
            f"too few inotify {what} to watch {path!r}; run `sudo sysctl fs.inotify.max_user_{what}={value}`,"
            " and put the setting in /etc/sysctl.d/ to keep it"
        )
    remedy = "; change its permissions, or leave it out of the watch" if isinstance(error, PermissionError) else ""
    return f"cannot watch {path!r}: {error.strerror}{remedy or '; mend that, or watch another path'}"


def _limit(what: str) -> int:
    try:
        return int(Path(f"/proc/sys/fs/inotify/max_user_{what}").read_text())
    except (OSError, ValueError):
        return 0
