"""A web server that a test scripts, and a relay that stands for a bad network. Both are on loopback."""

import json
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def _serving(server):
    server.daemon_threads, server.block_on_close, server.closing = True, False, threading.Event()
    server.port = server.server_address[1]
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@contextmanager
def api(tls=None):
    """Answers each GET with `server.answer(request)`: a body, or (status, headers, body). Keeps `requests`.

    A body is bytes, an iterator of bytes, or anything else as JSON.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.query = dict(parse_qsl(urlsplit(self.path).query))
            server.requests.append(self)
            answer = server.answer(self)
            status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                body = json.dumps(body).encode() if isinstance(body, dict | list) else body
                for chunk in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.requests, server.url = [], f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
    with _serving(server):
        yield server


@contextmanager
def relay(port):
    """Passes connections on to `port`, unless `fault` is "down", "slow" or "rubbish"."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                if not server.fault:
                    with socket.create_connection(("127.0.0.1", port)) as far:
                        self.pass_on({far: self.request, self.request: far})
                if server.fault == "rubbish":
                    self.request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n<h1>Oops</h1>")
                while server.fault == "slow" and not server.closing.wait(0.02):
                    pass

        def pass_on(self, other):
            while not server.fault and not server.closing.is_set():
                for end in select.select(list(other), [], [], 0.02)[0]:
                    if server.fault or not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.fault = None
    with _serving(server):
        yield server
