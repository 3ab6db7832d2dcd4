"""A repository on a server, reached through ssh and `borg serve`."""

import contextlib
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from borg.helpers import Error, IntegrityError, Manifest
from borg.remote import BORG_VERSION

from app.domain.errors import HaypileError, Problem, Reason, ignoring
from app.domain.location import Inspection
from app.engine.repository import patches
from app.engine.repository.base import Repository, Wait, Write
from app.engine.repository.chunks import ChunkSource
from app.engine.repository.creation import initialise
from app.engine.repository.server import set_up, space
from app.engine.repository.server.connection import (
    Connection,
    connect,
    is_damage_there,
    server_of,
)
from app.engine.repository.server.failures import problem_of_server
from app.engine.repository.server.fetcher import Fetcher
from app.locations import ssh


class ServerRepository(Repository):
    max_readers = 3  # Each has a connection of its own, and hosts allow about ten.
    _will_compact = False

    def _connect(self, wait: Wait | None, exclusive: bool, as_found: bool) -> Connection:
        if exclusive and not (as_found or self._will_compact):
            # An account may allow the exact words "borg serve" alone, as a rule of sudo's can.
            with ignoring(Reason.REMOTE_BORG_FAILED, Reason.SERVER_TALKS):
                return connect(self.spec, wait, exclusive, asks_for_space=True)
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

    def initialise(self, wait: Wait, segment_size: int | None) -> Inspection:
        patches.apply(self.spec.password)
        if segment_size:
            set_up.set_segment_size(self.spec, server_of(self.spec), segment_size)
        with connect(self.spec, wait, exclusive=True) as connection:
            initialise(connection, self.spec)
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
        return is_damage_there(error)

    def has_changed(self) -> bool:
        if not (self.borg.lacks_lock and getattr(self, "manifest", None)):
            return False
        with contextlib.suppress(Error, Connection.RPCError):
            self.borg.rollback()  # Makes the server read its index again.
            data = self.decoder.decode(Manifest.MANIFEST_ID, self.borg.get(Manifest.MANIFEST_ID))
            return bool(self.key.id_hash(data) != self.manifest.id)
        return False

    @contextlib.contextmanager
    def making_room(self) -> Iterator[bool]:
        self._will_compact = True
        try:
            yield False
        except Exception as error:
            problem = self.explain(error)
            if problem and problem.reason is Reason.DESTINATION_FULL:
                raise HaypileError.of(replace(problem, reason=Reason.SERVER_FULL)) from None
            raise

    def free_space(self) -> int | None:
        return space.free()

    def explain(self, error: Exception) -> Problem | None:
        return problem_of_server(error, self.spec.address) or super().explain(error)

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
        except (IntegrityError, Connection.RPCError) as error:
            if not (self.is_damage(error) or getattr(error, "exception_class", "") == "KeyError"):
                raise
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
