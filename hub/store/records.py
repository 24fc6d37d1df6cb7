"""The shapes of what is stored. A new field with a default needs no migration."""

from typing import Literal

from msgspec import Struct

from harnesses.definition import CtrlCExits

# running      it has a program
# ended        its program ended, and its screen is kept
# interrupted  a shutdown or a reboot ended it, and it will be brought back
# closed       only this record is left
Phase = Literal["running", "ended", "interrupted", "closed"]


class SessionRecord(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    harness: str
    arguments: tuple[str, ...] = ()  # The whole command, or what was added to the harness's own.
    model: str | None = None
    yolo: bool = False  # A person asked for it.
    asks_first: bool = True  # Whether its harness does, otherwise.
    ctrl_c_exits: CtrlCExits = "never"
    env_file: str | None = None
    cwd: str
    project: str
    size: tuple[int, int]
    created: float
    phase: Phase = "running"
    pid: int | None = None
    code: int | None = None  # Negative for a signal, and None if nobody saw it.
    note: str = ""  # Why it ended, where the code does not say.
    left: bool = False  # A person left it, so whatever its code, it did not fail.
    unseen: bool = False
