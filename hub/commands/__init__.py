"""The command table. Importing this package declares every command that is not the console's own."""

from hub.commands import (
    changes,
    config,
    harnesses,
    insight,
    job_making,
    jobs,
    outbox,
    report,
    resume,
    screens,
    send,
    sessions,
    system,
    transfer,
    worktrees,
)

__all__ = [
    "changes",
    "config",
    "harnesses",
    "insight",
    "job_making",
    "jobs",
    "outbox",
    "report",
    "resume",
    "screens",
    "send",
    "sessions",
    "system",
    "transfer",
    "worktrees",
]
