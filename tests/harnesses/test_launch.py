import shlex
from functools import partial

import pytest

from actors import Refused
from harnesses import launch
from harnesses.catalog import is_agent, shipped
from harnesses.shells import is_interactive_shell

launch_line = partial(launch.launch_line, shipped())


def test_options_come_before_the_persons_arguments_and_the_prompt_comes_last():
    line = launch_line("codex", {}, ["--search"], model="small", yolo=True, prompt="-h")
    yolo = "--dangerously-bypass-approvals-and-sandbox"
    assert line == ["codex", "--no-daemon", "--model", "small", yolo, "--search", "--", "-h"]


def test_an_agent_gets_no_option_that_was_not_asked_for():
    assert launch_line("claude", {}) == ["claude"]


def test_a_prompt_cannot_be_taken_for_a_subcommand():
    assert launch_line("claude", {}, prompt="update") == ["claude", "--", "update "]


def test_a_prompt_is_one_word_and_nothing_in_it_is_expanded():
    prompt = "{model} {prompt} $(date) 'a'\nb"
    assert launch_line("codex", {}, model="small", prompt=prompt)[-2:] == ["--", prompt]


@pytest.mark.parametrize(("env", "program"), [({"SHELL": "/bin/zsh"}, "/bin/zsh"), ({"SHELL": ""}, "sh"), ({}, "sh")])
def test_the_shell_is_the_persons_own(env, program):
    assert launch_line("shell", env, ["-l"]) == [program, "-l"]


def test_a_command_is_run_as_given():
    assert launch_line("command", {"SHELL": "zsh"}, ["make", "{prompt}", ""]) == ["make", "{prompt}", ""]


@pytest.mark.parametrize("harness", ["shell", "command"])
@pytest.mark.parametrize(("option", "value"), [("model", "small"), ("yolo", True), ("prompt", "hello")])
def test_an_option_for_agents_is_refused_elsewhere_by_name(harness, option, value):
    with pytest.raises(Refused, match=f"takes no --{option}"):
        launch_line(harness, {}, ["make"], **{option: value})


def test_an_unknown_harness_is_refused_with_the_choices():
    with pytest.raises(Refused, match=r"claude, codex.*roost new -- vim"):
        launch_line("vim", {})


@pytest.mark.parametrize(
    ("harness", "arguments", "prompt", "fits"),
    [
        ("claude", [], "a" * 100_000, True),
        ("claude", [], "é" * 100_000, False),
        ("claude", ["--continue"], "hi", False),
        ("fast-agent", [], "hi", False),
    ],
    ids=["long", "too many bytes", "old conversation", "no option"],
)
def test_a_first_prompt_is_an_argument_only_where_that_is_safe(harness, arguments, prompt, fits):
    assert launch.fits_on_command_line(shipped().find(harness).launch, arguments, prompt) == fits


def test_shells_and_commands_are_not_agents():
    assert list(filter(is_agent, ["claude", "codex", "shell", "command"])) == ["claude", "codex"]


@pytest.mark.parametrize(
    ("line", "interactive"),
    [
        ("shell", True),
        ("shell -l", True),
        ("command /bin/bash --norc", True),
        ("command bash -c make", False),
        ("shell build.sh", False),
        ("command vim", False),
        ("claude", False),
    ],
)
def test_a_shell_is_interactive_unless_it_is_given_something_to_run(line, interactive):
    harness, *arguments = line.split()
    assert is_interactive_shell(harness, arguments) is interactive


@pytest.mark.parametrize(
    "chosen", [["--resume", "old"], ["--resume=old"], ["--continue"], ["-r"], ["--session-id", "old", "--fork-session"]]
)
def test_a_resume_replaces_the_conversation_that_the_person_first_chose(chosen):
    line = launch_line("claude", {}, [*chosen, "--add-dir", "docs"], opening=launch.Opening("resume", "now"))
    assert line == ["claude", "--resume", "now", "--add-dir", "docs"]


@pytest.mark.parametrize(
    ("command", "agent"),
    [
        ("claude --model opus", "claude"),
        ("/usr/bin/node --no-warnings /usr/local/bin/gemini", "gemini"),
        ("node /lib/codex/bin/codex.js resume", "codex"),
        ("/venv/bin/python3.13 /venv/bin/fast-agent go", "fast-agent"),
        ("claude --print hello", None),
        ("codex exec hello", None),
        ("claude --version", None),
        ("vim claude", None),
        ("python", None),
        ("sh", None),
        ("", None),
    ],
)
def test_an_agent_is_recognised_by_its_command_unless_that_takes_no_prompts(command, agent):
    assert launch.recognise(shipped(), command.split()) == agent


@pytest.mark.parametrize(
    ("line", "unasked"),
    [
        ("claude --dangerously-skip-permissions", True),
        ("claude --permission-mode bypassPermissions", True),
        ("claude --permission-mode=bypassPermissions", True),
        ("""claude --settings '{"permissions": {"defaultMode": "bypassPermissions"}}'""", True),
        ("claude --allowedTools Read Bash", True),
        ("claude --allowedTools 'Bash(npm test)' --permission-mode plan", False),
        ("claude 'What does --dangerously-skip-permissions do?'", False),
        ("codex --yolo", True),
        ("codex -a never", True),
        ("codex -sdanger-full-access", True),
        ("""codex -c 'approval_policy = "never"'""", True),
        ("codex -s read-only -a untrusted", False),
        ("gemini -y", True),
        ("qwen --approval-mode yolo", True),
        ("gemini --approval-mode auto_edit", False),
        ("copilot --allow-all-tools", True),
        ("pi", True),
    ],
)
def test_yolo_is_known_in_each_spelling_however_the_agent_is_started(line, unasked):
    name, *arguments = shlex.split(line)
    assert launch.launches_unasked(shipped(), name, arguments) == unasked
    for command in [name, *arguments], ["bash", "-lc", f"ssh pi\ncd web&&A='b c' exec {line}; echo --yolo"]:
        assert launch.launches_unasked(shipped(), "command", command) == unasked
