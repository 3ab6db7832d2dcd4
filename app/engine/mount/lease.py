"""Holds the repository open only while the mount is being read, and yields it to a backup."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence

from app.domain.errors import HaypileError, Reason, ignoring
from app.engine.repository.chunks import ChunkReader, ChunkRef
from app.engine.repository.kinds import repository_for
from app.jobs.locks import RepositoryLock
from app.jobs.tasks import RepoSpec

IDLE_SECONDS = 2.0
IDLE_SECONDS_ON_A_SERVER = 10.0
SECONDS_TO_WAIT_FOR_A_BACKUP = 20.0
# The kernel repeats a failed read at once, and should not have to wait all over again.
_SECONDS_TO_STAY_FAILED = 1.0

Data = bytes | memoryview


class RepositoryLease:
    def __init__(self, repo: RepoSpec):
        self._repository = repository_for(repo)
        self.is_remote = repo.location.is_remote
        self._lock = RepositoryLock(repo.folders.lock(repo.id))
        self._changed = threading.Condition()
        self._held = contextlib.ExitStack()
        self._open: ChunkReader | None = None
        self._users = 0
        self._is_releasing = False
        self._last_used = 0.0
        self._gave_up = -_SECONDS_TO_STAY_FAILED

    def try_password(self) -> None:
        """Raises if the password is wrong. While a backup runs, the first read tests it instead."""
        with ignoring(Reason.DESTINATION_BUSY), self._changed:
            self._acquire(deadline=0)
        self.release()

    def read(self, chunk: ChunkRef) -> Data:
        with ignoring(Reason.CONNECTION_LOST):
            return self._read(chunk)
        self.release(only_if_lost=True)
        return self._read(chunk)

    def read_ahead(self, chunks: Sequence[ChunkRef]) -> Iterator[Data]:
        """Ends early at any obstacle, and never opens the repository. `read` then deals with it."""
        with contextlib.suppress(Exception), self._using(may_open=False) as reader:
            positions = deque(reader.source.expect(chunks, self._repository.locate(chunks)))
            try:
                for chunk in chunks:
                    if self._is_releasing:
                        return
                    yield reader.read(chunk, positions.popleft())
            finally:
                reader.source.drop(list(positions))

    def is_due(self) -> bool:
        """Whether it is time to release the repository."""
        seconds = IDLE_SECONDS_ON_A_SERVER if self.is_remote else IDLE_SECONDS
        is_idle = not self._users and time.monotonic() - self._last_used > seconds
        return self._open is not None and (is_idle or self._lock.is_wanted())

    def release(self, only_if_lost: bool = False) -> None:
        """Reads under way finish first, and new ones wait their turn."""
        if not self._open:
            return
        with self._changed:
            self._changed.wait_for(lambda: not self._is_releasing)
            if not self._open or (only_if_lost and not self._repository.is_connection_lost):
                return
            self._is_releasing = True
            self._changed.wait_for(lambda: not self._users)
            self._open = None
            with contextlib.suppress(Exception):  # The drive may be gone, and its lock with it.
                self._held.close()
            self._is_releasing = False
            self._changed.notify_all()

    def _read(self, chunk: ChunkRef) -> Data:
        with self._using() as reader:
            return reader.read(chunk, self._repository.locate([chunk])[0])

    @contextlib.contextmanager
    def _using(self, may_open: bool = True) -> Iterator[ChunkReader]:
        now = time.monotonic()
        with self._changed:
            self._changed.wait_for(lambda: not self._is_releasing)
            if not (self._open or may_open):
                raise HaypileError(Reason.DESTINATION_BUSY)
            may_wait = now - self._gave_up > _SECONDS_TO_STAY_FAILED
            opened = self._open or self._acquire(now + SECONDS_TO_WAIT_FOR_A_BACKUP * may_wait)
            self._users += 1
        try:
            yield opened
        finally:
            with self._changed:
                self._users -= 1
                self._last_used = time.monotonic()
                self._changed.notify_all()

    def _acquire(self, deadline: float) -> ChunkReader:
        def while_waiting() -> None:
            if time.monotonic() > deadline:
                if deadline:
                    self._gave_up = time.monotonic()
                raise HaypileError(Reason.DESTINATION_BUSY)

        with contextlib.ExitStack() as stack:
            stack.enter_context(self._lock.held(False, while_waiting))
            self._open = stack.enter_context(self._repository.open(while_waiting)).chunk_reader()
            stack.callback(self._open.source.close)
            self._last_used = time.monotonic()
            self._held = stack.pop_all()
        return self._open
