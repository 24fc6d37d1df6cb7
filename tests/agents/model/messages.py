"""The Anthropic Messages API, streamed."""

import json

from tests.agents.model.script import ShellCall

NAME = "messages"
PATH = "/v1/messages"


def is_turn(request):
    return bool(request.get("tools"))


def history(request):
    """Yield the conversation as (speaker, text), where the speaker is "user", "model" or "tool"."""
    for message in request["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if message["role"] == "assistant":
                yield "model", ""
            elif block["type"] == "tool_result":
                yield "tool", ""
            elif block["type"] == "text":
                yield "user", block["text"]


def events(reply, request, serial):
    if isinstance(reply, ShellCall):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": "Bash", "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps({"command": reply.command})}]
        stop = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        deltas = ({"type": "text_delta", "text": piece} for piece in reply)
        stop = "end_turn"

    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "model": request["model"]}
    yield "message_start", {"message": message | {"content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    for delta in deltas:
        yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": usage}
    yield "message_stop", {}
