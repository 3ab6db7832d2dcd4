"""The network between a client and a loopback server: it can be slow, break or freeze."""

import contextlib
import queue
import socket
import threading
import time

from tests.support.sshd import HOST


class Relay:
    def __init__(self, port, delay=0.0):
        """`delay` is added to a round trip."""
        self._target, self._delay = port, delay
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self._lines = []
        self.moved = {"up": 0, "down": 0}
        self.faults = self.connections = 0
        self._fault = None
        _start(self._accept)

    def fail_when(self, condition, freeze=False):
        """Breaks the connections once. A frozen one ends without the client being told."""
        self._fault = condition, freeze

    def take_round_trips(self):
        """Counts the round trips of all connections since the last call."""
        lines, self._lines = self._lines, []
        return sum(line.depth["down"] for line in lines)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError), self._listener:
            while True:
                client = self._listener.accept()[0]
                try:
                    line = _Line(client, socket.create_connection((HOST, self._target)))
                except OSError:
                    client.close()
                    continue
                self._lines.append(line)
                self.connections += 1
                for way, source, sink in (("up", *line.ends), ("down", *line.ends[::-1])):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    under_way = queue.Queue(1000)
                    _start(self._take, line, way, source, under_way)
                    _start(self._give, line, way, sink, under_way)

    def _take(self, line, way, source, under_way):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                self.moved[way] += len(data)
                if (fault := self._fault) and fault[0]():
                    self._fault, self.faults = None, self.faults + 1
                    for each in self._lines:
                        each.cut(freeze=fault[1])
                depth = line.depth["down"] + 1 if way == "up" else line.depth["up"]
                under_way.put((time.monotonic() + self._delay / 2, depth, data))
        under_way.put(None)

    def _give(self, line, way, sink, under_way):
        for due, depth, data in iter(under_way.get, None):
            time.sleep(max(0, due - time.monotonic()))
            line.depth[way] = depth
            if not line.is_frozen:
                with contextlib.suppress(OSError):
                    sink.sendall(data)
        if not line.is_frozen:
            _hang_up(sink)


class _Line:
    def __init__(self, client, server):
        self.ends = client, server
        self.depth = {"up": 0, "down": 0}
        self.is_frozen = False

    def cut(self, freeze):
        self.is_frozen = freeze
        for end in self.ends[1:] if freeze else self.ends:
            _hang_up(end)

    def __del__(self):
        for end in self.ends:
            end.close()


def _hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def _start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
