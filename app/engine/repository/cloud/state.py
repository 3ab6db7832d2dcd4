"""Finds a cloud repository's last commit, and builds its index and hints in memory.

It starts from this computer's copy, else from the remote index, and replays the later segments.
"""

import contextlib
import io
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from borg.crypto.file_integrity import IntegrityCheckedFile
from borg.hashindex import NSIndex
from borg.helpers import Error, IntegrityError, msgpack
from borg.repository import TAG_COMMIT, FreeSpace, LoggedIO

from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud import gaps
from app.engine.repository.cloud.entries import surviving
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.local_copy import Known, LocalCopy
from app.engine.repository.cloud.ranges import RangeReader
from app.engine.repository.cloud.storage import ChangedFileError, Storage
from app.shortages import raise_if_shortage

log = logging.getLogger(__name__)

_DAMAGE = (Error, OSError, ValueError, KeyError, AttributeError, TypeError, msgpack.UnpackException)


@dataclass
class StateLoader:
    """Sets the index and the hints of `borg`, which is Borg's repository."""

    _borg: Any
    _storage: Storage
    _reader: RangeReader
    _local: LocalCopy
    _listing: Listing
    damaged: set[int] = field(default_factory=set)
    """Segments that were replayed only in part."""
    is_unchanged: bool = False
    """Whether nobody has committed since this computer's copy was saved."""

    def load(self, from_log: bool = False) -> Known:
        """With `from_log`, it trusts no index."""
        segments, remote = self._listing.segments, self._listing.index
        known = before = self._local.known()
        has_commit = (
            known.commit in segments and segments[known.commit] == known.sizes[known.commit]
        )
        has_commit &= known.commit not in gaps.void_segments(self._listing)
        is_usable = has_commit and (remote or 0) <= known.commit and not from_log
        if not (is_usable and self._read(known.commit, self._open_local)):
            known = Known(highest=before.highest)
            self._local.forget_chunks()  # They may have been erased.
            if remote is not None and not from_log and self._read(remote, self._open_remote):
                known.commit = known.index = remote
            else:
                self._start_empty()
        self._borg.io.known = known
        indexed = known.commit
        self._replay(known, max(indexed, -1 if remote is None else remote))
        self.is_unchanged = known is before and known.commit == indexed
        if not self.is_unchanged:
            known.counter = None
        known.sizes = {n: known.sizes.get(n) or segments.get(n, 0) for n in self._borg.segments}
        known.highest = max(known.highest, known.commit, *segments, -1)
        return known

    def is_sound(self, commit: int) -> bool:
        """Downloads a remote index and its hints, and compares their checksums."""
        with self._unless_damaged(f"index.{commit}"):
            sums = msgpack.unpack(self._open_remote(f"integrity.{commit}"))
            with _checked(self._open_remote, f"hints.{commit}", sums[b"hints"]) as file:
                file.read()
            with _checked(self._open_remote, f"index.{commit}", sums[b"index"]) as file:
                NSIndex.read(file)
            return True
        return False

    def _replay(self, known: Known, at_least: int) -> None:
        void = gaps.void_segments(self._listing)
        later = [n for n in self._listing.segments if n > known.commit and n not in void]
        commits = (n for n in reversed(later) if n <= at_least or self._ends_in_commit(n))
        known.commit = max(next(commits, -1), at_least)
        committed = [segment for segment in later if segment <= known.commit]
        self._borg.io.expect(committed)
        for segment in committed:
            self._borg._update_index(segment, self._entries(segment))
        if known.commit >= 0:
            self._borg.segments.setdefault(known.commit, 0)

    def _entries(self, segment: int) -> list[Any]:
        try:
            return list(self._borg.io.iter_objects(segment))
        except IntegrityError:
            data = self._reader.download(segment, 0, self._reader.sizes[segment])
        entries = list(surviving(data))
        if sum(entry[3] for entry in entries) + 8 != len(data):
            log.warning("Segment %d is damaged", segment)
            self.damaged.add(segment)
        return entries

    def _ends_in_commit(self, segment: int) -> bool:
        """Only a read of verified length can tell: a broken download looks like no commit."""
        size = self._reader.sizes[segment]
        if (
            self._reader.download(segment, max(size - len(LoggedIO.COMMIT), 0), size)
            != LoggedIO.COMMIT
        ):
            return False
        # In unencrypted backups, the last file's content may end in these bytes.
        return bool(self._borg.load_key()) or self._entries(segment)[-1][0] == TAG_COMMIT

    def _start_empty(self) -> None:
        borg = self._borg
        borg.index, borg.segments, borg.compact, borg.shadow_index = NSIndex(), {}, FreeSpace(), {}
        borg.storage_quota_use = 0

    def _read(self, commit: int, opener: Any) -> bool:
        self._start_empty()
        borg = self._borg
        with self._unless_damaged(f"index.{commit}"):
            with opener(f"integrity.{commit}") as file:
                sums = msgpack.unpack(file)
            with _checked(opener, f"index.{commit}", sums[b"index"]) as file:
                index = NSIndex.read(file)
            borg.index = index
            with self._unless_damaged(f"hints.{commit}"):
                with _checked(opener, f"hints.{commit}", sums[b"hints"]) as file:
                    hints = msgpack.unpack(file)
                borg.segments, borg.compact = hints[b"segments"], FreeSpace(hints[b"compact"])
                borg.shadow_index = hints.get(b"shadow_index", {})
                borg.storage_quota_use = hints.get(b"storage_quota_use", 0)
                return True
            if opener == self._open_remote:
                self._make_up_hints(commit)
                return True
        return False

    def _make_up_hints(self, commit: int) -> None:
        """Saves downloading everything. Any segment may then hold something that was deleted."""
        borg, present = self._borg, (n for n in self._listing.segments if n <= commit)
        in_use = Counter(position[0] for _, position in borg.index.iteritems())
        borg.segments = dict.fromkeys(present, 0) | dict(in_use)
        borg.compact = FreeSpace(dict.fromkeys(borg.segments, 1))

    @contextlib.contextmanager
    def _unless_damaged(self, name: str) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise_if_shortage(error)
            log.info("%s cannot be used: %r", name, error)

    def _open_local(self, name: str) -> IO[bytes]:
        return (self._local.folder / name).open("rb")

    def _open_remote(self, name: str) -> IO[bytes]:
        """In memory, since a restore must work when this computer's disk is full."""
        file = io.BytesIO()
        try:
            file.writelines(self._storage.pieces(name, self._listing.files[name].size))
        except ChangedFileError:
            raise HaypileError(Reason.DESTINATION_CHANGED, self._storage.cloud.address) from None
        file.seek(0)
        return file


def _checked(opener: Any, name: str, checksums: bytes) -> Any:
    return IntegrityCheckedFile(
        name, False, override_fd=opener(name), integrity_data=checksums.decode()
    )
