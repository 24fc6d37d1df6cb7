from functools import reduce

import pytest

from hub.sessions.draft import Draft, after
from hub.terminal.decoder import Decoder


@pytest.mark.parametrize(
    ("keys", "draft"),
    [
        ("half", Draft("half")),
        ("hé\x7f\x7f\x7f", Draft()),
        ("one two \x17", Draft("one ")),
        ("one\x1b[13;2utwo\x15", Draft("one\n")),
        ("\x1b[200~a\rb\x1b[201~", Draft("a\nb")),
        ("sent\rnext", Draft("next")),
        ("dropped\x03", Draft()),
        ("\x1b[97u\x1b[98u\x1b[127u", Draft("a")),
        ("\x1b[I\x1b[<0;3;4M\x1b[5~", Draft()),
        ("\x1b[A", Draft("", exact=False)),
        ("ab\x1b[D\x7f\x7f", Draft("ab", exact=False)),
        ("ab\t\r", Draft()),
    ],
)
def test_a_draft_is_followed_through_the_keys_and_never_wrongly_taken_for_erased(keys, draft):
    assert reduce(after, Decoder().feed(keys.encode()), Draft()) == draft
