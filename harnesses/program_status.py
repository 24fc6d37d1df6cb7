"""The Program Status Protocol (OSC 7501), by which a program says what it is doing. Reports are untrusted."""

import base64
import re
from collections.abc import Mapping

from msgspec import Struct

NUMBER = b"7501"
STATES = ("idle", "working", "done", "blocked", "error")
KINDS = ("permission", "question", "auth")
QUERY_REPLY = f"?:states={','.join(STATES)}:kinds={','.join(KINDS)}".encode()

LONGEST_BODY = 4096 - len(b"\x1b]7501;\x1b\\")
MOST_RECORDS = 256
ROOT = ""

_PAIR = re.compile(r"([a-z]+)=([A-Za-z0-9_.,+/=-]*)")
_SEGMENT = r"[A-Za-z0-9_.+-]{1,32}"
_ID = re.compile(rf"{_SEGMENT}(/{_SEGMENT}){{0,7}}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Report(Struct, frozen=True):
    state: str
    id: str = ROOT
    kind: str | None = None
    progress: int | None = None
    title: str = ""
    message: str = ""


def parse(body: bytes) -> Report | None:
    """The report in what follows `7501;`, or None if it must be dropped."""
    pairs = [pair.strip() for pair in body.decode("latin-1").split(":")]
    fields = {match[1]: match[2] for pair in pairs if (match := _PAIR.fullmatch(pair))}
    # Taken apart from the others: skipped as malformed, a bad id would fall back to the root.
    ids = [pair.removeprefix("id=") for pair in pairs if pair.startswith("id=")]
    state = fields.get("state", "")
    if len(body) > LONGEST_BODY or any(len(key) > 16 for key in fields) or state not in (*STATES, "clear"):
        return None
    if len(fields.get("app", "")) > 32 or (ids and not (len(ids[-1]) <= 128 and _ID.fullmatch(ids[-1]))):
        return None
    try:
        title, message = _text(fields.get("title", ""), 192), _text(fields.get("msg", ""), 2048)
    except ValueError:
        return None
    progress = fields.get("progress", "")
    has_progress = state in ("working", "blocked") and progress.isdigit() and int(progress) <= 100
    kind = fields.get("kind") if state == "blocked" and fields.get("kind") in KINDS else None
    return Report(state, ids[-1] if ids else ROOT, kind, int(progress) if has_progress else None, title, message)


def _text(encoded: str, most_bytes: int) -> str:
    decoded = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    if len(decoded) > most_bytes or _CONTROL.search(text := decoded.decode()):
        raise ValueError
    return text


def apply(records: Mapping[str, Report], report: Report) -> dict[str, Report]:
    """The records after a report, the one updated longest ago first."""
    if report.state == "clear":
        below = f"{report.id}/" if report.id else ""
        return {key: record for key, record in records.items() if not f"{key}/".startswith(below)}
    others = [(key, record) for key, record in records.items() if key != report.id]
    return dict([*others, (report.id, report)][-MOST_RECORDS:])


def after_program_ended(records: Mapping[str, Report]) -> dict[str, Report]:
    return {key: record for key, record in records.items() if record.state in ("done", "error")}


def deciding(records: Mapping[str, Report]) -> Report | None:
    """The session's own record. Before it has one, a part that waits for a person is a start-up dialog."""
    return records.get(ROOT) or blocked_part(records)


def blocked_part(records: Mapping[str, Report]) -> Report | None:
    return next((record for record in records.values() if record.id and record.state == "blocked"), None)
