import re

import pytest

from hub.console.notifying import sequence

NOTICE = {"title": "Job a;b failed", "body": "one\ntwo", "desktop": False}
OSC_777 = "\x1b]777;notify;Job a,b failed;one · two\x1b\\"


@pytest.mark.parametrize(
    ("style", "env", "expected"),
    [
        ("auto", {"TERM": "xterm-ghostty"}, OSC_777),
        ("auto", {"LC_TERMINAL": "iTerm2"}, "\x1b]9;Roost: Job a;b failed: one · two\x1b\\"),
        ("auto", {"TERM_PROGRAM": "Apple_Terminal"}, "\a"),
        ("osc777", {"TERM": "xterm-kitty"}, OSC_777),
        ("off", {}, ""),
        ("auto", {"TMUX": "x"}, "\x1bPtmux;\x1b\x1b]777;notify;Job a,b failed;one · two\x1b\x1b\\\x1b\\\a"),
    ],
)
def test_each_terminal_gets_its_own_sequence(style, env, expected):
    assert sequence(NOTICE, style, env).decode() == expected


def test_kitty_gets_a_title_and_a_body_under_one_key():
    written = sequence(NOTICE, "auto", {"TERM": "xterm-kitty"}).decode()
    assert re.fullmatch(r"\x1b]99;i=(\w+):d=0;Job a;b failed\x1b\\\x1b]99;i=\1:d=1:p=body;one · two\x1b\\", written)


def test_a_local_terminal_does_not_repeat_the_desktop():
    shown = NOTICE | {"desktop": True}
    assert sequence(shown, "auto", {}) == b""
    assert sequence(shown, "auto", {"SSH_CONNECTION": "x"}).decode() == OSC_777


@pytest.mark.parametrize(("style", "codes"), [("osc9", 1), ("osc99", 2), ("osc777", 1)])
def test_text_cannot_end_the_sequence(style, codes):
    text = "a\x07\x1b\\\x9c\x18\x1b]52;c;eA=="
    written = sequence(NOTICE | {"title": text, "body": text}, style, {}).decode()
    assert re.fullmatch(r"(\x1b][^\x00-\x1f\x7f-\x9f]+\x1b\\)" * codes, written)
