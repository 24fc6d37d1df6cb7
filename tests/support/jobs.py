"""A test's handle on a job, and a wall clock that it can set for the daemon."""

import subprocess
import time
from datetime import UTC, datetime

from tests.support.roost import eventually

RARELY = ("--cron", "0 0 29 2 *")

# The monotonic clock is left alone, as it is when a machine sleeps.
SHIFTED = """
import os, time, schedules.clock
real, file = time.time, os.path.join(os.environ["HOME"], "clock")
time.time = lambda: real() + float(os.readlink(file))
schedules.clock.Alarms.__init__.__defaults__ = (time.time,)
schedules.clock.LONGEST_NAP = 0.05
"""


def at(hour, minute=0, second=0):
    return datetime(2031, 5, 6, hour, minute, second, tzinfo=UTC)


def git(roost, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com")
    return subprocess.check_output(["git", *identity, *arguments], cwd=roost.project, env=roost.env, text=True)


class Clock:
    def __init__(self, roost, instant):
        self._link = roost.home / "clock"
        self.set(instant)
        roost.env |= roost.patched(SHIFTED)

    def set(self, instant):
        self.ahead = instant.timestamp() - time.time()
        (new := self._link.with_suffix(".new")).symlink_to(str(self.ahead))
        new.replace(self._link)


class Job:
    def __init__(self, roost, name, *options, **more):
        self.roost, self.name = roost, name
        self.added = roost.json("job", "add", name, *options, **more)

    @property
    def runs(self):
        return self.roost.json("job", "runs", self.name)

    @property
    def row(self):
        return next(row for row in self.roost.json("job", "ls") if row["name"] == self.name)

    def has(self, *states):
        """Wait until its runs are in exactly these states, and return them."""
        seen = []

        def there():
            seen[:] = self.runs
            return [run["state"] for run in seen] == [*states]

        try:
            eventually(there, every=0.1)
        except AssertionError:
            raise AssertionError(f"{[(run['state'], run['reason']) for run in seen]} and not {states}") from None
        return seen

    def run(self, *options):
        return self.roost.run("job", "run", self.name, *options, check=False)
