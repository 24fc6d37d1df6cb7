import json
from pathlib import Path

from harnesses.definition import Hooks
from harnesses.hooks import HookReader, hook_environment


def test_junk_other_conversations_and_a_torn_line_are_not_taken(tmp_path):
    def line(event, conversation):
        return json.dumps({"event": event, "conversation": conversation}) + "\n"

    file, last = tmp_path / "hooks", line("done", "c")
    lines = [line("started", "a"), "junk\n[1]\n\n", line("started", "nested"), line("done", "nested"), line("new", "a")]
    file.write_text("".join([*lines, line("switched", "c"), line("done", "a"), last[:9]]))
    reader = HookReader(Hooks(), file)
    assert [(hook.means, hook.conversation) for hook in reader.read()] == [("started", "a"), ("switched", "c")]
    with file.open("a") as more:
        more.write(last[9:])
    assert [hook.means for hook in reader.read()] == ["done"]


def test_the_persons_own_configuration_is_added_to_or_left_alone():
    hooks = Hooks(environment={"CONFIG": '{"plugin": ["ours"]}'})
    merged = hook_environment(hooks, {"CONFIG": '{"plugin": ["theirs"], "model": "m"}'}, Path("file"))
    assert json.loads(merged["CONFIG"]) == {"plugin": ["theirs", "ours"], "model": "m"}
    assert "CONFIG" not in hook_environment(hooks, {"CONFIG": "{ // with a comment\n}"}, Path("file"))
