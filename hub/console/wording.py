"""Times, amounts and reasons, as short as the console's rows need them."""

import re
import time
from datetime import datetime, tzinfo

from hub.sessions.digest import Gauge
from hub.text import counted as counted

_WEEK = 6 * 86400
_DATE_STAMP = re.compile(r"-\d{8}$")


def clock(instant: float, zone: tzinfo) -> str:
    """`18:30` today, `Sun 09:00` in the days around it, and otherwise the date."""
    then, now = datetime.fromtimestamp(instant, zone), datetime.now(zone)
    if then.date() == now.date():
        return f"{then:%H:%M}"
    if 0 < instant - time.time() < _WEEK:
        return f"{then:%a %H:%M}"
    return f"{then:%b} {then.day} {then:%H:%M}" if abs(instant - time.time()) < 300 * 86400 else f"{then:%Y-%m-%d}"


def short(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count // 1000}k" if count < 1_000_000 else f"{count / 1_000_000:.1f}M"


def context_use(gauge: Gauge) -> str:
    if gauge.context is None:
        return ""
    return f"{gauge.context * 100 // gauge.window}%" if gauge.window else short(gauge.context)


def cost(gauge: Gauge) -> str:
    return "" if gauge.cost is None else f"${gauge.cost:.2f}" if gauge.cost < 100 else f"${gauge.cost:,.0f}"


def short_model(model: str, harness: str) -> str:
    """Less its provider, its date and the agent's own name."""
    return _DATE_STAMP.sub("", model[-200:].rpartition("/")[2]).removeprefix(f"{harness}-")


def without_commands(reason: str) -> str:
    """A reason ends with what to type at a command line. The console offers its keys instead."""
    return "; ".join(clause for clause in reason.split("; ") if "`roost " not in clause) or reason
