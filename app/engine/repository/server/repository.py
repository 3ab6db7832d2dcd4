"""A repository on a server, reached through ssh and `borg serve`."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from borg.helpers import IntegrityError
from borg.remote import BORG_VERSION

from app.domain.errors import Problem, Reason
from app.domain.location import Inspection
from app.engine.repository import failures, patches
from app.engine.repository.base import Repository, Wait, Write
from app.engine.repository.chunks import ChunkSource
from app.engine.repository.server import set_up
from app.engine.repository.server.connection import Connection, connect, server_of
from app.engine.repository.server.fetcher import Fetcher
from app.locations import ssh

_ON_A_SERVER = {
    "DoesNotExist": Reason.SERVER_LACKS_BACKUPS,
    "InvalidRepository": Reason.SERVER_LACKS_BACKUPS,
    "PathNotAllowed": Reason.SERVER_PATH_REFUSED,
    "RPCServerOutdated": Reason.SERVER_FAILING,
    "UnexpectedRPCDataFormatFromServer": Reason.SERVER_TALKS,
}


class ServerRepository(Repository):
    max_readers = 3  # Each has a connection of its own, and hosts allow about ten.

    def _connect(self, wait: Wait | None, exclusive: bool, as_found: bool) -> Connection:
        return connect(self.spec, wait, exclusive)

    def _chunk_source(self) -> ChunkSource:
        return Fetcher(self.spec, self.borg)

    def find(self) -> Inspection:
        patches.apply(self.spec.password)
        with Connection(self.spec) as connection:
            return set_up.find(connection, server_of(self.spec))

    def reserve(self) -> Inspection:
        patches.apply(self.spec.password)
        with Connection(self.spec) as connection:
            return set_up.reserve(connection, server_of(self.spec))

    def initialise(self, wait: Wait) -> Inspection:
        patches.apply(self.spec.password)
        with connect(self.spec, wait, exclusive=True) as connection:
            set_up.initialise(connection, self.spec)
        return Inspection(self.spec.location, self.spec.id, self.spec.has_key)

    @contextlib.contextmanager
    def speed_test(self) -> Iterator[Write]:
        """Pads Borg's `negotiate` call, which the server discards. So only the line is measured."""

        def write(data: bytes) -> None:
            greeting = {b"client_version": BORG_VERSION, b"padding": data}
            connection.call("negotiate", {"client_data": greeting})

        with Connection(self.spec) as connection:
            yield write

    def is_damage(self, error: Exception) -> bool:
        if isinstance(error, Connection.RPCError):
            return error.exception_class in ("FileNotFoundError", "OSError")
        return super().is_damage(error)

    def explain(self, error: Exception) -> Problem | None:
        """The server's system errors arrive as text."""
        kind, address = type(error).__name__, self.spec.address
        if reason := _ON_A_SERVER.get(kind):
            return Problem(reason, address, detail=str(error))
        if kind not in ("RPCError", "LockFailed"):
            return super().explain(error)
        text: str = error.get_message()  # type: ignore[attr-defined]
        number = re.search(r"\[Errno (\d+)\]", text)
        code = int(number[1]) if number else None
        reason = failures.BY_BORG_NAME.get(getattr(error, "exception_class", ""))
        if code in failures.NO_SPACE:
            reason = Reason.DESTINATION_FULL
        elif code in failures.NO_PERMISSION:
            reason = Reason.DESTINATION_UNWRITABLE
        return Problem(reason or Reason.SERVER_FAILING, address, detail=text)

    def fetch_many(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes | None]:
        done = 0
        try:
            for stored in self.borg.get_many(list(chunk_ids)):
                done += 1
                yield stored
        except Exception as error:
            if not self.is_damage(error):
                raise
            # Borg gives up at the first bad chunk, so the rest are fetched one at a time.
            yield from map(self.fetch, chunk_ids[done:])
            self.borg.responses.clear()

    def replace_damaged(self, chunk_id: bytes, stored: bytes) -> bool:
        try:
            self.borg.put(chunk_id, stored)
        except (IntegrityError, Connection.RPCError):
            return False
        return True

    def check_itself(self) -> bool:
        return bool(self.borg.check(repair=False))

    @property
    def is_connection_lost(self) -> bool:
        return bool(self.borg.is_lost)

    def prepare_borg_command(self, wait: Wait) -> None:
        from borg import archiver  # Slow to import, and seldom needed.

        def ours(_: Any, exclusive: bool, **__: Any) -> Connection:
            return connect(self.spec, wait, exclusive)

        archiver.RemoteRepository = ours

    def borg_options(self) -> list[str]:
        server = server_of(self.spec)
        options = [f"--rsh={shlex.join(ssh.program(server, self.spec.folders))}"]
        if server.remote_borg:
            options.append(f"--remote-path={server.remote_borg}")
        if server.upload_limit:
            options.append(f"--upload-ratelimit={max(1, server.upload_limit // 1024)}")
        return options
