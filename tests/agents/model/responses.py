"""The OpenAI Responses API."""

import json

from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, Call, Failure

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
        if item.get("role") == "assistant" or item.get("type") in ("function_call", "custom_tool_call"):
            yield "model", ""
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            yield "tool", json.dumps(item)
        elif item.get("role") == "user":
            yield from (("user", part.get("text", "")) for part in item["content"])


def call(reply, request):
    """Codex reads text with its shell. It edits with that too, unless it offers a tool for patches."""
    patch = f"*** Begin Patch\n*** Add File: {reply.subject}\n+{WRITTEN}\n*** End Patch\n"
    if reply.tool == "write" and any(tool.get("name") == "apply_patch" for tool in request.get("tools") or ()):
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
    if reply.tool == "read" and reply.subject.endswith(".png"):
        return {"type": "function_call", "name": "view_image", "arguments": json.dumps({"path": reply.subject})}
    commands = {"shell": reply.subject, "write": f"apply_patch <<'EOF'\n{patch}EOF", "read": f"cat {reply.subject}"}
    arguments = {"cmd": commands[reply.tool]}
    if reply.escalated:  # It asks for approval only when a command wants to leave its sandbox.
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return {"type": "function_call", "name": "exec_command", "arguments": json.dumps(arguments)}


def events(reply, request, serial):
    response = {"id": f"resp_{serial}", "model": request["model"]}
    yield "response.created", {"response": response}
    if isinstance(reply, Call):
        item = {"call_id": f"call_{serial}"} | call(reply, request)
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
