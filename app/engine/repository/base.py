"""What the engine can do with a Borg repository, wherever it lies."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from borg.cache import SecurityManager
from borg.constants import LIST_SCAN_LIMIT
from borg.crypto.key import PlaintextKey, RepoKeyNotFoundError
from borg.helpers import IntegrityError, Manifest
from borg.locking import LockTimeout
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Inspection, Space
from app.domain.storage import ROOM_FOR_A_COMMIT
from app.engine.repository import failures, local_key, patches
from app.engine.repository.archives import ArchiveInfo, Record, parse_record
from app.engine.repository.cache import open_cache
from app.engine.repository.chunks import (
    ChunkPosition,
    ChunkReader,
    ChunkRef,
    ChunkSource,
    Decoder,
    UnreadableError,
)
from app.engine.repository.entries import HEADER_BYTES
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.key_file import key_from_file
from app.engine.repository.lock_owners import LockOwners
from app.engine.repository.security import SecurityRecord
from app.engine.repository.segment_index import SegmentIndex
from app.jobs.tasks import RepoSpec
from app.shortages import shortage_behind

T = TypeVar("T")

Wait = Callable[[], None]
"""Called about once a second while another Borg holds the lock. It may raise to give up."""
Write = Callable[[bytes], None]

LOCK_WAIT_SECONDS = 1
_WORTH_COMPACTING = 0.1
ROOMY_ABOVE = 2 << 30


def when_unlocked(attempt: Callable[[], T], wait: Wait) -> T:
    while True:
        try:
            return attempt()
        except LockTimeout:
            wait()


class Repository(ABC):
    """An open repository. Each kind of storage is a subclass, listed in `kinds.py`.

    The defaults suit remote storage. Only the thread that opened it may use it.
    """

    borg: Any
    """An object with the interface of Borg's `Repository`, which Borg's own code uses too."""
    key: Any
    manifest: Any
    """`key` and `manifest` are set by `open`."""
    cache: Any = None
    """Borg's reference counts. Set by `open` for writing."""

    max_readers: int | None = None
    """How many workers may read from it at once."""
    can_use_stock_borg = True

    def __init__(self, spec: RepoSpec):
        self.spec = spec
        self._is_exclusive = self._only_reads_backups = False

    # What each subclass must implement.

    @abstractmethod
    def _connect(
        self, wait: Wait | None, exclusive: bool, as_found: bool
    ) -> contextlib.AbstractContextManager[Any]:
        """Yields `borg`. It must refuse a repository with another id before it writes a lock.

        If a reader's lock cannot be written, it goes on without: see `has_changed`.
        """

    @abstractmethod
    def _chunk_source(self) -> ChunkSource: ...

    @abstractmethod
    def initialise(self, wait: Wait, segment_size: int | None) -> Inspection:
        """What `borg init` does."""

    @abstractmethod
    def speed_test(self) -> contextlib.AbstractContextManager[Write | None]:
        """Yields a function that sends bytes there and leaves nothing behind, if possible."""

    # What a remote one must implement too.

    def find(self) -> Inspection:
        """The repository at a remote address, or the place for a new one. Writes nothing."""
        raise NotImplementedError

    def reserve(self) -> Inspection:
        """Makes a remote repository without a key or contents, so that its id is known."""
        raise NotImplementedError

    # What a subclass may override.

    def is_damage(self, error: Exception) -> bool:
        """Whether the error means that the chunk is bad, and not the drive or the connection."""
        return isinstance(error, IntegrityError | BorgRepository.ObjectNotFound)

    def is_gone(self) -> bool:
        """Whether the storage has vanished, as an unplugged drive does without a clear error."""
        return False

    def has_changed(self) -> bool:
        """Whether another program has written to it, which only a reader without a lock risks."""
        return False

    def explain(self, error: Exception) -> Problem | None:
        """The reason to give the user for an exception of Borg's or the system's."""
        if problem := shortage_behind(error) or failures.problem_of_borg(error, self.spec):
            return problem
        cause = failures.first_system_error(error)
        return self._explain_system_error(cause) if cause else None

    def _explain_system_error(self, error: OSError) -> Problem:
        return failures.problem_of_computer(error, self.spec.folders)

    def locate(self, chunks: Sequence[ChunkRef]) -> list[ChunkPosition]:
        """The position of each chunk, for `ChunkReader.read`."""
        return [None] * len(chunks)

    def fetch_many(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes | None]:
        return map(self.fetch, chunk_ids)

    def put_many(self, chunk_ids: list[bytes], sizes: list[int], entries: memoryview) -> None:
        """Takes sealed entries as `entries.pyx` lays them out, with their stored sizes."""
        end = 0
        for chunk_id, size in zip(chunk_ids, sizes, strict=True):
            end += HEADER_BYTES + size
            self.borg.put(chunk_id, bytes(entries[end - size : end]), wait=False)
            self.borg.async_response(wait=False)

    def replace_damaged(self, chunk_id: bytes, stored: bytes) -> bool:
        """Overwrites a damaged chunk. False if Borg cannot do that without a repair."""
        return False

    def lost_chunks(self) -> Iterable[bytes]:
        """Those that are known to be lost without a check. A backup must store them again."""
        return ()

    def load_index(self, tick: Callable[[], None]) -> SegmentIndex | None:
        """For a check or a repair. None if the storage shows neither its index nor its segments."""
        return None

    def check_stored_index(self) -> None:  # noqa: B027 (optional)
        """Called once in each round of checks, for storage whose index `load_index` may skip."""

    def can_be_written_to(self, index: SegmentIndex) -> bool:
        """Whether a transaction would keep everything that a repair may still need."""
        return True

    def repair_segments(self, suspects: Iterable[int] | None, tick: Callable[[], None]) -> bool:
        """Drops the entries that fail their checksum. False if there is no valid data."""
        return bool(self.borg.check(repair=True))

    def keep_lists_of_files(self) -> None:  # noqa: B027 (optional)
        """Lets a repair that has verified them read them from this computer, if that is cheaper."""

    def leap_after_others(self) -> None:  # noqa: B027 (optional)
        """Moves the encryption counter far ahead after another writer, where no lock is sure."""

    def report_waiting(self, report: Callable[[], None]) -> None:  # noqa: B027 (optional)
        """Has `report` called now and then while a write waits for uploads. It must not write."""

    def pause(self, paused: bool) -> None:  # noqa: B027 (optional)
        """Pauses the transfers that go on in the background."""

    def downloaded(self) -> int:
        """The bytes since connecting, where they count against a budget."""
        return 0

    def current_version(self) -> str:
        """Stored with the catalog, to tell if that is current. For remote storage, the time."""
        return str(time.time())

    def stored_size(self) -> int | None:
        """The bytes that the repository's files take, if they can be seen."""
        return None

    def free_space(self) -> int | None:
        """In bytes, if the storage has told."""
        return None

    def told_space(self) -> Space | None:
        """For storage that tells it when asked, and only then."""
        return None

    def room_to_commit(self, new_chunks: int) -> int:
        """The bytes that must be free besides a backup's own, for it to succeed."""
        return ROOM_FOR_A_COMMIT

    def has_room_to_spare(self) -> bool:
        """Whether deleting can do without `making_room`."""
        return (free := self.free_space()) is None or free > ROOMY_ABOVE

    @property
    def is_append_only(self) -> bool:
        return self.spec.location.append_only

    def backing_up(self, is_stock: bool) -> contextlib.AbstractContextManager[None]:
        """Wraps a whole backup. It is entered before the repository is opened."""
        return contextlib.nullcontext()

    def making_room(self) -> contextlib.AbstractContextManager[bool]:
        """Wraps deleting, and is entered before `open`. Yields whether space is short."""
        return contextlib.nullcontext(False)

    def break_foreign_lock(self) -> None:  # noqa: B027 (optional)
        """Removes the lock that DESTINATION_LOCKED was raised for, if it is still there."""

    def check_itself(self) -> bool:
        """Has the server, if there is one, check its own files. False if it finds damage."""
        return True

    @property
    def is_connection_lost(self) -> bool:
        return False

    def prepare_borg_command(self, wait: Wait) -> None:  # noqa: B027 (optional)
        """Makes a Borg command that runs in this process connect the way we do."""

    def borg_options(self) -> list[str]:
        """The options that Borg's command line needs to reach the repository."""
        return []

    # Opening.

    @contextlib.contextmanager
    def connect(
        self, wait: Wait | None, exclusive: bool = False, as_found: bool = False
    ) -> Iterator[Self]:
        """Connects without reading the key or the manifest. Without `wait`, it takes no lock.

        `as_found` is for callers that deal with damage themselves.
        """
        patches.apply(self.spec.password)
        self._is_exclusive = exclusive
        if exclusive:
            self.spec.folders.require_lasting()
            self.security.drop_unusable()
        with self.lock_owners().recorded(), self._connect(wait, exclusive, as_found) as self.borg:
            yield self

    @contextlib.contextmanager
    def open(self, wait: Wait, writing: bool = False) -> Iterator[Self]:
        """Connects, and loads the key and the manifest. For writing, also opens Borg's cache."""
        self._only_reads_backups = not writing
        with self.connect(wait, writing), contextlib.ExitStack() as stack:
            self._load_manifest(writing)
            if writing:
                self.require_newest()
                self._prepare_writing()
                folder = self.spec.folders.borg_cache / self.spec.id
                opening = partial(open_cache, self.borg, self.manifest, folder, LOCK_WAIT_SECONDS)
                self.cache = stack.enter_context(when_unlocked(opening, wait))
                self.lock_owners().forget_dead_processes()
            try:
                yield self
            except Exception as error:
                if isinstance(error, UnreadableError) or self.is_damage(error):
                    self._require_unchanged()
                raise

    def _load_manifest(self, writing: bool) -> None:
        spec = self.spec
        operation = Manifest.Operation.WRITE if writing else Manifest.Operation.READ
        # Unlocking is slow. But a key that encrypts must be new: it reserves its counters
        # through the connection that it was loaded from.
        known_key = None if writing else getattr(self, "key", None)
        try:
            self.manifest, key = Manifest.load(self.borg, (operation,), key=known_key)
        except RepoKeyNotFoundError:
            if writing or not (key := key_from_file(self.borg, spec.password)):
                raise
            self.manifest, key = Manifest.load(self.borg, (operation,), key=key)
        except Exception:
            self._require_unchanged()
            raise
        self.use_key(key)
        if not self.is_older_copy():
            self.security.keep_if_unknown(self.borg, self.manifest)
        if spec.has_key and not spec.local_key:
            local_key.remember(spec.folders, spec.id, spec.password, key)

    def _prepare_writing(self) -> None:  # noqa: B027 (optional)
        """Called once the key is loaded, before anything is encrypted."""

    @cached_property
    def security(self) -> SecurityRecord:
        return SecurityRecord(self.spec.folders, self.spec.id)

    def use_key(self, key: Any) -> None:
        """A writer takes only the key that this computer knows, by whichever record is left."""
        spec = self.spec
        if spec.has_key and isinstance(key, PlaintextKey):
            detail = "no longer encrypted"
            raise HaypileError(Reason.DESTINATION_REPLACED, spec.address, detail=detail)
        is_other = spec.local_key and spec.local_key != local_key.derive(key)
        if self._is_exclusive and (is_other or self.security.contradicts(key)):
            raise HaypileError(Reason.DESTINATION_REPLACED, spec.address, detail="another key")
        self.key = key

    def is_older_copy(self) -> bool:
        """Whether this computer has seen a later state of it. It can then only be read."""
        return bool(self.manifest.timestamp < self.security.last_change())

    def require_newest(self) -> None:
        if self.is_older_copy():
            raise HaypileError(Reason.DESTINATION_ROLLED_BACK, self.spec.address)

    def accept_older_copy(self, wait: Wait) -> None:
        """Makes it newer than every state that was seen, so that the lost one counts as older."""
        with self.connect(wait, exclusive=True):
            self._load_manifest(writing=True)
            if self.is_older_copy():
                self._prepare_writing()
                # Other computers may have used counters that only the lost state knew of.
                if nonces := getattr(self.key, "nonce_manager", None):
                    nonces.leap()
                self.manifest.timestamp = self.security.last_change()
                self.commit()
                SecurityManager(self.borg).save(self.manifest, self.key)

    def require_present(self) -> None:
        """Raises if it is gone or has changed. Call before treating a failure as damage."""
        if self.is_gone():
            raise HaypileError(Reason.DESTINATION_ABSENT, self.spec.address, detail="It went away")
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if self.has_changed():
            raise HaypileError(Reason.DESTINATION_CHANGED, self.spec.address)

    def lock_owners(self) -> LockOwners:
        return LockOwners(self.spec.folders.lock(self.spec.id))

    # Reading.

    def fetch(self, chunk_id: bytes) -> bytes | None:
        """The chunk as it is stored. None if it is damaged or missing."""
        try:
            stored: bytes = self.borg.get(chunk_id)
        except Exception as error:
            if not self.is_damage(error):
                raise
            self.require_present()
            return None
        return stored

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(KeyCopy.for_decrypting(self.key))

    def read(self, chunk_id: bytes) -> bytes | memoryview:
        """Raises UnreadableError."""
        return self.decoder.decode(chunk_id, self.fetch(chunk_id))

    def read_many(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes | memoryview]:
        return map(self.decoder.decode, chunk_ids, self.fetch_many(chunk_ids))

    def chunk_reader(self) -> ChunkReader:
        return ChunkReader(KeyCopy.for_decrypting(self.key), self._chunk_source())

    def chunk_ids(self) -> Iterator[bytes]:
        marker = None
        while page := self.borg.list(limit=LIST_SCAN_LIMIT, marker=marker):
            yield from page
            marker = page[-1]

    def archive_names(self) -> list[str]:
        return list(self.manifest.archives)

    def archive(self, name: str) -> ArchiveInfo:
        info: ArchiveInfo = self.manifest.archives[name]
        return info

    def archives(self) -> list[ArchiveInfo]:
        """Oldest first, by their dates."""
        return list(self.manifest.archives.list(sort_by=["ts"]))

    def require_backups(self, backup_ids: set[str]) -> None:
        """Raises if a backup is gone. Its missing chunks would otherwise look like damage."""
        if gone := backup_ids - {archive.id.hex() for archive in self.archives()}:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=min(gone)[:12])

    def record(self, info: ArchiveInfo) -> Record:
        return parse_record(self.read(info.id))

    def is_signed(self, record: bytes | memoryview) -> bool:
        try:
            self.key.unpack_and_verify_archive(bytes(record))
        except IntegrityError:
            return False
        return True

    def size_of_all_archives(self) -> int:
        """Compressed and deduplicated. The repository must be open for writing."""
        _size, _compressed, _unique, unique_compressed, *_counts = self.cache.chunks.summarize()
        return int(unique_compressed)

    # Changing. ArchiveWriter and ArchiveEditor do the rest.

    def finish_writes(self) -> None:
        while self.borg.async_response(wait=True) is not None:
            pass

    def commit(self, compacts: bool = False) -> None:
        """If it `compacts`, it does so completely."""
        if self.cache:
            self.cache.begin_txn()  # It must name the new manifest, even with the same counts.
        self.manifest.write()
        self.borg.commit(compact=compacts, threshold=0)
        if self.cache:
            self.cache.commit()

    @contextlib.contextmanager
    def holding_indexes(self) -> Iterator[None]:
        """Commits within it are final, but Borg's index and cache are written once, at its end.

        After a crash, Borg brings both up to date by itself.
        """
        self.cache.is_held = True
        try:
            with self._holding_index():
                yield
        finally:
            self.cache.is_held = False
            self.cache.write_if_committed()

    def _holding_index(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def compact(self, completely: bool) -> int:
        """Unless `completely`, rewrites only the segments of which a tenth is unused.

        Returns how many more bytes of free space it would take to finish, which is mostly 0.
        """
        # Borg compacts only as part of a commit, which must hold something.
        self.borg.put(Manifest.MANIFEST_ID, self.borg.get(Manifest.MANIFEST_ID))
        self.borg.commit(compact=True, threshold=0 if completely else _WORTH_COMPACTING)
        return 0
