"""The Gemini API."""

import json

from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, Call, Failure

NAME = "gemini"
PATH = "/v1beta/models/(?P<model>.+):(?:(?P<stream>streamG)|g)enerateContent"
USAGE = {
    "promptTokenCount": FRESH + CACHED,
    "cachedContentTokenCount": CACHED,
    "candidatesTokenCount": OUTPUT,
    "totalTokenCount": FRESH + CACHED + OUTPUT,
}


def is_turn(request):
    return bool(request.get("tools"))


def history(request):
    """Yield the conversation as (speaker, text), where the speaker is "user", "model" or "tool"."""
    for content in request["contents"]:
        for part in content["parts"]:
            if content["role"] == "model":
                yield "model", ""
            elif "functionResponse" in part:
                yield "tool", json.dumps(part)
            else:
                yield "user", part.get("text", "")


def call(reply):
    name, arguments = {
        "shell": ("run_shell_command", {"command": reply.subject}),
        "write": ("write_file", {"file_path": reply.subject, "content": WRITTEN}),
        "read": ("read_file", {"file_path": reply.subject}),
    }[reply.tool]
    return {"name": name, "args": arguments}


def events(reply, request, serial):
    def chunk(part, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}} | ending
        return None, {"responseId": f"resp_{serial}", "candidates": [candidate], "usageMetadata": USAGE}

    if isinstance(reply, Call):
        yield chunk({"functionCall": call(reply)})
    else:
        yield from (chunk({"text": piece}) for piece in reply)
    yield chunk({"text": ""}, finishReason="STOP")


def whole(reply, request, serial):
    first, *_, last = (fields for _, fields in events(pieces_joined(reply), request, serial))
    return last | {"candidates": [first["candidates"][0] | {"finishReason": "STOP"}]}


def pieces_joined(reply):
    return reply if isinstance(reply, Call) else ["".join(reply)]


def refusal(reply):
    """The status, the headers and the body."""
    if isinstance(reply, Failure):
        return 400, {}, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": reply.message}}
    kind = "type.googleapis.com/google.rpc."
    details = [
        {"@type": f"{kind}QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
        {"@type": f"{kind}RetryInfo", "retryDelay": f"{reply.wait}s"},
    ]
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Usage limit reached.", "details": details}
    return 429, {}, {"error": error}
