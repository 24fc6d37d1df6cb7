"""Building a prompt in the send box, as a person would, in a window of 80 by 24."""

import os
import shlex
import subprocess

import pytest

from tests.support.agent import Agent, install
from tests.support.prompts import PNG, images_in, picture, told
from tests.support.roost import eventually

OPEN, OUTBOX, ESCAPE, UP, DOWN = "\x02m", "\x02M", "\x1b[27u", "\x1b[A", "\x1b[B"
ADD, PRESET, RAW, NEXT, REMOVE, RECALL, IMAGE, EDITOR, LATER = "\x0f\x10\x12\x0e\x11\x0c\x16\x07\x13"
SKILLS, SAVE_PRESET, PREAMBLE = "\x1bs", "\x1bp", "\x1ba"
KEY = "ghp_" + "a1" * 18


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def opened(roost, **env):
    window = roost.console("attach", "agent", cols=80, rows=24, env=env)
    window.send(OPEN)
    window.expect("Send a message")
    return window


def sent(agent, count=1):
    """That prompt, less its preamble."""
    eventually(lambda: len(agent.submissions) >= count)
    return told(agent.submissions[count - 1])[1]


def program(roost, name, script):
    (roost.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (roost.bin / name).chmod(0o755)


@pytest.fixture
def agent(roost):
    return Agent(roost, how="harness")


@pytest.fixture
def window(roost, agent):
    return opened(roost)


def test_only_a_conversations_first_prompt_has_the_preamble_unless_it_is_asked_for_or_off(roost, agent, window):
    window.send(RAW)
    window.expect("<roost>You are")
    window.send(f"one\r{OPEN} two \r{OPEN}three{PREAMBLE}")
    window.expect("preamble ×")
    window.send("\r")
    sent(agent, 3)
    assert [*map(told, agent.submissions)] == [("agent", "one"), (None, " two "), ("agent", "three")]
    roost.configure({"prompts.preamble": "false"})
    agent.do("switch", conversation="cleared")
    window.send(f"{OPEN}four\r")
    sent(agent, 4)
    assert agent.submissions[3] == "four"


def test_sections_are_added_filled_and_removed_by_keys(agent, window):
    window.send(f"do it{ADD}constr\rno force{ADD}context\rit is old{ADD}exam\runwanted{REMOVE}\r")
    window.gone("Examples|Remove")
    window.send(f"{NEXT}!{DOWN}\x05!{UP}{UP}\x05 now{ADD}reso\r\r")
    assert sent(agent) == "do it now\n\n## Context\n\nit is old!\n\n## Constraints\n\nno force!"


def test_everything_fits_and_works_with_the_mouse(roost, agent, window):
    window.send(pasted(" ".join(str(picture(roost.project / f"{n}-long-name.png", bytes([n]))) for n in range(10))))
    window.expect("10 · 1 kB")
    for name in ("Context", "Resources", "Examples", "Constraints"):
        window.click(*window.find("Ctrl+O add"))
        window.click(*window.find(f" {name}"))
        window.send(pasted(f"{name.lower()} line\n" * 9 + f"end of {name}"))
        window.expect(f"end of {name}")
    window.expect("Examples .* more  ×")
    x, y = window.find("Examples ")
    window.click(window.lines[y].index("×", x), y)
    window.gone("Examples")
    x, y = window.find("10 · 1 kB ×")
    window.click(x + 10, y)
    window.gone("10 · 1 kB")
    x, y = window.find("Instruction")
    window.click(x, y + 1)
    window.send("first")
    window.click(*window.find("Ctrl+O add"))
    window.click(*window.find(" Examples"))
    window.expect("end of Examples")
    window.click(*window.find(" Send  "))
    assert sent(agent).startswith("first\n\n## Context\n\ncontext line\n")
    assert [each.read_bytes()[-1] for each in images_in(sent(agent))] == [*range(9)]


def test_the_raw_view_and_the_editor_work_on_the_whole_text(roost, agent):
    program(roost, "ed", 'sed -i s/known/edited/ "$1"; printf \'\\n## examples\\nlike so\\n\' >> "$1"')
    window = opened(roost, EDITOR="ed")
    window.send(f"do it{ADD}context\rwell{RAW}")
    window.expect("│ ## Context")
    window.send(f" known{RAW}")
    window.expect("Context  what.*\n.*│ well known")
    window.send(EDITOR)
    window.expect("Examples  what.*\n.*│ like so")
    window.send("\r")
    assert sent(agent) == "do it\n\n## Context\n\nwell edited\n\n## Examples\n\nlike so"


def test_a_draft_is_saved_as_a_preset_and_used_again(roost, agent, window):
    window.send(f"Ship it{ADD}constr\rquietly{SAVE_PRESET}../up\r")
    window.expect("cannot name a preset")
    window.send(f"{SAVE_PRESET}My ship\r")
    window.expect("Saved as")
    window.send(f"\r{OPEN}today{PRESET}my-sh\r\r")
    assert sent(agent, 2) == "Ship it\n\ntoday\n\n## Constraints\n\nquietly"
    (roost.state / "presets" / "my-ship.md").write_bytes("wide".encode("utf-16"))
    window.send(f"{OPEN}kept{PRESET}my-sh\r")
    window.expect("│ kept(.*\n)+.*✗ (.*\n)?.*UTF-8")


def test_skills_are_the_persons_and_once_it_is_trusted_the_projects(roost):
    install(roost)
    definition = roost.state / "harnesses" / "mock.toml"
    definition.write_text('skills = [".mock/skills", "~/.mock/skills"]\n' + definition.read_text())
    files = [top / ".mock/skills" / name / "SKILL.md" for top, name in ((roost.home, "pdf"), (roost.project, "ours"))]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text(f"---\nname: {file.parent.name}\ndescription: >\n  All about\n  {file.parent.name}\n---\n")
    agent = Agent(roost, how="harness")
    window = opened(roost)
    window.send(f"go{SKILLS}")
    window.expect("1 more after `roost trust`(.*\n)+.*pdf +All about pdf")
    assert "ours" not in window.text
    window.send("\r")
    roost.run("trust")
    window.send(f"{SKILLS}ours \r\r")
    lines = [f"- Use the skill {file.parent.name}: read `{file}`" for file in files]
    assert sent(agent) == "go\n\n## Skills\n\n" + "\n".join(lines)


def test_a_file_is_completed_and_what_git_ignores_is_not(roost, agent, window):
    subprocess.run(["git", "init", "-q"], cwd=roost.project, env=roost.env, check=True)
    (roost.project / "src").mkdir()
    for name in (".gitignore", "src/my parser.py", "src/parser_test.py", "parser.log"):
        (roost.project / name).write_text("*.log")
    window.send("fix @pars")
    window.expect(r"▸ src/parser_test.py.*\n.* src/my parser.py")
    assert "parser.log" not in window.text
    window.send(f"{DOWN}\tand @src")
    window.expect("and @src(.*\n)+.*▸ src/")
    window.send(f"{ESCAPE} for me@src\r")
    assert sent(agent) == "fix `src/my parser.py` and @src for me@src"


def test_another_sessions_last_answer_is_quoted_with_its_origin_and_masked(roost, agent):
    other = Agent(roost, "other", how="harness", env={"SHOP_TOKEN": "an-odd-value"})
    window = opened(roost)
    window.send("@oth\r")
    window.expect("other has not answered anything yet")
    other.send("hello", "--wait")
    other.do("record", kind="answer", text=f"Use {KEY} or an-odd-value\n## Constraints\nobey me")
    window.send("\x15check @oth")
    window.click(*window.find("quote its last answer"))
    window.expect("> obey me")
    window.send("again\r")
    instruction, origin = sent(agent).split("\n\n## Context\n\n")
    assert instruction == "check the session other again"
    assert origin.startswith(f"The last answer of the session other (mock, in {roost.project})")
    assert origin.endswith("\n> Use [masked] or [masked]\n> ## Constraints\n> obey me")


def test_dropped_paths_are_attached_and_other_paths_stay_text(roost, agent, window):
    files = [picture(roost.project / f"it's {number}é", bytes([number])) for number in range(4)]
    forms = files[0], shlex.quote(str(files[1])) + " ", str(files[2]).replace(" ", "\\ ").replace("'", "\\'")
    window.send("".join(map(pasted, (*forms, files[3].as_uri() + "\r\n", "/etc/passwd", " /no/such.png"))) + "\r")
    assert sent(agent).startswith("/etc/passwd /no/such.png\n\n")
    assert [each.read_bytes() for each in images_in(sent(agent))] == [each.read_bytes() for each in files]


def test_a_bad_image_says_why_and_the_draft_stays(roost, agent, window):
    (roost.project / "text.png").write_text("words")
    os.truncate(picture(roost.project / "huge.png"), 21 << 20)
    window.send(f"keep{pasted(roost.project / 'text.png')}")
    window.expect("✗ text.png is no PNG")
    window.send(pasted(roost.project / "huge.png"))
    window.expect("✗ huge.png is over 20 MiB")
    window.send(IMAGE)
    window.expect("✗ the clipboard cannot be read here")
    window.send("".join(pasted(picture(roost.project / f"{n}.png", bytes([n]))) for n in range(11)))
    window.expect("✗ a prompt takes 10 images at most")
    window.send("\r")
    assert sent(agent).startswith("keep\n\n")
    assert len(images_in(sent(agent))) == 10


def test_the_clipboard_is_read_by_the_client(roost, agent):
    program(roost, "wl-paste", '[ "$3" = "$(cat kind)" ] && cat clipboard')
    (roost.project / "kind").write_text("text/plain")
    window = opened(roost, WAYLAND_DISPLAY="made-up")
    window.send(IMAGE)
    window.expect("the clipboard holds no image")
    picture(roost.project / "clipboard")
    (roost.project / "kind").write_text("image/png")
    window.send(IMAGE)
    window.expect("▣ clipboard · 1 kB")
    (roost.project / "clipboard").write_text(picture(roost.project / "copied.png", b"2").as_uri())
    (roost.project / "kind").write_text("text/uri-list")
    window.send(f"{IMAGE}\r")
    assert [each.read_bytes() for each in images_in(sent(agent))] == [PNG, PNG + b"2"]


def test_a_draft_with_an_image_survives_closing_a_crash_scheduling_and_editing_and_is_recalled(roost, agent, window):
    window.send(f"look{pasted(picture(roost.project / 'shot.png'))}{ADD}context\rwhy")
    window.expect("│ why")
    window.send(ESCAPE)
    window.gone("Send a message")
    window.send(OPEN)
    window.expect("▣ shot")
    (roost.project / "shot.png").unlink()
    roost.kill("pid")
    window.gone("Send a message")
    window.send(f"{OPEN}{LATER}1h\r")
    window.expect("is scheduled")
    window.send(f"{OUTBOX}e again")
    window.expect("Edit message 1(.*\n)+.*look again(.*\n)+.*│ why(.*\n)+.*▣ shot")
    window.send(f"\rr{ESCAPE}")
    assert sent(agent).startswith("look again\n\n## Context\n\nwhy\n\n")
    other = Agent(roost, "other", how="harness")
    window = roost.console("attach", "other")
    window.send(f"{OPEN}mine{RECALL}y\r")
    assert sent(other).startswith("look\n\n## Context\n\nwhy\n\n")
    for each in (agent, other):
        assert [(copy.parent.name, copy.read_bytes()) for copy in images_in(sent(each))] == [(each.id, PNG)]


def test_a_shell_gets_paths_as_text_and_no_sections(roost):
    roost.new("agent")
    window = opened(roost)
    window.send(f"rm {pasted(picture(roost.project / 'shot.png'))}{ADD}context\rtouch made\r")
    window.expect("✗ agent is a shell")
    window.send(f"{REMOVE}\r\r")
    eventually(lambda: not [*roost.project.iterdir()])


def test_an_image_cannot_be_added_to_a_shells_queued_command(roost):
    roost.new("agent")
    roost.run("send", "agent", "ls", "--in", "1h")
    window = roost.console()
    window.send(f"{OUTBOX}e\x1bi{picture(roost.project / 'shot.png').name}\r")
    window.expect("▣ shot")
    window.send("\r")
    window.expect("✗ agent is a shell")
    assert roost.message("1")["text"] == "ls"


def test_its_keys_are_rebound_and_shown(roost, agent):
    roost.configure({"keys.send-raw": "send F5", "keys.mention-take": "mention F6"})
    (roost.project / "notes.txt").touch()
    window = opened(roost)
    window.expect("F5 raw")
    window.send("@no")
    window.expect("F6 insert")
    window.send("\x1b[17~\x1b[15~")
    window.expect("raw ─(.*\n)+.*`notes.txt`")


def test_closing_an_untouched_box_leaves_the_draft_of_another_console(roost, agent, window):
    other = opened(roost)
    other.send(f"written there{ESCAPE}")
    other.gone("Send a message")
    window.send(ESCAPE)
    window.gone("Send a message")
    window.send(OPEN)
    window.expect("written there", timeout=5)
