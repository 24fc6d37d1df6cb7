import json
import tomllib

import pytest

from actors import Refused
from harnesses.catalog import shipped
from harnesses.definition import Instructions
from harnesses.instructions import instructed

TEXT = 'A "quote", a \\, {file},\na line and 🐦'


def test_the_text_stays_text(tmp_path):
    way = Instructions(arguments=("{text}", "key={quoted}", "{file}"))
    (text, setting, file), _ = instructed(way, TEXT, tmp_path, {})
    assert (text, tomllib.loads(setting)["key"], (tmp_path / file).read_text()) == (TEXT, TEXT, f"{TEXT}\n")


def test_the_persons_own_variables_are_added_to(tmp_path):
    way = Instructions(environment={"LIST": "{folder}", "JSON": '{"files": ["{file}"]}'}, separator=",")
    folder = tmp_path / 'a "b"'
    _, env = instructed(way, TEXT, folder, {"LIST": "mine", "JSON": '{"files": ["mine"], "more": 1}'})
    assert env["LIST"] == f"mine,{folder}"
    assert json.loads(env["JSON"]) == {"files": ["mine", str(folder / way.file)], "more": 1}
    with pytest.raises(Refused, match="not plain JSON"):
        instructed(way, TEXT, folder, {"JSON": "{ // A comment"})


@pytest.mark.parametrize(
    ("name", "variable", "file", "written"),
    [
        ("codex", "CODEX_HOME", ".codex/config.toml", 'model = "small"\ndeveloper_instructions = "Mine"'),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent/APPEND_SYSTEM.md", "Mine\n"),
    ],
)
def test_the_persons_own_instructions_are_kept(tmp_path, name, variable, file, written):
    def text(**env):
        instructed(way, "Ours", tmp_path, {"HOME": str(tmp_path), **env})
        return (tmp_path / way.file).read_text()

    way, file = shipped().find(name).instructions, tmp_path / file
    assert text() == "Ours\n"
    file.parent.mkdir(parents=True)
    file.write_text(written)
    assert text() == text(HOME="", **{variable: str(file.parent)}) == "Mine\n\nOurs\n"
    assert text(**{variable: str(tmp_path / "elsewhere")}) == "Ours\n"
