import time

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
        "PWD": "/the/folder",
        "KEYCLOAK_REALM": "development",
        "MYSQL_PWD": "fourth-value",
    }
    assert secrets_in(env) == ["first-value", "second-value", "third-value", "fourth-value"]


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a1" * 18,
        "ghp_" + "a1" * 10,
        "github_pat_" + "a1" * 20,
        "sk-ant-" + "a1-" * 12,
        "sk-proj-" + "a1" * 12 + "T3BlbkFJ" + "a1" * 20,
        "sk_live_" + "a1" * 50,
        "hf_" + "a1" * 17,
        "npm_" + "a1" * 18,
        "AKIA" + "A1" * 8,
        "AIza" + "a" * 35,
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_what_has_the_shape_of_a_key_is_masked_whole(secret):
    for text in ("before {} after", "我的是{}请用", r"line\n{}", "\x1b[32m{}\x1b[0m"):
        assert masked(text.format(secret)) == text.format(MASK)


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
        "PASSWORD    = '{}'",
        'API_KEY: str = "{}"',
        r"{{\"password\": \"{}\"}}",
        "export DB_PASSWORD='two words {}'",
        'password = "two {} words"',
        "**Password:** {}",
        "密码是{}。",
        "<password>{}</password>",
        "- name: DB_PASSWORD\n  value: {}",
        "define('DB_PASSWORD', '{}');",
        "redis://:{}@db:6379",
        "psql --password {} app",
        "mysql -uroot -p{} app",
        "curl -u admin:{} localhost",
        "Authorization: Token {}",
    ],
)
def test_a_value_is_known_by_the_name_before_it(text):
    expected = text.replace("two words {}", "{}").replace("two {} words", "{}").format(MASK)
    assert masked(text.format("c0rrect-horse-battery")) == expected


def test_a_long_value_is_masked_to_its_end():
    assert masked(f'token={"a1" * 300} "refresh_token": "{"a1" * 300}"') == f'token={MASK} "refresh_token": "{MASK}"'


@pytest.mark.parametrize("unit", ["eyJ", "eyJ-", "sk-", "http://a/", "password:1", "-----BEGIN PRIVATE KEY-----'"])
def test_one_huge_line_takes_no_quadratic_time(unit):
    masked("loading the patterns")
    began = time.process_time()
    masked(unit * (400_000 // len(unit)))
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    "code",
    [
        'password = form["password1"]',
        "token: str",
        "API_KEY=$OTHER_KEY",
        "secret = base64.b64decode(x)",
        "max_tokens=4096",
        "token: Uint8Array;",
        "secret = s3_config.secret",
        'if token == "string":',
        'PRIMARY_KEY="user_id"',
        "API_KEY=os.environ['KEY']",
        '"password": "Enter your password"',
        "tests/test_auth.py::test_password::test_reset_2fa",
    ],
)
def test_code_that_only_names_a_secret_is_left_alone(code):
    assert masked(code) == code


def test_a_private_key_that_was_cut_short_is_masked_to_the_end():
    assert masked("see -----BEGIN PRIVATE KEY-----\nAAAA\nBB") == f"see {MASK}"


def test_code_that_names_the_first_line_of_a_private_key_keeps_what_follows():
    rest = '" in text:\n    raise Unsafe(text)'
    assert masked(f'if "-----BEGIN PRIVATE KEY-----{rest}') == f'if "{MASK}{rest}'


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
