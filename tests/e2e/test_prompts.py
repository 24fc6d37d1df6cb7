"""Images, presets and the preamble, from the command line."""

import os
import re
import time
from pathlib import Path

import pytest

from tests.support.agent import Agent
from tests.support.prompts import PNG, images_in, picture, told
from tests.support.roost import eventually


@pytest.fixture
def agent(roost):
    return Agent(roost, how="harness")


def shelf(roost, key):
    return roost.state / "state" / "shelves" / key


def answered(agent, text, *options):
    agent.send(text, "--wait", *options)
    return agent.submissions[-1]


# Images


def test_each_target_gets_its_own_copy_of_each_image_named_for_its_content(roost, agent):
    other = Agent(roost, "other")
    first, second = picture(roost.project / "a b.jpg", b"1"), picture(roost.project / "plain", b"2")
    roost.run("send", "agent,other", "look", "--image", "a b.jpg", "--image", second, "--image", first, "--wait")
    for each in (agent, other):
        copies = images_in(each.submissions[0])
        assert each.submissions[0].startswith("look\n\n")
        assert [(copy.parent, copy.suffix) for copy in copies] == [(shelf(roost, each.id), ".png")] * 2
        assert [copy.read_bytes() for copy in copies] == [PNG + b"1", PNG + b"2"]


def test_a_bad_image_is_refused_with_the_reason_and_nothing_is_queued(roost, agent):
    (roost.project / "text.png").write_text("no image")
    os.mkfifo(roost.project / "pipe.png")
    os.truncate(picture(roost.project / "huge.png"), (20 << 20) + 1)
    many = [picture(roost.project / f"{number}.png", bytes([number])) for number in range(11)]
    roost.new("plain")
    for target, images, reason in [
        ("agent", ["text.png"], "text.png is no PNG"),
        ("agent", ["huge.png"], "huge.png is over 20 MiB"),
        ("agent", ["gone.png"], "gone.png: No such file"),
        ("agent", ["pipe.png"], "not a regular file"),
        ("agent", many, "10 images at most"),
        ("agent,plain", many[:1], "plain is a shell"),
    ]:
        done = roost.run("send", target, "look", *(f"--image={each}" for each in images), check=False)
        assert (done.returncode, reason in done.stderr) == (1, True), done.stderr
    assert roost.json("outbox", "--all") == []
    assert not [*shelf(roost, agent.id).glob("*.png")]


def test_a_scheduled_image_outlives_its_file_an_edit_and_a_crash(roost, agent):
    key = agent.send("old", "--image", picture(roost.project / "shot.png"), "--in", "1h")
    (roost.project / "shot.png").unlink()
    roost.run("outbox", "edit", key, "newer")
    roost.run("outbox", "edit", key, roost.message(key)["text"].replace("newer", "new"))
    roost.kill("pid")
    roost.run("outbox", "retry", key)
    roost.becomes(key, "delivered")
    assert agent.submissions[0].startswith("new\n\n")
    assert [each.read_bytes() for each in images_in(agent.submissions[0])] == [PNG]


# Shelves


def test_a_shelf_goes_a_week_after_its_session_was_closed_unless_something_names_it(roost):
    image, agents = picture(roost.project / "shot.png"), {}
    for name in ("open", "done", "waiting", "drafted"):
        agents[name] = Agent(roost, name, how="harness")
        answered(agents[name], "look", "--image", image)
    agents["waiting"].send("later", "--image", image, "--in", "30d")
    window = roost.console("attach", "drafted")
    window.send(f"\x02m\x1b[200~{image}\x1b[201~")
    window.expect("shot · ")
    window.send("\x1b[21~")
    window.wait()
    for name in ("done", "waiting", "drafted"):
        roost.run("close", name)
    for each in agents.values():
        os.utime(shelf(roost, each.id), (0, 0))

    def kept_when_they_last(seconds):
        """The stray folder is looked at last, so its going says that all were."""
        (stray := shelf(roost, "~stray")).mkdir()
        os.utime(stray, (0, 0))
        roost.run("daemon", "stop")
        roost.run("ls", env=roost.patched(f"import hub.context.shelves as shelves\nshelves.KEPT = {seconds}"))
        eventually(lambda: not stray.exists())
        return [name for name, each in agents.items() if shelf(roost, each.id).exists()]

    assert kept_when_they_last(3600) == [*agents]
    assert kept_when_they_last(0) == ["open", "waiting", "drafted"]


def test_a_launch_that_fails_leaves_no_shelf(roost, agent):
    (roost.bin / "mock-agent").write_bytes(b"\x7fELF broken")
    assert roost.run("new", "mock", check=False).returncode == 1
    assert [each.name for each in shelf(roost, "").iterdir()] == [agent.id]


# Presets


def test_a_preset_is_roosts_the_persons_or_a_trusted_projects(roost, agent):
    assert re.match(r"Fix this bug:\n\nit hangs\n\n## Constraints\n\n- ", answered(agent, "it hangs", "--preset=fix"))
    for folder, text in ((roost.state, "Mine"), (roost.project / ".roost", "Ours")):
        (folder / "presets").mkdir(parents=True)
        (folder / "presets" / "fix.md").write_text(f"---\ndescription: Words\n---\n{text}\n")
    (folder / "presets" / "ship.md").write_text("Ship it")
    assert answered(agent, "too", "--preset=fix") == "Mine\n\ntoo"
    assert "roost trust" in roost.run("send", "agent", "--preset=ship", check=False).stderr
    assert "choose one of explain, fix" in roost.run("send", "agent", "--preset=what", check=False).stderr
    roost.run("trust")
    roost.run("send", "agent", "--preset=fix", "--wait")
    assert agent.submissions[-1] == "Ours"
    assert roost.run("send", "agent", check=False).returncode == 2


# The preamble


@pytest.mark.parametrize("how", ["harness", "command"])
def test_of_several_queued_prompts_only_the_first_that_goes_has_the_preamble(roost, how):
    agent = Agent(roost, how=how)
    assert answered(agent, "plain") == "plain"
    agent.becomes("working")
    keys = [agent.send(text, "--preamble") for text in ("cancelled", "one", "two")]
    roost.run("outbox", "cancel", keys[0])
    roost.run("rename", "agent", "a</roost>")
    agent.name = "a</roost>"
    agent.becomes("done")
    eventually(lambda: len(agent.submissions) == 3)
    assert [*map(told, agent.submissions)] == [(None, "plain"), ("a&lt;/roost&gt;", "one"), (None, "two")]
    roost.kill("pid")
    assert answered(agent, "three", "--preamble") == "three"
    assert told(answered(agent, "four", "--preamble-again"))[0]
    assert answered(agent, "five", "--preamble") == "five"


def test_the_preamble_goes_by_the_conversation_across_resumes_and_switches(roost, agent):
    def is_told():
        return told(answered(agent, str(time.time()), "--preamble"))[0] == "agent"

    def switch(conversation):
        agent.do("switch", conversation=conversation)
        eventually(lambda: roost.row("agent")["conversation"] == conversation)

    assert is_told()
    roost.run("close", "agent")
    roost.run("resume", "agent")
    assert not is_told()
    switch("cleared")
    assert [is_told(), is_told()] == [True, False]
    switch("of-agent")
    assert not is_told()


@pytest.mark.parametrize("arrived", [False, True])
def test_after_an_unconfirmed_prompt_the_transcript_decides(roost, agent, arrived):
    answered(agent, "plain")
    agent.do("set", receipts=False)
    roost.becomes(agent.send("lost", "--preamble"), "unconfirmed")
    if arrived:
        agent.do("acknowledge", text=agent.submissions[-1] + " and what the agent made of it")
        agent.do("finish")
    agent.do("set", receipts=True)
    assert told(answered(agent, "next", "--preamble")) == (None if arrived else "agent", "next")


def test_a_prompt_whose_receipt_comes_after_a_crash_counts(roost):
    agent = Agent(roost, how="harness", receipts=False)
    key = agent.send("one", "--preamble")
    eventually(lambda: agent.submissions)
    roost.kill("pid")
    agent.do("set", receipts=True)
    agent.do("hook", event="prompt", text=agent.submissions[0])  # The transcript never has it.
    agent.do("finish")
    roost.becomes(key, "delivered")
    answered(agent, "two", "--preamble")
    assert [*map(told, agent.submissions)] == [("agent", "one"), (None, "two")]


def test_a_shell_never_gets_the_preamble(roost):
    roost.new("plain")
    roost.run("send", "plain", "touch made", "--preamble-again", "--wait")
    assert Path(roost.project, "made").exists()
    assert "<roost>" not in roost.read("plain")
