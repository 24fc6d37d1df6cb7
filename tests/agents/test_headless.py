"""Each definition's `headless` line: the prompt goes to standard input, and the answer comes on standard output."""

import subprocess

from tests.agents.model.script import answer
from tests.agents.test_launching import definition


def ask(roost, cli, prompt):
    launch = definition(cli.name).launch
    model = [word.format(model=f"{cli.provider}chosen-model") for word in launch.model]
    # Codex refuses to work unattended outside a repository.
    subprocess.run(["git", "init", "--quiet"], cwd=roost.project, env=roost.env, check=True)
    line = [roost.bin / launch.program, *launch.headless, *model]
    return subprocess.run(
        line, input=prompt, cwd=roost.project, env=roost.env, capture_output=True, text=True, timeout=100
    )


def test_the_chosen_model_hears_the_prompt_once_and_only_its_answer_is_printed(roost, model, cli):
    prompt = "-x is the first line\nand the second is say-plum"

    done = ask(roost, cli, prompt)

    assert (done.returncode, done.stdout.strip()) == (0, answer("plum")), done.stderr
    assert [(turn.api, turn.model) for turn in model.heard(prompt)] == [(cli.api, "chosen-model")]


def test_an_error_from_the_model_shows_in_the_exit_status(roost, model, cli):
    done = ask(roost, cli, "fail-plum")

    assert model.heard("fail-plum")
    assert done.returncode != 0, done.stdout
