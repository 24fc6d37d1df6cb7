"""Each case takes a scratch folder and whether to be quick, and yields rows of the table."""

from tests.bench.cases import cron, echo, flood, hidden, memory, outbox, rest, start, transfer, watch, worktrees

CASES = {
    "flood": flood.run,
    "echo": echo.run,
    "hidden": hidden.run,
    "memory": memory.run,
    "rest": rest.run,
    "start": start.run,
    "outbox": outbox.run,
    "cron": cron.run,
    "watch": watch.run,
    "transfer": transfer.run,
    "worktrees": worktrees.run,
}
