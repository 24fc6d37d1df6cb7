import pytest

from hub.terminal.glance import glance_at


@pytest.mark.parametrize(
    ("row", "bright"),
    [
        ("> \x1b[2mhint\x1b[0m!", ">     !"),
        ("\x1b[0;1;2mab\x1b[22mcd", "  cd"),
        ("\x1b[38;2;2;2;2mgrey\x1b[48;5;2m!", "grey!"),
        ("\x1b[2m\x1b[38;2;0;0;0mdim\x1b[m.", "   ."),
        ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\", "link"),
    ],
)
def test_dim_text_is_blanked_in_place_and_a_colours_numbers_are_no_attributes(row, bright):
    glance = glance_at([row, "", "  "])
    assert (glance.bright, len(glance.text)) == (bright, len(bright))
