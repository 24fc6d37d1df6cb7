import pytest

from hub.sessions.receipts import Receipts, fingerprint
from hub.store.records import Attempt


@pytest.mark.parametrize(
    ("sent", "told", "same"),
    [
        ("a\tb\r\nc", " a    b\nc \n", True),
        ("cafe\u0301", "caf\u00e9", True),
        ("a\x1b[0m", "a [0m", True),
        ("yes", "yes, and more", False),
        ("Yes", "yes", False),
    ],
)
def test_only_what_agents_change_is_ignored(sent, told, same):
    assert (fingerprint(sent) == fingerprint(told)) == same


def test_the_same_text_from_before_the_attempt_is_no_receipt():
    receipts, text = Receipts("hook"), fingerprint("go on")
    receipts.add(text, None)
    receipts.add(text, 50)
    attempt = Attempt(100, text, {"hook": 1})
    assert receipts.of(attempt) is None
    receipts.add(text, None)
    assert receipts.of(attempt).number == 2
