import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.terminal.decoder import LARGEST_PASTE, Answer, Decoder, Focus, Paste, Text
from hub.terminal.keys import ALT, CTRL, SHIFT, Key, Mouse

ANSWERS = [
    *(b"\x1b[?62;22c", b"\x1b[>1;10;0c", b"\x1b[?1u", b"\x1b[?2026;2$y", b"\x1b[12;40R", b"\x1b[?997;1n"),
    *(
        b"\x1b]11;rgb:1c1c/1e1e/2626\x1b\\",
        b"\x1b]10;rgb:ff/ff/ff\a",
        b"\x1bP>|xterm(390)\x1b\\",
        b"\x1b_Gi=1;OK\x1b\\",
    ),
    *(b"\x1b[97;1:3u", b"\x1b[57441;2u", b"\x1b[99999999999999999999u"),  # A release, Shift alone, and no character.
]
SEQUENCES = {
    "aé漢😀".encode(): Text("aé漢😀"),
    b"\r": Key("Enter"),
    b"\t": Key("Tab"),
    b"\x7f": Key("BSpace"),
    b"\x03": Key("c", CTRL),
    b"\0": Key(" ", CTRL),
    b"\x1bx": Key("x", ALT),
    "\x1bé".encode(): Key("é", ALT),
    b"\x1b\r": Key("Enter", ALT),
    b"\x1b\x01": Key("a", CTRL | ALT),
    b"\x1b[A": Key("Up"),
    b"\x1bOB": Key("Down"),
    b"\x1b[1;6D": Key("Left", CTRL | SHIFT),
    b"\x1b\x1b[C": Key("Right", ALT),
    b"\x1b[Z": Key("Tab", SHIFT),
    b"\x1bOP": Key("F1"),
    b"\x1b[[E": Key("F5"),
    b"\x1b[24~": Key("F12"),
    b"\x1b[3;5~": Key("Delete", CTRL),
    b"\x1b[27;2;13~": Key("Enter", SHIFT),
    b"\x1b[13;2u": Key("Enter", SHIFT),
    b"\x1b[27u": Key("Escape"),
    b"\x1b[98;197u": Key("b", CTRL),  # With Caps Lock and Num Lock on.
    b"\x1b[49:33;4u": Key("!", ALT),
    b"\x1b[1080::98;5u": Key("b", CTRL),  # On a Russian layout.
    b"\x1b[57414u": Key("Enter"),
    b"\x1b[<0;300;2M": Mouse("press", 1, 299, 1),
    b"\x1b[<2;1;1m": Mouse("release", 3, 0, 0),
    b"\x1b[<32;5;6M": Mouse("move", 1, 4, 5),
    b"\x1b[<35;5;6M": Mouse("move", 0, 4, 5),
    b"\x1b[<81;5;6M": Mouse("press", 5, 4, 5, CTRL),
    b"\x1b[M \xc8!": Mouse("press", 1, 167, 0),
    b"\x1b[M#!!": Mouse("release", 0, 0, 0),
    b"\x1b[I": Focus(True),
    b"\x1b[O": Focus(False),
    b"\x1b[200~\x1b[201~": Paste(b""),
    b"\x1b[200~a\r\x02\x1b[A\xff\x1b[201\x1b[201~": Paste(b"a\r\x02\x1b[A\xff\x1b[201"),
} | {answer: Answer(answer) for answer in ANSWERS}

noise = st.lists(
    st.binary(max_size=3)
    | st.sampled_from([b"\x1b", b"\x1b[", b"\x1b]1", b"\x1bO", b";", b":", b"27", b"u", b"~", b"<", b"M"]),
    max_size=20,
).map(b"".join)


def decode(*reads):
    """The events once the terminal has gone quiet, with each run of text as one."""
    decoder, events = Decoder(), []
    for event in [*(event for read in reads for event in decoder.feed(read)), *decoder.flush()]:
        if isinstance(event, Text) and events and isinstance(events[-1], Text):
            event = Text(events.pop().text + event.text)
        events.append(event)
    assert not decoder.waiting
    return events


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


@pytest.mark.parametrize("data", SEQUENCES)
def test_a_sequence_is_one_event_wherever_a_read_ends(data):
    for cut in range(len(data) + 1):
        (event,) = decode(data[:cut], data[cut:])
        assert (type(event), event) == (type(SEQUENCES[data]), SEQUENCES[data])


@given(st.lists(st.sampled_from(list(SEQUENCES)), unique=True, max_size=8))
def test_a_sequence_does_not_change_its_neighbours(sequences):
    data = b"".join(sequences)
    assert decode(data) == decode(*bytewise(data)) == [SEQUENCES[each] for each in sequences]


@given(noise)
def test_noise_raises_nothing_and_the_next_key_still_arrives(data):
    decoder = Decoder()
    events = [*decoder.feed(data), *decoder.flush(), *decoder.feed(b"\x1b[A")]
    assert events[-1] == Key("Up")


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (b"\x1b", Key("Escape")),
        (b"\x1b\x1b", Key("Escape", ALT)),
        *((b"\x1b" + c.encode(), Key(c, ALT)) for c in "[]OP_"),
    ],
)
def test_the_start_of_a_sequence_is_a_key_only_once_nothing_follows(data, key):
    decoder = Decoder()
    assert (list(decoder.feed(data)), decoder.unsure, list(decoder.flush())) == ([], True, [key])


def test_escape_just_before_an_answer_does_not_turn_the_answer_into_typing():
    answer = b"\x1b]11;rgb:00/00/00\a"
    assert decode(b"\x1b" + answer) == decode(*bytewise(b"\x1b" + answer)) == [Key("Escape"), Answer(answer)]


def test_an_answer_that_is_cut_short_is_not_typed():
    assert decode(b"\x1b]11;rgb:1c") == []


def test_an_endless_answer_is_neither_typed_nor_kept():
    answer, typed = decode(b"\x1b]52;c;", *[b"A" * 1000] * 100, b"\aok")
    assert (type(answer), typed) == (Answer, Text("ok"))
    assert len(answer.data) < 10_000


@pytest.mark.parametrize("extra", [0, 1])
def test_an_oversize_paste_is_dropped_whole_and_the_next_is_not(extra):
    body = b"x" * (LARGEST_PASTE + extra)
    first, *rest = decode(b"\x1b[200~", body[:5000], body[5000:], b"\x1b[201~a\x1b[200~b\x1b[201~")
    assert (first.data and len(first.data)) == (None if extra else LARGEST_PASTE)
    assert rest == [Text("a"), Paste(b"b")]


def test_a_paste_that_never_ends_is_still_a_paste():
    assert decode(b"\x1b[200~one\rtwo\r") == [Paste(b"one\rtwo\r")]
