"""Every setting but the key bindings, which are declared with their commands."""

import re
from urllib.parse import urlsplit

from hub.settings.setting import Setting

LARGEST_SIZE = 1000


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not match or not all(2 <= int(side) <= LARGEST_SIZE for side in match.groups()):
        raise ValueError(f"{text!r} is not a size; write COLUMNSxROWS, such as 120x40, each from 2 to {LARGEST_SIZE}")
    return int(match[1]), int(match[2])


def web_address(text: str) -> str:
    """An http or https address, or nothing. It may be a secret, so the error does not repeat it."""
    try:
        parts = urlsplit(text)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", text)
    except ValueError:
        sound = False
    if text and not sound:
        raise ValueError("that is not a web address; write it like https://example.com/path")
    return text


def ntfy_address(text: str) -> str:
    address = web_address(f"https://ntfy.sh/{text}" if text and "/" not in text else text)
    if text and not re.search(r"/[\w-]{1,64}$", urlsplit(address).path, re.ASCII):
        raise ValueError("that names no topic; use up to 64 letters, digits, - and _, alone or after a server's URL")
    return address


def whole_path(text: str) -> None:
    if text and not text.startswith(("/", "~/")):
        raise ValueError(f"{text!r} must begin with / or ~/")


SCROLLBACK = Setting("session.scrollback", 10_000, "Lines of history that a new session keeps.", within=(100, 100_000))
SIZE = Setting("session.size", "120x40", "A session's size until a console shows it.", check=parse_size)
CLOSE_GRACE = Setting(
    "session.close-grace", 2.0, "Seconds that closed programs get to end before they are killed.", within=(0, 20)
)

THEME = Setting("console.theme", "auto", "With auto, it follows the terminal.", choices=("auto", "dark", "light"))
COLOURS = Setting(
    "console.colours",
    "auto",
    "What the terminal can show. With auto, only those known to lack 24-bit colour get 256.",
    choices=("auto", "24-bit", "256"),
)
SIDEBAR = Setting("console.sidebar", True, "Show the sidebar while a pane has the keyboard.")
MOUSE = Setting("console.mouse", True, "Use the mouse. When it is off, the terminal selects text itself.")
PROGRAM_CLIPBOARD = Setting(
    "console.program-clipboard", True, "Let a program that is on screen set the clipboard (OSC 52). None can read it."
)
ESCAPE_TIME = Setting(
    "console.escape-time", 25, "Milliseconds to wait for the rest of a key that starts with Escape.", within=(0, 1000)
)

TYPING_PAUSE = Setting(
    "outbox.typing-pause", 3.0, "Seconds after a person's last key in which nothing is sent there.", within=(0, 600)
)
DRAFT_PATIENCE = Setting(
    "outbox.draft-patience",
    120.0,
    "Seconds that an untouched draft holds a message up, before it is put aside and then put back.",
    within=(0, 86400),
)
LONG_HOLD = Setting("outbox.long-hold", 300.0, "Seconds after which a held message is announced.", within=(0.1, 86400))
CONTINUE_AFTER_LIMIT = Setting(
    "outbox.continue-after-limit",
    True,
    "At a usage limit, hold the account's messages until it lifts, and then have the agent continue.",
)

PREAMBLE = Setting(
    "prompts.preamble", True, "Tell an agent its name in Roost, with a conversation's first prompt from the send box."
)

AT_ONCE = Setting("jobs.at-once", 8, "Runs that may be under way at once. The others wait.", within=(1, 1000))
DAILY_SPEND = Setting(
    "jobs.daily-spend", 0.0, "US dollars after which the day's agent runs are skipped. 0 is no cap.", within=(0, 1e6)
)
PAUSE_AFTER = Setting("jobs.pause-after", 5, "Failures in a row at which a job pauses. 0 is never.", within=(0, 1000))
KEEP_DAYS = Setting("jobs.keep-days", 30.0, "Days for which a run and its log are kept.", within=(0, 36500))

LARGEST_BUDGET = 1_000_000
BUDGET = Setting(
    "transfer.budget", 8000, "Tokens that a hand-off may have, beside its goal.", within=(500, LARGEST_BUDGET)
)

WORKTREE_SETUP = Setting("worktrees.setup", "", "A shell command that sets a new worktree up, if its project has none.")
WORKTREE_FOLDER = Setting(
    "worktrees.folder", "", "Where worktrees are made. By default, in Roost's state folder.", check=whole_path
)
BRANCH_PREFIX = Setting("worktrees.branch-prefix", "roost/", "What the name of a worktree's branch begins with.")

NOTICES = Setting("notices.enabled", True, "Send notifications. Off silences every channel.")
GOOD_NEWS = Setting("notices.good-news", True, "Also tell of what went well: runs that passed, and agents' messages.")
DESKTOP_NOTICES = Setting("notices.desktop", True, "Show them on the desktop of the machine that Roost runs on.")
TERMINAL_NOTICES = Setting(
    "notices.terminal",
    "auto",
    "How a console passes them to its terminal.",
    choices=("auto", "osc9", "osc99", "osc777", "bell", "off"),
)
WEBHOOK = Setting("notices.webhook", "", "A URL to POST them to, as JSON.", check=web_address, secret=True)
NTFY = Setting(
    "notices.ntfy", "", "A topic on ntfy.sh, or a topic's URL, to publish them to.", check=ntfy_address, secret=True
)
WEB_DETAILS = Setting(
    "notices.web-details",
    False,
    "Give the webhook and ntfy the reason too, which may quote output. Secrets are masked.",
)
