import os
from pathlib import Path

import pytest

from tests.agents import sandbox
from tests.agents.clis import CLIS, EVERY_CLI
from tests.agents.model.server import Model
from tests.support.roost import Roost


@pytest.fixture(scope="session")
def commands():
    """The folder of links to the wheel's `roost`, to Node and to each installed CLI."""
    if "AGENT_TEST_COMMANDS" not in os.environ or not sandbox.loopback_only():
        pytest.fail("real agents run only in the sandbox: use `uv run python -m tests.agents`", pytrace=False)
    return Path(os.environ["AGENT_TEST_COMMANDS"])


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def roost(commands, model, tmp_path_factory):
    """The wheel's Roost, with every CLI on its PATH and pointed at the mock."""
    # Not `tmp_path`, which is named after the test: the path of a socket must be short.
    with Roost(tmp_path_factory.mktemp("hub"), command=(commands / "roost").resolve()) as roost:
        for command in commands.iterdir():
            if command.name != "roost":
                (roost.bin / command.name).symlink_to(command.resolve())
        for cli in EVERY_CLI.values():
            roost.env |= cli.set_up(roost.home, roost.project, model.url)
        yield roost


@pytest.fixture(params=CLIS)
def cli(request, commands):
    cli = EVERY_CLI[request.param]
    if cli.python and not (commands / cli.name).exists():
        pytest.skip(f"{cli.name} needs Python {cli.python}, and uv finds none: see `uv python install`")
    return cli
