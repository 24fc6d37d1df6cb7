"""Which names a session cannot be given."""

from actors import Refused
from hub.sessions.board import Board
from hub.sessions.launching import check_name


def taken(board: Board, *, ended_too: bool = False) -> set[str]:
    return {
        name
        for entry in board.sessions.values()
        if entry.running or (ended_too and entry.record.code != 0)
        for name in (entry.name, entry.id)
    }


def claim(board: Board, name: str) -> str:
    if check_name(name) in taken(board):
        raise Refused(f"the name {name!r} is taken; choose another, or close that session first")
    return name
