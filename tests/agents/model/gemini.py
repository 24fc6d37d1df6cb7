"""The Gemini API, streamed."""

from tests.agents.model.script import ShellCall

NAME = "gemini"
PATH = "/v1beta/models/(?P<model>.+):streamGenerateContent"


def is_turn(request):
    return bool(request.get("tools"))


def history(request):
    """Yield the conversation as (speaker, text), where the speaker is "user", "model" or "tool"."""
    for content in request["contents"]:
        for part in content["parts"]:
            if content["role"] == "model":
                yield "model", ""
            elif "functionResponse" in part:
                yield "tool", ""
            else:
                yield "user", part.get("text", "")


def events(reply, request, serial):
    def chunk(part, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}} | ending
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        return None, {"responseId": f"resp_{serial}", "candidates": [candidate], "usageMetadata": usage}

    if isinstance(reply, ShellCall):
        yield chunk({"functionCall": {"name": "run_shell_command", "args": {"command": reply.command}}})
    else:
        yield from (chunk({"text": piece}) for piece in reply)
    yield chunk({"text": ""}, finishReason="STOP")
