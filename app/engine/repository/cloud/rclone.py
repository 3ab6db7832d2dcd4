"""One `rclone rcd` for a task, on loopback behind a random password. It dies with the engine."""

import base64
import contextlib
import ctypes
import http.client
import json
import os
import re
import secrets
import signal
import subprocess
import threading
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Self
from urllib.parse import quote

from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud.failures import problem_of
from app.shortages import raise_if_shortage

_PR_SET_PDEATHSIG = 1
_USER = "haypile"
_SERVING = re.compile(r"Serving remote control on \[?http://127\.0\.0\.1:(\d+)")
# The user's other variables could make it skip uploads, or the check of certificates.
_FOR_CONFIGURATION = ("RCLONE_CONFIG", "RCLONE_PASSWORD_COMMAND")
# As variables, since an older rclone ignores one that it does not know, and refuses a flag.
_SETTINGS = {
    "RC_ADDR": "127.0.0.1:0",
    "RC_SERVE": "true",
    "RC_USER": _USER,
    "RC_SERVER_WRITE_TIMEOUT": "240h",
    "RC_SERVER_READ_TIMEOUT": "240h",
    "ASK_PASSWORD": "false",
    "IGNORE_TIMES": "true",
    "INPLACE": "true",
    "USE_SERVER_MODTIME": "true",
    "LOW_LEVEL_RETRIES": "3",
    "CONTIMEOUT": "15s",
    "TIMEOUT": "2m",
    "BUFFER_SIZE": "0",
    "MULTI_THREAD_STREAMS": "0",
    "FS_CACHE_EXPIRE_DURATION": "240h",
    "STATS": "0",
}


class RcloneError(Exception):
    """A request has failed, and rclone says why."""


class RcloneEndedError(RcloneError):
    """Repeating the request cannot help."""


@dataclass(frozen=True)
class Client:
    """Thread-safe, and can be sent to a worker. rclone has the time limits."""

    port: int
    password: str = field(repr=False)

    def call(self, method: str, **arguments: Any) -> Any:
        body = json.dumps(arguments).encode()
        headers = {"Content-Type": "application/json"}
        return json.loads(self._request("POST", f"/{method}", body, headers))

    def get(self, remote: str, path: str, start: int, end: int) -> bytes:
        """Exactly that range, or an error."""
        url, headers = quote(f"/[{remote}]/{path}"), {"Range": f"bytes={start}-{end - 1}"}
        if len(data := self._request("GET", url, None, headers)) != end - start:
            raise RcloneError(f"unexpected EOF after {len(data)} of {end - start} bytes")
        return data

    def _request(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        login = base64.b64encode(f"{_USER}:{self.password}".encode()).decode()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            try:
                connection.request(method, url, body, headers | {"Authorization": f"Basic {login}"})
                answer = connection.getresponse()
                data = answer.read()
            except ConnectionRefusedError:
                raise RcloneEndedError("connection lost: rclone has ended") from None
            except (OSError, http.client.HTTPException) as error:
                raise_if_shortage(error)
                raise RcloneError(f"connection broken: {error!r}") from None
        if answer.status < 300:
            return data
        with contextlib.suppress(ValueError, KeyError):
            raise RcloneError(json.loads(data)["error"])  # The rest repeats our arguments.
        raise RcloneError("connection broken: the file could not be opened")


class Rclone:
    """Start it on a thread that outlives it: the kernel ends it with that thread."""

    def __init__(self, own_configuration: bool, **settings: str):
        password = secrets.token_urlsafe(32)
        kept = _FOR_CONFIGURATION if own_configuration else ()
        environment = {
            name: value
            for name, value in os.environ.items()
            # Debian's rclone cannot reach S3 while AWS_CA_BUNDLE is set.
            if name.startswith(kept) or not name.startswith(("RCLONE_", "AWS_CA_BUNDLE"))
        }
        ours = _SETTINGS | settings | {"RC_PASS": password}
        environment |= {f"RCLONE_{name}": value for name, value in ours.items()}
        try:
            self._process = subprocess.Popen(
                ["rclone", "rcd", *([] if own_configuration else ["--config="])],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=environment,
                preexec_fn=partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL),
            )
        except (FileNotFoundError, PermissionError):
            raise HaypileError(Reason.RCLONE_MISSING) from None
        assert self._process.stderr
        self._log: deque[str] = deque(maxlen=5)
        self.client = Client(self._await_port(self._process.stderr), password)
        self._logging = threading.Thread(
            target=self._log.extend, args=[self._process.stderr], daemon=True
        )
        self._logging.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def last_words(self) -> str:
        """Its log, if it has given up by itself, as it does over a bad configuration."""
        self._logging.join(1)
        return "" if self._logging.is_alive() or self._process.wait() < 0 else "".join(self._log)

    def pause(self, paused: bool) -> None:
        self._process.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)

    def _await_port(self, log: IO[str]) -> int:
        for line in log:
            if serving := _SERVING.search(line):
                return int(serving[1])
            self._log.append(line)
        is_killed = self._process.wait() < 0
        text = "connection lost: rclone has ended" if is_killed else "".join(self._log)
        raise HaypileError.of(problem_of(text, None))
