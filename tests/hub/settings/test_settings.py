import pytest

import hub.console.actions  # noqa: F401  Declares the key bindings.
from actors import Refused
from hub.settings.declared import CLOSE_GRACE, ESCAPE_TIME, MOUSE, SCROLLBACK, THEME
from hub.settings.file import SettingsFile
from hub.settings.setting import SETTINGS, find_setting, spell


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "config.toml")


def test_every_default_can_be_set_as_it_is_shown_and_has_a_variable_of_its_own():
    for setting in SETTINGS.values():
        assert setting.accept(spell(setting.default)) == setting.default
    assert len({setting.variable for setting in SETTINGS.values()}) == len(SETTINGS)


@pytest.mark.parametrize(
    ("name", "written", "value"),
    [
        ("console.mouse", " OFF ", False),
        ("console.theme", "Dark", "dark"),
        ("session.scrollback", "100", 100),
        ("session.scrollback", "100_000", 100_000),
        ("session.close-grace", 3, 3.0),
        ("keys.zoom", "M-z", ["M-z"]),
        ("keys.zoom", '["prefix z", "F2"]', ["prefix z", "F2"]),
        ("keys.zoom", "", []),
    ],
)
def test_what_a_person_writes_becomes_the_settings_type(name, written, value):
    accepted = find_setting(name).accept(written)
    assert (accepted, type(accepted)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "written", "reason"),
    [
        ("console.mouse", "maybe", "true or false"),
        ("console.theme", "pink", "one of auto, dark, light"),
        *(("session.scrollback", written, "from 100 to 100000") for written in (99, 100_001, 500.5, "many", "")),
        ("console.escape-time", True, "a whole number"),
        ("session.close-grace", "nan", "from 0 to 20"),
        ("session.size", "1x40", "COLUMNSxROWS"),
        ("keys.prefix", "a", "could never be typed"),
        ("keys.zoom", "z", "could never be typed"),
        ("keys.zoom", "attic z", "prefix, sidebar"),
        ("keys.zoom", [1], "a list of texts"),
    ],
)
def test_a_wrong_value_is_refused_with_what_would_be_right(name, written, reason):
    with pytest.raises(ValueError, match=f"{name}.*{reason}"):
        find_setting(name).accept(written)


def test_the_environment_beats_the_file_which_beats_the_default(file):
    file.path.write_text('[console]\ntheme = "dark"\nescape-time = 5\n')
    settings = file.read({"ROOST_CONSOLE_ESCAPE_TIME": "0"})
    assert (settings[ESCAPE_TIME], settings[THEME], settings[MOUSE], settings.problems) == (0, "dark", True, [])
    assert settings.sources == {"console.theme": "file", "console.escape-time": "ROOST_CONSOLE_ESCAPE_TIME"}


def test_a_mistake_costs_only_its_own_setting(file):
    file.path.write_text('[console]\nthem = "dark"\nmouse = false\n[session]\nscrollback = 1\n')
    settings = file.read({"ROOST_CONSOLE_MOUSE": "maybe"})
    assert settings.values == {"console.mouse": False}
    misspelt, out_of_range, variable = settings.problems
    assert "did you mean console.theme?" in misspelt
    assert out_of_range.startswith(f"{file.path}: session.scrollback")
    assert variable.startswith("ROOST_CONSOLE_MOUSE")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[console]\nescape-time = 5\n",
        "[console]\r\nescape-time = 5\r\n",
        "[Console]\nEscape_Time = 5",
        "console.escape-time = 5\n",
        "console = { escape-time = 5 }\n",
    ],
)
def test_a_setting_is_read_changed_and_reset_however_it_is_spelled(file, text):
    file.path.write_bytes(text.encode())
    assert file.read({}).values == {"console.escape-time": 5}
    file.write(ESCAPE_TIME, 7)
    assert file.read({}).values == {"console.escape-time": 7}
    file.write(ESCAPE_TIME, None)
    assert (file.read({}).values, file.read({}).problems) == ({}, [])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_change_leaves_every_other_byte_as_it_was(file, end):
    text = '# Mine.\n[console]\ntheme   = "dark"  # At night.\n\n# Later.\n[other]\nx = 1\n'.replace("\n", end)
    file.path.write_bytes(text.encode())
    file.write(THEME, "light")
    assert file.path.read_bytes().decode() == text.replace("dark", "light")


def test_the_first_change_makes_the_file_and_its_folder(tmp_path):
    file = SettingsFile(tmp_path / "new" / "config.toml")
    assert file.read({}).problems == []
    file.write(CLOSE_GRACE, 0.0)
    file.write(MOUSE, False)
    assert file.read({}).values == {"session.close-grace": 0.0, "console.mouse": False}


def test_a_linked_file_stays_a_link_and_keeps_its_mode(file, tmp_path):
    (target := tmp_path / "dotfile").touch(0o600)
    file.path.symlink_to(target)
    file.write(SCROLLBACK, 500)
    assert (file.path.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
    assert "scrollback = 500" in target.read_text()


def test_a_broken_file_names_its_line_and_is_not_overwritten(file):
    file.path.write_text(text := "[console]\nmouse = false\ntheme = dark\n")
    settings = file.read({"ROOST_CONSOLE_THEME": "light"})
    assert settings.values == {"console.theme": "light"}
    assert "line 3" in settings.problems[0]
    with pytest.raises(Refused, match=r"line 3.*fix the file"):
        file.write(MOUSE, True)
    assert file.path.read_text() == text
