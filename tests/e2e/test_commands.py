"""The command line's contract."""

import json
import os
import signal
import stat
import subprocess
import sys

import pexpect
import psutil
import pytest

from tests.support.probe import Probe
from tests.support.roost import alive, eventually


def test_a_shell_is_started_typed_into_waited_for_and_read(roost):
    row = roost.new("work", size="50x10")
    assert {"id", "name", "harness", "state", "pid", "cwd", "exit_code"} <= row.keys()
    assert (row["harness"], row["cwd"], row["exit_code"]) == ("shell", str(roost.project), None)
    roost.type("work", "sleep 0.5; stty size")
    roost.run("wait", "work")
    assert roost.read("work").split("\n") == ["$ sleep 0.5; stty size", "10 50", "$", *[""] * 8]


def test_a_shell_shows_its_foreground_process_and_its_folder(roost):
    roost.new("work")
    (roost.project / "sub").mkdir()
    roost.type("work", "cd sub && sleep 100")
    eventually(lambda: roost.row("work")["detail"] == "sleep")
    assert (roost.row("work")["state"], roost.row("work")["cwd"]) == ("working", str(roost.project / "sub"))
    roost.run("keys", "work", "C-c")
    roost.wait("work", until="idle")


def test_state_follows_what_the_program_reports(roost):
    probe = Probe(roost)
    assert roost.row("probe")["state"] == "unknown"
    probe.print("\x1b]7501;state=blocked:kind=permission:msg=UnVuIHRlc3RzPw==\x1b\\")
    assert roost.run("wait", "probe").stdout == "blocked Run tests?\n"
    probe.print("\x1b]7501;state=done\a")
    roost.wait("probe", until="idle")
    assert roost.row("probe")["unseen"]
    roost.console("attach", "probe").until(lambda: not roost.row("probe")["unseen"])
    probe.print("\x1bc")
    roost.wait("probe", until="unknown")


def test_keys_go_by_tmuxs_names_after_the_text(roost):
    probe = Probe(roost)
    roost.run("keys", "probe", "Enter", "C-c", "--text", "-é x", "BSpace", "Up", "M-a", "S-Enter", "F5")
    probe.hears("-é x\r\x03\x7f\x1b[A\x1ba\r\x1b[15~".encode())


def test_read_gives_the_history_and_the_styles(roost):
    roost.new("out", "sh", "-c", r"seq 12000; printf '\033[31mred\033[0m'", size="40x5")
    roost.wait("out")
    lines = roost.read("out", "--scrollback").splitlines()
    assert lines[-10_006:] == [*map(str, range(1996, 12001)), "red"]
    assert roost.read("out", "--ansi").splitlines()[-1] == "\x1b[0;31mred\x1b[0m"
    assert roost.read("out", "--ansi", "--scrollback").splitlines()[:-1] == lines[:-1]


def test_wait_sees_text_that_scrolls_past_and_fails_if_the_session_ends_first(roost):
    roost.new("out", "sh", "-c", "read go; echo needle; seq 500; read go", size="40x5")
    waiting = roost.start("wait", "out", "--match", "^needle$", "--timeout", "20")
    eventually(lambda: "(wait)" in roost.run("tree").stdout)
    roost.run("keys", "out", "Enter")
    assert waiting.wait() == 0
    assert roost.run("wait", "out", "--match", "never", "--timeout", "0.1", check=False).returncode == 124
    roost.run("keys", "out", "Enter")
    failed = roost.run("wait", "out", "--match", "never", check=False)
    assert (failed.returncode, "ended first" in failed.stderr) == (1, True)


def test_ended_sessions_are_listed_only_with_all_and_give_up_their_names(roost):
    for name, script in {"good": "exit 0", "bad": "echo why; exit 3", "killed": "kill -9 $$"}.items():
        roost.new(name, "sh", "-c", script)
        roost.wait(name, until="exited")
    assert roost.json("ls") == []
    assert [row["exit_code"] for row in roost.json("ls", "--all")] == [0, 3, 137]
    assert "Failed: bad, killed" in roost.run("ls").stdout
    assert roost.read("bad").startswith("why\n")
    again = roost.new("bad")
    assert roost.json("rename", "bad", "better")["id"] == again["id"]


def test_unnamed_sessions_get_names_of_their_own(roost):
    names = [roost.run("new", *words).stdout for words in ((), (), ("--", "/bin/cat"))]
    assert names == ["shell\n", "shell-2\n", "cat\n"]


def test_each_mistake_gets_one_line_with_its_cause(roost):
    roost.new("taken")
    (roost.project / "garbage").write_bytes(b"\0\1\2")
    (roost.project / "garbage").chmod(0o755)
    mistakes = [
        (1, "no command 'nonesuch'", "new -- nonesuch"),
        (1, "Exec format error", "new -- ./garbage"),
        (1, "no folder", "new --cwd nowhere"),
        (1, "'taken' is taken", "new --name taken"),
        (1, "cannot be a name", "new --name a,b"),
        (1, "cannot be a name", "rename taken \x1b[2J"),
        (1, "npm install", "new claude"),
        (1, "no harness is named 'htop'", "new htop"),
        (1, "takes no --yolo", "new --yolo"),
        (1, "cannot read the --env-file", "new --env-file nowhere"),
        (1, "not a regular file", "new --env-file /dev/stdin"),
        (1, "no session is named 'x'", "read x"),
        (1, "needs a terminal", "attach taken"),
        (1, "did you mean console.theme", "config get console.thme"),
        (1, "must be one of auto, dark, light", "config set console.theme pink"),
        (1, "could never be typed", "config set keys.zoom z"),
        (2, "is not a size", "new --size 0x0"),
        (2, "is not a key", "keys taken Entr"),
        (2, "is not a state", "wait taken --until done"),
        (2, "is not a duration", "wait taken --timeout soon"),
        (2, "is not a regular expression", "wait taken --match ("),
        (2, "unrecognized arguments: --al", "ls --al"),
        (2, "did you mean close", "clsoe"),
        (2, "needs one of: list", "config"),
        (2, "is not one of start", "daemon frob"),
    ]
    for status, cause, line in mistakes:
        done = roost.run(*line.split(), check=False)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), line
        assert cause in done.stderr
        assert "\x1b" not in done.stderr
    assert [row["name"] for row in roost.json("ls", "--all")] == ["taken"]


def test_a_session_gets_its_callers_surroundings_and_none_of_the_daemons(roost):
    markers = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ID": "fake", "TMUX": "/x,1,0"}
    roost.run("daemon", "start", env=markers | {"FIRST_CALLER": "1"})
    (roost.project / "vars").write_bytes(b"\xef\xbb\xbfexport FROM_FILE='a b'\r\n")
    secret = {"SECRET": "hunter2-of-the-caller", "CLAUDE_CODE_USE_BEDROCK": "1"}
    script = "env > env; umask > umask; grep SigIgn /proc/self/status > signals; ls /proc/self/fd > fds; cat"
    roost.run("new", "--env-file", "vars", "--", "sh", "-c", script, env=markers | secret, umask=0o027)
    eventually(lambda: (roost.project / "fds").exists() and (roost.project / "fds").read_text())
    env = dict(line.split("=", 1) for line in (roost.project / "env").read_text().splitlines())
    assert (secret | {"FROM_FILE": "a b"}).items() <= env.items()
    assert not env.keys() & {*markers, "FIRST_CALLER"}
    assert (roost.project / "umask").read_text() == "0027\n"
    if sys.platform == "linux":
        assert int((roost.project / "signals").read_text().split()[1], 16) & 0x7FFFFFFF == 0
        assert (roost.project / "fds").read_text().split() == ["0", "1", "2", "3"]
    assert not [path for path in roost.state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_awkward_paths_stay_text(roost):
    folder = roost.project / os.fsdecode(b"it's $(a) \xff\x1b[31m")
    folder.mkdir()
    (folder / "my tool").write_text("#!/bin/sh\necho ran; cat")
    (folder / "my tool").chmod(0o755)
    roost.run("new", "--cwd", folder, "--", "./my tool")
    roost.wait("my tool", match="ran")
    roost.run("daemon", "restart")
    assert roost.row("my tool")["cwd"] == str(folder)
    assert "\x1b" not in roost.run("ls").stdout


def test_closing_ends_the_whole_tree_and_leaks_nothing(roost):
    roost.new("bystander")
    ours = [psutil.Process(roost.status()[key]) for key in ("pid", "keeper_pid")]
    before = [process.num_fds() for process in ours]
    detach = f"{sys.executable} -c 'import os,time; os.fork() or (os.setsid(), print(os.getpid()), time.sleep(99))'"
    script = f"trap '' HUP TERM; sleep 99 & echo $!; env -i sleep 99 & echo $!; {detach}; echo $$; wait"
    row = roost.new("tree", "sh", "-c", script)
    roost.wait("tree", match=r"(\d+\n){3}\d")
    pids = list(map(int, roost.read("tree").split()))
    roost.run("close", "tree")
    assert not any(map(alive, pids))
    assert alive(roost.row("bystander")["pid"])
    assert not (roost.state / "state" / "screens" / row["id"]).exists()
    eventually(lambda: all(process.num_fds() <= count for process, count in zip(ours, before, strict=True)))


def test_state_is_the_owners_alone_under_any_umask_and_no_port_is_open(roost):
    roost.new("work", umask=0)
    roost.run("config", "set", "console.theme", "dark", umask=0)
    assert not [path for path in (roost.state, *roost.state.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077]
    assert not psutil.Process(roost.status()["pid"]).net_connections("inet")


def test_an_agent_cannot_use_the_command_line_to_get_round_its_approvals(roost):
    (roost.bin / "claude").write_text('#!/bin/sh\necho "args:$*:"; cat')
    (roost.bin / "claude").chmod(0o755)
    agent = roost.json("new", "claude", "--model", "opus", "--yolo", "--prompt", "-hi")
    roost.wait("claude", match="args:--model opus --dangerously-skip-permissions .*-- -hi :")
    inside = {"ROOST_SESSION": agent["id"]}
    for line in (
        "new claude --yolo",
        "new -- sh",
        "new",
        "keys claude Enter",
        "config set keys.prefix C-a",
        "shutdown",
    ):
        assert "an agent may" in roost.run(*line.split(), env=inside, check=False).stderr
    assert roost.run("new", "claude", env=inside).stdout == "claude-2\n"


def test_events_stream_and_the_tree_shows_who_listens(roost):
    events = roost.start("events", "--json")
    eventually(lambda: "(events)" in roost.run("tree").stdout)
    roost.new("one", "cat")
    tree = {child["name"]: child for child in roost.json("tree")["children"]}
    assert [(each["name"], each["restarts"], each["mailbox"]) for each in tree["sessions"]["children"]] == [
        ("session one", 0, 0)
    ]
    roost.run("rename", "one", "two")
    roost.run("close", "two")
    seen = [json.loads(events.stdout.readline()) for _ in range(4)]
    assert [each["event"] for each in seen] == ["started", "state", "renamed", "closed"]
    events.send_signal(signal.SIGINT)
    assert events.communicate()[1] == ""
    eventually(lambda: "(events)" not in roost.run("tree").stdout)


def test_config_keeps_comments_and_the_environment_overrides_it(roost):
    roost.state.mkdir()
    file = roost.state / "config.toml"
    file.write_text('# mine\n[console]\ntheme = "dark"  # for nights\n')
    roost.run("config", "set", "console.theme", "light")
    assert file.read_text() == '# mine\n[console]\ntheme = "light"  # for nights\n'
    assert roost.json("config", "get", "console.theme", env={"ROOST_CONSOLE_THEME": "dark"}) == "dark"
    roost.run("config", "reset", "console.theme")
    assert roost.run("config", "get", "console.theme").stdout == "auto\n"
    file.write_text("[console\n")
    assert "line 1" in roost.run("ls").stderr


def test_help_version_and_completion_start_no_daemon(roost):
    assert "roost attach api review" in roost.run("--help").stdout
    assert "examples:\n  roost new" in roost.run("new", "-h").stdout
    assert roost.run("--version").stdout.startswith("roost 0.")
    assert roost.run("__complete", "new", "c").stdout == "claude\ncodex\ncopilot\n"
    assert roost.status() == {"pid": None, "keeper_pid": None, "version": None}


@pytest.mark.parametrize(
    ("shell", "load"),
    [
        ("bash --norc", 'eval "$(roost completion bash)"'),
        ("zsh -f", 'autoload compinit; compinit -uD; eval "$(roost completion zsh)"'),
        ("fish -N", "roost completion fish | source"),
    ],
)
def test_shells_complete_session_names(roost, shell, load):
    if not pexpect.which(shell.split()[0], roost.env):
        pytest.skip(f"{shell.split()[0]} is not installed")
    roost.new("my project", "cat")
    roost.new("typist", *shell.split())
    roost.wait("typist", until="idle")
    roost.type("typist", f"{load}; echo lo''aded")
    roost.wait("typist", match="^loaded", until="idle")
    roost.run("keys", "typist", "Tab", "--text", "roost close my")
    roost.wait("typist", match=r"roost close my\\ project")


def test_the_client_imports_only_the_standard_library(roost):
    roost.run("ls")
    script = "import sys, hub.main, hub.client.attach; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], env=roost.env, capture_output=True, text=True
    ).stdout.split()
    assert {name.split(".")[0] for name in loaded if name[0] != "_"} - sys.stdlib_module_names == {"hub"}
