import pytest

from hub.terminal.decoder import Decoder, Text
from hub.terminal.encode import encode_focus, encode_key, encode_mouse, encode_paste, encode_text
from hub.terminal.keys import Mouse, parse_key
from tests.hub.terminal.cells import fed

KITTY, OTHER_KEYS = "\x1b[>1u", "\x1b[>4;2m"
TILDES = (2, 3, 5, 6, 15, 17, 18, 19, 20, 21, 23, 24)
LEGACY = {
    "ascii": [bytes([code]) for code in range(128)],
    "alt": [bytes([27, code]) for code in range(128)],
    "other text": ["é漢😀".encode(), "\x1bé".encode(), b"\xff"],
    "cursor": [b"\x1b[%c" % final for final in b"ABCDHFZ"],
    "function": [*(b"\x1bO%c" % final for final in b"PQRS"), *(b"\x1b[%d~" % code for code in TILDES)],
    "modified cursor": [b"\x1b[1;%d%c" % (mods, final) for mods in range(2, 9) for final in b"ABCDHF"],
    "modified function": [
        *(b"\x1b[1;%d%c" % (mods, final) for mods in range(2, 9) for final in b"PQRS"),
        *(b"\x1b[%d;%d~" % (code, mods) for mods in range(2, 9) for code in TILDES),
    ],
}


def passed_on(emulator, data):
    decoder = Decoder()
    (event,) = (*decoder.feed(data), *decoder.flush())
    return encode_text(emulator, event.text) if isinstance(event, Text) else encode_key(emulator, event)


@pytest.mark.parametrize("family", LEGACY)
def test_what_a_legacy_terminal_sends_reaches_the_program_unchanged(family):
    emulator = fed("")
    assert {data: sent for data in LEGACY[family] if (sent := passed_on(emulator, data)) != data} == {}


@pytest.mark.parametrize(
    ("modes", "key", "data"),
    [
        ("", "S-Enter", b"\r"),
        ("", "C-i", b"\t"),
        ("", "C-S-a", b"\x01"),
        ("\x1b[?1h", "Up", b"\x1bOA"),
        (KITTY, "S-Enter", b"\x1b[13;2u"),
        (KITTY, "Escape", b"\x1b[27u"),
        (KITTY, "C-c", b"\x1b[99;5u"),
        (KITTY + "\x1b[<u", "C-c", b"\x03"),
        (OTHER_KEYS, "S-Enter", b"\x1b[27;2;13~"),
    ],
)
def test_a_key_comes_in_the_form_that_the_program_asked_for(modes, key, data):
    assert encode_key(fed(modes), parse_key(key)) == data


@pytest.mark.parametrize(
    ("modes", "mouse", "data"),
    [
        ("", Mouse("press", 1, 2, 3), b""),
        ("1000", Mouse("press", 1, 2, 3), b"\x1b[M #$"),
        ("1000;1006", Mouse("release", 3, 2, 3), b"\x1b[<2;3;4m"),
        ("1000;1006", Mouse("press", 4, 0, 0), b"\x1b[<64;1;1M"),
        ("1000;1006", Mouse("move", 1, 2, 3), b""),
        ("1002;1006", Mouse("move", 1, 99, -5), b"\x1b[<32;20;1M"),
    ],
)
def test_a_program_gets_only_the_mouse_events_it_asked_for_and_inside_its_screen(modes, mouse, data):
    assert encode_mouse(fed(f"\x1b[?{modes}h"), mouse) == data


def test_a_paste_cannot_break_out_of_its_brackets():
    assert encode_paste(fed("\x1b[?2004h"), b"a\x1b[201~b\n") == b"\x1b[200~a [201~b\n\x1b[201~"
    assert encode_paste(fed(""), b"a\nb") == b"a\rb"


def test_focus_is_reported_only_on_request():
    assert [encode_focus(fed(modes), focused=True) for modes in ("", "\x1b[?1004h")] == [b"", b"\x1b[I"]
