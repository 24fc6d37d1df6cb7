"""GitHub Copilot CLI 1.0.102 and Qwen Code 0.24.4: what each wrote in one conversation with the mock model.

The vendors' prompts and the snapshots are stripped from the recordings.
"""

import json
import os
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from harnesses.catalog import shipped
from harnesses.conversation import Answer, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.screens import guarded, screen_rule
from harnesses.transcripts import Clues, conversations, locate
from tests.harnesses.test_transcripts import read_records, story
from tests.harnesses.transcripts import PROJECT, RECORDED, of, read_all

ID = "22222222-2222-4222-8222-222222222222"
OPENING = ["say-plum", "done", "one two é say-fig", "done", "see @notes.txt and say-lime", "done", "touch-kiwi", "done"]
STORIES = {
    "copilot": [
        *(*OPENING, "stream-pear", "interrupted", "say-nut", "done", "word " * 4200 + "say-date", "done"),
        *("compaction", "fail-ash", "error", "limit-elm", "limited"),
    ],
    "qwen": [
        *(*OPENING, "env-e2", "done", "stream-yam", "done", "then say-leek", "done"),
        *("compaction", "say-nut", "done", "fail-ash", "error"),
    ],
}

both = pytest.mark.parametrize("name", STORIES)


def install(name, home):
    shutil.copytree(RECORDED / name, home / f".{name}")
    return Clues({"HOME": str(home)}, PROJECT, known=ID)


def items_of(name, home):
    return read_all(name, locate(name, install(name, home)))


@both
def test_each_prompt_is_there_once_in_the_users_words_and_each_turn_ends_once(name, tmp_path):
    items = items_of(name, tmp_path)

    assert story(items) == STORIES[name]
    assert of(Prompt, items)[1].text == "one\ntwo é\nsay-fig"
    assert [each.text for each in of(Answer, items)][:2] == ["Answer to plum.", "Answer to fig."]
    assert [end.detail for end in of(TurnEnd, items) if end.outcome == "error"] == ["400 Failure of ash."]


@both
def test_tool_calls_have_their_results_and_requests_are_counted_once(name, tmp_path):
    items = items_of(name, tmp_path)
    calls, usages = of(ToolCall, items), of(Usage, items)

    assert calls[0].arguments["command"] == "touch kiwi"
    assert [(call.id, False) for call in calls] == [(result.id, result.failed) for result in of(ToolResult, items)]
    assert {(usage.input, usage.cache_read, usage.output) for usage in usages} == {(1200, 9000, 40)}
    assert len({usage.id for usage in usages if not usage.aside}) == len(calls) + len(of(Answer, items))


@both
def test_a_conversation_is_listed_for_its_own_folder_and_found_only_by_its_id(name, tmp_path):
    clues = install(name, tmp_path)
    moved = {f"{name.upper()}_HOME": str(tmp_path / f".{name}"), "HOME": "/nowhere"}

    (listing,) = conversations(name, moved, PROJECT)

    assert (listing.title, listing.conversation) == ("say-plum", locate(name, clues))
    assert conversations(name, moved, "/home/somebody-project") == []
    for unknown in ("0" * 36, "..", "a\0", f"./{ID}"):
        assert locate(name, clues._replace(known=unknown)) is None


def test_copilot_is_in_the_conversation_that_it_opened_or_prompted_last(tmp_path):
    clues = install("copilot", tmp_path)._replace(pid=os.getpid(), known=None)
    (fresh := tmp_path / ".copilot/session-state/fresh").mkdir()
    holds = [folder / f"inuse.{os.getpid()}.hold" for folder in (fresh, fresh.with_name(ID))]
    last_prompt = of(Prompt, read_all("copilot", locate("copilot", clues._replace(known=ID))))[-1].at

    with ExitStack() as stack:
        for hold in holds:
            stack.enter_context(hold.open("w"))
            os.utime(hold, (0, last_prompt - 10))
        assert locate("copilot", clues).id == ID
        os.utime(holds[0], (0, last_prompt + 10))
        assert locate("copilot", clues).id == "fresh"
    assert locate("copilot", clues) is None


def test_a_saved_paste_is_read_only_from_the_conversations_own_folder(tmp_path):
    (elsewhere := tmp_path / "other/files").mkdir(parents=True)
    (elsewhere / "paste-1.txt").write_text("not the user's words")
    reference = f'<pasted_content file="{elsewhere}/paste-1.txt" size="1 KB" lines="1" />'

    items = read_records("copilot", tmp_path, {"type": "user.message", "data": {"content": reference}})

    assert items == [Prompt(text=reference)]


@pytest.mark.parametrize(("age", "expected"), [(0, "fresh"), (60, ID)])
def test_qwen_is_in_the_conversation_that_its_process_file_names_unless_that_is_stale(age, expected, tmp_path):
    clues = install("qwen", tmp_path)._replace(pid=os.getpid(), since=time.time())
    (sessions := Path(tmp_path, ".qwen/sessions")).mkdir()
    started = (clues.since - age) * 1000
    (sessions / f"{os.getpid()}.json").write_text(json.dumps({"sessionId": "fresh", "startedAt": started}))

    assert locate("qwen", clues).id == expected


@both
@pytest.mark.parametrize(
    ("prompt", "pasted"),
    [
        ("/clear", "Prompt: /clear "),
        (" !rm x", "Prompt:  !rm x"),
        ("exit", "Prompt: exit"),
        ("see @src", "see @src "),
        ("a \\", "a \\ "),
        ("exit the loop in a/b.py early!", "exit the loop in a/b.py early!"),
    ],
)
def test_only_what_would_be_taken_for_something_else_is_guarded(name, prompt, pasted):
    assert guarded(shipped().find(name).input, prompt) == pasted


@pytest.mark.parametrize(
    ("name", "screen"),
    [
        ("copilot", "   │ Do you want to run this command? │\n   ╰──╯\n   ◉ Working\n╻▄▄\n┃\n╹▀▀\n Interactive"),
        ("qwen", "    ⠏ Waiting for user confirmation...\n    (0s · esc to cancel)\n\n────\n> x\n────\n  ➜ project"),
    ],
)
def test_an_answer_that_quotes_a_dialog_or_a_spinner_is_neither(name, screen):
    assert screen_rule(shipped().find(name), screen).state == "idle"
