import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.sessions.layout import Group, Split
from hub.teams.file import Member, TeamFile, written

TWO = "[sessions.a]\n[sessions.b]\n"


def read(folder, text):
    (file := folder / "team.toml").write_bytes(text.encode())
    return TeamFile(file)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "a team has 1 to 64 sessions"),
        ("[session.a]", "line 1, session: there is no key `session`; did you mean sessions?"),
        ('[[sessions]]\nname = "a"', "line 1, sessions: expected a table, got `array`"),
        ('[sessions.a]\nharnes = "x"', "line 2, sessions.a.harnes: there is no key `harnes`; did you mean harness?"),
        ('[sessions.a]\nharness = "x"\nyolo = "no"', "line 3, sessions.a.yolo: expected `bool`, got `str`"),
        ('[sessions.a]\nharness = "x"\ncommand = "y"', "line 2, sessions.a.harness: it does not go with `command`"),
        ('[sessions.a]\nmodel = "x"', "line 2, sessions.a.model: it is only for an agent"),
        ("[sessions.a]\ncommand = []", "line 2, sessions.a.command: it is empty"),
        ('[sessions.a]\ncommand = ["\\u0000"]', "line 2, sessions.a.command: it holds a NUL"),
        ('[sessions.a]\nprompt = """\nsetup = 1\n[x]\n"""\nsetup = "y"', "line 6, sessions.a.setup: it goes only"),
        ('[sessions."a.b"]\nsetup = "y"', "line 2, sessions.a.b.setup: it goes only"),
        (f"{TWO}[sessions.a]", "(at "),
        (f'{TWO}[[groups]]\nrows = ["a"]\n[[groups]]\nrows = ["c"]', "line 6, groups.rows: no session is named 'c'"),
        (f'{TWO}[[groups]]\nrows = ["a", {{ columns = ["b", "a"] }}]', "line 4, groups.rows: a can be in only one"),
        (f'{TWO}[[groups]]\nrows = ["a", "b"]\nsizes = [1]', "line 5, groups.sizes: there are 1 for 2 panes"),
        (f'{TWO}[[groups]]\nrows = ["a", "b"]\nsizes = [1, nan]', "line 5, groups.sizes: expected `float` > 0"),
        (f'{TWO}[[groups]]\nname = "a"\nrows = ["b"]', "line 4, groups.name: a already names"),
        (f"{TWO}[[groups]]", "line 3, groups.rows: give either"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_line(tmp_path, text, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        read(tmp_path, text)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_what_is_written_is_read_the_same(tmp_path_factory, text):
    members = {"a.b c": Member(harness="x", prompt=text), "d": Member(command=("echo", text)), "e": Member()}
    groups = [Group(Split(True, ("a.b c", Split(False, ("d", "e"), (0.5, 0.5))), (0.25, 0.75)), "all")]
    team = read(tmp_path_factory.getbasetemp(), written(members, groups))
    assert (team.members, team.groups) == (members, groups)


def test_the_manuals_example_is_sound(tmp_path):
    manual = Path(__file__).parents[3].joinpath("docs", "teams.md").read_text()
    assert [*read(tmp_path, re.search(r"(?s)```toml\n(.*?)```", manual)[1]).members] == ["api", "review", "dev", "term"]
