"""Variables that tell a program it runs inside an agent, a multiplexer or a certain terminal.

Inherited by a session, they would be lies: an agent that finds its own marker takes itself for a sub-agent.
"""

import re
from collections.abc import Mapping
from fnmatch import translate

from harnesses.catalog import Catalog, shipped
from harnesses.definition import Environment

_OTHERS = Environment(
    markers=(
        *("AI_AGENT", "CURSOR_AGENT"),
        *("TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME"),
        *("HERDR_ENV", "HERDR_*_ID", "HERDR_SOCKET_PATH", "CANOPY_*_ID"),
        *("TERMCAP", "COLUMNS", "LINES", "TERM_PROGRAM*", "TERM_SESSION_ID", "LC_TERMINAL*", "ITERM_SESSION_ID"),
        *("KITTY_PID", "KITTY_WINDOW_ID", "KONSOLE_VERSION", "VTE_VERSION", "WEZTERM_PANE", "WT_SESSION"),
    )
)


def without_markers(env: Mapping[str, str], catalog: Catalog | None = None) -> dict[str, str]:
    dropped = set()
    # Roost's own too, since a broken file that disables a harness does not stop its agent from running.
    known = (*shipped().harnesses.values(), *(catalog.harnesses.values() if catalog else ()))
    for source in (_OTHERS, *(harness.environment for harness in known)):
        if source.markers and (found := set(filter(re.compile("|".join(map(translate, source.markers))).match, env))):
            dropped |= found | {name for name, value in source.imposed.items() if env.get(name) == value}
    return {name: value for name, value in env.items() if name not in dropped}
