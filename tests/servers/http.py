"""JSON over HTTP for a mock."""

import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Body = dict[str, Any]


@dataclass
class Failure(Exception):
    status: int
    message: str
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)


class Http(ThreadingHTTPServer):
    request_queue_size = 64
    mock: Any

    def handle_error(self, *_: object) -> None:
        """Clients hang up on purpose in several tests."""


class Handler(BaseHTTPRequestHandler):
    server: Http

    def do_GET(self) -> None:
        self._reply(None)

    def do_POST(self) -> None:
        self._reply(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    def _reply(self, body: Body | None) -> None:
        status, extra = 200, {}
        try:
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = self.server.mock.answer(self.path, body, headers)
        except Failure as failure:
            status, extra = failure.status, failure.headers
            reply = {"error": {"message": failure.message, "code": failure.code}}
        data = json.dumps(reply).encode()
        self.send_response(status)
        extra = {"content-type": "application/json", "content-length": str(len(data)), **extra}
        for name, value in extra.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass
