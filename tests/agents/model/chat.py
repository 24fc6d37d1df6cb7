"""The OpenAI Chat Completions API."""

import json

from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, Call, Failure

NAME = "chat"
PATH = "/v1/chat/completions"
# Each CLI has its own names for the tools, and for the argument that holds the command or the path.
TOOLS = {
    "shell": ("bash", "execute", "run_shell_command"),
    "write": ("write", "write_text_file", "create", "write_file"),
    "read": ("read", "read_text_file", "view", "read_file"),
}
SUBJECTS = ("command", "filePath", "file_path", "path")
USAGE = {
    "prompt_tokens": FRESH + CACHED,
    "prompt_tokens_details": {"cached_tokens": CACHED},
    "completion_tokens": OUTPUT,
    "total_tokens": FRESH + CACHED + OUTPUT,
}


def is_turn(request):
    # Without a shell fast-agent has no tools, so OpenCode's request for a title is known by its words.
    return not any(text.startswith("Generate a title") for _, text in history(request))


def history(request):
    """Yield the conversation as (speaker, text), where the speaker is "user", "model" or "tool"."""
    for message in request["messages"]:
        if message["role"] == "assistant":
            yield "model", ""
        elif message["role"] == "tool":
            yield "tool", json.dumps(message)
        elif message["role"] == "user":
            content = message["content"]
            parts = [{"text": content}] if isinstance(content, str) else content
            yield from (("user", part.get("text", "")) for part in parts)


def call(reply, request):
    offered = {tool["function"]["name"]: tool["function"] for tool in request.get("tools") or ()}
    name = next((name for name in TOOLS[reply.tool] if name in offered), TOOLS[reply.tool][0])
    withheld = ["command"] if reply.tool == "shell" else ["path", "content"]
    keys = offered[name]["parameters"]["required"] if name in offered else withheld
    return {"name": name, "arguments": json.dumps({key: reply.subject if key in SUBJECTS else WRITTEN for key in keys})}


def events(reply, request, serial):
    def chunk(delta, finish=None, **fields):
        head = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
        return None, head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | fields

    yield chunk({"role": "assistant"})
    if isinstance(reply, Call):
        function = call(reply, request)
        yield chunk({"tool_calls": [{"index": 0, "id": f"call_{serial}", "type": "function", "function": function}]})
        finish = "tool_calls"
    else:
        yield from (chunk({"content": piece}) for piece in reply)
        finish = "stop"
    yield chunk({}, finish, usage=USAGE)
    yield None, "[DONE]"


def whole(reply, request, serial):
    *chunks, last, _ = (fields for _, fields in events(reply, request, serial))
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    message = deltas[0] | deltas[-1] | {"content": "".join(delta.get("content", "") for delta in deltas)}
    choice = {"index": 0, "message": message, "finish_reason": last["choices"][0]["finish_reason"]}
    return last | {"object": "chat.completion", "choices": [choice]}


def refusal(reply):
    """The status, the headers and the body."""
    if isinstance(reply, Failure):
        return 400, {}, {"error": {"type": "invalid_request_error", "message": reply.message}}
    error = {"type": "rate_limit_error", "code": "rate_limit_exceeded", "message": "Usage limit reached."}
    return 429, {"retry-after": reply.wait}, {"error": error}
