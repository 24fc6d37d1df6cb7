"""Reading what the real CLIs wrote: whole, in pieces, and damaged."""

import json
import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from harnesses.conversation import Answer, Compaction, Conversation, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import open_reader
from harnesses.transcripts.reader import BUDGET
from tests.harnesses.transcripts import HOMES, drain, of, read_all, recorded

JSONL = ["claude", "codex", "gemini", "pi"]
LINES, LONG, FILE = "one two three four five é say-fig", "word " * 250 + "say-date", "see @notes.txt and say-lime"
TAGS = 'a <pasted_content id="1"> b </pasted_content id="1"> <system-reminder>c</system-reminder> say-tag'
OPENING = ["say-plum", "done", LINES, "done", LONG, "done", FILE, "done", "touch-kiwi", "done"]
OPENING += ["stream-pear", "interrupted"]
QUEUED = ["stream-yam", "done", "then say-leek", "done"]
COMPACTED = ["compaction", "say-nut", "done"]
FAILED, LIMITED = ["fail-ash", "error"], ["limit-elm", "limited"]
# What was sent to each, and how each turn ended.
STORIES = {
    "claude": [
        *(*OPENING, *QUEUED, "nap-bay", "and say-ivy", "done", TAGS, "done"),
        *("delegate-elk", "done", "done", *COMPACTED, *FAILED, *LIMITED),  # The sub-agent's report starts a turn.
    ],
    "codex": [
        *(*OPENING, "stream-yam", "then say-leek", "done", "nap-bay", "done", "delegate-elk", "done"),
        *(*COMPACTED, *FAILED, *LIMITED),
    ],
    "fast-agent": [*OPENING[:6], *OPENING[8:], "say-yam", "done", *COMPACTED, *LIMITED],
    "gemini": [
        *(*OPENING, *QUEUED, "delegate-elk", "done", "word " * 250 + "say-rye", "done"),
        *(*COMPACTED, *FAILED, *LIMITED),
    ],
    "opencode": [*OPENING, *QUEUED, "delegate-elk", "done", *COMPACTED, *FAILED],
    "pi": [*OPENING, *QUEUED, *COMPACTED, *FAILED],
}
JUNK = [b"", b"{", b"[]", b"7", b"null", b"\xff\xfe\x00", b'{"type":"new"}', b'{"type":[]}', b"[" * 5000]


def story(items):
    told = {
        Prompt: lambda i: " ".join(i.text.split()),
        TurnEnd: lambda i: i.outcome,
        Compaction: lambda _: "compaction",
    }
    return [told[type(item)](item) for item in items if type(item) in told]


def jsonl(*records):
    return b"".join(msgspec.json.encode(record) + b"\n" for record in records)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def read_records(name, folder, *records):
    (folder / "file").write_bytes(jsonl(*records))
    return read_all(name, Conversation("id", str(folder / "file")))


@pytest.mark.parametrize("name", HOMES)
def test_each_prompt_is_there_once_in_the_users_words_and_each_turn_ends_once(name, tmp_path):
    items = read_all(name, recorded(name, tmp_path))

    assert story(items) == STORIES[name]
    assert all(1.79e9 < item.at < 1.81e9 for item in items)
    answers = [answer.text for answer in of(Answer, items)]
    assert answers[:3] == ["Answer to plum.", "Answer to fig.", "Answer to date."]
    assert answers.count("Answer to nut.") == 1
    assert "Answer to sub." not in answers


@pytest.mark.parametrize("name", HOMES)
def test_each_tool_call_has_its_result(name, tmp_path):
    items = read_all(name, recorded(name, tmp_path))
    calls, results = of(ToolCall, items), of(ToolResult, items)

    assert "touch kiwi" in calls[0].arguments.values()
    assert [call.id for call in calls] == [result.id for result in results]
    assert [result.failed for result in results] == ["false bay" in str(call.arguments) for call in calls]


@pytest.mark.parametrize(
    ("name", "own", "aside"),
    [("claude", 16, 1), ("codex", 13, 1), ("fast-agent", 7, 1), ("gemini", 12, 2), ("opencode", 11, 2), ("pi", 9, 0)],
)
def test_each_request_is_counted_once(name, own, aside, tmp_path):
    usages = of(Usage, read_all(name, recorded(name, tmp_path)))

    assert len({usage.id for usage in usages}) == len(usages) == own + aside
    assert sum(usage.aside for usage in usages) == aside
    assert {(usage.input, usage.cache_read) for usage in usages} == {(1200, 9000)}
    # Claude Code also counts the reply that was cut off after its first token.
    assert [usage.output for usage in usages if usage.output != 40] == ([1] if name == "claude" else [])
    assert all(usage.model.startswith(("mock-model", "claude-")) for usage in usages)


def test_a_limit_comes_with_the_agents_words_and_its_end(tmp_path):
    end = read_all("claude", recorded("claude", tmp_path))[-1]

    assert (end.detail, end.resets) == ("You've hit your 5-hour limit · resets 7:56pm (UTC)", 1798919768)


@pytest.mark.parametrize("name", JSONL)
@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_matter_where_a_write_ends(name, seed, tmp_path):
    conversation = recorded(name, tmp_path)
    whole, path = read_all(name, conversation), Path(conversation.path)
    data, items, chance = path.read_bytes(), [], random.Random(seed)
    path.unlink()
    reader = open_reader(name, conversation)
    assert reader.read() == []

    while data:
        cut = chance.choice([1, 2, 17, 300, 2000])
        append(path, data[:cut])
        data = data[cut:]
        items += drain(reader)

    assert items == whole


@pytest.mark.parametrize("name", JSONL)
def test_junk_between_the_records_changes_nothing(name, tmp_path):
    conversation = recorded(name, tmp_path)
    whole, path = read_all(name, conversation), Path(conversation.path)
    lines = path.read_bytes().splitlines()

    path.write_bytes(b"".join(b"%s\n%s\n" % (line, JUNK[at % len(JUNK)]) for at, line in enumerate(lines)))

    assert read_all(name, conversation) == whole


def spoiled(value, chance):
    if chance.random() < 0.08:
        return chance.choice([None, True, -1, 10**30, 1e308, "text", [], [None], {}, {"type": {}}])
    if isinstance(value, dict):
        return {key: spoiled(each, chance) for key, each in value.items()}
    return [spoiled(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", HOMES)
def test_wrong_types_in_known_records_still_give_well_typed_items(name, tmp_path):
    chance, prompts = random.Random(0), 0

    def spoil(text):
        return json.dumps(spoiled(json.loads(text), chance))

    for attempt in range(10):
        conversation = recorded(name, tmp_path / str(attempt))
        path = Path(conversation.path)
        if name == "opencode":
            with closing(sqlite3.connect(path)) as database:
                database.create_function("spoil", 1, spoil)
                database.executescript("UPDATE message SET data = spoil(data); UPDATE part SET data = spoil(data)")
        else:
            path.write_text("".join(spoil(line) + "\n" for line in path.read_bytes().splitlines()))
        items = read_all(name, conversation)

        assert [msgspec.json.decode(msgspec.json.encode(item), type=type(item)) for item in items] == items
        prompts += len(of(Prompt, items))
    assert prompts > 30


@pytest.mark.parametrize("name", [*HOMES, "roost"])
@pytest.mark.parametrize(
    "make", [lambda path: None, Path.mkdir, os.mkfifo, lambda path: path.write_bytes(b"\xff" * 999)]
)
def test_what_is_no_transcript_gives_nothing(name, make, tmp_path):
    make(tmp_path / "file")
    reader = open_reader(name, Conversation("id", str(tmp_path / "file")))

    assert (reader.read(), reader.behind) == ([], False)


@pytest.mark.parametrize("damage", [b"\xff", rb"\ud83d"])
def test_a_broken_character_costs_only_itself(damage, tmp_path):
    (tmp_path / "file").write_bytes(b'{"type":"prompt","text":"a %s b"}\n' % damage)

    (prompt,) = read_all("roost", Conversation("id", str(tmp_path / "file")))

    assert prompt.text in ("a ? b", "a \ufffd b")


@pytest.mark.parametrize("kept", [slice(0, 0), slice(0, 1), slice(1, 3), slice(0, 3)])
def test_a_rewritten_file_repeats_nothing(kept, tmp_path):
    path, prompts = tmp_path / "file", [Prompt(at=at, text=f"prompt {at}") for at in (1, 2, 3, 4, 5, 6)]
    path.write_bytes(jsonl(*prompts[:3]))
    reader = open_reader("roost", Conversation("id", str(path)))
    assert reader.read() == prompts[:3]

    (tmp_path / "next").write_bytes(jsonl(*prompts[kept], *prompts[3:]))
    (tmp_path / "next").replace(path)

    assert reader.read() == prompts[3:]


def test_a_long_file_is_read_a_piece_at_a_time_and_a_long_record_whole(tmp_path):
    path, answers = tmp_path / "file", [Answer(text="a" * (BUDGET // 4))] * 9 + [Answer(text="b" * 3 * BUDGET)]
    path.write_bytes(jsonl(*answers) + b'{"torn')
    reader = open_reader("roost", Conversation("id", str(path)))

    assert (len(reader.read()), reader.behind) == (4, True)
    assert drain(reader) == answers[4:]


def test_claudes_blocks_of_one_reply_share_their_usage_and_thinking_ends_no_turn(tmp_path):
    def record(block):
        message = {"id": "m", "content": [block], "usage": {"input_tokens": 5}, "stop_reason": "end_turn"}
        return {"type": "assistant", "message": message}

    thinking, text = record({"type": "thinking", "thinking": "Hm."}), record({"type": "text", "text": "Yes."})
    items = read_records("claude", tmp_path, thinking, text, {"type": "system", "subtype": "turn_duration"})

    assert [type(item) for item in items] == [Usage, Answer, TurnEnd]


def test_claudes_commands_are_no_prompts(tmp_path):
    texts = [
        "<bash-input>ls</bash-input>",
        "<command-message>x</command-message>\n<command-name>/x</command-name>",
        "hi",
    ]

    items = read_records("claude", tmp_path, *({"type": "user", "message": {"content": text}} for text in texts))

    assert items == [Prompt(text="hi")]


def test_codexs_running_totals_give_the_same_usage_where_it_wrote_no_other(tmp_path):
    conversation = recorded("codex", tmp_path)
    path = Path(conversation.path)

    def counts():
        return [
            (u.model, u.input, u.cache_read, u.output, u.window) for u in of(Usage, read_all("codex", conversation))
        ]

    whole = counts()
    path.write_bytes(b"".join(line for line in path.read_bytes().splitlines(True) if b"usage_record" not in line))

    assert counts() == whole


def test_geminis_words_before_a_tool_call_end_no_turn_if_a_read_falls_between_them(tmp_path, monkeypatch):
    path, reply = tmp_path / "file", {"id": "r", "type": "gemini", "model": "m", "content": "I will look."}
    path.write_bytes(jsonl(reply))
    late = jsonl(reply | {"toolCalls": [{"id": "c", "name": "look", "status": "scheduled"}]})
    monkeypatch.setattr("harnesses.transcripts.jsonl.let_age", lambda *_: append(path, late))

    assert [type(item) for item in read_all("gemini", Conversation("id", str(path)))] == [Answer, ToolCall]


@pytest.mark.parametrize(("attempts", "ends"), [(3, []), (4, ["limited"])])
def test_pis_turn_ends_only_with_its_last_attempt(attempts, ends, tmp_path):
    failed = {
        "type": "message",
        "message": {"role": "assistant", "stopReason": "error", "errorMessage": "429 Slow down"},
    }

    assert story(read_records("pi", tmp_path, *[failed] * attempts)) == ends


def test_opencodes_rows_give_the_same_items_while_they_are_being_written(tmp_path):
    conversation = recorded("opencode", tmp_path)
    whole, reader, items = read_all("opencode", conversation), open_reader("opencode", conversation), []
    with closing(sqlite3.connect(conversation.path, isolation_level=None)) as database:

        def write(table, row, data):
            values = (*row[:-1], data)
            database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", values)
            items.extend(drain(reader))

        database.execute("PRAGMA synchronous = OFF")
        messages, parts = (
            database.execute(f"DELETE FROM {table} WHERE session_id = ? RETURNING *", [conversation.id]).fetchall()
            for table in ("message", "part")
        )
        for message in sorted(messages):
            final = json.loads(message[-1])
            write("message", message, json.dumps(final | {"time": {"created": final["time"]["created"]}}))
            for part in sorted(part for part in parts if part[1] == message[0]):
                if final["role"] == "assistant":
                    begun = {"text": "Half", "time": {}, "state": {"status": "pending"}}
                    write("part", part, json.dumps(json.loads(part[-1]) | begun))
                write("part", part, part[-1])
            write("message", message, message[-1])

    assert items == whole


def test_fast_agents_document_gives_the_same_items_as_it_grows_and_is_compacted(tmp_path):
    conversation = recorded("fast-agent", tmp_path)
    whole, path = read_all("fast-agent", conversation), Path(conversation.path)
    (archive,) = path.parent.glob("compacted_*")
    before, after = (json.loads(each.read_bytes())["messages"] for each in (archive, path))
    reader, items = open_reader("fast-agent", conversation), []
    archive.unlink()

    for messages in (before, after):
        for count in range(1, len(messages) + 1):
            path.write_text(json.dumps({"messages": messages[:count]}))
            items += drain(reader)
        if not archive.exists():
            path.rename(archive)

    assert items == whole
