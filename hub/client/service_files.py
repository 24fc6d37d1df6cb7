"""What systemd and launchd are told: the file, and the commands that put it to use.

The service only starts the daemon, and does not watch it. The keeper does that, and a second watcher would fight it
and would undo a deliberate stop.
"""

import hashlib
import os
import plistlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hub.client.errors import Failed

_UNIT = """\
# Written by `roost daemon install`, which replaces any changes.
[Unit]
Description=Roost, a hub for coding agents

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={start}
ExecStop={stop}
Environment={variables}
# The keeper and the sessions must outlive this service, and each other.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""
_LINGER = (
    "Run `loginctl enable-linger` once, to have it start at boot and outlive your logins. "
    "Without that, your last logout stops the daemon, and ends any sessions that this service started."
)


class Service(NamedTuple):
    path: str
    text: str
    probe: list[str]  # It fails if the manager is not running.
    enable: list[list[str]]
    disable: list[str]
    reload: list[list[str]]
    advice: str


def systemd(program: Sequence[str], env: Mapping[str, str]) -> Service:
    name, variables = f"{_name(env)}.service", _variables(program, env)
    config = env.get("XDG_CONFIG_HOME") or os.path.join(env["HOME"], ".config")
    path, control = os.path.join(config, "systemd", "user", name), ["systemctl", "--user"]
    text = _UNIT.format(
        start=_command_line([*program, "start"]),
        stop=_command_line([*program, "stop"]),
        variables=" ".join(_quoted(f"{name}={value}") for name, value in variables.items()),
    )
    reload = [*control, "daemon-reload"]
    # By its path, since the manager may not share this shell's XDG_CONFIG_HOME.
    enable = [reload, [*control, "enable", path], [*control, "start", name]]
    probe = [*control, "show", "--property=Version"]
    return Service(path, text, probe, enable, [*control, "disable", "--now", name], [reload], _LINGER)


def launchd(program: Sequence[str], env: Mapping[str, str]) -> Service:
    label, domain = f"local.{_name(env)}", f"gui/{os.getuid()}"
    path = os.path.join(env["HOME"], "Library", "LaunchAgents", f"{label}.plist")
    agent = {
        "Label": label,
        "ProgramArguments": [*program, "start"],
        "EnvironmentVariables": _variables(program, env),
        "RunAtLoad": True,
        "AbandonProcessGroup": True,
        "ProcessType": "Interactive",  # Otherwise launchd throttles the daemon, and every session with it.
    }
    return Service(
        path,
        plistlib.dumps(agent).decode(),
        probe=["launchctl", "print", domain],
        # Loading it now would only start a daemon that is already running. launchd reads the folder at each login.
        enable=[["launchctl", "enable", f"{domain}/{label}"]],
        disable=["launchctl", "disable", f"{domain}/{label}"],
        reload=[],
        advice="",
    )


def _name(env: Mapping[str, str]) -> str:
    """Each ROOST_HOME has a service of its own."""
    chosen = env.get("ROOST_HOME")
    return f"roost-{hashlib.sha256(os.fsencode(chosen)).hexdigest()[:8]}" if chosen else "roost"


def _variables(program: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    variables = {"PATH": os.pathsep.join(dict.fromkeys(folders))}
    # The manager may not share them, and its daemon would then be another, with no jobs.
    places = ("ROOST_HOME",) if env.get("ROOST_HOME") else ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
    variables |= {name: env[name] for name in places if env.get(name)}
    for name, value in {**variables, "Python's path": program[0]}.items():
        if not value.isprintable():
            raise Failed(f"{name} holds a character that a service file cannot, such as a newline; take it out")
    return variables


def _command_line(argv: Sequence[str]) -> str:
    # systemd refuses quotes and backslashes in a program's path, and does not unescape dollars there.
    if set(argv[0]) & set("'\"\\$"):
        argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
    return " ".join(_quoted(word.replace("$", "$$")) for word in argv)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
