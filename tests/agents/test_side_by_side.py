"""Claude Code and Codex in one console, Claude Code on the left."""

import pytest

from tests.agents.clis import CLIS
from tests.agents.model.script import answer, opening
from tests.agents.person import LEFT, RIGHT, attach, see_answer, submit
from tests.support.roost import alive

NAMES = ("claude", "codex")


@pytest.fixture
def window(roost):
    for name in NAMES:
        roost.run("new", name, "--name", name)
    return attach(roost, *NAMES)


def prompt_both(window, verb, tag):
    """Give each a prompt of its own. The focus starts and ends on the right."""
    for name, move in zip(NAMES, (LEFT, RIGHT), strict=True):
        window.send(move)
        submit(window, f"{verb}-{tag}_{name}")


def both_answer_once(roost, window, model, verb, tag):
    for name in NAMES:
        see_answer(roost, window, name, f"{tag}_{name}")
        assert [turn.api for turn in model.heard(f"{verb}-{tag}_{name}")] == [CLIS[name].api]


def test_each_answers_a_typed_prompt_in_its_own_pane(roost, window, model):
    prompt_both(window, "say", "plum")

    both_answer_once(roost, window, model, "say", "plum")
    left, right = (window.find(answer(f"plum_{name}"))[0] for name in NAMES)
    assert left < 100 <= right


def test_both_carry_on_when_the_daemon_is_killed_in_mid_answer(roost, window, model):
    pids = [roost.row(name)["pid"] for name in NAMES]
    prompt_both(window, "stream", "fig")
    for name in NAMES:
        window.find(opening(f"fig_{name}"))
        roost.wait(name, until="working")

    roost.kill("pid")

    for name in NAMES:
        roost.wait(name, until="working")
    # The answers end only now, so a console that shows their ends has reattached.
    model.finish.set()
    both_answer_once(roost, window, model, "stream", "fig")
    assert [window.text.count(opening(f"fig_{name}")) for name in NAMES] == [1, 1]

    prompt_both(window, "say", "pear")
    both_answer_once(roost, window, model, "say", "pear")
    assert [roost.row(name)["pid"] for name in NAMES] == pids
    assert all(map(alive, pids))
