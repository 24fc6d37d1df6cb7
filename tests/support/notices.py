"""Stand-ins for what notices and services reach: programs on a scratch PATH, and a loopback web server."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple


class StandIn:
    """A program that records how it was run, and then runs the Python in `then`."""

    def __init__(self, folder: Path, name: str, then: str = "") -> None:
        self._log = folder / f"{name}.calls"
        self._log.write_text("")
        (folder / name).write_text(
            f"#!{sys.executable} -I\nimport json, os, signal, sys\n"
            f"with open({str(self._log)!r}, 'a') as log:\n"
            "    print(json.dumps({'args': sys.argv[1:], 'env': dict(os.environ), 'pid': os.getpid()}), file=log)\n"
            f"{then}\n"
        )
        (folder / name).chmod(0o755)

    @property
    def calls(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]


class Request(NamedTuple):
    path: str
    body: str


class Server(ThreadingHTTPServer):
    """It answers with `status`, or never if that is None."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.status: int | None = 200
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        self.server.requests.append(Request(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.server.status is None:
            self.server.closing.wait()
            return
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
