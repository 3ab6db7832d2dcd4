"""One decoder process, from its parent's side: starting it, and an exchange with a deadline."""

import json
import os
import socket
import subprocess
import time

from app.decoder.messages import LENGTHS, Fields, head
from app.program import own_command

_MAX_FIELDS = 1_000
_INHERITED = ("LD_LIBRARY_PATH",)


class DecoderProcess:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*own_command(), "--decoder", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                stdin=subprocess.PIPE,  # It dies when this closes.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._is_killed = False

    @property
    def is_alive(self) -> bool:
        return not self._is_killed and self._process.poll() is None

    def exchange(
        self, request: Fields, data: bytes, max_body: int, seconds: float
    ) -> tuple[Fields, bytes]:
        """Raises TimeoutError, another OSError if it died, and ValueError for a bad answer."""
        deadline = time.monotonic() + seconds
        for part in (head(request, data), data):
            self._wait_until(deadline)
            self._socket.sendall(part, socket.MSG_NOSIGNAL)
        fields_size, body_size = LENGTHS.unpack(self._receive(LENGTHS.size, deadline))
        if fields_size > _MAX_FIELDS or body_size > max_body:
            raise ValueError("The answer is too long")
        return json.loads(self._receive(fields_size, deadline)), self._receive(body_size, deadline)

    def kill(self) -> None:
        """From any thread. An exchange that is under way fails."""
        self._is_killed = True
        self._process.kill()

    def close(self) -> None:
        with self._socket, self._process:
            self.kill()

    def _receive(self, size: int, deadline: float) -> bytes:
        received = bytearray(size)
        rest = memoryview(received)
        while rest:
            self._wait_until(deadline)
            if not (count := self._socket.recv_into(rest)):
                raise ConnectionResetError
            rest = rest[count:]
        return bytes(received)

    def _wait_until(self, deadline: float) -> None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
