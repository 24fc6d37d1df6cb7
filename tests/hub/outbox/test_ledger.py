from contextlib import suppress
from functools import partial

from hypothesis import given
from hypothesis import strategies as st

from actors import Refused
from hub.outbox import messages
from hub.outbox.ledger import Ledger, place
from hub.store.records import Attempt, Message

PERSONS = [
    partial(messages.edited, text="new", due=None, now=5),
    partial(messages.edited, text=None, due=9, now=5),
    partial(messages.cancelled, now=5),
    partial(messages.released, now=5),
    partial(messages.retried, now=5, force=True),
]


def roosts(message):
    match message.state:
        case "scheduled":
            return messages.fallen_due(message, 10)
        case "queued":
            return messages.begun(message, message, Attempt(10, "", {}))
        case "sending":
            return messages.settled(message, "unconfirmed", "", 10)
        case "unconfirmed":
            return messages.delivered(message, "late", 10)
    return messages.answered(message, "done", "", "") if message.state == "delivered" else message


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([*PERSONS, roosts, roosts, roosts])), max_size=40))
def test_whatever_happens_the_indexes_agree_and_what_was_delivered_stays_so(steps):
    facts = {"request": "", "session": "s", "to": "s", "text": "hi", "created": 0, "touched": 0, "due": 1, "order": 1}
    latest, ledger = [Message(id=str(number), state="scheduled", **facts) for number in range(4)], Ledger()
    for message in latest:
        ledger.put(message, 10)
    for which, step in steps:
        before = latest[which]
        with suppress(Refused):
            latest[which] = step(before)
        ledger.put(latest[which], 10)
        assert before.state != "delivered" or latest[which].state == "delivered"
        assert before.state != "sending" or latest[which].state not in messages.WAITING
        queue = ledger.of("s")
        assert queue.due == sorted((each for each in latest if each.state == "queued"), key=place)
        assert queue.scheduled == {each.id: each for each in latest if each.state == "scheduled"}
        assert queue.troubled == {each.id: each for each in latest if each.state == "unconfirmed"}
        assert queue.urgent == {each.id: each for each in queue.due if each.force}
