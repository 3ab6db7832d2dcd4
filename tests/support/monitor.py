"""A Healthchecks-style monitor on loopback, over HTTP or HTTPS."""

import io
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

CHECK = "5e1f7a3c-90d2-4b68-a7c4-1f0b6d2e8c35"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Monitor(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.address = f"{self.origin}/ping/{CHECK}"
        self.requests = []
        self.answer = lambda request: (200, b"OK", {})
        self.responsive = threading.Event()
        """While it is cleared, requests are recorded and then hang."""
        self.responsive.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.responsive.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is expected."""

    def answer_with(self, status, body=b"", **headers):
        self.answer = lambda request: (status, body, headers)

    @property
    def signals(self):
        return [each.path.rpartition(CHECK)[2].lstrip("/") or "success" for each in self.requests]

    def take(self):
        """The signals since the last call."""
        signals, self.requests = self.signals, []
        return signals


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, url.path, parse_qs(url.query), dict(self.headers), body)
        self.server.requests.append(request)
        self.server.responsive.wait()
        status, text, headers = self.server.answer(request)
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def piped(text):
    """A standard input that holds the text."""
    return io.TextIOWrapper(io.BytesIO(text.encode()))
