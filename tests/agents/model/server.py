"""The mock's HTTP side, and its record of the turns that arrived."""

import itertools
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.agents.model import chat, gemini, messages, responses, script

APIS = (chat, gemini, messages, responses)


class Model(ThreadingHTTPServer):
    """Use it as a context manager: it serves on a free port until the block is left."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = []
        self.finish = threading.Event()  # Set it to let every `stream-` answer end.
        self.serials = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.finish.set()
        self.shutdown()
        self.server_close()

    def heard(self, text):
        """A turn for each time that `text` arrived, so that a repeat within one turn shows too."""
        return [turn for turn in self.turns for _ in range(turn.text.count(text))]

    def reply(self, api, request):
        # Some CLIs also send each prompt off to get a title for it. Such a request comes without tools.
        if not api.is_turn(request):
            return ['{"title": "A mock title"}']
        history = list(api.history(request))
        start = max((at + 1 for at, (speaker, _) in enumerate(history) if speaker == "model"), default=0)
        after_tool = any(speaker == "tool" for speaker, _ in history[start:])
        turn = script.Turn(api.NAME, request["model"], said(history[start:]), after_tool)
        self.turns.append(turn)
        return script.reply(turn, said(history), self.finish)


def said(history):
    return "\n".join(text for speaker, text in history if speaker == "user")


def frame(kind, fields):
    """A server-sent event. Some APIs name no kind, and one ends with a bare word."""
    if kind:
        return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"
    return f"data: {fields if isinstance(fields, str) else json.dumps(fields)}\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for api in APIS:
            if path := re.fullmatch(api.PATH, urlsplit(self.path).path):
                break
        else:
            self.send_error(404)
            return
        request = json.loads(body) | path.groupdict()
        reply = self.server.reply(api, request)
        # A CLI that is closed in mid-answer hangs up.
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for kind, fields in api.events(reply, request, next(self.server.serials)):
                self.wfile.write(frame(kind, fields).encode())
