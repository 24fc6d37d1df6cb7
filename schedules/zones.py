"""Time zones, as the environment and people name them."""

import difflib
import functools
import io
import re
import struct
import zoneinfo
from collections.abc import Mapping
from datetime import UTC, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

# Those in common use that people take one way. Each stands for a place, which uses it for only part of the year.
ABBREVIATIONS = {
    abbreviation: place
    for place, abbreviations in {
        "America/New_York": "EST EDT",
        "America/Denver": "MST MDT",
        "America/Los_Angeles": "PST PDT",
        "America/Anchorage": "AKST AKDT",
        "Pacific/Honolulu": "HST",
        "Europe/Lisbon": "WET WEST",
        "Europe/Berlin": "CET CEST",
        "Europe/Athens": "EET EEST",
        "Europe/Moscow": "MSK",
        "Asia/Hong_Kong": "HKT",
        "Asia/Seoul": "KST",
        "Asia/Tokyo": "JST",
        "Australia/Sydney": "AEST AEDT",
        "Pacific/Auckland": "NZST NZDT",
    }.items()
    for abbreviation in abbreviations.split()
}
_AMBIGUOUS = {
    "AST": "America/Halifax or Asia/Riyadh",
    "BST": "Europe/London or Asia/Dhaka",
    "CDT": "America/Chicago or America/Havana",
    "CST": "America/Chicago or Asia/Shanghai",
    "GST": "Asia/Dubai or Atlantic/South_Georgia",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "SST": "Asia/Singapore or Pacific/Pago_Pago",
}
# What these two mean in TZ, which is not what people mean by them.
_NEVER_SHIFTING = {"EST": "America/Panama", "MST": "America/Phoenix"}
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")
_POSIX_RULE = re.compile(r"(?:[A-Za-z]{3,}|<[\w+-]+>)[+-]?\d[\w<>+:,./-]*", re.ASCII)


def zone_of(env: Mapping[str, str]) -> tzinfo:
    """The zone that `date` would use in this environment."""
    try:
        return _zone_in_variable(env["TZ"].removeprefix(":")) if "TZ" in env else _machine_zone()
    except (KeyError, ValueError, OSError, struct.error) as error:
        source = f"TZ={env['TZ'][:80]!r}" if "TZ" in env else "this machine's setting"
        raise ValueError(f"{source} is not a time zone; set TZ to a name like Europe/Berlin") from error


def zone_named(name: str) -> tzinfo:
    """The zone in `Asia/Tokyo`, `UTC`, `GMT+1`, `+05:30` or `CET`, in any case."""
    capitals = name.upper()
    if capitals in ("Z", "UTC", "GMT"):
        return UTC
    if offset := _OFFSET.fullmatch(capitals):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    _refuse_ambiguous(capitals)
    try:
        return ZoneInfo(ABBREVIATIONS.get(capitals, name))
    except (KeyError, ValueError, OSError):
        if capitals not in _zones_by_capitals():
            raise ValueError(f"{name!r} is not a time zone; name one like Europe/Berlin, UTC or +05:30") from None
        return ZoneInfo(_zones_by_capitals()[capitals])


def iana_name(name: str) -> str:
    """A zone's name as the database spells it. An offset will not do, as it knows nothing of daylight saving."""
    capitals, zones = name.strip().upper()[:80], _zones_by_capitals()
    if found := ABBREVIATIONS.get(capitals) or zones.get(capitals):
        return found
    _refuse_ambiguous(capitals)
    spellings = {spelled.rpartition("/")[2]: zone for spelled, zone in sorted(zones.items())} | zones
    # Etc/GMT+1 lies west of Greenwich, so it is no answer to GMT+1.
    nearest = [] if _OFFSET.fullmatch(capitals) else difflib.get_close_matches(capitals, spellings, n=1, cutoff=0.75)
    remedy = f"did you mean {spellings[nearest[0]]}?" if nearest else "name one like Europe/Berlin or UTC"
    raise ValueError(f"{name[:80]!r} is not the name of a time zone; {remedy}")


def machine_zone_name(env: Mapping[str, str]) -> str:
    """The IANA name in this environment's TZ, or else the machine's."""
    zones = _zones_by_capitals()
    variable = env.get("TZ", "none").removeprefix(":").rpartition("zoneinfo/")[2] or "UTC"
    name = zones.get(variable.upper()) or zones.get(str(zone_of({})).upper())
    if name is None:
        raise ValueError("this machine's time zone has no name; give one like Europe/Berlin")
    return _NEVER_SHIFTING.get(name, name)


def _refuse_ambiguous(capitals: str) -> None:
    if capitals in _AMBIGUOUS:
        raise ValueError(f"{capitals} means several zones; name one, such as {_AMBIGUOUS[capitals]}")


@functools.cache
def _zones_by_capitals() -> dict[str, str]:
    return {name.upper(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def _machine_zone() -> tzinfo:
    import tzlocal

    return tzlocal.reload_localzone()  # A laptop's zone changes while the daemon runs.


def _zone_in_variable(value: str) -> tzinfo:
    if not value:
        return UTC
    if value.startswith("/") and Path(value).is_file():
        with open(value, "rb") as file:
            return ZoneInfo.from_file(file)
    try:
        return ZoneInfo(value)
    except KeyError:
        if not _POSIX_RULE.fullmatch(value):
            raise
    # zoneinfo reads a rule such as JST-9 only as the footer of a zone file, so give it one with no transitions.
    empty = struct.pack(">5s15x6l7x", b"TZif2", 0, 0, 0, 0, 1, 1)
    return ZoneInfo.from_file(io.BytesIO(2 * empty + f"\n{value}\n".encode()), key=value)
