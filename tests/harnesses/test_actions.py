import pytest

from harnesses.actions import Asked, Edited, Planned, Ran, Read, Step, Stepped, action_of, own_output
from harnesses.conversation import ToolCall

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b c.py\n+*** Add File: no\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments", "action"),
    [
        ("Bash", {"command": "ls"}, Ran("ls")),
        ("exec_command", {"cmd": "ls"}, Ran("ls")),
        ("shell", {"command": ["bash", "-lc", "ls | wc"]}, Ran("ls | wc")),
        ("shell", {"command": ["echo", "a b"]}, Ran("echo 'a b'")),
        ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}, Edited(("a.py", "b c.py"))),
        ("apply_patch", {"patchText": PATCH}, Edited(("a.py", "b c.py"))),
        ("Write", {"file_path": "/p/a"}, Edited(("/p/a",))),
        ("edit", {"filePath": "a"}, Edited(("a",))),
        ("read_file", {"file_path": "a"}, Read("a")),
        ("TodoWrite", {"todos": [{"content": "x", "status": "completed"}]}, Planned((Step("x", "completed"),))),
        ("update_plan", {"plan": [{"step": "x", "status": "pending"}]}, Planned((Step("x"),))),
        ("update_todo", {"todos": "- [x] a\n- [ ] b"}, Planned((Step("a", "completed"), Step("b")))),
        ("TaskUpdate", {"taskId": "2", "status": "completed"}, Stepped("2", Step("", "completed"))),
        ("AskUserQuestion", {}, Asked()),
        ("Write", {"file_path": 3}, None),
        ("WebFetch", {"url": "x"}, None),
    ],
)
def test_a_call_is_known_by_what_it_does(tool, arguments, action):
    found = action_of(ToolCall("1", tool, arguments))
    assert (type(found), found) == (type(action), action)


def test_a_commands_output_loses_the_agents_header():
    assert own_output("Chunk ID: a\nWall time: 1 s\nProcess exited with code 1\nOutput:\nboom") == "boom"
    assert own_output("Output:\nmine") == "Output:\nmine"
