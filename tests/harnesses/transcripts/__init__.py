"""What each CLI wrote in one conversation with the mock model, at the versions in tests/agents/clis.py.

The vendors' prompts, and the records that held little else, are stripped. Of OpenCode's database, three tables remain.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from harnesses.transcripts import conversations, open_reader

RECORDED = Path(__file__).parent
PROJECT = "/home/somebody/project"
HOMES = {
    "claude": ".claude",
    "codex": ".codex",
    "fast-agent": "fast-agent",
    "gemini": ".gemini",
    "opencode": ".local/share/opencode",
    "pi": ".pi/agent",
}


def install(name, home):
    """Put a recording where its agent would have, and return that agent's environment."""
    folder = shutil.copytree(RECORDED / name, home / HOMES[name])
    if name == "opencode":
        with closing(sqlite3.connect(folder / "opencode.db")) as database:
            database.executescript(f"BEGIN; {(folder / 'opencode.sql').read_text('utf-8')} COMMIT;")
    return {"HOME": str(home), "FAST_AGENT_HOME": "~/fast-agent"}


def recorded(name, home):
    """The conversation that was begun first."""
    listings = conversations(name, install(name, home), PROJECT)
    return min((listing.conversation for listing in listings), key=lambda conversation: conversation.path)


def drain(reader):
    items = reader.read()
    while reader.behind:
        items += reader.read()
    return items


def read_all(name, conversation):
    return drain(open_reader(name, conversation))


def of(kind, items):
    return [item for item in items if isinstance(item, kind)]
