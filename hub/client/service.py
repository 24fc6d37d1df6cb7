"""`roost daemon install` and `uninstall`, and the program that the service then runs."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

from hub.client import lifecycle, service_files
from hub.client.errors import Failed
from hub.client.service_files import Service
from hub.wire.home import Home, chosen_home

PROGRAM = [sys.executable, "-P", "-m", "hub.client.service"]
ANSWER_WITHIN = 60


def install(home: Home, as_json: bool) -> int:
    service = _service()
    if complaint := _complaint_of(service.probe):
        raise _no_manager(complaint)
    # From here and not by the service, so that today's sessions do not depend on the service's lifetime.
    lifecycle.connect(home, asked=True).close()
    _write(service)
    for command in service.enable:
        _insist(command, f"wrote {service.path}, but")
    said = f"Wrote and enabled {service.path}\nThe daemon now starts when you log in, with this shell's PATH."
    return _report(as_json, service, f"{said}\n{service.advice}".strip())


def uninstall(home: Home, as_json: bool) -> int:
    service = _service()
    if not os.path.lexists(service.path):
        return _report(as_json, service, f"Nothing is installed at {service.path}")
    managed, was_running = not _complaint_of(service.probe), home.holder("daemon")
    if managed:  # While the file is there: without its KillMode, systemd would stop the keeper too.
        _insist(service.disable, f"kept {service.path}, because")
    if was_running:
        lifecycle.connect(home, asked=True).close()
    try:
        os.unlink(service.path)
    except OSError as error:
        raise Failed(f"cannot remove {service.path}: {error.strerror}; remove it yourself") from None
    for command in service.reload * managed:
        _insist(command, f"removed {service.path}, but")
    return _report(as_json, service, f"Removed {service.path}\nSessions keep running.")


def _service() -> Service:
    env = {**os.environ, "HOME": os.path.expanduser("~"), "ROOST_HOME": chosen_home() or ""}
    if shutil.which("launchctl"):
        return service_files.launchd(PROGRAM, env)
    if shutil.which("systemctl"):
        return service_files.systemd(PROGRAM, env)
    raise _no_manager("neither systemctl nor launchctl is on PATH")


def _no_manager(why: str) -> Failed:
    chosen = chosen_home()
    line = shlex.join([*(["env", f"ROOST_HOME={chosen}"] if chosen else []), *PROGRAM, "start"])
    return Failed(
        f"no systemd or launchd is running for you here ({why}); to start Roost at boot another way, "
        f"such as crontab's @reboot, run: {line}"
    )


def _write(service: Service) -> None:
    try:
        os.makedirs(os.path.dirname(service.path), exist_ok=True)
        with open(partial := f"{service.path}.partial", "w", encoding="utf-8") as file:
            file.write(service.text)
        os.chmod(partial, 0o644)  # launchd refuses a file that others may write.
        os.replace(partial, service.path)
    except OSError as error:
        raise Failed(f"cannot write {service.path}: {error.strerror}; fix that, and try again") from None


def _complaint_of(command: list[str]) -> str:
    """Run a command, and say what went wrong, if anything."""
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=ANSWER_WITHIN)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = " ".join(ran.stderr.decode(errors="replace").split())
    return (said or f"exit code {ran.returncode}") if ran.returncode else ""


def _insist(command: list[str], so_far: str) -> None:
    if complaint := _complaint_of(command):
        raise Failed(f"{so_far} `{shlex.join(command)}` failed: {complaint}")


def _report(as_json: bool, service: Service, text: str) -> int:
    print(json.dumps({"file": service.path, "installed": os.path.exists(service.path)}) if as_json else text)
    return 0


def _serve(home: Home, action: str) -> None:
    """What the service runs. It makes no call, since `daemon start` would also resume agents.

    It starts even after a deliberate stop, or a `roost shutdown` before switching off would cost the next night's jobs.
    """
    if action == "stop":
        lifecycle.end(home, signal.SIGHUP)
    else:
        lifecycle.connect(home, asked=True).close()


if __name__ == "__main__":
    if sys.argv[1:] not in (["start"], ["stop"]):
        sys.exit("usage: python -m hub.client.service start|stop")
    try:
        _serve(Home(), sys.argv[1])
    except Failed as failure:
        sys.exit(f"roost: {failure}")
