import pytest

from harnesses.markers import without_markers


@pytest.mark.parametrize(
    "marker",
    ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_SANDBOX", "TMUX", "HERDR_PANE_ID", "TERM_PROGRAM", "LINES"],
)
def test_the_marker_of_an_enclosing_program_is_not_inherited(marker):
    assert without_markers({marker: "1", "PATH": "/bin"}) == {"PATH": "/bin"}


def test_a_persons_settings_stay_though_they_share_a_markers_prefix():
    own = dict.fromkeys(["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TMUX_TMPDIR", "WINDOWID"], "1")
    assert without_markers(own | {"CLAUDECODE": "1", "CODEX_CI": "1", "TMUX": "1"}) == own


def test_what_an_agent_imposes_goes_only_with_its_marker_and_its_value():
    env = {"NO_COLOR": "1", "PAGER": "less", "GIT_EDITOR": "true"}
    assert without_markers(env) == env
    assert without_markers(env | {"CODEX_CI": "1"}) == {"PAGER": "less", "GIT_EDITOR": "true"}
    assert without_markers(env | {"CLAUDECODE": "1"}) == {"NO_COLOR": "1", "PAGER": "less"}
