import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.masking import MASK, Sieve, masked, secrets_in


def test_secrets_are_known_by_their_names_or_their_place_in_an_address():
    env = {
        "MY_API_KEY": "first-value",
        "db_password": "second-value",
        "DATABASE_URL": "postgres://app:third-value@db/app",
        "SHORT_TOKEN": "1",
        "TOKEN_FILE": "/run/secrets/token",
        "EMAIL": "somebody@example.com",
        "PATH": "/usr/bin:/bin",
    }
    assert secrets_in(env) == ["first-value", "second-value", "third-value"]


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a1" * 18,
        "ghp_" + "a1" * 10,
        "github_pat_" + "a1" * 20,
        "sk-ant-" + "a1-" * 12,
        "AKIA" + "A1" * 8,
        "AIza" + "a" * 35,
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_what_has_the_shape_of_a_key_is_masked_whole(secret):
    assert masked(f"before {secret} after") == f"before {MASK} after"


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD={}",
        "export STRIPE_SECRET_KEY='{}'",
        '{{"api_key": "{}"}}',
        "password: {}",
        "the token is {} for now",
        "Authorization: Bearer {}",
        "aws_secret_access_key = {}",
    ],
)
def test_a_value_is_known_by_the_name_before_it(text):
    assert masked(text.format("c0rrect-horse-battery")) == text.format(MASK)


@pytest.mark.parametrize(
    "code",
    [
        'password = form["password1"]',
        "token: str",
        "API_KEY=$OTHER_KEY",
        "secret = base64.b64decode(x)",
        "max_tokens=4096",
    ],
)
def test_code_that_only_names_a_secret_is_left_alone(code):
    assert masked(code) == code


def test_a_private_key_that_was_cut_short_is_masked_to_the_end():
    assert masked("see -----BEGIN PRIVATE KEY-----\nAAAA\nBB") == f"see {MASK}"


def test_ordinary_text_is_left_alone():
    text = "Fixed the token parser in 3f2a9c1d; see https://example.com/a?b=c, 8.8.8.8 and sk-learn."
    assert masked(text) == text


def test_a_known_value_is_masked_whole_though_another_is_part_of_it():
    assert masked("a hush-hush-more b", ["hush-hush", "hush-hush-more"]) == f"a {MASK} b"


SECRETS = ["aab-secret", "twö\nlines"]


@given(st.lists(st.sampled_from([*SECRETS, "a", "aab-", "\udcff", "tw"])), st.integers(1, 20))
def test_a_stream_is_masked_the_same_wherever_its_pieces_end(parts, size):
    data, sieve = "".join(parts).encode(errors="surrogateescape"), Sieve(SECRETS)
    passed = b"".join(sieve.feed(data[at : at + size]) for at in range(0, len(data), size)) + sieve.rest()
    assert passed == "".join(MASK if part in SECRETS else part for part in parts).encode(errors="surrogateescape")


def test_a_stream_is_not_held_up_by_what_cannot_begin_a_secret():
    sieve = Sieve(SECRETS)
    assert (sieve.feed(b"one\n"), sieve.feed(b"then aab")) == (b"one\n", b"then ")
