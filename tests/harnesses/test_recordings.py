"""Each harness file, against what its real CLI showed and wrote. The recordings are in recordings/<harness>.toml.

[[screen]]
name = "a draft, 40 columns"
title = "..."                  The window's.
title_rule = "idle"            Left out, as `rule` and `box` can be: nothing matches.
rule = "limited"
detail = "resets 3pm"          This and `continued_by` are of the screen's rule. Left out, they are not checked.
box = "what the box holds"
rows = '''
as `roost read --ansi` prints them, with ␛ for the escape character. Colours may be left out, dimness not.
'''

[[hook]]
line = '''{"as": "the agent wrote it"}'''
means = "prompt"               Left out: the line is ignored.
text = "..."                   And any other field of `Hook`. Left out, it is not checked.
"""

import json
import subprocess
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import msgspec
import pytest

from harnesses.definition import Harness
from harnesses.hooks import SCRIPTS, parse_hook
from harnesses.screens import box_text, first_match, screen_rule
from hub.terminal.glance import glance_at


class Shown(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    rows: str
    title: str = ""
    title_rule: str | None = None
    rule: str | None = None
    detail: str | None = None
    continued_by: str | None = None
    box: str | None = None


def recorded(kind):
    for path in sorted(Path(__file__).with_name("recordings").glob("*.toml")):
        name = path.name.partition(".")[0]
        text = files("harnesses").joinpath("definitions", f"{name}.toml").read_text("utf-8")
        harness = msgspec.convert(tomllib.loads(text), Harness)
        for entry in tomllib.loads(path.read_text("utf-8")).get(kind, ()):
            yield pytest.param(harness, entry, id=f"{name}: {entry.get('name') or entry.get('means', 'ignored')}")


@pytest.mark.parametrize(("harness", "entry"), list(recorded("screen")))
def test_a_real_screen_is_read_as_a_person_would_read_it(harness, entry):
    shown = msgspec.convert(entry, Shown)
    glance = glance_at(shown.rows.replace("␛", "\x1b").split("\n"))

    rule, title_rule = screen_rule(harness, glance.text), first_match(harness.status.title, shown.title)

    assert box_text(harness.input, glance) == shown.box
    assert (rule and rule.state, title_rule and title_rule.state) == (shown.rule, shown.title_rule)
    assert shown.detail is None or rule.detail == shown.detail
    assert shown.continued_by is None or rule.continued_by == shown.continued_by


@pytest.mark.parametrize(("harness", "entry"), list(recorded("hook")))
def test_a_real_hook_line_means_what_happened(harness, entry):
    expected = {field: value for field, value in entry.items() if field not in ("line", "name")}

    hook = parse_hook(harness.hooks, json.loads(entry["line"]))

    assert (hook and hook.means) == entry.get("means")
    assert {field: getattr(hook, field) for field in expected} == expected


@pytest.mark.parametrize("file", ["hooks", "gone/hooks"])
def test_claudes_hook_appends_a_line_if_it_can_and_never_speaks_or_fails(tmp_path, file):
    line = json.dumps({"prompt": "100% of\n$HOME\\n" * 9000})
    env = {"PATH": "/usr/bin:/bin", "ROOST_HOOKS": str(tmp_path / file)}

    done = subprocess.run(["sh", SCRIPTS / "claude/append.sh"], input=line, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [each.read_text() for each in tmp_path.iterdir()] == ([f"{line}\n"] if file == "hooks" else [])


@pytest.mark.parametrize("saved", [True, False])
def test_codexs_notify_says_whether_the_thread_is_saved_and_calls_the_persons_own(tmp_path, saved):
    (tmp_path / "config.toml").write_text('notify = ["/bin/echo", "mine"]')
    (day := tmp_path / "sessions/2027/01/02").mkdir(parents=True)
    (day / f"rollout-2027-01-02T10-00-00-{'plum' if saved else 'pear'}.jsonl").touch()
    notice = json.dumps({"type": "agent-turn-complete", "thread-id": "plum"})
    env = {"CODEX_HOME": str(tmp_path), "ROOST_HOOKS": str(tmp_path / "hooks")}

    printed = subprocess.check_output([sys.executable, "-I", SCRIPTS / "codex_notify.py", notice], env=env, text=True)

    assert printed == f"mine {notice}\n"
    assert json.loads((tmp_path / "hooks").read_text())["saved"] is saved
