"""Which events are worth a notice, and in what words."""

from typing import NamedTuple

from hub.sessions.board import Event
from hub.sessions.status import NEEDS_A_PERSON
from hub.store.jobs import Guard
from hub.text import plain

QUICK_RUN = 10  # Seconds. A run that ends sooner is told of once, by its end.
TIME_TO_ANSWER = 30  # For a person who has the session on show, and so may be looking at it.

_OF_SESSIONS = ("state", "exited", "closed")
_RUN_ENDS = {
    "passed": "passed",
    "failed": "failed",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
    "missed": "missed its time",
}
_GRAVE_GUARDS: tuple[Guard, ...] = ("loop", "spending")  # Other skips are routine: an overlap, or nothing to do.
_NEEDS = {"blocked": "is waiting for you", "limited": "hit a usage limit", "error": "stopped on an error"}
_MISHAPS = {"unconfirmed": "is unconfirmed", "failed": "failed", "expired": "expired"}


class Notice(NamedTuple):
    headline: str  # Names and fixed words only. Equal headlines are repeats.
    detail: str = ""  # It may quote a program's output or a screen. It is whole, since half a secret cannot be masked.
    trouble: bool = True
    subject: str = ""  # If it has one, it holds only until that subject's next event.
    wait: float = 0  # For that event.

    @property
    def needs_a_person(self) -> bool:
        return self.trouble and bool(self.subject)


def session_of(event: Event) -> str:
    return event["id"] if event["event"] in _OF_SESSIONS else ""


def subject_of(event: Event) -> str:
    """The session or the job whose earlier news this event puts out of date."""
    return f"job {event['name']}" if event["event"] == "run" and event["state"] != "waiting" else session_of(event)


def notice_of(event: Event, *, watched: bool = False, failed: bool = False) -> Notice | None:
    """`watched` and `failed` are of the event's session: whether a console shows it, and whether it ended badly."""
    name, state, detail = plain(event.get("name") or ""), event.get("state"), event.get("detail") or ""
    cause, subject = " after a file change" * (event.get("trigger") == "watch"), subject_of(event)
    match event["event"]:
        case "run" if state in _RUN_ENDS:
            return Notice(f"Job {name} {_RUN_ENDS[state]}{cause}", detail, trouble=state != "passed")
        case "run" if state == "running" and cause:
            return Notice(f"Job {name} started{cause}", detail, trouble=False, subject=subject, wait=QUICK_RUN)
        case "run" if event.get("guard") in _GRAVE_GUARDS:
            return Notice(f"Job {name} was kept from running", detail)
        case "job" if state == "paused" and detail:
            return Notice(f"Job {name} paused itself", detail)
        case "state" if state in NEEDS_A_PERSON:
            return Notice(f"{name} {_NEEDS[state]}", detail, subject=subject, wait=TIME_TO_ANSWER * watched)
        case "exited" if failed:
            return Notice(f"{name} ended with a failure", detail, subject=subject, wait=TIME_TO_ANSWER * watched)
        case "message" if state == "delivered" and _is_agent(event.get("sender")):
            return _of_message(event, "was delivered", detail)._replace(trouble=False)
        case "message" if state in _MISHAPS:
            return _of_message(event, _MISHAPS[state], detail)
        case "held":
            return _of_message(event, "is still held", detail)
        case "clash":
            return Notice(f"{name} and {plain(event['other'])} edited the same file", detail)
        case "lagged":
            return Notice("Too much happened to tell it all", "See `roost report` and `roost outbox`")
    return None


def _of_message(event: Event, what: str, detail: str) -> Notice:
    headline = plain(f"A message from {event.get('sender') or 'you'} to {event['name']} {what}")
    return Notice(headline, ": ".join(filter(None, (f"Message {event['id']}", detail))))


def _is_agent(sender: str | None) -> bool:
    return bool(sender and sender != "roost" and not sender.startswith("job "))
