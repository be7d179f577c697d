"""A loopback HTTP server that stands in for an outside service."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def serve_json(respond):
    """``respond(body, headers)`` returns a status, a JSON value and optionally headers. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, value, *headers = respond(
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers
            )
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, text in dict(*headers).items():
                    self.send_header(name, text)
                self.end_headers()
                self.wfile.write(json.dumps(value).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
