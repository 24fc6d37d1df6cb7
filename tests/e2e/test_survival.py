"""What outlives what."""

import os
import signal
import sqlite3
import sys
from pathlib import Path

import pytest

from tests.support.probe import Probe
from tests.support.roost import alive, eventually

# Counts as fast as it can until a file appears, so that kills fall in the middle of its output.
COUNTER = """
import itertools, os, time
for number in itertools.count():
    os.write(1, b"%d\\n" % number)
    if number % 20 == 0:
        time.sleep(0.005)
        if os.path.exists("stop"):
            print("stopped", flush=True)
            time.sleep(999)
"""


def test_no_line_is_lost_or_doubled_whatever_is_killed(roost):
    roost.run("config", "set", "session.scrollback", "100000")
    pid = roost.new("count", sys.executable, "-c", COUNTER)["pid"]
    roost.new("quit", "true")
    for step in ("pid", "keeper_pid", "pid", "restart", "keeper_pid", "keeper_pid", "pid"):
        roost.run("daemon", "restart") if step == "restart" else roost.kill(step)
        roost.wait("count", match=r"\d")
        roost.new("sync", "true")  # Once the keeper starts programs, it holds the others' terminals too.
        roost.wait("sync")
    (roost.project / "stop").touch()
    roost.wait("count", match="stopped")
    *numbers, _ = roost.read("count", "--scrollback").split()
    assert numbers == [str(number) for number in range(len(numbers))]
    assert (roost.row("count")["pid"], alive(pid), roost.row("quit")["state"]) == (pid, True, "exited")


@pytest.mark.parametrize("filler", [0, 5 << 20], ids=["from the journal", "from a checkpoint"])
def test_screen_modes_and_state_come_back_and_queries_are_not_answered_again(roost, filler):
    probe = Probe(roost, size="40x6")
    probe.print("history\r\n" * 10 + "\x1b[?1049h\x1b[?1h\x1b[>1u\x1b]7501;state=working\a\x1b[c" + "\r" * filler)
    probe.print("\x1b[H\x1b[1;32mgreen\x1b[3")
    roost.wait("probe", match="green")
    journal = roost.state / "state" / "screens" / roost.row("probe")["id"] / "journal"
    eventually(lambda: journal.stat().st_size < 1 << 20)
    roost.kill("pid")
    probe.print("1mred")
    roost.wait("probe", match="greenred", until="working")
    assert roost.read("probe", "--ansi").startswith("\x1b[0;1;32mgreen\x1b[0;1;31mred")
    roost.run("keys", "probe", "S-Enter")
    probe.hears(b"\x1b[?62;22c\x1b[13;2u")
    probe.print("\x1b[?1049lback")
    roost.wait("probe", match="back")
    assert roost.read("probe", "--scrollback").count("history") == 10


def test_an_exit_during_an_outage_keeps_its_code_and_last_words(roost):
    pid = roost.new("job", "sh", "-c", "until [ -e go ]; do sleep 0.02; done; echo last words; exit 7")["pid"]
    roost.run("daemon", "stop")
    (roost.project / "go").touch()
    eventually(lambda: not alive(pid))
    assert roost.json("wait", "job")["exit_code"] == 7
    roost.kill("pid")
    assert (roost.row("job")["exit_code"], roost.read("job").strip()) == (7, "last words")


def test_after_the_keepers_death_an_exit_code_is_unknown(roost):
    roost.new("job", "sh", "-c", "trap '' HUP; sleep 99 & read go; exit 7")
    roost.kill("keeper_pid")
    roost.run("keys", "job", "Enter")
    row = roost.json("wait", "job")
    assert (row["state"], row["exit_code"], row["detail"]) == ("exited", None, "exit code unknown")
    roost.run("close", "job")


def test_racing_starts_give_one_daemon(roost):
    racers = [roost.start("new", "--", "cat") for _ in range(6)]
    assert len({racer.communicate()[0] for racer in racers}) == len(roost.json("ls")) == 6
    assert roost.run("daemon", "logs").stdout.count("is ready") == 1


def test_a_deliberate_stop_stays_stopped_until_a_person_asks(roost):
    pid = roost.new("work")["pid"]
    window, waiting = roost.console(), roost.start("wait", "work", "--until", "exited")
    window.expect("focus")
    eventually(lambda: "(wait)" in roost.run("tree").stdout)
    roost.run("daemon", "stop")
    assert (window.wait(), waiting.wait()) == (1, 1)
    assert "the daemon was stopped" in window.text
    roost.run("__complete", "read", "")
    assert (roost.status()["pid"], alive(pid)) == (None, True)
    assert roost.json("ls")[0]["pid"] == pid


def test_a_console_and_a_wait_carry_on_through_a_kill_and_a_restart(roost):
    roost.new("left")
    roost.new("right")
    window, waiting = roost.console("attach", "left", "right"), roost.start("wait", "left", "--match", "step3")
    window.expect("focus")
    window.send("\x02\x1b[Decho step$((1))\r")
    window.expect("step1")
    roost.kill("pid")
    window.send("echo step$((2))\r")
    window.expect("step2")
    roost.run("daemon", "restart")
    window.send("echo step$((3))\r")
    window.expect("step3")
    assert waiting.wait() == 0
    window.send("\x1b[21~")
    assert window.wait() == 0
    assert window.terminal.get("kitty_keyboard_flags", "uint8_t") == 0


@pytest.mark.parametrize("how", ["shutdown", "power cut"])
def test_shells_come_back_in_their_folders_and_commands_are_not_run_again(roost, how):
    (roost.project / "sub").mkdir()
    (roost.home / ".profile").write_text("echo noise; export FROM_LOGIN=yes")
    shell, command = roost.new("work", env={"SECRET": "x"}), roost.new("once", "cat")
    roost.type("work", "cd sub")
    eventually(lambda: roost.row("work")["cwd"].endswith("sub"))
    status = roost.status()
    if how == "shutdown":
        roost.run("shutdown")
    else:
        for number in (signal.SIGSTOP, signal.SIGKILL):
            os.kill(status["pid"], number)
            os.kill(status["keeper_pid"], number)
    eventually(lambda: not any(map(alive, (shell["pid"], command["pid"], status["pid"], status["keeper_pid"]))))
    assert roost.json("ls") == []
    roost.run("daemon", "start")
    assert [(row["id"], row["name"]) for row in roost.json("ls")] == [(shell["id"], "work")]
    roost.type("work", 'echo "$PWD:$FROM_LOGIN:$SECRET:"')
    roost.wait("work", match="project/sub:yes::")


def test_a_client_and_daemon_of_different_versions_say_so_and_offer_the_restart(roost):
    old = roost.patched("import hub.wire; hub.wire.VERSION = '0.0.9'")
    pid = roost.new("work")["pid"]
    roost.run("daemon", "restart", env=old)
    refused = roost.run("ls", check=False)
    assert (refused.returncode, "0.0.9" in refused.stderr, "daemon restart" in refused.stderr) == (1, True, True)
    window = roost.console("ls")
    window.expect(r"\[Y/n\]")
    window.send("\r")
    assert window.wait() == 0
    assert str(pid) in window.text


def test_an_open_console_follows_an_upgrade(roost):
    old = roost.home / "old"
    old.touch()
    patch = f"import os, hub.wire\nif os.path.exists({str(old)!r}): hub.wire.VERSION = '0.0.9'"
    roost.env |= roost.patched(patch, everywhere=True)
    probe = Probe(roost)
    window = roost.console()
    window.expect("focus")
    old.unlink()
    roost.run("daemon", "restart")
    probe.print("upgraded")
    window.expect("upgraded")
    window.send("a")
    probe.hears(b"a", window)


def test_a_crash_of_the_client_restores_the_terminal_and_is_logged(roost):
    roost.expects_crashes = True
    probe = Probe(roost)
    patch = "import hub.client.attach as module\nmodule.Attachment.copy = lambda *_: 1 / 0"
    window = roost.console(env=roost.patched(patch, everywhere=True))
    window.expect("focus")
    probe.print("\x1b]52;c;aGk=\a")
    assert (window.wait(), window.terminal.mode(1049)) == (1, False)
    assert "Traceback" not in window.text
    assert "ZeroDivisionError" in roost.run("daemon", "logs").stdout


POISON = """
import ctypes, hub.terminal.emulator as module
feed = module.Emulator.feed
module.Emulator.feed = lambda self, data: %s if b"POISON" in data else feed(self, data)
"""


@pytest.mark.parametrize("crash", ["ctypes.string_at(0)", "1 / 0"], ids=["the daemon", "the actor"])
def test_output_that_crashes_the_emulator_costs_one_sessions_history(roost, crash):
    roost.expects_crashes = True
    roost.env |= roost.patched(POISON % crash)
    bad, good = Probe(roost, "bad"), Probe(roost, "good")
    good.print("precious")
    bad.print("POISON")
    roost.wait("bad", match="could not restore")
    bad.print("carrying on")
    roost.wait("bad", match="carrying on")
    assert (roost.row("bad")["pid"], roost.read("good").strip()) == (bad.pid, "precious")


def test_kills_during_a_replay_are_not_blamed_on_the_session(roost):
    Probe(roost).print("precious POISON")
    roost.wait("probe", match="precious")
    roost.run("daemon", "stop")
    kill_five_times = "(lambda kills: os.kill(os.getpid(), 9) if kills < 6 else feed(self, data))(count())"
    patch = f"""import os
def count():
    with open("kills", "a") as kills:
        return kills.write(".") and kills.tell()
{POISON % kill_five_times}"""
    roost.env |= roost.patched(patch)
    eventually(lambda: "precious" in roost.run("read", "probe", check=False).stdout, timeout=60)
    assert (roost.state / "state" / "kills").read_text() == "." * 6


def test_a_session_whose_actor_keeps_crashing_is_given_up_alone(roost):
    roost.expects_crashes = True
    patch = """import hub.sessions.session as module
run = module.Session._follow
module.Session._follow = lambda self, program: 1 / 0 if self._record.name == 'bad' else run(self, program)"""
    roost.run("daemon", "start", env=roost.patched(patch))
    good = Probe(roost, "good")
    roost.run("new", "--name", "bad", "--", "cat", check=False)
    roost.wait("bad", until="error")
    good.print("fine")
    roost.wait("good", match="fine")
    roost.run("close", "bad")
    assert not alive(roost.row("bad")["pid"])


def test_a_crash_of_the_hub_actor_touches_no_program(roost):
    roost.expects_crashes = True
    patch = "import hub.sessions.hub as module\nmodule.Hub.rename = lambda *_: 1 / 0"
    roost.run("daemon", "start", env=roost.patched(patch))
    pid = roost.new("work")["pid"]
    window = roost.console()
    window.expect(r"\$")
    assert roost.run("rename", "work", "x", check=False).returncode == 1
    window.send("echo still$((1))\r")
    window.expect("still1")
    restarts = {child["name"]: child["restarts"] for child in roost.json("tree")["children"]}
    assert (restarts["store"], restarts["hub"], roost.row("work")["pid"]) == (0, 1, pid)


def test_a_store_from_a_newer_roost_is_refused_untouched(roost):
    roost.expects_crashes = True
    roost.run("ls")
    roost.run("shutdown")
    path = Path(roost.state, "state", "roost.db")
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    refused = roost.run("ls", check=False)
    assert (refused.returncode, refused.stderr.count("\n"), "newer Roost" in refused.stderr) == (1, 1, True)
