"""The command table. Importing this package declares every command that is not the console's own."""

from hub.commands import (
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
)

__all__ = [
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
]
