"""A pane as a terminal: what programs get, what people see, and what one session cannot do to another."""

import os
import shlex
import shutil
import signal
import sys
import termios
from pathlib import Path

import psutil
import pyte
import pytest

from tests.support.probe import Probe
from tests.support.roost import eventually
from tests.support.window import LIGHT, Window

BARE = {"ROOST_CONSOLE_SIDEBAR": "false"}  # The pane then starts in the first column of the second row.
CONFORMANCE = Path(__file__).parents[3] / "shared" / "conformance" / "xterm.js"


def attached(roost, modes="", **options):
    probe = Probe(roost)
    probe.print(f"{modes}ready")
    window = roost.console("attach", "probe", env=BARE, **options)
    window.expect("ready")
    return probe, window


@pytest.mark.parametrize("consoles", [0, 2])
def test_each_query_is_answered_once_and_in_order(roost, consoles):
    probe = Probe(roost)
    windows = [roost.console("attach", "probe", colours=LIGHT) for _ in range(consoles)]
    for window in windows:
        window.until(lambda: window.terminal.style(0, 0)["bg"] == ("rgb", (240, 238, 232)))  # noqa: B023
    probe.print("\x1b]7501;?\a\x1b[6n\x1b[?u\x1b]11;?\x1b\\\x1b[?996n\x1b[>q\x1b_Gi=1,a=q,s=1,v=1;AAAAAA\x1b\\\x1b[c")
    background, scheme = (b"fcfc/fcfc/fafa", 2) if consoles else (b"1616/1616/1c1c", 1)
    version = roost.status()["version"].encode()
    probe.hears(
        b"\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth\a\x1b[1;1R\x1b[?0u"
        b"\x1b]11;rgb:%b\x1b\\\x1b[?997;%dn\x1bP>|Roost %b\x1b\\\x1b[?62;22c" % (background, scheme, version)
    )


def test_the_outer_terminals_replies_never_reach_a_program(roost):
    probe, window = attached(roost)
    window.send(
        "a\x1b[?62;22c\x1b]11;rgb:0000/0000/0000\x1b\\\x1bP>|xterm\x1b\\\x1b[12;40R\x1b[?1u\x1b[?2026;2$y\x1b[Ib"
    )
    probe.hears(b"ab", window)


def test_shift_enter_reaches_a_program_that_asked_for_it_and_no_other(roost):
    probe, window = attached(roost, "\x1b[>1u\x1b[?u")
    for times in (2, 4):
        window.send("\x1b[13;2u\x1b[27;2;13~")
        probe.hears(b"\x1b[?1u" + b"\x1b[13;2u" * times, window)
        window.close()
        window = roost.console("attach", "probe")
        window.expect("ready")
    probe.print("\x1b[<uplain")
    window.expect("plain")
    window.send("\x1b[13;2u\x1b[27;2;13~\x1b[99;5u\x1b[27u")
    probe.hears(b"\x1b[?1u" + b"\x1b[13;2u" * 4 + b"\r\r\x03\x1b", window)


def test_the_prefix_twice_a_lone_escape_mouse_and_focus_reach_the_program(roost):
    probe, window = attached(roost, "\x1b[?1002h\x1b[?1006h\x1b[?1004h")
    window.send("\x02\x02\x1b")
    probe.hears(b"\x1b[I\x02\x1b", window)
    window.drag((4, 3), (6, 4))
    window.mouse(64, 0, 1)
    window.send("\x1b[O")
    probe.hears(b"\x1b[I\x02\x1b\x1b[<0;5;3M\x1b[<32;7;4M\x1b[<0;7;4m\x1b[<64;1;1M\x1b[O", window)


def test_a_megabyte_paste_arrives_whole_and_cannot_break_out(roost):
    probe, window = attached(roost, "\x1b[?2004h")
    text = "é line\x02\r" * 120_000
    window.send(f"\x1b[200~{text}\x1b[2J\x1b[201~")
    probe.hears(f"\x1b[200~{text} [2J\x1b[201~".encode(), window)


@pytest.mark.parametrize("first", ["true", "bash"], ids=["the session's shell", "a shell inside it"])
def test_a_dead_programs_modes_do_not_haunt_its_shell(roost, first):
    roost.new("work")
    roost.type("work", first)
    roost.wait("work")
    script = r'printf "\033[?1003h\033[?1006h\033[>1uon"; read go; kill -9 $$'
    roost.type("work", f"sh -c {shlex.quote(script)}")
    window = roost.console("attach", "work")
    window.until(lambda: window.terminal.mode(1003))
    roost.run("keys", "work", "Enter")
    window.until(lambda: not window.terminal.mode(1003))
    window.mouse(35, 60, 10)
    window.send("junk\x1b[117;5uecho clean$((1))\x1b[13;2u")
    window.expect(r"\$ echo clean.*\n.*clean1")


@pytest.mark.parametrize("ending", ["detach", signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, "shutdown"])
def test_however_the_client_ends_the_terminal_is_restored(roost, ending):
    Probe(roost).print("\x1b[?1003h\x1b[5 q\x1b[?25lready")
    window = Window(["/bin/sh", "-c", "echo before; read go; roost attach probe; cat"], roost.env, roost.project)
    roost.windows.append(window)
    window.expect("before")
    cooked = termios.tcgetattr(window.child.child_fd)
    window.send("\r")
    window.until(lambda: window.terminal.mode(1003))
    if ending == "detach":
        window.send("\x1b[21~")
    elif ending == "shutdown":
        roost.run("shutdown")
    else:
        psutil.Process(window.child.pid).children()[0].send_signal(ending)
    window.expect("before")
    window.until(lambda: termios.tcgetattr(window.child.child_fd) == cooked)
    modes = {mode for mode in (7, 25, 1000, 1002, 1003, 1004, 1006, 1049, 2004, 2031) if window.terminal.mode(mode)}
    assert modes == {7, 25}
    window.send("typed\r")
    window.until(
        lambda: window.text.count("typed") == 2
    )  # `cat` would have failed on a terminal that was left non-blocking.


@pytest.mark.parametrize("region", ["1;20", "1;0"])
def test_rows_that_leave_a_top_anchored_region_reach_the_scrollback(roost, region):
    probe = Probe(roost, size="80x24")
    lines = [f"line {number}" for number in range(100)]
    footer = "\x1b[22;1Hfooter" * (region == "1;20")
    probe.print(
        f"{footer}\x1b[{region}r\x1b[20;1H" + "".join(f"\r\n{line}" for line in lines) + "\x1b[5S\x1b[r\x1b[24;1Hend"
    )
    roost.wait("probe", match="end")
    assert [line for line in roost.read("probe", "--scrollback").splitlines() if "line" in line] == lines
    assert not footer or roost.read("probe").splitlines()[20:] == ["", "footer", "", "end"]


def test_emoji_do_not_move_the_border_whatever_width_the_outer_terminal_gives_them(roost):
    left, _ = Probe(roost, "left"), Probe(roost, "right")
    window = roost.console("attach", "left", "right", env=BARE, cols=41, rows=14)
    window.expect("focus")
    for emoji in ("\u26a0\ufe0f", "\U0001f469\u200d\U0001f4bb", "\U0001f1ef\U0001f1f5"):
        for byte in f"{emoji}X\r\n{'-' * 18}{emoji}X\r\n".encode():
            left.print(bytes([byte]))
    left.print("end")
    window.expect("end")
    other = pyte.Screen(41, 14)  # It gives each code point its own width.
    pyte.ByteStream(other).feed(bytes(window.output))
    assert [other.buffer[y][20].data for y in range(13)] == ["│"] * 13
    assert [other.buffer[y][2].data for y in (1, 4, 7)] == ["X"] * 3
    assert all(line.endswith("│") for line in window.lines[1:13])


def test_half_drawn_frames_are_never_shown_and_an_unclosed_one_times_out(roost):
    script = """
import os, time
input()
for frame in range(20):
    os.write(1, b"\\x1b[?2026l\\x1b[?2026h\\x1b[2J\\x1b[H")
    time.sleep(0.03)
    os.write(1, b"frame %d" % frame)
input()
"""
    roost.new("app", sys.executable, "-c", script)
    window = roost.console("attach", "app", env=BARE)
    window.expect("focus")
    window.send("\r")
    window.expect("^frame")
    shown = []
    window.until(lambda: shown.append(window.lines[1]) or "frame 19" in shown)
    assert all(line.startswith("frame") for line in shown)
    assert len(set(shown)) > 2


def test_styles_and_links_reach_the_outer_terminal(roost):
    styled = "\x1b[38;2;1;2;3;4:3ma\x1b[0m\x1b[2C\x1b]8;;https://example.com/\x1b\\b\x1b]8;;\x1b\\漢e\u0301\x1b[44m\x1b[K\x1b[m\r\n"
    _, window = attached(roost, styled)
    style = window.terminal.style
    assert window.lines[1] == "a  b漢e\u0301"
    assert (style(0, 1)["fg"], style(0, 1)["underline"], style(1, 1)["underline"]) == (("rgb", (1, 2, 3)), 3, 0)
    assert style(119, 1)["bg"] == ("palette", 4)
    assert b"\x1b]8;;https://example.com/\x1b\\b" in window.output


def test_a_bell_rings_in_the_console_or_else_marks_its_session(roost):
    hidden = Probe(roost, "hidden")
    probe, window = attached(roost)
    hidden.print("\a")
    window.expect("ready")
    eventually(lambda: roost.row("hidden")["unseen"])
    probe.print("\a")
    window.until(lambda: b"\a" in window.output)
    assert not roost.row("probe")["unseen"]
    window.send("\x02n")
    window.until(lambda: not roost.row("hidden")["unseen"])
    window.send("\x02n")
    window.until(lambda: "probe" in window.lines[0])
    hidden.print("\a")
    eventually(lambda: roost.row("hidden")["unseen"])


def test_a_program_that_closes_its_terminal_can_open_it_again(roost):
    roost.new("quiet", "sh", "-c", "exec </dev/null >/dev/null 2>&1; sleep 0.3; echo Password >/dev/tty; sleep 99")
    roost.wait("quiet", match="Password")


def test_resizing_reflows_and_survives_a_kill(roost):
    probe, window = attached(roost, "x" * 50 + "\r\n", cols=40, rows=10)
    window.resize(30, 10)
    window.expect("^x{30}\nx{20}\nready")
    probe.print("\x1b[99Cedge\x1b[18t")
    probe.hears(b"\x1b[8;8;30t", window)
    window.close()
    before = roost.read("probe")
    roost.kill("pid")
    assert roost.read("probe") == before


@pytest.mark.skipif(
    not all(shutil.which(name, path=os.defpath) for name in ("vim", "less")), reason="needs vim and less"
)
def test_vim_and_less_work(roost):
    roost.new("work")
    window = roost.console()
    window.send("seq 1000 > file; vim -u NONE -N file\r")
    window.expect("1000L")
    window.send("Goadded\x1b")
    window.gone("INSERT")
    window.expect("added")
    window.send("\x1b[27u:wq\r")
    window.expect(r"\$ seq")
    window.send("less file\r")
    window.expect(r"  file *$")
    window.mouse(65, 60, 10)
    window.until(lambda: window.lines[1].endswith(" 4"))
    window.send("G")
    window.expect(r"added\n.*\(END\)")


def test_no_session_or_console_can_stall_another_or_grow_without_bound(roost):
    roost.new("noise", "cat", "/dev/urandom")
    roost.new(
        "asker",
        "sh",
        "-c",
        r"stty raw -echo; yes \"$(printf '\033[c\033]7501;state=idle\007\033]7501;state=working\007')\"".replace(
            '\\"', '"'
        ),
    )
    roost.new("deaf", "sh", "-c", "stty raw -echo; sleep 999")
    roost.new("work")
    stalled = roost.console("attach", "noise", "asker")  # Nobody reads this terminal after its first frame.
    stalled.expect("asker")
    window = roost.console("attach", "deaf")
    window.expect("focus")
    for _ in range(3):
        window.send(f"\x1b[200~{'x' * (6 << 20)}\x1b[201~")
    window.expect("Not sent: .* input still to read")
    window.send("\x02necho alive$((1))\r")
    window.expect("alive1")
    assert psutil.Process(roost.status()["pid"]).memory_info().rss < 400 << 20
    os.kill(stalled.child.pid, signal.SIGTERM)
    eventually(lambda: not stalled.child.isalive())


def test_at_rest_nothing_is_drawn_and_the_daemon_sleeps(roost):
    roost.new("work")
    window = roost.console()
    window.expect("idle")
    daemon = psutil.Process(roost.status()["pid"])

    def sleeps_through_a_second():
        before = daemon.num_ctx_switches()
        return not window.pump(1) and daemon.num_ctx_switches() == before

    eventually(sleeps_through_a_second)


@pytest.mark.skipif(not CONFORMANCE.is_dir(), reason="the xterm.js screens are not beside this checkout")
def test_the_xterm_js_screens_through_a_real_pane(roost):
    probe, window = attached(roost, cols=80, rows=27)
    differing = []
    for source in (sources := sorted(CONFORMANCE.glob("*.in"))):
        # The title changes only after all the rest, and shows in the pane's title row.
        probe.print(b"\x1bc" + source.read_bytes().replace(b"\n", b"\r\n") + b"\x1b]2;%b\a" % source.stem.encode())
        window.expect(f" {source.stem} ")
        expected = [line.rstrip() for line in source.with_suffix(".text").read_text().split("\n")]
        if [line.rstrip() for line in window.lines[1:26]] != (expected + [""] * 25)[:25]:
            differing.append(source.stem)
    print(f"{len(sources) - len(differing)} of {len(sources)} match; not", *differing)
    assert len(sources) - len(differing) >= 58
