"""With real CLIs, the model gets an attached image, and each conversation gets the preamble once."""

import pytest

from tests.agents.clis import CLIS
from tests.support.prompts import images_in, picture


@pytest.mark.timeout(240)
@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_an_image_and_the_preamble_reach_the_model(roost, model, harness):
    def is_told(cue):
        row = roost.json("send", "api", cue, "--preamble", "--wait", "--timeout", 60)
        assert row["outcome"] == "done"
        return "<roost>You are running in Roost" in model.heard(cue)[0].text

    roost.run("new", harness, "--name", "api", "--", *CLIS[harness].ask_first)
    image = picture(roost.home / "a shot.png")
    row = roost.json("send", "api", "peruse-shot", "--image", image, "--preamble", "--in", "1h")
    (model.subjects["shot"],) = map(str, images_in(row["text"]))
    roost.run("outbox", "retry", row["id"])
    assert "its text is in" in roost.becomes(row["id"], "delivered")["evidence"]
    assert roost.run("wait", "api", "--timeout", 60).stdout == "idle\n", roost.read("api")
    (request,) = model.heard("peruse-shot")
    assert 'Your name there is "api"' in request.text
    assert model.subjects["shot"] in request.text
    assert "iVBORw0KGgo" in next(turn for turn in model.turns if turn.after_tool).result  # A PNG, in base 64.

    roost.run("close", "api")
    roost.run("resume", "api")
    assert not is_told("say-resumed")

    roost.run("keys", "api", "--text=/clear")
    roost.wait("api", match="/clear +\\w")
    roost.run("keys", "api", "Enter")
    assert [is_told(f"say-cleared{number}") for number in range(3)].count(True) == 1
