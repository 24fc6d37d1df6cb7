import os

import pytest

from hub.terminal.emulator import Colours, Size
from hub.terminal.screen import Screen


class Desk:
    """Opens screens, and writes to them through a pipe that stands for the PTY."""

    def __init__(self, folder):
        self.folder, self.screens = folder, []
        self.reader, self.writer = os.pipe()

    def open(self, folder=None):
        """Opening a folder again is a restart after a kill: the earlier screen gets no chance to tidy up."""
        self.screens.append(Screen(folder or self.folder, Size(20, 4), 1000, Colours()))
        return self.screens[-1]

    def write(self, screen, data):
        for start in range(0, len(data), 4096):
            os.write(self.writer, data[start : start + 4096])
            screen.read(self.reader)


@pytest.fixture
def desk(tmp_path):
    yield (desk := Desk(tmp_path / "screen"))
    for screen in desk.screens:
        screen.close()
    os.close(desk.reader)
    os.close(desk.writer)
