import pytest
from hypothesis import settings

from tests.support.roost import Roost

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def roost(tmp_path):
    with Roost(tmp_path) as roost:
        yield roost
    log = roost.state / "state" / "roost.log"
    if log.exists() and not roost.expects_crashes:
        assert "Traceback" not in log.read_text(), log.read_text()
