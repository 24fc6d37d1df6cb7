"""Variables that tell a program it runs inside an agent, a multiplexer or a certain terminal.

Inherited by a session, they would be lies: an agent that finds its own marker takes itself for a sub-agent.
"""

import re
from collections.abc import Mapping
from fnmatch import translate

from harnesses.definition import Environment, harnesses

_OTHERS = Environment(
    markers=(
        *("AI_AGENT", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "OPENCODE_PID", "QWEN_CODE"),
        *("TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME"),
        *("HERDR_ENV", "HERDR_*_ID", "HERDR_SOCKET_PATH", "CANOPY_*_ID"),
        *("TERMCAP", "COLUMNS", "LINES", "TERM_PROGRAM*", "TERM_SESSION_ID", "LC_TERMINAL*", "ITERM_SESSION_ID"),
        *("KITTY_PID", "KITTY_WINDOW_ID", "KONSOLE_VERSION", "VTE_VERSION", "WEZTERM_PANE", "WT_SESSION"),
    )
)


def without_markers(env: Mapping[str, str]) -> dict[str, str]:
    dropped = set()
    for source in (_OTHERS, *(harness.environment for harness in harnesses().values())):
        if source.markers and (found := set(filter(re.compile("|".join(map(translate, source.markers))).match, env))):
            dropped |= found | {name for name, value in source.imposed.items() if env.get(name) == value}
    return {name: value for name, value in env.items() if name not in dropped}
