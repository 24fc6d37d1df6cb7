"""The command for a headless run, and what is refused. tests/agents/test_headless.py shows that the agents obey it."""

import json
import re

import pytest

from actors import Refused
from harnesses.catalog import shipped
from harnesses.headless import headless_line, permissions_in_words
from tests.harnesses.test_catalog import loaded

ENFORCES = {
    "claude": {"read", "edit", "commands"},
    "codex": {"read", "edit"},
    "copilot": {"read", "edit"},
    "fast-agent": set(),
    "gemini": {"read", "edit"},
    "opencode": {"read", "edit", "commands"},
    "pi": {"read"},
    "qwen": set(),
}
MINE = '[launch]\nprogram = "mine"\nheadless = ["--batch"]\nyolo = ["--yes"]\n'


@pytest.fixture
def line(tmp_path):
    def line(name, allow="read", env=None, catalog=None, **options):
        return headless_line(catalog or shipped(), name, env or {}, **{"folder": str(tmp_path)} | options, allow=allow)

    return line


def managed(words):
    (settings,) = (word.partition("=")[2] for word in words if word.startswith("--managed-settings="))
    return json.loads(settings)["permissions"]


@pytest.mark.parametrize("name", ENFORCES)
@pytest.mark.parametrize("allow", ["read", "edit"])
def test_a_level_is_enforced_without_yolo_or_refused_with_those_on_offer(line, name, allow):
    harness = shipped().find(name)
    if allow in ENFORCES[name]:
        words, _ = line(name, allow)
        assert words != line(name, "all")[0]
        assert not {*words} & {*(harness.launch.yolo or ())}
    else:
        offered = "--allow read or " * ("read" in ENFORCES[name]) + "--allow all"
        with pytest.raises(Refused, match=f"cannot be held to --allow {allow}; it offers {offered}$"):
            line(name, allow)


@pytest.mark.parametrize("name", [name for name, kept in ENFORCES.items() if "read" in kept and "commands" not in kept])
def test_patterns_that_cannot_be_enforced_are_refused_with_what_the_level_allows(line, name):
    with pytest.raises(Refused, match=r"leave out --allow-command\. With --allow read, .* may read files"):
        line(name, commands=["npm test"])


@pytest.mark.parametrize("name", ENFORCES)
def test_all_needs_no_patterns(line, name):
    assert line(name, "all", commands=["npm test"]) == line(name, "all")


@pytest.mark.parametrize("name", ["claude", "opencode"])
@pytest.mark.parametrize(
    "pattern", ["", " ", "*", "* -v", "a; b", "a && b", "a | b", "a > b", "$(a)", "a\nb", "{settings}"]
)
def test_a_pattern_that_is_not_one_command_is_refused(line, name, pattern):
    with pytest.raises(Refused, match="write one command"):
        line(name, commands=[pattern])


@pytest.mark.parametrize(("name", "pattern"), [("claude", "git:*"), ("opencode", "ls ?"), ("opencode", "~/bin/x")])
def test_a_pattern_that_one_agent_reads_in_its_own_way_is_refused(line, name, pattern):
    with pytest.raises(Refused, match="would misread"):
        line(name, commands=[pattern])


def test_patterns_are_added_to_the_levels_rules_as_text(line):
    words, _ = line("claude", "edit", commands=[" npm test ", 'say "hi"'])

    assert managed(words)["allow"] == ["Edit(./**)", "Bash(npm test)", 'Bash(say "hi")']


def test_what_the_person_and_the_project_deny_is_handed_back(line, tmp_path):
    for place in ("home", "project"):
        (tmp_path / place / ".claude").mkdir(parents=True)
        rules = {"permissions": {"deny": [f"Read({place})"], "allow": ["Bash"]}}
        (tmp_path / place / ".claude/settings.json").write_text(json.dumps(rules))

    words, _ = line("claude", "edit", {"HOME": str(tmp_path / "home")}, folder=str(tmp_path / "project/src"))

    assert managed(words) == {"allow": ["Edit(./**)"], "deny": ["Read(home)", "Read(project)"]}


def test_a_variable_keeps_the_persons_own_json(line):
    _, added = line("opencode", env={"OPENCODE_CONFIG_CONTENT": '{"model": "theirs"}'})

    settings = json.loads(added["OPENCODE_CONFIG_CONTENT"])
    assert (settings["model"], settings["agent"]["roost"]["permission"]["*"]) == ("theirs", "deny")
    with pytest.raises(Refused, match=r"OPENCODE_CONFIG_CONTENT .* correct it or unset it"):
        line("opencode", env={"OPENCODE_CONFIG_CONTENT": "{oops"})


def test_a_level_is_refused_while_a_file_voids_it(line, tmp_path):
    catalog = loaded(tmp_path, gemini=f"headless.read.voided_by = ['{tmp_path}/*.policy']")
    assert line("gemini", catalog=catalog) == line("gemini")

    (tmp_path / "site.policy").touch()

    with pytest.raises(Refused, match=r"--allow read while .*site\.policy exists"):
        line("gemini", catalog=catalog)


def test_a_harness_with_no_table_runs_only_at_all(line, tmp_path):
    catalog = loaded(tmp_path, mine=MINE)

    assert line("mine", "all", catalog=catalog) == (["mine", "--batch", "--yes"], {})


@pytest.mark.parametrize(
    ("name", "allow", "options", "remedy"),
    [
        ("shell", "all", {}, "give it `launch.headless`"),
        ("mine", "read", {}, "it offers --allow all"),
        ("mine", "all", {"model": "small"}, "takes no --model"),
        ("mine", "all", {"conversation": "7f3a"}, "let each run begin a new one"),
    ],
)
def test_what_a_harness_does_not_declare_is_refused(line, tmp_path, name, allow, options, remedy):
    with pytest.raises(Refused, match=remedy):
        line(name, allow, catalog=loaded(tmp_path, mine=MINE), **options)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("continues = true", "`continues` needs a `format`"),
        ('read.arguments = ["{prompt}"]', "cannot hold {prompt}"),
        ("read.settings.safe = true", "must pass its settings on"),
        ('commands.each = ["--allow"]', "must hold {command}"),
    ],
)
def test_a_table_that_would_not_do_what_it_says_disables_its_harness(tmp_path, table, problem):
    assert problem in loaded(tmp_path, mine=f"{MINE}[headless]\n{table}\n").problems["mine"]


@pytest.mark.parametrize(
    ("name", "allow", "commands", "words"),
    [
        ("claude", "read", [], "may read files, but not change them or run commands.$"),
        ("claude", "edit", ["npm test"], "run commands that fit `npm test`.*read-only; your hooks"),
        ("codex", "read", [], "run any command in a read-only sandbox with no network; your MCP servers"),
        ("pi", "all", [], "any command as you, without asking.$"),
    ],
)
def test_permissions_are_told_with_their_limits(name, allow, commands, words):
    assert re.search(words, permissions_in_words(shipped().find(name), allow, commands))
