"""Which events are worth a notice, and in what words."""

from typing import NamedTuple

from hub.sessions.board import Event
from hub.sessions.status import NEEDS_A_PERSON
from hub.text import plain

LONGEST_DETAIL = 200

_RUN_ENDS = {
    "passed": "passed",
    "failed": "failed",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
    "missed": "missed its time",
}
_NEEDS = {"blocked": "is waiting for you", "limited": "hit a usage limit", "error": "stopped on an error"}
_MISHAPS = {"unconfirmed": "is unconfirmed", "failed": "failed", "expired": "expired"}


class Notice(NamedTuple):
    headline: str  # Names and fixed words only, so it may leave the machine. Equal headlines are repeats.
    detail: str = ""  # It may quote a prompt, an answer or a screen.
    trouble: bool = True
    session: str = ""  # The one that needs a person. The notice holds only until that session's state changes.


def notice_of(event: Event, *, watched: bool = False, failed: bool = False) -> Notice | None:
    """`watched` and `failed` are of the event's session: whether a console shows it, and whether it ended badly."""
    name, state, detail = plain(event.get("name") or ""), event.get("state"), _brief(event.get("detail") or "")
    match event["event"]:
        case "run" if state in _RUN_ENDS:
            return Notice(f"Job {name} {_RUN_ENDS[state]}", detail, trouble=state != "passed")
        case "run" if state == "running" and event.get("trigger") == "watch":
            return Notice(f"Job {name} started on a file change", detail, trouble=False)
        case "job" if state == "paused" and detail:
            return Notice(f"Job {name} paused itself", detail)
        case "state" if state in NEEDS_A_PERSON and not watched:
            return Notice(f"{name} {_NEEDS[state]}", detail, session=event["id"])
        case "exited" if failed:
            return Notice(f"{name} ended with a failure", detail)
        case "message" if state == "delivered" and _is_agent(event.get("sender")):
            return _of_message(event, "was delivered", detail)._replace(trouble=False)
        case "message" if state in _MISHAPS:
            return _of_message(event, _MISHAPS[state], detail)
        case "held":
            return _of_message(event, "is still held", detail)
        case "lagged":
            return Notice("Too much happened to tell it all", "See `roost report` and `roost outbox`", trouble=False)
    return None


def _of_message(event: Event, what: str, detail: str) -> Notice:
    headline = plain(f"A message from {event.get('sender') or 'you'} to {event['name']} {what}")
    return Notice(headline, ": ".join(filter(None, (f"Message {event['id']}", detail))))


def _is_agent(sender: str | None) -> bool:
    return bool(sender and sender != "roost" and not sender.startswith("job "))


def _brief(text: str) -> str:
    line = plain(" ".join(text[: 10 * LONGEST_DETAIL].split()))
    return line if len(line) <= LONGEST_DETAIL else line[: LONGEST_DETAIL - 1] + "…"
