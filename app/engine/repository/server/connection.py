"""Borg's client for a server, with our ssh, typed failures, and requests sent in bulk."""

import contextlib
import fcntl
import logging
import os
import re
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import borg.logger
from borg import remote
from borg.helpers import IntegrityError, Location, msgpack
from borg.locking import LockFailed, LockTimeout
from borg.repository import Repository

from app.domain.addresses import check_server
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Server
from app.engine.repository.failures import shows_damage
from app.engine.repository.server import space
from app.jobs.tasks import RepoSpec
from app.locations import ssh, ssh_log
from app.shortages import NO_PERMISSION, NO_SPACE

SECONDS_OF_SILENCE = 600.0
"""The limit for a Borg that hangs while sshd lives. ssh's keep-alives catch all else sooner."""
_SECONDS_TO_CLOSE = 15
_LOCK_WAIT = 1
_BULK_BYTES = 256 << 10
_PIPE_BYTES = 1 << 20
_LOG_BYTES = 200_000
_MAY_TAKE_HOURS = ("commit", "check")
_CHUNK_NOT_IN_INDEX = '"message": "ID: '
"""A server's check logs this for each chunk of a damaged segment, which would bury the cause."""
_ENDED = (remote.ConnectionClosed, remote.ConnectionBrokenWithHint)

_ssh_output: deque[str] = deque(maxlen=20)
_handle_remote_line = remote.handle_remote_line


def _on_remote_line(line: str) -> None:
    """Borg's log comes as JSON. The rest is from ssh or the server's shell."""
    if not line.startswith('{"'):
        _ssh_output.append(line)
    elif not (_CHUNK_NOT_IN_INDEX in line or space.read(line)):
        _handle_remote_line(line)


def error_number(error: Any) -> int | None:
    """The server's system errors arrive as text. One from cleaning up may hide the first."""
    texts = f"{error.get_message()} {getattr(error, 'exception_full', '')}"
    found = re.search(r"\[Errno (\d+)\]", texts)
    return int(found[1]) if found else None


def is_damage_there(error: Exception) -> bool:
    if isinstance(error, remote.RemoteRepository.RPCError):
        return shows_damage(error_number(error))
    return isinstance(error, IntegrityError | Repository.ObjectNotFound)


def server_of(repo: RepoSpec) -> Server:
    assert isinstance(repo.location, Server)
    return check_server(repo.location)


class Connection(remote.RemoteRepository):  # type: ignore[misc]
    """Connected, but with no repository open until `enter` or `open_at`."""

    lacks_lock = False

    def __init__(self, repo: RepoSpec, asks_for_space: bool = False):
        self._asks_for_space = asks_for_space
        self.p: Any = None
        self.responses: dict[int, Any] = {}
        self.repo, self._server = repo, server_of(repo)
        self._queued = bytearray()
        self._is_connected = self._awaits_answer = False
        self._loss: Problem | None = None
        self._status: int | None = None
        self._closed = threading.Event()
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (closed with the connection)
        self._log_text = ""
        logging.getLogger("borg").json = False  # type: ignore[attr-defined]
        borg.logger.configured = True  # `patches.apply` has not run in a worker.
        remote.handle_remote_line = _on_remote_line
        _ssh_output.clear()
        threading.Thread(target=self._watch, daemon=True).start()
        limit = (self._server.upload_limit or 0) / 1024
        options = SimpleNamespace(upload_ratelimit=limit, upload_buffer=0)
        try:
            super().__init__(Location(self._server.url), args=options)
        except FileNotFoundError:
            raise HaypileError(Reason.SSH_MISSING) from None
        except remote.UnexpectedRPCDataFormatFromServer as error:
            raise self._error(Reason.SERVER_TALKS, str(error.args[0])) from None
        self._is_connected = True
        if ssh_log.used_another_key(self._server, self._read_log()):
            self.close()
            raise self._error(Reason.SIGN_IN_REFUSED, "It took another key than the chosen one.")
        for pipe in (self.stdin_fd, self.stdout_fd):
            with contextlib.suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def __bool__(self) -> bool:
        """Without this, Python would call `__len__`, which costs a round trip to the server."""
        return True

    @property
    def is_lost(self) -> bool:
        return self._loss is not None

    def ssh_cmd(self, location: object) -> list[str]:
        log = ["-oLogLevel=DEBUG1", "-E", self._log.name]
        return [*ssh.program(self._server, self.repo.folders), *log, *ssh.target(self._server)]

    def borg_cmd(self, args: object, testing: bool) -> list[str]:
        program = self._server.remote_borg or os.environ.get("BORG_REMOTE_PATH", "borg")
        return [program, "serve", *([space.OPTION] if self._asks_for_space else [])]

    def open(self, **_: object) -> None:
        """Does nothing. Borg's constructor calls this, and would disconnect if it met a lock."""

    def open_at(self, path: str, lock: bool = False, **options: bool) -> None:
        self.id = super().open(path=path, lock=lock, lock_wait=_LOCK_WAIT, **options)

    def enter(self, while_waiting: Callable[[], None] | None, exclusive: bool = False) -> None:
        """Opens the repository, and locks it unless there is no `while_waiting`."""
        path, append_only = self._server.path, self._server.append_only
        self.open_at(path)
        while while_waiting and self.id_str == self.repo.id:
            try:
                self.open_at(path, lock=True, exclusive=exclusive, append_only=append_only)
                break
            except LockTimeout:
                while_waiting()
            except (LockFailed, self.RPCError) as error:
                if exclusive or error_number(error) not in (*NO_PERMISSION, *NO_SPACE):
                    raise
                self.open_at(path)  # The server cannot write, so reading cannot disturb it.
                self.lacks_lock = True
                break
        if self.id_str != self.repo.id:
            raise HaypileError(Reason.DESTINATION_REPLACED, self.repo.address)

    def put(self, id: bytes, data: bytes, wait: bool = True) -> None:
        if wait or len(self._queued) + len(self.to_send) + len(data) > _BULK_BYTES:
            self.call("put", {"id": id, "data": data}, wait=wait)  # Sends the queue first.
        else:
            self.ignore_responses.add(self._queue("put", {"id": id, "data": data}))

    def async_response(self, wait: bool = True) -> Any:
        return super().async_response(wait) if wait or self.async_responses else None

    def request(self, chunk_id: bytes) -> int:
        """Queues a `get`, and returns a ticket to `collect`. Borg itself queues at most 100."""
        return self._queue("get", {"id": chunk_id})

    def send_requests(self) -> None:
        super().async_response(wait=False)

    def collect(self, chunk_id: bytes, ticket: int) -> bytes:
        if remote.RESULT in self.responses.get(ticket, ()):
            return self.responses.pop(ticket)[remote.RESULT]  # type: ignore[no-any-return]
        self.chunkid_to_msgids[chunk_id] = [ticket]
        return self.get(chunk_id)  # type: ignore[no-any-return]

    def call_many(self, cmd: str, calls: Any, **options: Any) -> Iterator[Any]:
        if self._loss:
            raise HaypileError.of(self._loss)
        if self._queued:
            self.to_send.push_back(bytes(self._queued))
            self._queued.clear()
        try:
            self._awaits_answer = cmd not in _MAY_TAKE_HOURS
            for answer in super().call_many(cmd, calls, **options):
                self._awaits_answer = False
                yield answer
                self._awaits_answer = True
        except _ENDED:
            raise HaypileError.of(self._explain_ending()) from None
        finally:
            self._awaits_answer = False

    def close(self) -> None:
        """At the end of its input, the server drops what is not committed, and unlocks."""
        if process := self.p:
            self.p = None
            try:
                last_output = process.communicate(timeout=_SECONDS_TO_CLOSE)[1]
                _ssh_output.append(last_output.decode(errors="replace"))
            except subprocess.TimeoutExpired:
                process.kill()
            self._status = process.wait()
            self._log_text = self._read_log()
        self._closed.set()
        self._log.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _queue(self, method: str, arguments: dict[str, bytes]) -> int:
        self.msgid += 1
        message = {remote.MSGID: self.msgid, remote.MSG: method, remote.ARGS: arguments}
        self._queued += msgpack.packb(message)
        return int(self.msgid)

    def _explain_ending(self) -> Problem:
        self.close()
        log, stderr = self._log_text, "".join(_ssh_output)
        if self._is_connected:
            self._loss = self._error(Reason.CONNECTION_LOST, ssh_log.details(log, stderr)).problem
        else:
            self._loss = ssh_log.failure(self._server, log, stderr, self._status)
        return self._loss

    def _error(self, reason: Reason, detail: str) -> HaypileError:
        return HaypileError(reason, self.repo.address, self._server.host, detail)

    def _read_log(self) -> str:
        return os.pread(self._log.fileno(), _LOG_BYTES, 0).decode(errors="replace")

    def _watch(self) -> None:
        moved, since = 0, time.monotonic()
        while not self._closed.wait(SECONDS_OF_SILENCE / 20):
            process = self.p
            if not (process and self._awaits_answer) or moved != self.rx_bytes + self.tx_bytes:
                moved, since = process and self.rx_bytes + self.tx_bytes, time.monotonic()
            elif time.monotonic() - since > SECONDS_OF_SILENCE:
                _ssh_output.append("Borg on the server stopped answering.\n")
                process.kill()


def connect(
    repo: RepoSpec,
    while_waiting: Callable[[], None] | None,
    exclusive: bool = False,
    asks_for_space: bool = False,
) -> Connection:
    """Connects and opens the repository. Raises if another repository is at its address."""
    connection = Connection(repo, asks_for_space)
    try:
        connection.enter(while_waiting, exclusive)
    except BaseException:
        connection.close()
        raise
    return connection
