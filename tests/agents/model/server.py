"""The mock's HTTP side, and its record of the turns that arrived."""

import itertools
import json
import re
import threading
import time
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
        self.finish = threading.Event()  # Set it to let every `stream-` answer end, now and later.
        self.resets = time.time() + 2 * 3600  # Until then `limit-` is refused.
        self.subjects = {}  # The command or the path that a tag stands for, if not itself.
        self.folder = ""  # What is put before the paths that it reads and writes.
        self.serials = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.finish.set()
        self.shutdown()
        self.server_close()

    def finish_streams(self):
        """Let the `stream-` answers that have begun end. Later ones go on streaming."""
        begun, self.finish = self.finish, threading.Event()
        begun.set()

    def heard(self, text):
        """A turn for each time that `text` arrived, so that a repeat within one turn shows too."""
        return [turn for turn in self.turns for _ in range(turn.text.count(text))]

    def reply(self, api, request):
        # Some CLIs also send each prompt off to get a title for it. Such a request comes without tools.
        if not api.is_turn(request):
            return ['{"title": "A mock title"}']
        history = list(api.history(request))
        start = max((at + 1 for at, (speaker, _) in enumerate(history) if speaker == "model"), default=0)
        results = [text for speaker, text in history[start:] if speaker == "tool"]
        new, earlier = said(history[start:]), said(history[:start])
        turn = script.Turn(
            api.NAME, request["model"], new, bool(results), earlier, "".join(results), json.dumps(request)
        )
        # In this order, a test that has seen the turn can be sure that `finish_streams` ends it.
        reply = script.reply(turn, said(history), self.finish, self.resets, self.subjects, self.folder)
        self.turns.append(turn)
        return reply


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
        serial = next(self.server.serials)
        # A CLI that is closed in mid-answer hangs up.
        with suppress(ConnectionError):
            if isinstance(reply, script.Limit | script.Failure):
                self.send_json(*api.refusal(reply))
            elif request.get("stream"):
                self.send_head(200, {"Content-Type": "text/event-stream"})
                for kind, fields in api.events(reply, request, serial):
                    self.wfile.write(frame(kind, fields).encode())
            else:
                self.send_json(200, {}, api.whole(reply, request, serial))

    def send_json(self, status, headers, body):
        data = json.dumps(body).encode()
        self.send_head(status, headers | {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
