"""Reads an SQLite database and its logs as of one moment, without SQLite and without writing.

The database is read first, and then its log. The pair is what a power cut could have left, and so
is sound, if one of these held from before until after:

- The write-ahead log kept its header. Then it has every page that was copied into the database.
- The rollback journal kept its header. Then it undoes whatever was written to the database.
- There was neither, and the database did not change.
"""

import contextlib
import fcntl
import functools
import os
import stat
import struct
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple

from app import compat
from app.domain import units
from app.engine import syscalls
from app.engine.backup import snapshots
from app.engine.syscalls import Status

LARGEST_IN_MEMORY = 256 << 20
SECONDS_TO_TRY = 8
_SECONDS_BETWEEN_TRIES = 0.001
_TRIES_BEFORE_HOLDING_CHECKPOINTS = 3
_CLOCK_REALTIME_COARSE = 5
_READ_LOCK_0 = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 123, 1, 0)

Open = Callable[[bytes], int]
"""Opens a name in the database's folder."""


class Member(NamedTuple):
    name: bytes
    status: Status
    descriptor: int
    contents: int
    """The descriptor to read from: the file's own, or that of a copy."""


class ReadAttempt(NamedTuple):
    members: Iterable[Member]
    """Read each member to its end before taking the next."""
    is_sound: Callable[[], bool]
    """Call after reading: whether the members were consistent."""


def has_signs(open_file: Open, name: bytes, endings: Iterable[bytes]) -> bool:
    """Whether the name with one of the endings starts with an SQLite database's or log's header."""
    heads = (_head_of(open_file, name + ending) for ending in endings)
    return any(head.startswith(units.DATABASE_SIGNS) for head in heads)


def read_attempts(
    open_file: Open, folder: int, name: bytes, can_clone: bool
) -> Generator[ReadAttempt, None, None]:
    """Yields attempts until the caller has had a consistent one: direct, from a copy, locked."""
    live = functools.partial(_LiveDatabase, open_file, folder, name)
    with live() as quiet:
        if not quiet.is_busy():
            yield ReadAttempt(quiet.members(), quiet.held_still)
    with contextlib.ExitStack() as copies:
        if members := _copied(live, copies, can_clone):
            yield ReadAttempt(members, lambda: True)
    with contextlib.ExitStack() as lock:
        for _ in range(2):  # The log may restart once more under the lock.
            with live() as locked:
                locked.hold_checkpoints(lock)
                yield ReadAttempt(locked.members(), locked.held_still)


def _copied(
    live: Callable[[], "_LiveDatabase"], closing: contextlib.ExitStack, can_clone: bool
) -> list[Member]:
    """Copying is much faster than chunking and hashing, so it can fit between two commits."""
    memory: dict[bytes, snapshots.MemoryCopy] = defaultdict(lambda: snapshots.MemoryCopy(closing))
    deadline, tries = time.monotonic() + SECONDS_TO_TRY, 0
    with contextlib.ExitStack() as lock:
        while time.monotonic() < deadline:
            with live() as attempt:
                if not attempt.is_too_fresh:
                    if (tries := tries + 1) == _TRIES_BEFORE_HOLDING_CHECKPOINTS:
                        attempt.hold_checkpoints(lock)
                    copies = []
                    for member in attempt.members():
                        clone = attempt.clone(member) if can_clone else None
                        if clone is None and member.status.st_size > LARGEST_IN_MEMORY:
                            return []
                        if clone is None:
                            memory[member.name].fill(member.descriptor, member.status.st_size)
                        copies.append((member, clone))
                    if attempt.held_still():
                        closing.enter_context(attempt.opened.pop_all())
                        return [
                            m._replace(contents=c or memory[m.name].finish()) for m, c in copies
                        ]
            time.sleep(_SECONDS_BETWEEN_TRIES)
    return []


class _LiveDatabase(contextlib.AbstractContextManager["_LiveDatabase"]):
    """The real files of a database. `held_still` compares them with their state at creation."""

    def __init__(self, open_file: Open, folder: int, name: bytes):
        self.opened = contextlib.ExitStack()
        self._open, self._folder, self._name = open_file, folder, name
        tick = time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
        self._before, changed = self._state()
        self.is_too_fresh = changed is not None and tick <= changed < tick + 10**9
        """Another write in the same clock tick would not change the time."""

    def __exit__(self, *_: object) -> None:
        self.opened.close()

    def is_busy(self) -> bool:
        for ending in (b"", *units.LOGS):
            with contextlib.suppress(FileNotFoundError):
                if snapshots.is_busy(syscalls.lstat(self._name + ending, self._folder)):
                    return True
        return False

    def members(self) -> Iterator[Member]:
        for ending in (b"", *units.LOGS):
            try:
                descriptor = self._open(self._name + ending)
            except FileNotFoundError:
                if ending:
                    continue
                raise
            self.opened.callback(os.close, descriptor)
            if stat.S_ISREG((status := syscalls.fstat(descriptor)).st_mode):
                yield Member(self._name + ending, status, descriptor, descriptor)

    def held_still(self) -> bool:
        return self._state()[0] == self._before

    def clone(self, member: Member) -> int | None:
        return snapshots.clone(member.descriptor, self._folder, self.opened)

    def hold_checkpoints(self, closing: contextlib.ExitStack) -> None:
        """Blocks SQLite's checkpoints with a reader's lock. Commits go on, into the log."""
        with contextlib.suppress(OSError):
            descriptor = self._open(self._name + units.WAL_INDEX)
            closing.callback(os.close, descriptor)
            for _ in range(1000):
                with contextlib.suppress(BlockingIOError):  # A checkpoint is under way.
                    fcntl.fcntl(descriptor, compat.F_OFD_SETLK, _READ_LOCK_0)
                    return
                time.sleep(_SECONDS_BETWEEN_TRIES)

    def _state(self) -> tuple[object, int | None]:
        """What must stay the same during a read, and the ctime if that is part of it."""
        wal = _head_of(self._open, self._name + units.WAL)
        journal = _head_of(self._open, self._name + units.JOURNAL)
        status = syscalls.lstat(self._name, self._folder)
        if wal.startswith(units.WAL_STARTS):
            return (status.st_ino, wal[:32]), None
        if journal.startswith(units.JOURNAL_START):
            return (status.st_ino, journal[12:28]), None  # Without its count of pages.
        times = status.st_mtime_ns, status.st_ctime_ns
        header = _head_of(self._open, self._name)  # Has a commit counter, for coarse clocks.
        return (status.st_ino, status.st_size, times, header), status.st_ctime_ns


def _head_of(open_file: Open, name: bytes) -> bytes:
    with contextlib.suppress(OSError):
        descriptor = open_file(name)
        try:
            return os.pread(descriptor, 100, 0)
        finally:
            os.close(descriptor)
    return b""
