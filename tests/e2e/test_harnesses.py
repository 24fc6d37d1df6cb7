"""People's and projects' own harnesses, and the marks that shells get."""

import re

import pexpect
import pytest

from harnesses.shells import with_prompt_marks
from tests.support.probe import Probe
from tests.support.window import Window


def write(folder, name, says, more=""):
    folder.mkdir(parents=True, exist_ok=True)
    launch = f"""[launch]\nprogram = "sh"\narguments = ["-c", "echo {says}; cat"]\n"""
    (folder / f"{name}.toml").write_text(more + launch)


def test_a_projects_harnesses_take_effect_only_while_it_is_trusted(roost):
    (roost.project / ".git").mkdir()
    (inner := roost.project / "src").mkdir()
    write(roost.state / "harnesses", "tool", "the person")
    write(roost.project / ".roost" / "harnesses", "tool", "the project")
    write(roost.project / ".roost" / "harnesses", "extra", "extra")

    def tool_says(**options):
        name = roost.json("new", "tool", **options)["name"]
        roost.wait(name, match="the")
        return roost.read(name).strip()

    assert tool_says() == "the person"
    assert "roost trust" in roost.run("new", "extra", check=False).stderr
    assert roost.json("trust", cwd=inner) == {"project": str(roost.project), "trusted": True}
    roost.run("daemon", "restart")
    assert (tool_says(cwd=inner), tool_says(cwd=roost.home)) == ("the project", "the person")
    roost.run("trust", "--revoke")
    assert tool_says() == "the person"


def test_harness_ls_tells_installed_from_missing_from_broken(roost):
    write(roost.state / "harnesses", "tool", "hi")
    write(roost.state / "harnesses", "codex", "hi", more="titel = 'x'\n")
    listed = {each["name"]: each for each in roost.json("harness", "ls")}
    assert [listed[name]["installed"] for name in ("shell", "tool", "claude", "codex")] == [True, True, False, False]
    assert re.search(r"^codex +disabled .*line 1, titel", roost.run("harness", "ls").stdout, re.MULTILINE)


def test_a_harness_that_never_asks_is_yolo_and_no_agent_may_start_one_or_grant_trust(roost):
    write(roost.state / "harnesses", "careful", "hi")
    write(roost.state / "harnesses", "bold", "hi", more="asks_first = false\n")
    careful = roost.json("new", "careful")
    assert [row["yolo"] for row in (careful, roost.json("new", "bold"), roost.json("new", "bold", "--yolo"))] == [
        False,
        True,
        True,
    ]
    for line in ("new bold", "trust"):
        assert "an agent may" in roost.run(*line.split(), env={"ROOST_SESSION": careful["id"]}, check=False).stderr


def test_the_dialog_reaches_every_agent_however_many_there_are(roost):
    for number in range(9):
        write(roost.state / "harnesses", f"agent-number-{number}", f"I am {number}")
    window = roost.console(cols=80, rows=24)
    window.send("n\t" + "\x1b[C" * 7)
    window.expect("● agent-number-7 +○ agent-number-8")
    window.send("\r")
    window.expect("I am 7")


@pytest.mark.parametrize(
    ("shell", "file", "settings"),
    [
        ("bash", ".bashrc", """PROMPT_COMMAND='PS1="mine:$?> ";'"""),
        ("bash", ".bashrc", """PROMPT_COMMAND=('PS1="mine:$?> "')"""),
        ("zsh", "zsh/.zshrc", "PS1='mine:%?> '"),
        ("fish", ".config/fish/config.fish", 'function fish_prompt; echo -n "mine:$status> "; end'),
    ],
)
def test_a_shell_keeps_its_own_settings_and_marks_its_prompts_and_commands(roost, shell, file, settings):
    if not (path := pexpect.which(shell, roost.env)):
        pytest.skip(f"{shell} is not installed")
    (roost.home / file).parent.mkdir(parents=True, exist_ok=True)
    (roost.home / file).write_text(settings)
    env = {"SHELL": path, "ZDOTDIR": str(roost.home / "zsh")}
    argv, marked = with_prompt_marks([path], roost.env | env)
    roost.windows.append(window := Window(argv, marked, roost.project))
    window.expect("mine:0>")
    window.send("sh -c 'echo in:$ZDOTDIR:$ROOST_ZDOTDIR:; exit 3'\r")
    window.expect(r"home/zsh::\n(.*\n)?mine:3>")
    assert re.search(rb"(?s)\]133;A.*\]133;C.*in:/.*\]133;D;3.*\]133;A", window.output)
    assert (roost.home / file).read_text() == settings
    roost.new("work", env=env)
    roost.wait("work", match="mine:0>", until="idle")


def test_a_shell_session_is_started_with_marks(roost):
    roost.new("work")
    roost.type("work", 'echo "$PS1"')
    roost.wait("work", match="133;A")


def test_a_ctrl_c_that_would_exit_the_agent_takes_a_second_one(roost):
    probe = Probe(roost, start=False)
    (roost.state / "harnesses").mkdir(parents=True)
    launch = f'launch = {{ program = "{probe.command[0]}", arguments = {probe.command[1:]} }}'
    (roost.state / "harnesses" / "touchy.toml").write_text(f'ctrl_c_exits = "idle"\n{launch}')
    roost.run("new", "touchy")
    probe.print("\x1b]7501;state=idle\a")
    window = roost.console()
    window.expect("touchy +idle")
    window.send("a\x03\x03b\x03")
    window.expect("Ctrl\\+C again")
    probe.hears(b"a\x03b", window)
    probe.print("\x1b]7501;state=working\a")
    window.expect("touchy +working")
    window.send("\x03")
    probe.hears(b"a\x03b\x03", window)
