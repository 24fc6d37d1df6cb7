"""What a console asks its client to do, because that needs the person's own surroundings."""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from hub.wire.frames import Frame
from hub.wire.system import clipboard_image_commands

CLIPBOARD_WITHIN = 10


def edit(editor: str, text: str, most: int) -> Frame:
    """The answer has the `text` or a `problem`. Its `file` is left for the caller to remove."""
    try:
        with tempfile.NamedTemporaryFile("wb", prefix="roost-", suffix=".md", delete=False) as file:
            file.write(text.encode(errors="replace"))
        # By a shell, so that it may have arguments. Ctrl+C must not end that shell and leave the editor running.
        if status := subprocess.call(f"trap : INT QUIT; {editor} {shlex.quote(file.name)}", shell=True):
            why = "could not be run; check EDITOR" if status in (126, 127) else f"ended with status {status}"
            return {"problem": f"{editor} {why}. The text is as it was", "file": file.name}
        if os.path.getsize(file.name) > most:
            return {"problem": f"that is over {most >> 20} MiB, so it was left in {file.name}"}
        with open(file.name, encoding="utf-8-sig", errors="replace") as edited:
            return {"text": edited.read(), "file": file.name}
    except OSError as error:
        return {"problem": f"cannot use the editor's file: {error.strerror}. The text is as it was"}


def read_clipboard_image(into: IO[bytes]) -> Frame:
    """Write the image, or else the addresses of copied files, as the first program that has any gives them."""
    commands = [command for command in clipboard_image_commands() if shutil.which(command[0])]
    if not commands:
        return {"problem": "the clipboard cannot be read here: that takes a desktop, and wl-paste or xclip"}
    for command in commands:
        into.seek(0)
        into.truncate()
        with suppress(OSError, subprocess.SubprocessError):
            quiet = subprocess.DEVNULL
            subprocess.run(command, stdin=quiet, stdout=into, stderr=quiet, timeout=CLIPBOARD_WITHIN, check=True)
            if os.fstat(into.fileno()).st_size:
                return {}
    return {"problem": "the clipboard holds no image"}
