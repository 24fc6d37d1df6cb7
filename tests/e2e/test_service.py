"""The service's own command lines run for real. systemctl and launchctl are stand-ins."""

import os
import plistlib
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hub.client import service_files
from hub.client.service import PROGRAM
from tests.support.jobs import Job
from tests.support.notices import StandIn
from tests.support.roost import Roost, alive, eventually

AWKWARD = """a b%h $HOME ${HOME} "c" 'd' \\e=f;é"""


@pytest.fixture
def roost(tmp_path):
    # Only the scratch folder is on PATH, so the machine's own service manager cannot be reached.
    with Roost(tmp_path, ROOST_HOME=str(tmp_path / AWKWARD), TOKEN="s3cret") as roost:
        roost.env["PATH"] = f"{roost.bin}:.:{tmp_path / AWKWARD / 'bin'}"
        yield roost


class Unit:
    """Reads a unit as systemd.syntax(7) and systemd.service(5) say."""

    def __init__(self, text, home):
        self.fields, self._home = dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)), home
        self.env = dict(word.split("=", 1) for word in self._words("Environment"))

    def _words(self, field):
        return [re.sub("%(.)", lambda found: {"%": "%"}[found[1]], word) for word in shlex.split(self.fields[field])]

    def run(self, field):
        program, *words = self._words(field)
        argv = [program, *(re.sub(r"\$(.)", lambda found: {"$": "$"}[found[1]], word) for word in words)]
        return subprocess.check_output(argv, env={"HOME": str(self._home), **self.env}, cwd=self._home, text=True)


def installed(roost):
    StandIn(roost.bin, "systemctl")
    return Unit(Path(roost.json("daemon", "install")["file"]).read_text(), roost.home)


def test_install_writes_and_enables_a_unit_with_only_two_variables(roost):
    systemctl = StandIn(roost.bin, "systemctl")
    said = roost.run("daemon", "install").stdout
    [path] = (roost.home / ".config/systemd/user").iterdir()
    assert str(path) in said
    assert "loginctl enable-linger" in said
    assert [call["args"] for call in systemctl.calls][1:] == [
        ["--user", "daemon-reload"],
        ["--user", "enable", str(path)],
        ["--user", "start", path.name],
    ]
    unit = Unit(path.read_text(), roost.home)
    assert unit.env == {"PATH": roost.env["PATH"].replace(":.:", ":"), "ROOST_HOME": roost.env["ROOST_HOME"]}
    assert (unit.fields["KillMode"], unit.fields["OOMPolicy"]) == ("process", "continue")


def test_the_service_leaves_a_running_daemon_alone_and_its_restart_ends_no_session(roost):
    unit, session = installed(roost), roost.new("work", "/bin/cat")
    roost.kill("pid")
    before = roost.status()
    unit.run("ExecStart")
    assert roost.status() == before
    unit.run("ExecStop")
    assert roost.status()["pid"] is None
    unit.run("ExecStart")
    assert roost.status()["pid"] not in (None, before["pid"])
    assert roost.status()["keeper_pid"] == before["keeper_pid"]
    assert roost.row("work")["pid"] == session["pid"]
    assert alive(session["pid"])


@pytest.mark.parametrize("stop", [("daemon", "stop"), ("shutdown",)])
def test_it_starts_at_the_next_boot_even_after_a_deliberate_stop(roost, stop):
    unit = installed(roost)
    roost.run(*stop)
    unit.run("ExecStart")
    assert roost.status()["pid"]


def test_after_a_reboot_a_job_runs_with_the_users_path_and_no_command_of_theirs(roost):
    unit, tool = installed(roost), StandIn(roost.bin, "own-tool")
    (watched := roost.project / "watched").write_text("before")
    Job(roost, "job", "--watch", watched, "--debounce", "0.05", "--", "own-tool")
    roost.run("shutdown")
    watched.write_text("changed since")
    unit.run("ExecStart")
    [call] = eventually(lambda: tool.calls)
    assert "TOKEN" not in call["env"]


def test_a_run_goes_on_through_a_restart_of_the_service(roost):
    unit = installed(roost)
    os.mkfifo(gate := roost.project / "gate")
    job = Job(roost, "job", "--cron", "@yearly", "--", "/bin/cat", gate)
    job.run()
    with gate.open("w"):
        unit.run("ExecStop")
        unit.run("ExecStart")
        job.has("running")
    job.has("passed")


def test_after_the_machine_shuts_down_it_starts_the_daemon_and_resumes_nothing(roost):
    unit, shell = installed(roost), roost.new("shell")
    for process in ("pid", "keeper_pid"):
        os.kill(roost.status()[process], signal.SIGTERM)
        eventually(lambda process=process: roost.status()[process] is None)
    eventually(lambda: not alive(shell["pid"]))
    unit.run("ExecStart")
    assert roost.status()["pid"]
    assert roost.row("shell")["state"] == "exited"
    roost.run("daemon", "start")
    assert roost.row("shell")["state"] != "exited"


def test_uninstall_stops_the_service_while_its_file_is_there_and_keeps_everything_running(roost):
    installed(roost)
    session = roost.new("work", "/bin/cat")
    [path] = (roost.home / ".config/systemd/user").iterdir()
    stop = f"open({str(path)!r}); os.execv(sys.executable, {[*PROGRAM, 'stop']})"
    systemctl = StandIn(roost.bin, "systemctl", f"if 'disable' in sys.argv: {stop}")
    before = roost.status()
    assert roost.json("daemon", "uninstall") == {"file": str(path), "installed": False}
    assert [call["args"][1:] for call in systemctl.calls][1:] == [["disable", "--now", path.name], ["daemon-reload"]]
    assert roost.status()["pid"] not in (None, before["pid"])
    assert alive(session["pid"])
    assert "Nothing is installed" in roost.run("daemon", "uninstall").stdout


def test_a_launchd_agent_starts_the_daemon(roost):
    launchctl = StandIn(roost.bin, "launchctl")
    path = Path(roost.json("daemon", "install")["file"])
    agent = plistlib.loads(path.read_bytes())
    assert path == roost.home / "Library/LaunchAgents" / f"{agent['Label']}.plist"
    assert launchctl.calls[-1]["args"] == ["enable", f"gui/{os.getuid()}/{agent['Label']}"]
    assert (agent["RunAtLoad"], agent["AbandonProcessGroup"], agent.get("KeepAlive")) == (True, True, None)
    assert agent["EnvironmentVariables"].keys() == {"PATH", "ROOST_HOME"}
    os.kill(roost.status()["pid"], signal.SIGHUP)
    eventually(lambda: roost.status()["pid"] is None)
    subprocess.run(agent["ProgramArguments"], env={"HOME": roost.home, **agent["EnvironmentVariables"]}, check=True)
    assert roost.status()["pid"]
    roost.run("daemon", "uninstall")
    assert not path.exists()


@pytest.mark.parametrize("complaint", ["", "Failed to connect to bus"])
def test_without_systemd_nothing_is_written_and_another_way_is_named(roost, complaint):
    if complaint:
        StandIn(roost.bin, "systemctl", f"sys.exit({complaint!r})")
    refused = roost.run("daemon", "install", check=False)
    assert refused.returncode == 1
    assert re.search(f"no systemd or launchd .*{complaint}.*@reboot", refused.stderr)
    assert not (roost.home / ".config").exists()


def test_a_refusal_by_systemd_is_passed_on(roost):
    StandIn(roost.bin, "systemctl", "if 'enable' in sys.argv: sys.exit('Unit is masked')")
    assert re.search("wrote .* failed: Unit is masked", roost.run("daemon", "install", check=False).stderr)


def test_a_newline_in_path_is_refused(roost):
    StandIn(roost.bin, "systemctl")
    refused = roost.run("daemon", "install", env={"PATH": f"{roost.bin}:/a\nExecStart=/b"}, check=False)
    assert "PATH holds a character" in refused.stderr


def test_the_service_finds_a_moved_state_folder(roost):
    roost.env |= {"ROOST_HOME": "", "XDG_STATE_HOME": str(roost.home / "moved")}
    unit, before = installed(roost), roost.status()["pid"]
    unit.run("ExecStop")
    unit.run("ExecStart")
    assert roost.status()["pid"] not in (None, before)


def test_help_and_completion_offer_both_actions(roost):
    assert "install, uninstall" in " ".join(roost.run("daemon", "--help").stdout.split())
    assert {"install", "uninstall"} <= {*roost.run("__complete", "daemon", "").stdout.split()}


def odd_service(folder, name):
    (folder / name).mkdir()
    StandIn(folder / name, "python", "print(sys.argv[1:])")
    env = {"HOME": str(folder), "PATH": f"/{name}", "ROOST_HOME": f"/{name}"}
    return service_files.systemd([str(folder / name / "python")], env)


@pytest.mark.parametrize("name", ["a b%h", AWKWARD])
def test_python_may_be_at_any_path(tmp_path, name):
    assert Unit(odd_service(tmp_path, name).text, tmp_path).run("ExecStart") == "['start']\n"


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("name", ["a b%h", AWKWARD])
def test_systemd_itself_finds_no_fault_in_the_unit(tmp_path, name):
    (path := tmp_path / "roost.service").write_text(odd_service(tmp_path, name).text)
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    argv = [shutil.which("systemd-analyze"), "--user", "--man=no", "--generators=no", "verify", path]
    checked = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert "roost.service" not in checked.stderr
