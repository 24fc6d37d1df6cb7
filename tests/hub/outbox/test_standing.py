from hub.outbox.standing import UNNAMED, Footing, after_telling


def messages(*footings):
    """Whether each in turn takes one. A second passes between them."""
    told, sent = {}, []
    for now, footing in enumerate(footings, 10):
        told, lacks = after_telling(told, Footing(*footing), now)
        sent.append(lacks)
    return sent


def test_a_conversation_that_is_named_late_is_the_one_that_was_told():
    assert messages((UNNAMED, 9), (UNNAMED, 0), ("a", 0), ("b", 0), ("a", 0)) == [True, False, False, True, False]


def test_a_fresh_start_is_told_again_even_with_no_name():
    assert messages((UNNAMED, 9), (UNNAMED, 0), (UNNAMED, 11.5)) == [True, False, True]


def test_only_a_compaction_since_the_telling_counts():
    assert messages(("a", 0), ("a", 5), ("a", 11.5), ("a", 5), ("a", 11.5)) == [True, False, True, False, False]
