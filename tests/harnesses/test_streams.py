"""Each output format, against what its real CLI printed for the mock model.

streams/<format>.toml has a table for each way that a run ends, with its `code`, `stdout` and `stderr`. Bulky events and
fields are left out. In `done` the model reads the file `notes`, and in `refused` it tries to write the file `plum`.
"""

import json
import re
import time
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from harnesses.conversation import Usage
from harnesses.definition import OutputFormat
from harnesses.headless.streams import open_stream
from harnesses.headless.streams.stream import LONGEST_ANSWER

RECORDINGS = {
    format_: tomllib.loads((Path(__file__).with_name("streams") / f"{format_}.toml").read_text("utf-8"))
    for format_ in get_args(OutputFormat)
    if format_ != "text"
}
TWO_REQUESTS = [2400, 18000, 80]


def recorded(ending, but=()):
    return pytest.mark.parametrize(
        "name", [name for name in RECORDINGS if ending in RECORDINGS[name] and name not in but]
    )


@pytest.fixture
def replay(tmp_path):
    """With no transcript to be found. It returns the log and the result."""

    def replay(name, stdout="", stderr="", code=0, before=()):
        stream = open_stream(name, before, env={"HOME": str(tmp_path)}, cwd=str(tmp_path))
        return "".join(map(stream.take, stdout.encode().splitlines())), stream.result(code, stderr)

    return replay


def tokens(result):
    return [sum(getattr(usage, count) for usage in result.usage) for count in ("input", "cache_read", "output")]


@recorded("done")
def test_an_answer_is_the_result_and_ends_the_log(replay, name):
    log, result = replay(name, **RECORDINGS[name]["done"])

    assert (result.outcome, result.reason, result.answer) == ("done", "", "Answer to notes.")
    assert log.endswith("Answer to notes.\n")
    assert log.count("Answer to notes.") == 1
    assert '{"' not in log


@recorded("done", but=["fast-agent"])
def test_tools_are_logged_and_the_conversation_is_named(replay, name):
    log, result = replay(name, **RECORDINGS[name]["done"])

    assert re.search(r"(?m)^> \w+ .*notes\n  \S", log)
    assert f'"{result.conversation}"' in RECORDINGS[name]["done"]["stdout"]


@recorded("done", but=["copilot", "fast-agent"])  # Theirs are only in the transcript.
def test_each_request_is_counted_once_with_cached_tokens_apart(replay, name):
    assert tokens(replay(name, **RECORDINGS[name]["done"])[1]) == TWO_REQUESTS


def test_a_running_total_is_counted_from_the_earlier_runs(replay):
    before = [Usage("", "", input=1200, cache_read=9000, output=40)]

    assert tokens(replay("codex", **RECORDINGS["codex"]["done"], before=before)[1]) == [1200, 9000, 40]


@recorded("refused")
def test_a_refused_tool_is_no_pass_though_the_agent_answers_and_exits_well(replay, name):
    recording = RECORDINGS[name]["refused"]

    _, result = replay(name, **recording)

    assert (recording["code"], result.outcome, result.answer) == (0, "refused", "Answer to plum.")
    assert re.search("plum|patch rejected", result.reason)


@recorded("error")
def test_an_error_comes_in_the_providers_words(replay, name):
    _, result = replay(name, **RECORDINGS[name]["error"])

    assert (result.outcome, result.answer) == ("error", "")
    assert result.reason.endswith("Failure of plum.")
    assert "{" not in result.reason


@recorded("limited")
def test_a_limit_is_told_from_an_error(replay, name):
    _, result = replay(name, **RECORDINGS[name]["limited"])

    assert (result.outcome, result.answer) == ("limited", "")
    assert re.search("limit|quota|429", result.reason)


@pytest.mark.parametrize(("seconds", "gives_up"), [(5, False), (7200, True)])
def test_only_a_long_wait_for_a_limit_ends_the_run(seconds, gives_up):
    stream = open_stream("pi")

    stream.take(json.dumps({"type": "roost_retry", "message": "429", "seconds": seconds}).encode())

    assert stream.gave_up == gives_up
    assert stream.result(-9, "").resets == (pytest.approx(time.time() + seconds, abs=60) if gives_up else None)


@recorded("done", but=["fast-agent"])
def test_output_that_is_cut_anywhere_is_no_pass(replay, name):
    stdout = RECORDINGS[name]["done"]["stdout"]

    outcomes = {replay(name, stdout[:cut])[1].outcome for cut in range(0, stdout.index("Answer to notes."), 97)}

    assert outcomes == {"error"}


@recorded("done")
def test_an_answer_does_not_outweigh_a_signal(replay, name):
    _, result = replay(name, **RECORDINGS[name]["done"] | {"code": -9})

    assert result.outcome == "error"
    assert result.reason.startswith("ended by signal 9")


@recorded("done", but=["fast-agent"])
def test_events_of_a_strange_shape_change_nothing(replay, name):
    recording = RECORDINGS[name]["done"]
    strange = '[]\n{}\n{"type": 7}\n{"type": "new", "data": null}\n{"type": "result\n'

    assert replay(name, strange + recording["stdout"]) == replay(name, recording["stdout"])


@recorded("done")
def test_escape_sequences_reach_neither_log_nor_answer(replay, name):
    escape = "\x1b" if name == "fast-agent" else r"\u001b"

    log, result = replay(name, RECORDINGS[name]["done"]["stdout"].replace("Answer to", f"{escape}[2JAnswer to"))

    assert result.answer == "Answer to notes."
    assert "\x1b" not in log


@pytest.mark.parametrize(
    ("stdout", "stderr", "code", "outcome", "reason"),
    [
        ("Fine.\n", "a warning\n", 0, "done", ""),
        ("", "", 0, "error", "it ended without a result"),
        ("", "Error: no key\nSee --help\n", 2, "error", "exit status 2: Error: no key"),
        ("", "429 Too Many Requests\n", 1, "limited", "exit status 1: 429 Too Many Requests"),
        ("It is about a rate limit.\n", "", 0, "done", ""),
    ],
)
def test_plain_text_is_judged_by_its_exit_status(replay, stdout, stderr, code, outcome, reason):
    _, result = replay("text", stdout, stderr, code)

    assert (result.outcome, result.reason) == (outcome, reason)


def test_the_end_of_a_huge_answer_is_kept(replay):
    _, result = replay("text", ("x" * 999 + "\n") * 1000 + "The end.\n")

    assert len(result.answer) <= LONGEST_ANSWER
    assert result.answer.endswith("The end.")
