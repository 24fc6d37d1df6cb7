"""What must hold for every CLI that reports its state."""

import pytest

from tests.agents.clis import CLIS
from tests.agents.person import ENTER, SHIFT_ENTER, attach, see_answer, submit, write
from tests.support.roost import eventually

pytestmark = pytest.mark.parametrize("cli", [name for name in CLIS if CLIS[name].reports_state], indirect=True)


def test_shift_enter_starts_a_new_line_and_submits_nothing(roost, model, cli):
    roost.run("new", cli.name, "--name", cli.name)
    window = attach(roost, cli.name)

    write(window, "the first line")
    window.send(SHIFT_ENTER)
    submit(window, "say-lime")

    see_answer(roost, window, cli.name, "lime")
    (turn,) = model.turns
    assert "the first line\nsay-lime" in turn.text


def test_a_session_is_blocked_until_its_approval_dialog_is_answered(roost, cli):
    roost.run("new", cli.name, "--name", cli.name, *(("--", *cli.ask_first) if cli.ask_first else ()))
    window = attach(roost, cli.name)

    submit(window, "touch-kiwi")

    window.expect(cli.approval)
    roost.wait(cli.name, until="blocked")
    assert not (roost.project / "kiwi").exists()

    def approved():
        # The CLIs ignore an Enter that comes just as a dialog opens, and show no sign of when they will take one.
        window.send(ENTER)
        window.pump(0.2)
        return (roost.project / "kiwi").exists()

    eventually(approved)
    see_answer(roost, window, cli.name, "kiwi")
