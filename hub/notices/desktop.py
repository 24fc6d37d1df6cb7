"""The desktop's own notifications. Text travels as arguments or variables, and is never part of a script."""

import html
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import trio

from actors import Refused
from hub.notices.bulletin import Bulletin

# PowerShell comes before notify-send, because WSL has a display but nothing on it that shows notifications.
_PROGRAMS = ("osascript", "powershell.exe", "notify-send")
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
# It has no double quotes, which Windows would take out of a command line. Toasts need a registered sender's id.
_POWERSHELL = "; ".join(
    (
        "$ErrorActionPreference = 'Stop'",
        "$toasts = [Windows.UI.Notifications.ToastNotificationManager,Windows.UI.Notifications,"
        "ContentType=WindowsRuntime]",
        "$page = $toasts::GetTemplateContent('ToastText02')",
        "$slots = $page.GetElementsByTagName('text')",
        "$slots.Item(0).InnerText = [string]$env:ROOST_TITLE",
        "$slots.Item(1).InnerText = [string]$env:ROOST_BODY",
        r"$id = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'",
        "$toasts::CreateToastNotifier($id).Show([Windows.UI.Notifications.ToastNotification]::new($page))",
    )
)


def _find_program(env: Mapping[str, str]) -> str | None:
    return next(filter(None, (shutil.which(name, path=env.get("PATH", "")) for name in _PROGRAMS)), None)


def _invocation(program: str, news: Bulletin, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments, and the variables to add."""
    match Path(program).name:
        case "osascript":
            return [program, "-e", _APPLESCRIPT, "--", news.title, news.body], {}
        case "powershell.exe":
            shared = ":".join(filter(None, (env.get("WSLENV"), "ROOST_TITLE", "ROOST_BODY")))
            variables = {"ROOST_TITLE": news.title, "ROOST_BODY": news.body, "WSLENV": shared}
            return [program, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL], variables
    # Only the body is read as markup, and before that notify-send expands its backslashes.
    body = html.escape(news.body, quote=False).replace("\\", "\\\\")
    return [program, "--app-name=Roost", "--", news.title, body], {}


async def show(news: Bulletin, env: Mapping[str, str]) -> None:
    # PATH may hold a slow mount.
    if not (program := await trio.to_thread.run_sync(_find_program, env, abandon_on_cancel=True)):
        raise Refused(f"the daemon's PATH has none of {', '.join(_PROGRAMS)}")
    argv, variables = _invocation(program, news, env)
    quiet = subprocess.DEVNULL
    ran = await trio.run_process(
        argv, env={**env, **variables}, stdin=quiet, stdout=quiet, stderr=quiet, check=False, deliver_cancel=_kill
    )
    if ran.returncode:
        raise Refused(f"{program} exited with {ran.returncode}")


async def _kill(process: trio.Process) -> None:
    process.kill()
