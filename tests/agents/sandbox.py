"""Run a command with only loopback for a network, its own pids and /tmp, and an emptied environment.

It keeps the agents from reaching their vendors or outliving the run. The rest of the file system stays in view.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from tests.agents.install import CHECKOUT

TOOLS = ("unshare", "mount", "ip")
TMP = Path("/tmp")


def search():
    """Where to look for the tools: some systems keep `ip` off an ordinary user's PATH."""
    return os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])


def loopback_only():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def run(command, tmp, keep, env):
    """Return the command's exit status. It sees the folder `tmp` as /tmp, and those in `keep` where they are."""
    (tmp / "home").mkdir()
    tools = {tool: shutil.which(tool, path=search()) for tool in TOOLS}
    namespaces = ["--net", "--pid", "--mount", "--mount-proc", "--fork", "--kill-child"]
    if os.getuid() != 0:
        namespaces += ["--user", "--map-root-user"]

    steps = [[tools["ip"], "link", "set", "lo", "up"]]
    # Claude Code keeps sockets in /tmp, where they would meet those of a person's own sessions.
    for folder in sorted({*keep, CHECKOUT, Path(sys.prefix), Path(sys.base_prefix)}):
        if folder.is_relative_to(TMP):
            inside = tmp / folder.relative_to(TMP)
            inside.mkdir(parents=True, exist_ok=True)
            steps.append([tools["mount"], "--bind", str(folder), str(inside)])
    steps.append([tools["mount"], "--rbind", str(tmp), str(TMP)])

    env = {"HOME": str(TMP / "home"), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"} | env
    first = [sys.executable, "-m", "tests.agents.sandbox", json.dumps(steps), *command]
    return subprocess.run([tools["unshare"], *namespaces, *first], env=env, cwd=CHECKOUT).returncode


def init(steps, command):
    """Be pid 1. Orphans come here, and unless they are reaped a killed daemon would still seem to exist."""
    for step in steps:
        subprocess.run(step, check=True)
    child = os.posix_spawn(command[0], command, os.environ)
    # Ctrl+C reaches the command too, which is left to report and clean up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(init(json.loads(sys.argv[1]), sys.argv[2:]))
