"""Having the client do what needs the person's surroundings: run their editor, or read their clipboard."""

import os
from collections.abc import Mapping
from typing import Any

import trio

from actors import Refused
from hub.console.console import Console
from hub.sessions.launching import find_program
from hub.wire.frames import Frame

FALLBACK_EDITORS = ("editor", "nano", "vi")
LARGEST_EDITED = 8 << 20


async def edit_in_editor(console: Console, text: str) -> str:
    """The text as the person's editor leaves it, less the line end that editors add. Refused if that fails."""
    surroundings = console.call.surroundings
    if not (editor := await trio.to_thread.run_sync(_editor, surroundings.cwd, surroundings.env)):
        raise Refused("no editor was found; set EDITOR, and open the console again")
    async with console.on_errand:
        with console.display.lent():
            answer = await _ask(console, {"edit": text and f"{text}\n", "editor": editor, "most": LARGEST_EDITED})
    console.resized()
    return str(_result(answer, "text")).removesuffix("\n")


def _editor(cwd: str, env: Mapping[str, str]) -> str | None:
    installed = (name for name in FALLBACK_EDITORS if find_program(name, cwd, env))
    return env.get("VISUAL") or env.get("EDITOR") or next(installed, None)


async def clipboard_image(console: Console, most: int) -> bytes:
    """What the clipboard has to offer for an image, up to `most` bytes. It may be something else."""
    async with console.on_errand:
        fd = _result(await _ask(console, {"clipboard": True}), "fd")
    try:
        return await trio.to_thread.run_sync(os.pread, fd, most, 0)
    finally:
        os.close(fd)


async def _ask(console: Console, errand: Frame) -> Frame:
    await console.call.tell_client(errand)
    return await console.errand_answers.receive()


def _result(answer: Frame, field: str) -> Any:
    if "problem" in answer:
        raise Refused(answer["problem"])
    return answer[field]
