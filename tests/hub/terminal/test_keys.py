import pytest

from hub.terminal.keys import ALT, CTRL, NAMED, SHIFT, Key, parse_key


@pytest.mark.parametrize(
    ("spellings", "key", "shown"),
    [
        ("C-c c-C ^c ^C ctrl+c Ctrl-C", Key("c", CTRL), "Ctrl+C"),
        ("A S-a shift+A", Key("A"), "A"),
        ("M-Left alt+left", Key("Left", ALT), "Alt+←"),
        ("C-M-S-F5 S-M-C-f5", Key("F5", CTRL | ALT | SHIFT), "Ctrl+Alt+Shift+F5"),
        ("BTab S-Tab", Key("Tab", SHIFT), "Shift+Tab"),
        ("C-Space ^space", Key(" ", CTRL), "Ctrl+Space"),
        ("BSpace backspace", Key("BSpace"), "Backspace"),
        ("NPage PgDn", Key("PageDown"), "PageDown"),
        ("M-- alt+-", Key("-", ALT), "Alt+-"),
        ("^", Key("^"), "^"),
        ("ß S-ß", Key("ß"), "ß"),
    ],
)
def test_each_spelling_of_a_key_is_the_same_key(spellings, key, shown):
    assert {parse_key(spelling) for spelling in spellings.split()} == {key}
    assert str(key) == shown


def test_every_named_key_is_known_in_any_letter_case():
    assert [parse_key(name.swapcase()) for name in NAMED] == [Key(name) for name in NAMED]


@pytest.mark.parametrize("text", ["", "C-", "hello", "F25", "X-a", "\x1b", "C-ab"])
def test_what_is_no_key_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="is not a key; write one like"):
        parse_key(text)
