"""The console, driven through a PTY as a person would."""

import base64
import random
import re

import pytest

from tests.support.probe import Probe
from tests.support.roost import eventually

PREFIX, F1, F10, ESCAPE = "\x02", "\x1bOP", "\x1b[21~", "\x1b[27u"
UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "ABCD")


def focused(window):
    return window.expect(r"[○●·◌✗▲] ([a-z]\S*) [^│\n]* (?:focus|zoom) ")[1]


def clipboard(window):
    copies = re.findall(rb"\x1b\]52;c;([^\x1b]*)\x1b", window.output)
    return copies and base64.b64decode(copies[-1]).decode()


def test_an_empty_hub_says_what_to_do_and_the_dialog_starts_a_shell_in_a_browsed_folder(roost):
    (roost.project / "alpha" / "deep").mkdir(parents=True)
    window = roost.console(cols=80, rows=24)
    window.expect("n +Start an agent")
    window.send("n\t")
    window.expect("alpha/")
    window.send(DOWN + DOWN + "\r")
    window.expect("deep/")
    window.send("\tmine\rpwd > where; echo $((6 * 7))\r")
    window.expect(r"\b42$")
    window.expect("mine +idle")
    assert (roost.project / "alpha" / "where").read_text() == f"{roost.project}/alpha\n"


def test_the_dialog_starts_an_agent_and_keeps_its_values_after_a_mistake(roost):
    (roost.bin / "codex").write_text('#!/bin/sh\necho "args: $*"; cat')
    (roost.bin / "codex").chmod(0o755)
    roost.new("taken")
    window = roost.console(cols=140)
    window.send(PREFIX + "c\t\tbig\t\ttaken\t \r")
    window.expect("✗ the name 'taken' is taken")
    window.click(*window.find("taken", left=40))
    window.send("\x052")
    window.click(*window.find("Start"))
    window.expect("args: --no-daemon --model big --dangerously-bypass")
    assert (focused(window), roost.row("taken2")["yolo"]) == ("taken2", True)


def test_splits_nest_zoom_and_are_remembered_across_a_shutdown(roost):
    roost.new("one")
    window = roost.console(cols=129, rows=41)
    window.send(f'{PREFIX}%{PREFIX}"stty size\r')
    window.expect("│19 50")
    window.send(f"{PREFIX}zstty size\r")
    window.expect("39 101")
    window.send(f"{PREFIX}z{PREFIX}$review\r{PREFIX}{UP}")
    window.until(lambda: focused(window) == "shell")
    window.send(f"{PREFIX}{LEFT}{PREFIX}\x1b[1;5Cstty size\r")
    window.expect("39 52")
    window.send(F10)
    assert window.wait() == 0
    roost.run("shutdown")
    window = roost.console(cols=129, rows=41)
    window.expect("◫ review +3")
    window.send("stty size\r")
    window.expect("39 52")
    window.send("exit\r")
    window.expect("◫ review +2")
    assert focused(window) == "shell"


def test_borders_and_the_sidebar_are_dragged(roost):
    roost.new("one")
    window = roost.console(cols=129, rows=41)
    window.send(f'{PREFIX}%{PREFIX}"')
    window.expect("shell-2 .* focus")
    window.drag((78, 5), (68, 5))
    window.drag((100, 20), (100, 10))
    window.send("stty size\r")
    window.expect("│29 60")
    window.drag((27, 30), (37, 30))
    window.until(lambda: window.lines[0].index("○ one") == 39)


def test_the_sidebar_previews_opens_renames_and_closes(roost):
    other = roost.home / "elsewhere"
    (other / ".git").mkdir(parents=True)
    (other / "src").mkdir()
    roost.new("far", "sh", "-c", "echo far away; cat", cwd=other / "src")
    near = Probe(roost, "near")
    window = roost.console()
    window.expect(r"elsewhere.*\n▌· far(.*\n)+ project.*\n▌· near")
    window.send(f"{PREFIX}sk")
    window.expect("preview.*\n.*far away")
    window.send(f"{ESCAPE}a")
    near.hears(b"a", window)
    window.gone(" preview ")
    window.click(*window.find("far"))
    window.send(f"{PREFIX},renamed\r")
    window.until(lambda: focused(window) == "renamed")
    window.send(f"{PREFIX}x")
    window.expect("Close renamed?")
    window.send("y")
    window.expect("near .* preview")
    window.send("\rb")
    near.hears(b"ab", window)


def test_typing_for_a_session_that_just_ended_reaches_no_other(roost):
    bystander = Probe(roost)
    roost.new("brief", "head", "-1")
    window = roost.console()
    window.send("\r")
    window.expect(" preview ")
    window.send("ls\rexit\rtouch oops\r")
    window.expect("went nowhere")
    window.send(f"{RIGHT}a")
    bystander.hears(b"a", window)


def test_leaving_a_shell_with_ctrl_d_leaves_no_card(roost):
    roost.new("work")
    roost.type("work", "false")
    roost.wait("work")
    roost.run("keys", "work", "C-d")
    assert roost.json("wait", "work", "--until", "exited")["exit_code"] == 1
    roost.console().expect("Start an agent")


def test_one_key_goes_to_whoever_needs_a_person_and_then_to_news(roost):
    states = {"news": "done", "asks": "blocked", "busy": "working"}
    probes = {name: Probe(roost, name) for name in states}
    window = roost.console("attach", "busy")
    for name, state in states.items():
        probes[name].print(f"\x1b]7501;state={state}\a")
    window.expect(r"news +✦ idle(.*\n)+.*asks +blocked")
    for name in ("asks", "news"):
        window.send(f"{PREFIX}a")
        window.until(lambda: focused(window) == name)  # noqa: B023


def test_the_palette_runs_commands_and_floats_over_a_live_pane(roost):
    probe, _ = Probe(roost), roost.new("other", "cat")
    window = roost.console("attach", "probe")
    window.click(*window.find("F1 commands"))
    window.expect("╭─ Commands")
    probe.print("".join(f"\r\n{number} {'x' * 80}" for number in range(40)))
    window.expect("39 x")
    assert re.search("│ › +│", window.text)
    window.send(ESCAPE)
    window.until(lambda: sum("x" * 80 in line for line in window.lines) == 30)
    window.send(f"{F1}add right\r\r")
    window.expect("probe .*│ · other")
    assert probe.heard == b""


def test_scrollback_stays_put_under_new_output_and_is_searched(roost):
    probe = Probe(roost)
    probe.print("".join(f"line {number}{' Needle' * (number % 1000 == 7)}\r\n" for number in range(3000)))
    window = roost.console(rows=24)
    window.expect("line 2999")
    window.mouse(64, 60, 10)
    window.expect("↑ 3 of")
    probe.print("more\r\n" * 50)
    window.expect("↑ 53 of.*\n.*line 2976")
    window.send(f"{PREFIX}/needle\r")
    window.expect("'needle' 1 of 3")
    x, y = window.find("2007 Needle")
    assert window.terminal.style(x + 5, y)["bg"] != window.terminal.style(x, y)["bg"]
    window.send("nn")
    window.expect("line 7 Needle")
    window.send("qa")
    window.expect("more")
    probe.hears(b"a", window)


def test_dragging_copies_and_the_reflex_ctrl_c_is_swallowed(roost):
    (roost.bin / "wl-copy").write_text("#!/bin/sh\ncat > $HOME/part; mv $HOME/part $HOME/clipboard")
    (roost.bin / "wl-copy").chmod(0o755)
    (roost.bin / "pbcopy").symlink_to("wl-copy")
    probe = Probe(roost)
    window = roost.console(env={"WAYLAND_DISPLAY": "mock"})
    window.expect("focus")
    probe.print(f"start {'w' * 100} 漢字\r\nsecond line")
    (x, y), end = window.find("start"), window.find("line")
    window.drag(end, (x + 2, y))
    window.expect("Copied")
    assert clipboard(window) == f"art {'w' * 100} 漢字\nsecond l"
    assert eventually((roost.home / "clipboard").exists)
    assert (roost.home / "clipboard").read_text() == clipboard(window)
    window.send("\x03")
    window.expect("Already copied")
    window.send("a\x03")
    probe.hears(b"a\x03", window)
    window.click(*end)
    window.click(*end)
    window.until(lambda: clipboard(window) == "line")
    probe.print("\x1b]52;c;aGk=\a")
    window.until(lambda: clipboard(window) == "hi")


def test_a_failed_program_leaves_a_card_until_it_is_dismissed(roost):
    roost.new("build", "sh", "-c", "read go; echo no such target; exit 3")
    window = roost.console()
    window.send("\r")
    window.expect(r"no such target(.*\n)+.*build ended: exit code 3")
    roost.run("daemon", "restart")
    window.click(*window.find("Dismiss"))
    window.expect("Start an agent")
    assert roost.row("build")["exit_code"] == 3


def test_consoles_see_each_others_changes_and_the_last_used_sets_the_size(roost):
    roost.new("work")
    big, small = roost.console(cols=128, rows=40), roost.console(cols=82, rows=20)
    for window, size in ((big, "38 100"), (small, "18 60"), (big, "38 100")):
        window.expect("focus")
        window.send("clear; stty size\r")
        big.expect(size)
        small.expect(size)
    small.send(f"{PREFIX}%")
    big.expect("work .*│ . shell")
    small.until(lambda: focused(small) == "shell")
    assert focused(big) == "work"
    small.close()
    big.send(f"{PREFIX}oclear; stty size\r")
    big.expect("38 49")


def test_keys_are_rebound_while_a_console_is_open(roost):
    probe = Probe(roost)
    window = roost.console()
    window.expect("Ctrl\\+B s sessions")
    roost.run("config", "set", "keys.prefix", "C-a")
    roost.run("config", "set", "keys.detach", "M-q")
    window.expect("Ctrl\\+A s sessions.*Alt\\+q detach")
    window.send(f"\x02{F10}")
    probe.hears(b"\x02\x1b[21~", window)
    window.send("\x1bq")
    assert window.wait() == 0


def test_a_programs_title_and_report_stay_text(roost):
    message = base64.b64encode("\u202egnp.exe".encode()).decode()
    Probe(roost).print(f"\x1b]2;a\u009b2J\U0001f469\u200d\U0001f4bbz\a\x1b]7501;state=error:msg={message}\a")
    window = roost.console()
    window.expect("gnp.exe")
    assert not any(character.encode() in window.output for character in "\u009b\u202e\u200d")


def test_a_crashing_dialog_costs_only_itself(roost):
    roost.expects_crashes = True
    roost.run(
        "daemon", "start", env=roost.patched("import hub.ui.prompts as module\nmodule.Picker._rows = lambda _: 1 / 0")
    )
    probe = Probe(roost)
    window = roost.console()
    window.send(F1)
    window.expect("That dialog crashed")
    window.send("a")
    probe.hears(b"a", window)
    assert "ZeroDivisionError" in roost.run("daemon", "logs").stdout


@pytest.mark.parametrize("seed", [1, 2])
def test_random_keys_clicks_and_resizes_crash_nothing(roost, seed):
    """Every session that it can start is `cat`, so nothing that it types is run."""
    chance = random.Random(seed)
    roost.env["SHELL"] = "/bin/cat"
    roost.env["PATH"] = str(roost.bin)
    roost.run("config", "set", "keys.detach", "[]")
    roost.new("text", "/bin/sh", "-c", "/usr/bin/seq 500; exec /bin/cat")
    roost.new("failed", "/bin/sh", "-c", "exit 1")
    window = roost.console()
    window.expect("focus")
    keys = [
        *'cntvz%"-!$,x[/onpswb:jkqgGyN \t\r',
        UP,
        DOWN,
        LEFT,
        RIGHT,
        "\x1b[1;5A",
        "\x1b[1;5D",
        "\x1b[5~",
        ESCAPE,
        F1,
    ]
    for _ in range(400):
        cols, rows = window.terminal.size
        where = [(chance.randrange(cols), chance.randrange(rows)) for _ in range(2)]
        match chance.choices(["key", "command", "click", "drag", "wheel", "resize"], [8, 6, 2, 2, 2, 1])[0]:
            case "key" | "command" as kind:
                window.send(PREFIX * (kind == "command") + chance.choice(keys))
            case "click":
                window.click(*where[0])
            case "drag":
                window.drag(*where)
            case "wheel":
                window.mouse(chance.choice([64, 65]), *where[0])
            case "resize":
                window.resize(*chance.choice([(1, 1), (5, 2), (20, 5), (80, 24), (200, 50)]))
        window.pump(0.005)
    window.resize(100, 30)
    window.send(f"{ESCAPE}{ESCAPE}{PREFIX}tstill here")
    window.expect("still here")
