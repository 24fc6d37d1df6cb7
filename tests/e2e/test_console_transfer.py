"""Handing over, through the console as a person would."""

import time

import pytest

from tests.support.agent import Agent
from tests.support.roost import eventually

PREFIX, ESCAPE, DOWN, CTRL_S, CTRL_U = "\x02", "\x1b[27u", "\x1b[B", "\x13", "\x15"
GOAL, KEY = "Make the export stream its rows", "ghp_" + "a1" * 18


@pytest.fixture
def source(roost):
    agent = Agent(roost, "api", how="harness")
    for text in (GOAL, f"Push with {KEY}", "Now gzip it"):
        roost.run("send", "api", text, "--wait")
    return agent


@pytest.fixture
def target(roost):
    return Agent(roost, "review")


@pytest.fixture
def window(roost, source, target):
    window = roost.console("attach", "api")
    window.expect("Answer to Now gzip")
    return window


def arrived(window, agent, count=1):
    window.until(lambda: len(agent.submissions) >= count)
    return agent.submissions[count - 1]


def press(window, keys, then):
    window.send(keys)
    window.expect(then)


def test_a_preview_and_then_a_target_and_the_next_time_only_what_is_new(roost, window, target):
    press(window, PREFIX + "h", r"About \d+ tokens, 2 secrets masked")
    window.expect(r"Push with \[masked\]")
    press(window, "\r", "Hand over to")
    window.send("\r")
    assert GOAL in arrived(window, target)
    roost.run("send", "api", "And sign it", "--wait")
    window.click(*window.find("api"))
    window.expect("Answer to And sign")
    press(window, PREFIX + "h", "## Goal")
    press(window, "\r", "Hand over to")
    press(window, "\r", "only what is new")
    assert len(target.submissions) == 1
    window.send("\r")
    assert [words in arrived(window, target, 2) for words in (GOAL, "And sign it")] == [False, True]


def test_turns_sections_and_a_note_are_chosen_and_a_refusal_loses_none_of_them(window, target):
    press(window, PREFIX + "h", "## Latest answers")
    press(window, "t", "Every turn")
    window.send(DOWN + "\r")
    window.until(lambda: "## Goal" in window.text and "[masked]" not in window.text)
    press(window, "s", "Sections")
    window.send("answers \r")
    window.until(lambda: "## Goal" in window.text and "Latest answers" not in window.text)
    press(window, "nCheck it\r", "Note  Check it")
    press(window, f"b{CTRL_U}10\r", "too small for the goal")
    press(window, ESCAPE, "Discard")
    press(window, "n", "## Goal")
    window.click(*window.find("To whom"))
    press(window, "", "Hand over to")
    window.send("\r")
    text = arrived(window, target)
    assert f"{GOAL}\n\n## Instructions that the user gave since\n- Now gzip it\n</handoff>" in text
    assert text.endswith("note: Check it")


def test_selected_text_is_handed_over_at_a_time(roost, window):
    x, y = window.find("Answer to Now gzip")
    window.drag((x, y), (x + 12, y))
    window.expect("Copied")
    press(window, PREFIX + "h", "Hand over the session api")
    press(window, CTRL_S, "In 30 minutes")
    press(window, "\r", "at in 30m")
    press(window, "\r", "Hand over to")
    window.send("\r")
    (row,) = window.until(lambda: roost.json("outbox"))
    assert (row["state"], "<handoff>\nAnswer to Now\n</handoff>" in row["text"]) == ("scheduled", True)


def test_a_limited_session_is_continued_elsewhere_in_two_keys_and_then_not_continued_itself(
    roost, window, source, target
):
    source.do("set", turn=None)
    source.send("Last step")
    eventually(lambda: "Last step" in source.submissions)
    source.do("finish", outcome="limited", text="Usage limit", resets=time.time() + 3600)
    window.expect("Ctrl.B H continue in another agent")
    eventually(lambda: roost.json("outbox"))
    press(window, PREFIX + "H", "Hand over to")
    window.send("\r")
    assert "The last turn ended: limited" in arrived(window, target)
    eventually(lambda: not roost.json("outbox"))


def test_the_text_can_be_edited_and_is_masked_again_and_the_file_left_out(roost, source, target):
    (roost.bin / "edit").write_text(f"#!/bin/sh\necho 'Only this, and {KEY}' > \"$1\"\n")
    (roost.bin / "edit").chmod(0o755)
    window = roost.console("attach", "api", env={"EDITOR": "edit"})
    window.expect("Answer to Now gzip")
    press(window, PREFIX + "h", "## Goal")
    press(window, "e", r"Only this, and \[masked\]")
    press(window, "f", r"\[ \] all of it as a file")
    press(window, "\r", "Hand over to")
    window.send("\r")
    assert "<handoff>\nOnly this, and [masked]\n</handoff>" in arrived(window, target)
    assert not [*(roost.state / "state" / "shelves" / target.id).glob("*")]
