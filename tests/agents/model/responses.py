"""The OpenAI Responses API."""

import json

from tests.agents.model.script import CACHED, FRESH, OUTPUT, Failure, ShellCall

NAME = "responses"
PATH = "/v1/responses"
USAGE = {
    "input_tokens": FRESH + CACHED,
    "input_tokens_details": {"cached_tokens": CACHED},
    "output_tokens": OUTPUT,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": FRESH + CACHED + OUTPUT,
}


def is_turn(request):
    # For some models Codex lists the tools in an input item.
    return any(holder.get("tools") for holder in (request, *request["input"]))


def history(request):
    """Yield the conversation as (speaker, text), where the speaker is "user", "model" or "tool"."""
    for item in request["input"]:
        if item.get("role") == "assistant" or item.get("type") == "function_call":
            yield "model", ""
        elif item.get("type") == "function_call_output":
            yield "tool", ""
        elif item.get("role") == "user":
            yield from (("user", part.get("text", "")) for part in item["content"])


def events(reply, request, serial):
    response = {"id": f"resp_{serial}", "model": request["model"]}
    yield "response.created", {"response": response}
    if isinstance(reply, ShellCall):
        # Codex asks for approval only when a command wants to leave its sandbox.
        arguments = {"cmd": reply.command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
        item = {"type": "function_call", "call_id": f"call_{serial}", "name": "exec_command"}
        item["arguments"] = json.dumps(arguments)
    else:
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": []}
        yield "response.output_item.added", {"output_index": 0, "item": item}
        text = ""
        for piece in reply:
            text += piece
            yield "response.output_text.delta", {"item_id": item["id"], "output_index": 0, "delta": piece}
        item["content"] = [{"type": "output_text", "text": text}]
    yield "response.output_item.done", {"output_index": 0, "item": item}
    yield "response.completed", {"response": response | {"output": [item], "usage": USAGE}}


def whole(reply, request, serial):
    *_, (_, completed) = events(reply, request, serial)
    return completed["response"]


def refusal(reply):
    """The status, the headers and the body."""
    if isinstance(reply, Failure):
        return 400, {}, {"error": {"type": "invalid_request_error", "message": reply.message}}
    error = {"type": "usage_limit_reached", "message": "Usage limit reached.", "plan_type": "plus"}
    return 429, {}, {"error": error | {"resets_at": reply.resets}}
