"""Lending the console's terminal to the person's editor."""

import re
from pathlib import Path

import pytest

from tests.support.agent import Agent

PREFIX, CTRL_G = "\x02", "\x07"
# It needs the terminal as a shell would leave it: with echo, whole lines and signals.
EDITOR = """\
#!/bin/sh
trap 'echo interrupted' INT
echo "editing with $1: $(cat "$2")"
until read -r line; do :; done
echo "$line" >> "$2"
[ "$line" != fail ]
"""


@pytest.fixture
def agent(roost):
    return Agent(roost, how="harness")


@pytest.fixture
def window(roost, agent):
    (roost.bin / "my editor").write_text(EDITOR)
    (roost.bin / "my editor").chmod(0o755)
    window = roost.console(env={"EDITOR": "'my editor' --wait", "TMPDIR": str(roost.project)})
    window.send(f"{PREFIX}mbegun{CTRL_G}")
    window.expect("editing with --wait: begun")
    return window


def test_the_editor_has_the_terminal_to_itself_and_the_console_comes_back_whole(roost, agent, window):
    assert not any(window.terminal.mode(mode) for mode in (1049, 1002, 2004))
    agent.do("print", text="meanwhile\r\n")
    window.resize(100, 30)
    window.send("\x03")
    window.expect("interrupted")
    assert "meanwhile" not in window.text
    window.send("ended\r")
    window.expect(r"meanwhile(.*\n)+.*│ begun +│\n.*│ ended")
    assert all(window.terminal.mode(mode) for mode in (1049, 1002, 2004))
    assert "Enter send" in window.lines[29]
    window.send("\r")
    roost.becomes("1", "delivered")
    assert agent.submissions[0].endswith("begun\nended")
    assert not [*roost.project.iterdir()]


def test_an_editor_that_fails_changes_nothing(window):
    window.send("fail\r")
    window.expect("ended with status 1")
    assert "│ begun " in window.text
    assert "│ fail" not in window.text


def test_what_is_written_while_the_daemon_restarts_is_not_lost(roost, window):
    roost.kill("pid")
    window.resize(240, 30)
    window.send("precious\r")
    window.expect(r"What you wrote is in \S+\.md")
    assert Path(re.search(r"is in (\S+)", window.text)[1]).read_text() == "begun\nprecious\n"
