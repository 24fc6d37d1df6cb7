"""Which variables a job has now, and would lack after a reboot."""

import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from hub.sessions.environment import login_environment, outside_any_session

KEPT_FOR = 60

# What any login starts with, and what describes a terminal or a desktop, which no job should need.
_GIVEN = ("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG")
_INCIDENTAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|(COLOR|X)?TERM\w*|COLORFGBG|LS_?COLORS|LESS\w*|LC_\w+|PS\d|PROMPT\w*|(WAYLAND_)?DISPLAY|XAUTHORITY"
    r"|(XDG_(SESSION|CURRENT|SEAT|VTNR|MENU|RUNTIME)|DBUS|DESKTOP|GNOME|GTK|KDE|QT|GDM|XPC|SYSTEMD|__CF|ROOST)\w*"
    r"|WINDOWID|SSH_(TTY|CLIENT|CONNECTION)|MOTD_SHOWN|MAIL|TMPDIR|SESSION_MANAGER|INVOCATION_ID|JOURNAL_STREAM"
)


class _Login(NamedTuple):
    names: frozenset[str]
    expires: float


_asked: dict[tuple[tuple[str, str], ...], _Login] = {}


async def lacking(env: Mapping[str, str]) -> list[str]:
    start = tuple((name, env[name]) for name in _GIVEN if name in env)
    if start not in _asked or time.monotonic() > _asked[start].expires:
        _asked[start] = _Login(frozenset(await login_environment(dict(start))), time.monotonic() + KEPT_FOR)
    missing = outside_any_session(env).keys() - _asked[start].names
    return sorted(name for name in missing if not _INCIDENTAL.fullmatch(name))
