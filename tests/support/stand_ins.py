"""Stand-ins, on loopback, for outside services: model, chat and images servers, and the model hub."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None


@dataclass
class Service:
    url: str = ""
    requests: list = field(default_factory=list)


class Server(ThreadingHTTPServer):
    # With the usual 5, a sixth client that connects at the same moment waits a second.
    request_queue_size = 128


@contextmanager
def serving(answer):
    """`answer(request)` gives a body (JSON data or bytes), or (status, body), or (status, body, headers)."""
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(sent or "null"))
            service.requests.append(request)
            reply = answer(request)
            status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if isinstance(body, bytes) else "application/json")
            self.send_header("Content-Length", str(len(content)))
            for name, value in (headers[0] if headers else {}).items():
                self.send_header(name, value)
            # A client that timed out has hung up.
            with suppress(ConnectionError):
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content)

        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()


def chat_reply(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}
