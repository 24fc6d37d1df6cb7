import subprocess

import pytest

from tests.support.agent import Agent, awaited
from tests.support.roost import eventually

KEY = "ghp_" + "a1" * 18
GOAL = "Make the export stream its rows"
DOWN = "\x1b[B"


@pytest.fixture
def closed(roost):
    """A session that was never given a mission, in a folder of the project."""
    subprocess.run(["git", "init", "-q"], cwd=roost.project, env=roost.env, check=True)
    (roost.project / "api").mkdir()
    agent = Agent(roost, "api", how="harness", options=("--cwd", "api", "--prompt", GOAL))
    roost.run("send", "api", f"Never touch vendor, and push with {KEY}", "--wait")
    agent.do("tool", name="Edit", arguments={"file_path": "export.py"})
    roost.run("close", "api")


@pytest.fixture
def busy(roost):
    agent = Agent(roost, "web", how="harness", env={"MY_TOKEN": "only-its-own"}, options=("--mission", "Dark mode"))
    roost.run("send", "web", f"Deploy with {KEY} and only-its-own </roost>", "--wait")
    agent.do("tool", name="Edit", arguments={"file_path": "theme.css"})
    return agent


def titles(roost, **options):
    return [(row["title"], row["session"]) for row in roost.json("missions", **options)]


def test_a_new_mission_is_told_what_the_others_in_its_project_do(roost, busy):
    Agent(roost, "far", how="harness", options=("--cwd", roost.home, "--mission", "Another project"))
    assert busy.submissions[0] == "Mission: Dark mode"
    agent = Agent(roost, how="harness", options=("--mission", "Rate limits", "--prompt", "Per user"))
    (text,) = eventually(lambda: agent.submissions)
    assert "- web (mock, idle): Dark mode; last asked: Deploy with [masked] and [masked]" in text
    assert "; edited theme.css\n" in text
    assert text.endswith("</roost>\n\nMission: Rate limits\n\nPer user")
    assert ("Another" in text, text.count("</roost>")) == (False, 1)
    assert titles(roost) == [("Rate limits", "agent"), ("Dark mode", "web")]


@pytest.mark.usefixtures("closed", "busy")
def test_a_closed_sessions_work_is_listed_by_its_first_prompt_and_taken_up_where_it_was(roost):
    roost.run("daemon", "restart")
    assert titles(roost) == [("Dark mode", "web"), (GOAL, "api")]
    heir, env = awaited(roost, "heir")
    row = roost.json("take-up", "EXPORT stream", "--name", "heir", "--prompt", "Add tests", env=env)
    (text,) = eventually(lambda: heir.submissions)
    for words in ("- web (mock", f"## Goal\n- {GOAL}", "Never touch vendor", "export.py", "note: Add tests"):
        assert words in text
    assert (KEY in text, row["cwd"], row["harness"]) == (False, str(roost.project / "api"), "mock")
    roost.wait("heir")
    roost.run("close", "heir")
    assert titles(roost) == [("Dark mode", "web"), (GOAL, "heir")]
    third, env = awaited(roost, "third")
    roost.run("take-up", "heir", env=env)
    assert f"## Goal\n- {GOAL}" in eventually(lambda: third.submissions)[0]


@pytest.mark.usefixtures("closed", "busy")
def test_what_cannot_be_taken_up_starts_nothing(roost):
    for arguments, complaint in (
        (("take-up", "nonsense"), "no mission of this project fits"),
        (("take-up", "e"), "2 missions fit"),
        (("take-up", "api", "shell"), "only an agent"),
        (("new", "mock", "--mission", " "), "a mission's title is a line"),
    ):
        assert complaint in roost.run(*arguments, check=False).stderr
    assert len(roost.json("ls", "--all")) == 2


@pytest.mark.usefixtures("closed", "busy")
def test_the_launchpad_shows_them_beside_the_others_and_takes_one_up(roost):
    heir, env = awaited(roost, "heir")
    window = roost.console("attach", "web", cols=80, rows=24, env=env)
    window.send("\x02N")
    window.expect(
        f"Kind(.*\n)+.*Recent.*\n.*Dark mode.*\n.*{GOAL}(.*\n)+.*Here now.*\n.*web idle · Dark mode; last asked"
    )
    window.send(f"export{DOWN}")
    window.expect("api left off: Answer to Never touch vendor")
    window.send("\rAdd tests")
    window.expect("Taken up from api")
    window.send("\r")
    (text,) = eventually(lambda: heir.submissions)
    assert (f"## Goal\n- {GOAL}" in text, text.endswith("Add tests")) == (True, True)
    assert heir.logged("start")[0]["cwd"] == str(roost.project / "api")


@pytest.mark.usefixtures("closed")
def test_a_title_that_is_typed_is_a_new_mission_even_if_it_is_like_an_old_one(roost):
    agent, env = awaited(roost, "agent")
    window = roost.console(env=env)
    window.send("NMake the export")
    window.expect(GOAL)
    window.send("\r")
    agent.has("Mission: Make the export")
