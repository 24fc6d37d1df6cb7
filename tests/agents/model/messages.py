"""The Anthropic Messages API."""

import json

from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, Call, Failure

NAME = "messages"
PATH = "/v1/messages"
USAGE = {
    "input_tokens": FRESH,
    "cache_read_input_tokens": CACHED,
    "cache_creation_input_tokens": 0,
    "output_tokens": OUTPUT,
}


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
                yield "tool", json.dumps(block)
            elif block["type"] == "text":
                yield "user", block["text"]


def call(reply):
    name, arguments = {
        "shell": ("Bash", {"command": reply.subject}),
        "write": ("Write", {"file_path": reply.subject, "content": WRITTEN}),
        "read": ("Read", {"file_path": reply.subject}),
    }[reply.tool]
    return {"name": name, "input": arguments}


def events(reply, request, serial):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{serial}", **call(reply), "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(call(reply)["input"])}]
        stop = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        deltas = ({"type": "text_delta", "text": piece} for piece in reply)
        stop = "end_turn"

    message = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "model": request["model"]}
    yield "message_start", {"message": message | {"content": [], "usage": USAGE | {"output_tokens": 1}}}
    yield "content_block_start", {"index": 0, "content_block": block}
    for delta in deltas:
        yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": USAGE}
    yield "message_stop", {}


def whole(reply, request, serial):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{serial}", **call(reply)}
    else:
        block = {"type": "text", "text": "".join(reply)}
    message = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "model": request["model"]}
    stop = "tool_use" if isinstance(reply, Call) else "end_turn"
    return message | {"content": [block], "stop_reason": stop, "usage": USAGE}


def refusal(reply):
    """The status, the headers and the body."""
    if isinstance(reply, Failure):
        return 400, {}, {"type": "error", "error": {"type": "invalid_request_error", "message": reply.message}}
    headers = {
        "retry-after": reply.wait,
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reply.resets,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    return 429, headers, {"type": "error", "error": {"type": "rate_limit_error", "message": "Usage limit reached."}}
