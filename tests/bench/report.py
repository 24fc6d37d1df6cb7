"""The table, and the targets that its rows are judged by."""

import operator
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.bench.contestants import TMUX

HEADER = "| Work | Roost | tmux | Floor | Ratio | Target | Result |\n|---|--:|--:|--:|---|---|---|"
BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    bound: str
    limit: float
    unit: str = "x"

    def judge(self, value):
        return "met" if BOUNDS[self.bound](value, self.limit) else "**missed**"

    def __str__(self):
        return f"{self.bound} {self.limit:g}{self.unit}"


def row(work, figures, form, ratio=None, of="tmux's", target=None):
    """`figures` are Roost's, tmux's and perhaps the floor's. With no ratio, the target judges Roost's own figure."""
    cells = [work, *map(form.format, figures), *[""] * (3 - len(figures))]
    cells.append("" if ratio is None else f"{ratio:.2f}x {of}")
    cells += [str(target), target.judge(figures[0] if ratio is None else ratio)] if target else ["", ""]
    return f"| {' | '.join(cells)} |"


def hardware():
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    tmux = subprocess.check_output([TMUX, "-V"], text=True, env={"LANG": "C.UTF-8"}).strip()
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start; "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, {tmux}."
    )
