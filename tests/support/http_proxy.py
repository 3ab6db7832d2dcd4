"""An HTTP proxy on loopback, in front of a WebDAV or an S3 server, that can delay and misbehave.

    with HttpProxy(server.port, delay=0.05) as proxy:
        place = server.place(port=proxy.port)

Host passes unchanged: S3 signs it, and WebDAV compares it with the Destination of a MOVE.
"""

import contextlib
import http.client
import socket
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.support.sshd import HOST

_BLOCK_BYTES = 1 << 20
_READING = ("GET", "HEAD", "PROPFIND", "OPTIONS")
_OF_ONE_CONNECTION = ("connection", "keep-alive", "transfer-encoding", "expect", "content-length")


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict
    size: int
    body: object = ()
    """Its blocks. They can be sent more than once only in what `Exchange.whole` returns."""

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def is_change(self):
        return self.method not in _READING

    def __str__(self):
        return f"{self.method} {unquote(self.target)}"


class Exchange:
    """One request. Unless `pass_on` or `answer` is called, the client is hung up on."""

    def __init__(self, proxy, handler, request):
        self.request, self.is_answered = request, False
        self._proxy, self._handler = proxy, handler

    def whole(self):
        """Reads the body, so that the request can be given to `HttpProxy.send` at any time."""
        self.request = replace(self.request, body=list(self.request.body))
        return self.request

    def pass_on(self, share_of_answer=1):
        """With a share below 1, the connection breaks within the body of the answer."""
        with self._proxy.sending(self.request) as answer:
            size = answer.getheader("Content-Length")
            body = iter(lambda: answer.read(_BLOCK_BYTES), b"")
            if size is None or share_of_answer < 1:
                body = [answer.read()]
                size = size or len(body[0])
            self._begin(answer.status, _passed(answer.getheaders()), size)
            for block in body:
                self._handler.wfile.write(block[: int(len(block) * share_of_answer)])
        self.is_answered = share_of_answer == 1

    def answer(self, status, body=b"", headers=()):
        """In place of the server."""
        for _ in self.request.body:
            pass
        self._begin(status, headers, len(body))
        self._handler.wfile.write(b"" if self.request.method == "HEAD" else body)
        self.is_answered = True

    def _begin(self, status, headers, size):
        self._handler.send_response_only(status)
        for name, value in (*headers, ("Content-Length", size)):
            self._handler.send_header(name, str(value))
        self._handler.end_headers()


class HttpProxy:
    """`decide` is given each `Exchange`, after `delay` seconds, on the thread of its connection.

    `after_change` is given each request that may have changed something, before the client learns
    of it. With that hook, changes reach the server one at a time.
    """

    def __init__(self, server_port, delay=0, decide=Exchange.pass_on, after_change=None):
        self.server_port, self.delay = server_port, delay
        self.decide, self.after_change = decide, after_change
        self.requests = []
        """All that have arrived, without their bodies."""
        self._changing = threading.Lock()
        self._listener = _Listener((HOST, 0), _Handler)
        self._listener.proxy, self.port = self, self._listener.server_port

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    def counts(self):
        return Counter(request.method for request in self.requests)

    def send(self, request, share_of_body=1):
        """Returns the status, and tells no client. With a share below 1, the upload breaks off."""
        with self.sending(request, share_of_body) as answer:
            return answer.status

    @contextlib.contextmanager
    def sending(self, request, share_of_body=1):
        is_watched = self.after_change and request.is_change
        if is_watched or share_of_body < 1:
            whole = b"".join(request.body)
            request = replace(request, body=[whole[: int(len(whole) * share_of_body)]])
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server_port)) as server:
            with self._changing if is_watched else contextlib.nullcontext():
                try:
                    answer = _ask(server, request, share_of_body < 1)
                finally:
                    if is_watched:
                        self.after_change(request)
            with answer:
                yield answer


def _ask(server, request, breaks_off):
    server.putrequest(request.method, request.target, skip_host=True, skip_accept_encoding=True)
    for name, value in (*request.headers.items(), ("Content-Length", request.size)):
        server.putheader(name, value)
    server.endheaders()
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):  # It has refused early.
        for block in request.body:
            server.send(block)
        if breaks_off:
            server.sock.shutdown(socket.SHUT_WR)
    return server.getresponse()


def _passed(headers):
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_CONNECTION]


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            super().handle()

    def log_message(self, *_):
        pass

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        proxy, size = self.server.proxy, int(self.headers.get("Content-Length", 0))
        body = self._blocks(size)
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = list(self._chunks())
            size = sum(map(len, body))
        request = Request(self.command, self.path, dict(_passed(self.headers.items())), size)
        proxy.requests.append(request)
        time.sleep(proxy.delay)
        proxy.decide(exchange := Exchange(proxy, self, replace(request, body=body)))
        self.close_connection |= not exchange.is_answered

    def _blocks(self, size):
        while size:
            if not (block := self.rfile.read(min(size, _BLOCK_BYTES))):
                raise ConnectionAbortedError
            size -= len(block)
            yield block

    def _chunks(self):
        while size := int(self.rfile.readline().strip() or "0", 16):
            yield from self._blocks(size)
            self.rfile.readline()
        if not self.rfile.readline():
            raise ConnectionAbortedError
