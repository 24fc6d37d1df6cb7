"""Running git, off the loop."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Mapping

import trio

from actors import Refused

WITHIN = 120


class GitFailed(Refused):
    @property
    def last_words(self) -> str:
        return " ".join(str(self).split())[-2000:]


async def git(
    folder: str,
    *arguments: str,
    env: Mapping[str, str],
    within: float = WITHIN,
    index: str | None = None,
    fine: Collection[int] = (0,),
) -> str:
    """What it printed. `env` is that of whoever asks, less what would point git at another repository.

    `index` is a file to use in place of the repository's own, and `fine` are the statuses that are no failure.
    """
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
    env = {name: value for name, value in env.items() if name not in elsewhere}
    # Without optional locks, looking never makes an agent's own git command fail.
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    env |= {"GIT_INDEX_FILE": index} if index else {}
    try:
        # Not a pipe: hooks print there, and what one leaves running would hold it open.
        with trio.fail_after(within), tempfile.TemporaryFile() as errors:
            done = await trio.run_process(
                ["git", *arguments],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_stdout=True,
                stderr=errors,
                check=False,
            )
            errors.seek(0)
            complaint = errors.read() if done.returncode not in fine else b""
    except OSError as error:
        raise GitFailed(f"cannot run git in {folder}: {error.strerror}") from None
    except trio.TooSlowError:
        raise GitFailed(f"git took over {within:g} s in {folder}") from None
    if done.returncode not in fine:
        raise GitFailed(os.fsdecode(complaint or done.stdout).strip() or f"git failed with status {done.returncode}")
    return os.fsdecode(done.stdout)
