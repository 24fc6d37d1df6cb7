import os

import platformdirs
import pytest

from hub.settings.file import SettingsFile
from hub.wire.home import Home


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("ROOST_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("state", [None, "", " ", "{home}/elsewhere"])
def test_the_state_folder_is_the_platforms(tmp_path, monkeypatch, state):
    if state is not None:
        monkeypatch.setenv("XDG_STATE_HOME", state.format(home=tmp_path))
    assert Home().folder == platformdirs.user_state_dir("roost")


def test_roost_home_holds_both_state_and_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOST_HOME", "~/mine")
    assert (Home().folder, SettingsFile().path) == (str(tmp_path / "mine/state"), tmp_path / "mine/config.toml")


def test_a_socket_works_in_a_folder_whose_path_is_too_long_for_an_address(tmp_path):
    home, before = Home(str(tmp_path / ("a" * 200) / ("b" * 200))), os.getcwd()
    home.create()
    with home.listen("daemon") as listener, home.connect("daemon") as client, listener.accept()[0] as served:
        client.sendall(b"hello")
        assert (served.recv(5), os.getcwd()) == (b"hello", before)


def test_the_folder_and_its_sockets_are_private(tmp_path):
    (folder := tmp_path / "state").mkdir(0o755)
    (home := Home(str(folder))).create()
    with home.listen("daemon"):
        assert [path.stat().st_mode & 0o777 for path in (folder, folder / "daemon.sock")] == [0o700, 0o600]


def test_what_a_dead_process_left_is_not_taken_for_a_live_one(tmp_path):
    home = Home(str(tmp_path))
    home.listen("daemon").close()
    (tmp_path / "daemon.lock").write_text('{"pid": 1, "version": "0"}')
    assert (home.connect("daemon"), home.holder("daemon")) == (None, None)
    with home.listen("daemon"), home.connect("daemon") as client:
        assert client.getpeername() == "daemon.sock"
