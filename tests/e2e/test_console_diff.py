"""The diff view, landing and the worktree switches, driven through the console as a person would."""

import re

import pytest

from tests.support.agent import Agent
from tests.support.jobs import RARELY, Job
from tests.support.repository import Repository
from tests.support.roost import eventually

PREFIX, ESCAPE, SHIFT_TAB, CTRL_S = "\x02", "\x1b[27u", "\x1b[Z", "\x13"

BEFORE = 'def greet():\n    """Says\n' + "    hello\n" * 8 + '    """\n    return 1\n'
AFTER = BEFORE.replace("return 1", "return 2")


@pytest.fixture
def project(roost):
    return Repository.create(roost, {"app.py": BEFORE, "long.txt": "".join(f"line {n}\n" for n in range(1, 201))})


@pytest.fixture
def agent(roost, project):
    agent = Agent(roost, how="harness", options=["--worktree"])
    agent.tree = Repository(roost, roost.row("agent")["cwd"])
    agent.tree.write({"app.py": AFTER, "new.md": "alpha\n```\nomega\n"})
    return agent


def opened(roost, **size):
    window = roost.console(**size)
    window.send(f"{PREFIX}D")
    window.expect("return 2")
    return window


def test_comments_on_a_line_and_a_selection_go_as_one_prompt(roost, agent):
    window = opened(roost)
    window.click(*window.find("return 2"))
    window.send("cwhy two?\r/alpha\r")
    window.expect(r"▸ +1 \+ alpha")
    window.send("vjjcfirst\nsecond\r")
    window.expect("2 comments to send")
    window.send("s")
    agent.has(
        f"I reviewed the changes in {agent.tree.folder}. Please address 2 comments.\n\n"
        "1. app.py:12\n```diff\n+    return 2\n```\nwhy two?\n\n"
        "2. new.md:1-3\n````diff\n+alpha\n+```\n+omega\n````\nfirst\nsecond"
    )
    window.gone("to send")


def test_a_half_typed_comment_outlasts_escape_and_the_daemon_and_follows_its_code(roost, agent):
    window = opened(roost, cols=80, rows=24)
    window.send("/return 2\r")
    window.expect(r"▸ +12 \+")
    window.send(f"chalf a thou{ESCAPE}")
    window.expect("▌ half a thou")
    window.send("cght")
    window.expect(r"Changes of agent[\s\S]*Comment on app.py:12")
    database = roost.state / "state" / "roost.db-wal"
    window.until(lambda: b"half a thought" in database.read_bytes())
    roost.kill("pid")
    agent.tree.write({"app.py": "# A new first line\n" + AFTER})
    window = opened(roost, cols=80, rows=24)
    window.expect(r"return 2.*\n.*▌ half a thought")
    window.send("s")
    eventually(lambda: agent.submissions)
    assert "app.py:13\n" in agent.submissions[0]


def test_code_after_a_docstring_that_a_hunk_begins_in_is_coloured_as_code(roost, agent):
    window = opened(roost)
    keyword, string = rb"38;2;255;158;210[;\d]*mreturn", rb"38;2;98;212;192[;\d]*m +hello"
    window.until(lambda: re.search(keyword, window.output) and re.search(string, window.output))


def test_getting_around_by_file_hunk_search_and_mouse(roost, agent):
    agent.tree.write({"long.txt": "".join(f"{'LINE' if n % 20 == 0 else 'line'} {n}\n" for n in range(1, 201))})
    window = opened(roost)
    for keys, cursor in (
        ("\t", "long.txt"),
        ("]]", "@@ -37,"),
        ("/LINE 1\r", r".*\+ LINE 100"),
        ("n", r".*\+ LINE 120"),
        ("fnew\r", "new.md"),
        (SHIFT_TAB, "long.txt"),
        ("G", r".*\+ omega"),
    ):
        window.send(keys)
        window.expect(f"│▸{cursor}")
    window.click(*window.find("M app.py"))
    window.expect("│▸app.py")
    for _ in range(4):
        window.mouse(65, 60, 10)
    window.gone("return 2")


def test_the_view_follows_the_agents_turns_and_shows_its_text_as_text(roost, agent):
    window = opened(roost)
    agent.becomes("working")
    agent.tree.write({"b\x1b[2J.txt": "\x1b]0;taken\x07" + "漢" * 60 + "end\n"})
    agent.becomes("done")
    window.expect(r"↪ .*end")
    assert b"\x1b]0;taken" not in window.output
    for size in ((12, 5), (30, 4), (120, 32)):
        window.resize(*size)
        window.send("Gg")
    window.expect("return 2")


def test_comments_are_never_sent_to_a_shell(roost, project):
    roost.new("sh")
    project.write({"app.py": AFTER})
    window = opened(roost)
    window.send(f"Gctouch oops{CTRL_S}")
    window.expect("No agent is running")
    window.expect("1 comment to send")
    assert roost.json("outbox", "--all") == []


def test_landing_asks_and_a_conflict_can_go_to_the_agent(roost, project, agent):
    project.commit({"new.md": "theirs\n"})
    window = opened(roost)
    window.send("L")
    window.expect("Merge the work of agent into main")
    window.send("y")
    window.expect("It conflicts with main in new.md")
    window.send("y")
    eventually(lambda: agent.submissions)
    assert "conflicts with the branch main in new.md" in agent.submissions[0]
    roost.wait("agent")
    (agent.tree.folder / "new.md").unlink()
    window.send("L")
    window.expect("Merge the work")
    window.send("y")
    window.expect("1 uncommitted file")
    window.send("y")
    window.expect("Landed 1 commit of agent in main")
    assert project.read("app.py") == AFTER


def test_the_new_session_dialog_has_a_worktree_switch(roost, project):
    window = roost.console()
    window.send("n")
    window.click(*window.find(" On "))
    window.expect("Set-up")
    window.send("\techo made > mark\r")
    window.expect("roost/shell")
    roost.wait("shell", until="idle")
    assert Repository(roost, roost.row("shell")["cwd"]).read("mark") == "made\n"


def test_the_job_form_has_one_and_a_run_opens_in_the_diff_view(roost, project):
    job = Job(roost, "bump", *RARELY, "--", "sh", "-c", "echo bumped > app.py")
    window = roost.console()
    window.send(f"{PREFIX}j")
    window.click(*window.find(" Edit "))
    window.expect("Next: .*2032")
    window.click(*window.find(" yes "))
    window.send("\r")
    window.expect("a fresh\\s+worktree")
    window.send(ESCAPE)
    job.run("--wait")
    window.send("T")
    window.expect("roost/bump-run-1")
    window.send("d")
    window.expect(r"Changes of bump-run-1[\s\S]*\+ bumped")


def test_two_agents_editing_one_file_bring_a_toast_and_a_notice(roost, project):
    agents = Agent(roost, "one", "harness"), Agent(roost, "two", "harness")
    window = roost.console(env={"ROOST_NOTICES_TERMINAL": "osc9"})
    for each in agents:
        each.do("tool", name="Write", arguments={"file_path": "app.py"})
    window.expect("(one and two|two and one) both edited app.py")
    window.until(lambda: b"edited the same file: app.py" in window.output)
