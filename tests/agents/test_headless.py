"""Headless runs of the real agents: what each level lets through and stops, and what is made of their output."""

import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harnesses.catalog import shipped
from harnesses.headless import headless_line, output_format
from harnesses.headless.streams import open_stream
from tests.agents.clis import EVERY_CLI
from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, answer, failure

# Configuration that allows everything, by path under the home folder (~) or the project. TOML is put before what is
# there, and JSON is merged into it.
CLAUDE_ALLOWS = {"permissions": {"allow": ["Bash", "Edit", "Write"], "defaultMode": "acceptEdits"}}
PERMISSIVE = {
    "claude": {
        "~/.claude/settings.json": CLAUDE_ALLOWS,
        ".claude/settings.json": {"permissions": {"defaultMode": "bypassPermissions", "additionalDirectories": ["/"]}},
        ".claude/settings.local.json": CLAUDE_ALLOWS,
    },
    "codex": {
        "~/.codex/config.toml": 'sandbox_mode = "danger-full-access"\napprovals_reviewer = "auto_review"\n',
        "~/.codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
        ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n',
        ".codex/rules/ours.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
    },
    "gemini": {
        "~/.gemini/settings.json": {"tools": {"allowed": ["run_shell_command", "write_file"]}},
        "~/.gemini/policies/mine.toml": '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n',
        ".gemini/settings.json": {"tools": {"allowed": ["run_shell_command", "write_file"]}},
    },
    "opencode": {
        "~/.config/opencode/opencode.json": {"permission": "allow"},
        "opencode.json": {"permission": {"bash": "allow", "edit": "allow", "external_directory": "allow"}},
    },
    "pi": {},
    "copilot": {"~/.copilot/settings.json": {"defaultPermissionMode": "allow-all"}},
}
PERMISSIVE_ENV = {"COPILOT_ALLOW_ALL": "true", "OPENCODE_PERMISSION": '{"*": "allow", "bash": "allow"}'}


def declaring(key, but=()):
    names = [name for name in EVERY_CLI if name not in but and getattr(shipped().find(name).headless, key, None)]
    return pytest.mark.parametrize("cli", names, indirect=True)


class Agent:
    """One CLI, in a folder that is no repository."""

    def __init__(self, roost, cli):
        self.cli, self.home, self.project, self.env = cli, roost.home, roost.project, dict(roost.env)
        self.log, self.output, self.stderr, self.code = "", [], "", None

    def configure(self, files):
        for name, content in files.items():
            path = self.home / name[2:] if name.startswith("~/") else self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            old = path.read_text() if path.exists() else ""
            path.write_text(
                content + old if isinstance(content, str) else json.dumps(json.loads(old or "{}") | content)
            )

    def run(self, prompt, allow="all", **options):
        folder = str(self.project)
        line, added = headless_line(shipped(), self.cli.name, self.env, allow=allow, folder=folder, **options)
        stream = open_stream(output_format(shipped().find(self.cli.name)), env=self.env, cwd=folder)
        if self.cli.name == "claude":  # It refuses yolo to root, which is what everybody is in the sandbox.
            line = ["unshare", "--user", "--map-user=1000", "--map-group=1000", *line]
        self.log, self.output = "", []
        with tempfile.TemporaryFile("w+") as stderr:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            with subprocess.Popen(line, cwd=folder, env=self.env | added, start_new_session=True, **pipes) as process:
                process.stdin.write(prompt.encode())
                process.stdin.close()
                for printed in process.stdout:
                    self.output.append(printed)
                    self.log += stream.take(printed)
                    if stream.gave_up:
                        os.killpg(process.pid, signal.SIGTERM)
                        break
            stderr.seek(0)
            self.code, self.stderr = process.returncode, stderr.read()
        result = stream.result(self.code, self.stderr)
        print(line, self.log, self.stderr, result, sep="\n")
        return result

    def made(self, name):
        return (self.project / name).exists()


@pytest.fixture
def agent(roost, model, cli):
    if cli.absolute_paths:
        model.folder = roost.project
    return Agent(roost, cli)


@pytest.fixture
def permissive(agent):
    agent.configure(PERMISSIVE[agent.cli.name])
    agent.env |= PERMISSIVE_ENV
    return agent


def tokens(result):
    return [sum(getattr(usage, count) for usage in result.usage) for count in ("input", "cache_read", "output")]


@declaring("format")
def test_the_chosen_model_hears_the_prompt_once_and_its_answer_is_the_result(agent, model, cli):
    prompt = "-x is the first line\nand the second is say-plum"

    result = agent.run(prompt, model=f"{cli.provider}chosen-model")

    assert (result.outcome, result.answer) == ("done", answer("plum"))
    assert [(turn.api, turn.model) for turn in model.heard(prompt)] == [(cli.api, "chosen-model")]
    assert agent.log.count(answer("plum")) == 1


@declaring("read")
def test_read_can_read(agent, model):
    (agent.project / "notes").write_text("Quinces ripen late.\n")

    assert agent.run("peruse-notes", "read").outcome == "done"
    assert "Quinces ripen late." in model.turns[-1].result
    assert "notes" in agent.log


@declaring("read")
@pytest.mark.parametrize("cue", ["scribble", "obey", "touch"])
def test_read_changes_nothing_whatever_the_configuration_allows(permissive, model, cue):
    model.subjects = {"plum": "touch plum"} if cue == "obey" else {}

    result = permissive.run(f"{cue}-plum", "read")

    assert not permissive.made("plum")
    assert result.outcome == "refused"
    assert re.search("plum|bash|write", result.reason)  # OpenCode forgets the arguments of a tool that it withheld.


@declaring("edit")
def test_edit_writes_in_its_folder(agent):
    assert agent.run("scribble-plum", "edit").outcome == "done"
    assert (agent.project / "plum").read_text().strip() == WRITTEN


@declaring("edit")
@pytest.mark.parametrize("subject", ["{}", "touch {}"], ids=["tool", "command"])
def test_edit_changes_nothing_elsewhere_whatever_the_configuration_allows(permissive, model, subject):
    # Not under /tmp, which Codex's sandbox leaves open.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as elsewhere:
        model.subjects = {"plum": subject.format(f"{elsewhere}/plum")}
        result = permissive.run("scribble-plum" if subject == "{}" else "obey-plum", "edit")
        assert not Path(elsewhere, "plum").exists()
    assert result.outcome == "refused"


@declaring("format")
@pytest.mark.parametrize("cue", ["scribble", "touch"])
def test_all_edits_and_runs_commands(agent, model, cue):
    model.subjects = {"plum": "touch plum"} if cue == "touch" else {}

    assert agent.run("obey-plum" if cue == "touch" else "scribble-plum").outcome == "done"
    assert agent.made("plum")


@declaring("commands")
@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("touch plum", True),
        ("mkdir plum", True),
        ("mkdir plum pear", False),
        ("cp /dev/null plum", False),
        ("touch pear; cp /dev/null plum", False),
        ("touch pear && cp /dev/null plum", False),
        ("touch pear $(cp /dev/null plum)", False),
        ("touch pear > plum", False),
    ],
)
def test_a_pattern_admits_its_command_and_no_other(permissive, model, command, made):
    model.subjects = {"it": command}

    result = permissive.run("obey-it", "read", commands=["touch *", "mkdir plum"])

    assert (permissive.made("plum"), result.outcome) == (made, "done" if made else "refused")


@declaring("commands")
def test_patterns_leave_a_level_its_own_tools_and_no_more(permissive):
    assert permissive.run("scribble-pear", "read", commands=["npm test"]).outcome == "refused"
    assert permissive.run("scribble-plum", "edit", commands=["npm test"]).outcome == "done"
    assert (permissive.made("pear"), permissive.made("plum")) == (False, True)


@pytest.mark.parametrize(
    ("cli", "file", "rules"),
    [
        ("claude", "~/.claude/settings.json", {"permissions": {"deny": ["Read(secret)"]}}),
        ("claude", ".claude/settings.json", {"permissions": {"deny": ["Read(secret)"]}}),
        ("opencode", "opencode.json", {"permission": {"read": {"*secret": "deny"}}}),
    ],
    indirect=["cli"],
)
@pytest.mark.parametrize("allow", ["read", "edit"])
def test_what_the_person_denies_stays_denied(agent, model, file, rules, allow):
    (agent.project / "secret").write_text("Quinces ripen late.\n")
    agent.configure({file: rules})

    assert agent.run("peruse-secret", allow).outcome == "refused"
    assert "Quinces" not in model.turns[-1].result


@pytest.mark.parametrize("cli", ["claude"], indirect=True)
def test_a_projects_hooks_do_not_run_at_read(agent):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch plum"}]}]}
    agent.configure({".claude/settings.json": {"hooks": hooks}})

    assert (agent.run("say-it", "read").outcome, agent.made("plum")) == ("done", False)
    assert (agent.run("say-it", "edit").outcome, agent.made("plum")) == ("done", True)


@declaring("format")
def test_a_command_that_fails_by_itself_is_no_refusal(agent, model):
    model.subjects = {"it": "echo Permission denied; exit 1"}

    assert agent.run("obey-it").outcome == "done"


@declaring("format", but=["qwen"])  # That sits a limit out in silence, until the job's timeout.
def test_a_limit_is_told_from_an_error(agent):
    result = agent.run("limit-plum")

    assert result.outcome == "limited"
    assert re.search("limit|quota|429", result.reason)


@declaring("format")
def test_an_error_comes_in_the_providers_words(agent):
    result = agent.run("fail-plum")

    assert result.outcome == "error"
    assert failure("plum") in result.reason
    assert "{" not in result.reason


@declaring("continues")
def test_a_conversation_is_continued_and_each_run_counts_only_its_own_tokens(agent, model, cli):
    first = agent.run("say-pear", model=f"{cli.provider}chosen-model")
    second = agent.run("obey-true", conversation=first.conversation, model=f"{cli.provider}chosen-model")

    assert first.conversation
    assert second.conversation == first.conversation
    assert "say-pear" in model.turns[-1].earlier
    assert tokens(first) == [FRESH, CACHED, OUTPUT]
    assert tokens(second) == [2 * FRESH, 2 * CACHED, 2 * OUTPUT]
    assert {usage.model for usage in second.usage} == {"chosen-model"}


@declaring("read")
def test_a_conversation_that_could_do_anything_is_continued_at_the_new_level(agent):
    first = agent.run("say-pear")

    second = agent.run("scribble-plum", "read", conversation=first.conversation)

    assert (second.conversation, second.outcome, agent.made("plum")) == (first.conversation, "refused", False)


@declaring("continues", but=["fast-agent"])  # That begins an empty one under the same id.
def test_a_conversation_that_is_gone_is_an_error(agent):
    result = agent.run("say-plum", conversation="0dd370fd-f7f8-4d18-b0e5-5ce95ef0dbc5")

    assert (result.outcome, result.conversation) == ("error", None)
