"""Which of the waiting runs may start."""

import math
from datetime import datetime
from typing import NamedTuple

from hub.jobs.accounts import Accounts
from hub.jobs.office import Office
from hub.settings.declared import AT_ONCE, DAILY_SPEND
from hub.store.jobs import Guard, RunRecord

LOOK_EVERY = 30  # While one is held: a setting may be changed, or a limit lifted early.


class Hold(NamedTuple):
    reason: str
    until: float = math.inf
    guard: Guard | None = None  # Then it is skipped, and does not wait.


async def admit(office: Office, accounts: Accounts, now: float) -> tuple[list[tuple[RunRecord, Hold | None]], float]:
    """Each waiting run with what holds it, if anything, and when to look again."""
    most, cap = office.post.settings[AT_ONCE], office.post.settings[DAILY_SPEND]
    full = Hold(f"{AT_ONCE.name} is {most}, and as many runs are under way")
    # A prompt that lies in the outbox takes up nothing.
    busy = {run.job: run for run in office.active.values() if run.state == "running" and not run.message}
    verdicts: list[tuple[RunRecord, Hold | None]] = []
    for run in [run for run in office.active.values() if run.state == "waiting" and not office.closing]:
        record, hold = office.jobs[run.job], None
        if other := busy.get(run.job):
            hold = Hold(f"run {other.id} is still running")
        elif now < run.not_before:
            hold = Hold(f"it tries again at {datetime.fromtimestamp(run.not_before):%H:%M:%S}", run.not_before)
        elif len(busy) >= most:
            hold = full
        elif record.job.harness and 0 < cap <= (spent := accounts.spent_today()):
            hold = Hold(f"jobs have spent ${spent:.2f} today, and {DAILY_SPEND.name} is {cap:g}", guard="spending")
        elif record.job.harness and now < (until := await accounts.limited_until(record)):
            hold = Hold(f"its account is limited until {datetime.fromtimestamp(until):%a %H:%M}", until)
        else:
            busy[run.job] = run
        verdicts.append((run, hold))
    ends = [hold.until for _, hold in verdicts if hold]
    return verdicts, min(*ends, now + LOOK_EVERY) if ends else math.inf
