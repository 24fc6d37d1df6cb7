import pytest

from hub.ui.theme import DARK, LIGHT, THEMES, in_256_colours

PAIRS = [
    *(
        (text, ground)
        for text in ("text", "muted", "accent", "working", "idle", "attention", "error")
        for ground in ("surface", "raised", "selected")
    ),
    ("ink", "accent"),
    ("ink", "idle"),
]


def contrast(*colours):
    """WCAG 2's ratio."""

    def luminance(colour):
        levels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
        red, green, blue = (level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4 for level in levels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_the_measure_agrees_with_known_ratios():
    assert [round(contrast(grey, "#ffffff"), 2) for grey in ("#000000", "#767676")] == [21, 4.54]


@pytest.mark.parametrize("palette", [DARK, LIGHT], ids=["dark", "light"])
def test_every_text_colour_is_readable_on_its_grounds(palette):
    ratios = {(text, ground): contrast(palette[text], palette[ground]) for text, ground in PAIRS}
    assert {pair: ratio for pair, ratio in ratios.items() if ratio < 4.5} == {}


def test_both_themes_name_the_same_colours():
    assert DARK.keys() == LIGHT.keys()


def test_a_style_starts_from_nothing_and_its_last_colour_wins():
    assert THEMES["dark"].sgr("") == "\x1b[0m"
    assert THEMES["dark"].sgr("bg:surface fg:text bold bg:#010203 fg:default") == "\x1b[0;1;48;2;1;2;3m"


@pytest.mark.parametrize(
    ("full", "reduced"),
    [
        (b"\x1b[38;2;255;0;0m", b"\x1b[38;5;196m"),
        (b"\x1b[0;1;38;2;0;255;0;48;2;95;135;175;4mx", b"\x1b[0;1;38;5;46;48;5;67;4mx"),
        (b"\x1b[48;2;128;128;128m", b"\x1b[48;5;244m"),
    ],
)
def test_a_colour_that_is_among_the_256_is_reduced_to_itself(full, reduced):
    assert in_256_colours(full) == reduced


def test_reducing_colours_touches_nothing_else():
    data = b"\x1b[0;31;48;5;200m;38;2;1;2;3m\x1b[38;2H"
    assert in_256_colours(data) == data
