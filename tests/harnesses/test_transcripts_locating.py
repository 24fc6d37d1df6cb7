"""Finding conversations: by id, by folder, and by the process that is in one."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from harnesses.conversation import Prompt, ToolCall, TurnEnd
from harnesses.transcripts import Clues, conversations, locate
from harnesses.transcripts.guessing import choose
from harnesses.transcripts.processes import is_alone
from tests.harnesses.transcripts import HOMES, PROJECT, install, read_all, recorded

# Holds the files before "--" open, starts a copy of itself on the rest, and gives the pids, innermost first.
HOLDER = """
import itertools, os, subprocess, sys
paths = list(itertools.takewhile("--".__ne__, sys.argv[1:]))
held = [open(path, "a") for path in paths]
if "--" in sys.argv:
    inner = subprocess.Popen([*sys.orig_argv[:3], *sys.argv[len(paths) + 2 :]], stdout=subprocess.PIPE, text=True)
    print(inner.stdout.readline().strip(), end=" ")
print(os.getpid(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def hold():
    """Start a chain of processes, and return their pids, outermost first. They end when their input is closed."""
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-c", HOLDER, *map(str, words)]
            process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            return [int(pid) for pid in reversed(process.stdout.readline().split())]

        yield start


@pytest.mark.parametrize("name", HOMES)
def test_a_listed_conversation_is_found_by_its_id_and_no_other_is(name, tmp_path):
    env = install(name, tmp_path)
    listings = conversations(name, env, PROJECT)

    assert len(listings) == (2 if name == "codex" else 1)  # Sub-agents are not among them.
    for listing in listings:
        assert listing.title in ("say-plum", "A mock title", '{"title": "A mock title"}')
        assert locate(name, Clues(env, PROJECT, known=listing.conversation.id)) == listing.conversation
    for unknown in ("0" * 36, "*", "..", "a\0"):
        assert locate(name, Clues(env, PROJECT, known=unknown)) is None


@pytest.mark.parametrize("name", [name for name in HOMES if name != "fast-agent"])
def test_another_folder_has_no_conversations(name, tmp_path):
    assert conversations(name, install(name, tmp_path), "/home/somebody/elsewhere") == []


@pytest.mark.parametrize(
    ("name", "variable", "below"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude"),
        ("codex", "CODEX_HOME", ".codex"),
        ("gemini", "GEMINI_CLI_HOME", ""),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
    ],
)
def test_the_agents_environment_says_where_to_look_and_not_ours(name, variable, below, tmp_path, monkeypatch):
    install(name, tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / below))
    env = {"HOME": str(tmp_path / "empty")}

    assert conversations(name, env, PROJECT) == []
    assert conversations(name, env | {variable: str(tmp_path / below)}, PROJECT) != []


def test_the_newest_conversations_come_first(tmp_path):
    first = Path(recorded("claude", tmp_path).path)
    for age, name in enumerate("bca"):
        os.utime(shutil.copy(first, first.with_stem(name)), (time.time() + 60 - age,) * 2)

    listings = conversations("claude", {"HOME": str(tmp_path)}, PROJECT, limit=3)

    assert [listing.conversation.id for listing in listings] == ["b", "c", "a"]


def test_roosts_own_format_cannot_be_looked_for(tmp_path):
    assert locate("roost", Clues({}, str(tmp_path), os.getpid(), known="id")) is None
    assert conversations("roost", {}, str(tmp_path)) == []


def test_claude_is_found_below_a_wrapper_and_above_a_nested_claude(hold, tmp_path):
    env, since = install("claude", tmp_path), time.time()
    wrapper, agent, nested = hold("--", "--")
    (sessions := tmp_path / ".claude/sessions").mkdir()
    for pid, name, started in ((wrapper, "stale", since - 3600), (agent, "own", since), (nested, "nested", since)):
        (sessions / f"{pid}.json").write_text(json.dumps({"sessionId": name, "startedAt": started * 1000}))

    found = locate("claude", Clues(env, PROJECT, wrapper, since, known="earlier"))

    assert (found.id, found.path) == ("own", f"{tmp_path}/.claude/projects/-home-somebody-project/own.jsonl")


def test_codex_is_in_the_open_thread_that_was_prompted_last(hold, tmp_path):
    env = install("codex", tmp_path)
    first, subagent, second = sorted(tmp_path.rglob("rollout-*"))
    clues = Clues(env, PROJECT, hold("--", first, subagent, second)[0])
    first.touch()
    subagent.touch()
    assert locate("codex", clues).path == str(second)

    with (tmp_path / ".codex/history.jsonl").open("a") as history:
        print(json.dumps({"session_id": first.stem[-36:], "ts": 2_000_000_000}), file=history)

    assert locate("codex", clues).path == str(first)


def test_codex_without_a_thread_yet_takes_nobody_elses(hold, tmp_path):
    env = install("codex", tmp_path)
    (locks := tmp_path / ".codex/thread-writer-locks").mkdir()
    agent, _ = hold(locks / "new.lock", "--", min(tmp_path.rglob("rollout-*")))

    assert locate("codex", Clues(env, PROJECT, agent)) is None


def test_fast_agent_is_in_the_session_whose_lock_it_holds(hold, tmp_path):
    conversation = recorded("fast-agent", tmp_path)
    (locks := tmp_path / "fast-agent/sessions/.locks").mkdir()
    pids = hold("--", locks / f"{conversation.id}-0123456789ab.owner.lock", "--", locks / "in-0123456789ab.owner.lock")

    assert locate("fast-agent", Clues({"HOME": str(tmp_path)}, PROJECT, pids[0])) == conversation


@pytest.mark.parametrize("name", ["gemini", "opencode", "pi"])
def test_a_guess_needs_a_turn_that_fits_and_a_conversation_that_is_free(name, hold, tmp_path):
    conversation = recorded(name, tmp_path)
    ended = read_all(name, conversation)[-1].at
    os.utime(conversation.path, (ended + 100, ended + 100))
    clues = Clues({"HOME": str(tmp_path)}, PROJECT, hold()[0], turns=(ended + 0.2,))

    assert locate(name, clues) == conversation
    assert locate(name, clues._replace(turns=(ended + 30,))) is None
    assert locate(name, clues._replace(taken=frozenset([conversation.id]))) is None


def test_geminis_file_without_a_header_is_followed_but_not_offered_for_resuming(hold, tmp_path):
    conversation = recorded("gemini", tmp_path)
    path, env = Path(conversation.path), {"HOME": str(tmp_path)}
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    path.parent.with_name("logs.json").write_text(json.dumps([{"sessionId": "other"}, {"sessionId": conversation.id}]))

    assert locate("gemini", Clues(env, PROJECT, hold()[0])) == conversation
    assert locate("gemini", Clues(env, PROJECT, hold()[0], known=conversation.id)) == conversation
    assert locate("gemini", Clues(env, PROJECT, known=conversation.id)) is None
    assert conversations("gemini", env, PROJECT) == []


def test_an_agent_is_alone_until_another_runs_in_its_folder(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "pi.py").write_text("print(flush=True); input()")
    with ExitStack() as stack:

        def start(folder):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen([sys.executable, tmp_path / "pi.py"], cwd=folder, process_group=0, **pipes)
            stack.enter_context(process).stdout.readline()
            return process.pid

        own, folder = start(tmp_path), str(tmp_path.resolve())
        start(tmp_path / "elsewhere")
        assert is_alone(own, "pi", folder)

        start(tmp_path)
        assert not is_alone(own, "pi", folder)


def turns(*times):
    """Prompts and ends, alternately."""
    return [TurnEnd(at=at, outcome="done") if n % 2 else Prompt(at=at, text="") for n, at in enumerate(times)]


WORKING = [*turns(100), ToolCall(at=100.1, id="", name="", arguments={})]
GUESSES = {
    "the only one, before any turn": ({"a": turns(10, 20)}, None, [], True, "a"),
    "the only one may be the other agent's": ({"a": turns(10, 20)}, None, [], False, None),
    "two, and nothing to tell them by": ({"a": turns(10, 20), "b": turns(30, 40)}, None, [], True, None),
    "one time that fits may be chance": ({"a": turns(10)}, None, [10], False, None),
    "one prompt is not both ends of a short turn": ({"a": turns(10)}, None, [10, 10.5], False, None),
    "both ends of a turn fit": ({"a": turns(10, 20), "b": turns(14, 30)}, None, [10, 20], False, "a"),
    "two end together": ({"a": turns(10, 20), "b": turns(15, 20)}, None, [15, 20], False, "b"),
    "two in lockstep": ({"a": turns(10, 20), "b": turns(10.1, 20.1)}, None, [10, 20], False, None),
    "lockstep leaves the known one": ({"a": turns(10, 20), "b": turns(10.1, 20.1)}, "a", [10, 20], False, "a"),
    "a new conversation at once": ({"a": turns(10, 20), "b": turns(21)}, "a", [10, 20, 21], True, "b"),
    "another agent's at once": ({"a": turns(10, 20), "b": turns(21)}, "a", [10, 20], False, "a"),
    "a new one beside another agent": ({"b": turns(50, 60), "c": turns(55)}, "a", [20, 50, 60], False, "b"),
    "a nested agent that has ended": ({"a": WORKING, "b": turns(101, 101.5)}, "a", [100], True, "a"),
    "a nested agent after a long dialog": ({"a": WORKING, "b": turns(201, 201.5)}, "a", [100, 200], True, None),
    "a nested agent, with none known": ({"a": WORKING, "b": turns(101, 101.5)}, None, [100], True, None),
}


@pytest.mark.parametrize(("candidates", "known", "times", "alone", "chosen"), GUESSES.values(), ids=GUESSES)
def test_a_guess_is_made_only_if_one_conversation_fits(candidates, known, times, alone, chosen):
    assert choose(candidates, known, times, lambda: alone) == chosen
