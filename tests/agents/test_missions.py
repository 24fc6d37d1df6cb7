"""One real CLI takes up the mission of another that has been closed."""

import pytest

from tests.support.roost import eventually


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "opencode"), ("opencode", "claude")])
def test_a_mission_is_taken_up(roost, model, first, second):
    roost.run("new", "pi", "--name", "beside", "--mission", "Dark mode")
    roost.run("new", first, "--name", "first", "--mission", "Stream the export", "--prompt", "Keep the API. say-begun")
    roost.run("wait", "first", "--match", "Answer to begun", "--timeout", 90)
    roost.wait("first", until="idle")
    assert "- beside (pi, " in model.heard("say-begun")[0].text
    eventually(lambda: roost.row("first")["context"])  # Its transcript has been found.
    roost.run("close", "first")
    roost.run("take-up", "export", second, "--name", "second", "--prompt", "say-taken")
    roost.run("wait", "second", "--match", "Answer to taken", "--timeout", 90)
    (request,) = model.heard("say-taken")
    for words in ("): Dark mode", "## Goal\n- Mission: Stream the export", "Keep the API", "Answer to begun"):
        assert words in request.text
