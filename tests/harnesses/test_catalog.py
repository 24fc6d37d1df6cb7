import os

import pytest

from actors import Refused
from harnesses.catalog import shipped
from harnesses.launch import launch_line
from harnesses.markers import without_markers

MINE = '# Café\n[launch]\nprogram = "mine"\nprompt = ["--ask={prompt}"]\n[environment]\nmarkers = ["MINE_*"]\n'


def loaded(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.toml").write_bytes(text.encode())
    return shipped().with_folder(folder)


def test_roosts_own_files_are_all_valid():
    assert shipped().problems == {}
    assert {"claude", "codex", "shell"} <= shipped().harnesses.keys()


@pytest.mark.parametrize("text", [MINE, "\ufeff" + MINE.replace("\n", "\r\n")], ids=["plain", "from Windows"])
def test_a_file_adds_a_harness_and_its_markers(tmp_path, text):
    catalog = loaded(tmp_path, Mine=text, **{"._mine": "\0"})
    assert catalog.problems == {}
    assert launch_line(catalog, "mine", {}, prompt="hi") == ["mine", "--ask=hi"]
    assert without_markers({"MINE_ID": "1", "HOME": "/"}, catalog) == {"HOME": "/"}


def test_a_file_changes_only_the_keys_that_it_names(tmp_path):
    catalog = loaded(tmp_path, codex='launch.program = "my-codex"')
    assert launch_line(catalog, "codex", {}, model="m") == ["my-codex", "--no-daemon", "--model", "m"]
    assert shipped().find("codex").launch.program == "codex"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('title = "x"\n\n[launch]\nprogam = "x"', "line 4, launch.progam: there is no key"),
        ('[launch]\nprogram = "x"\narguments = [\n  "a",\n  1,\n]', "line 3, launch.arguments: expected `str`"),
        ('title = "x"\nlaunch = { model = ["{modle}"] }', "line 2, launch.model: `model` must hold {model}"),
        ('asks_first = "no"', "line 1, asks_first: expected `bool`"),
        ("[lanuch]", "line 1, lanuch: there is no key"),
        ('\nlaunch.program = ""', "line 2, launch.program: `program` is empty"),
        ("\n[launch\n", "line 2"),
    ],
)
def test_a_mistake_names_its_key_and_line_and_disables_only_its_harness(tmp_path, text, cause):
    catalog = loaded(tmp_path, claude=text)
    with pytest.raises(Refused) as refusal:
        catalog.find("claude")
    assert cause in str(refusal.value)
    assert str(tmp_path / "claude.toml") in str(refusal.value)
    assert catalog.harnesses.keys() == shipped().harnesses.keys() - {"claude"}


def test_what_cannot_be_a_harness_is_named_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.toml")
    problems = loaded(tmp_path, command=MINE, empty="", **{"two words": MINE}).problems
    assert "regular file" in problems["pipe"]
    assert "missing required key `launch`" in problems["empty"]
    assert all("rename it" in problems[name] for name in ("command", "two words"))
