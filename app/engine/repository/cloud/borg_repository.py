"""A cloud repository as Borg's own code sees it. Borg keeps the index and the hints as ever."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from borg.helpers import Manifest, parse_file_size
from borg.repository import LoggedIO
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud import gaps
from app.engine.repository.cloud.config_file import Config, write_config
from app.engine.repository.cloud.entries import EntryStarts, stored_chunk, wanted_at
from app.engine.repository.cloud.lease import Lease
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.local_copy import Known, LocalCopy
from app.engine.repository.cloud.ranges import RangeReader, Wanted
from app.engine.repository.cloud.segment_log import SegmentLog
from app.engine.repository.cloud.state import StateLoader
from app.engine.repository.cloud.storage import ChangedFileError, Storage
from app.engine.repository.entries import HEADER_BYTES

# An index is uploaded once replaying the segments after the last one would cost about as much.
_REPLAYED_BYTES, _REPLAYED_SEGMENTS = 16 << 20, 48
_ENTRIES_FOR_A_DOWNLOAD = 10_000
"""Going through so many of the index takes about as long as one download of a guessed length."""


class CloudBorg(BorgRepository):  # type: ignore[misc]
    """It has no rollback: a transaction that fails ends the session."""

    segments: dict[int, int]
    index: Any
    _active_txn: bool

    def __init__(
        self, storage: Storage, listing: Listing, config: Config, local: LocalCopy, as_found: bool
    ):
        super().__init__(str(local.folder), lock=False)
        self._location = SimpleNamespace(canonical_path=lambda: storage.cloud.url)
        self.storage, self.listing, self.config, self.local = storage, listing, config, local
        self.id, self._as_found = bytes.fromhex(config.id), as_found
        per_folder = config.getint("repository", "segments_per_dir")
        limit = parse_file_size(config.get("repository", "max_segment_size"))
        self.append_only = config.get("repository", "append_only", fallback="0") == "1"
        self.reader = RangeReader(storage, per_folder, dict(listing.segments), listing.index)
        self.io = SegmentLog(local.folder, limit, per_folder, storage, self.reader)
        self.io.length_of, self.io.before_commit = self._length_of, self._clear_gap
        self.lease: Lease | None = None
        self.stored_sizes: dict[bytes, int] = {}
        """Of chunks that are about to be deleted."""
        self.keeps_chunks = not as_found
        """Whether what is read and written goes into the local copy. A check must see the real."""
        self.damaged: set[int] = set()
        self.is_index_due = False
        self._until_next_index = [*listing.index_files, *listing.starting_with(gaps.GAP)]
        self._gap = range(0)
        self._expected: dict[bytes, Wanted] = {}
        self._starts: EntryStarts | None = None
        self._loaded: Any = None
        self._is_unchanged = self._has_begun = False
        self._is_holding = self._is_save_due = False

    def close(self) -> None:
        self.io.close()
        self.reader.close()
        self.local.trim()

    # The state.

    def hold(self, lease: Lease) -> None:
        self.lease = self.io.lease = lease

    def load(self, from_log: bool = False) -> None:
        if self._loaded is not None and not from_log:
            return
        loader = StateLoader(self, self.storage, self.reader, self.local, self.listing)
        loader.load(from_log)
        self._loaded, self.damaged, self._is_unchanged = (
            self.index,
            loader.damaged,
            loader.is_unchanged,
        )
        if self._follows_interruption():  # This computer's copy may be older than that run.
            self.known.counter = None

    def _follows_interruption(self) -> bool:
        listing = self.listing
        has_tail = any(segment > self.known.commit for segment in listing.segments)
        is_told = bool(self.lease and self.lease.follows_crash) or listing.starting_with(gaps.GAP)
        return bool(has_tail or is_told or listing.leftovers)

    @property
    def known(self) -> Known:
        self.load()
        return self.io.known

    @property
    def is_worth_saving(self) -> bool:
        is_new = self._loaded is not None and not self._is_unchanged
        return is_new and not self.damaged and self.known.commit >= 0

    def save(self) -> None:
        """Writes the index and the hints into the local copy."""
        self.write_index()
        self.index = self._loaded
        self.local.keep_known(self.known)
        self._is_save_due = False

    @contextlib.contextmanager
    def holding_index(self) -> Iterator[None]:
        """Saves the local copy once, at its end. After a failure, the next run replays the rest."""
        self._is_holding = True
        try:
            yield
        finally:
            self._is_holding = False
        if self._is_save_due and (self.io.segment, self.io.offset) == (self.known.commit + 1, 0):
            self.save()

    def lost_segments(self) -> set[int]:
        """Those that the listing shows to be missing or cut short."""
        sizes = self.known.sizes
        return {n for n in self.segments if not 0 < sizes.get(n, 0) <= self.reader.sizes.get(n, 0)}

    def get_transaction_id(self) -> int:
        return self.known.commit

    def get_index_transaction_id(self) -> int | None:
        """Compaction asks, and keeps every deletion that the remote index does not know of."""
        return self.known.index

    def open_index(self, transaction_id: object, auto_recover: bool = True) -> Any:
        self.load()
        return self._loaded

    def rollback(self) -> None:
        pass

    # Reading.

    def get(self, id: bytes) -> bytes:
        self.load()
        if (position := self.index.get(id)) is None:
            raise self.ObjectNotFound(id, self.storage.cloud.url)
        wanted, name = self._expected.pop(id, None), _cached_name(id, position)
        if wanted:
            stored = stored_chunk(self.reader, id, wanted)
        elif self.keeps_chunks and (cached := self.local.chunk(name)):
            return cached
        else:
            stored = self.io.chunk(position[0], position[1], id)
        if self.keeps_chunks:
            self.local.keep_chunk(name, stored)
        return stored

    def get_many(self, ids: Sequence[bytes], is_preloaded: bool = False) -> Iterator[bytes]:
        with self.expecting(ids := list(ids)):
            yield from map(self.get, ids)

    @contextlib.contextmanager
    def expecting(self, ids: Sequence[bytes]) -> Iterator[None]:
        """Has them downloaded together."""
        commit, wanted = self.known.commit, {}
        for chunk_id in ids:
            at = self.index.get(chunk_id)
            if at and at[0] <= commit and chunk_id not in self._expected:
                is_cached = self.keeps_chunks and self.local.has_chunk(_cached_name(chunk_id, at))
                if not is_cached:
                    wanted[chunk_id] = wanted_at(at)
        self._shorten(list(wanted.values()))
        self._expected |= wanted
        self.reader.expect(wanted.values())
        try:
            yield
        finally:
            for chunk_id, each in wanted.items():
                self._expected.pop(chunk_id, None)
                self.reader.drop(each)

    def _shorten(self, wanted: list[Wanted]) -> None:
        if not self._starts and (len(wanted) - 1) * _ENTRIES_FOR_A_DOWNLOAD > len(self.index):
            self._starts = EntryStarts(self.index)
        if self._starts:
            for each in wanted:
                self._starts.shorten(each)

    # Writing.

    def put(self, id: bytes, data: bytes, wait: bool = True) -> None:
        super().put(id, data)
        if self.keeps_chunks:
            self.local.keep_chunk(_cached_name(id, self.index[id]), data)

    def _delete(self, id: bytes, segment: int, offset: int) -> None:
        self._is_save_due = False  # Borg has changed the index, and the write may fail.
        name = _cached_name(id, (segment, offset))
        if id == Manifest.MANIFEST_ID and (stored := self.local.chunk(name)):
            self.stored_sizes[id] = len(stored)
        self.local.forget_chunk(name)
        super()._delete(id, segment, offset)

    def _length_of(self, segment: int, chunk_id: bytes) -> int:
        """It only says what compacting would free, so where it is unknown, an average will do."""
        if stored_size := self.stored_sizes.pop(chunk_id, 0):
            return HEADER_BYTES + stored_size
        unfreed = self.io.segment_size(segment) - self.compact.get(segment, 0)
        return max(HEADER_BYTES, int(unfreed) // (max(self.segments.get(segment, 0), 0) + 1))

    def prepare_txn(self, transaction_id: object = None, do_cleanup: bool = True) -> None:
        """The first time, it clears away what an interrupted writer has left."""
        assert self.lease
        known, self._active_txn = self.known, True
        if self._has_begun:
            return
        if self.damaged and not self._as_found:
            detail = f"segment {min(self.damaged)}"
            raise HaypileError(Reason.REPOSITORY_DAMAGED, self.storage.cloud.address, detail=detail)
        self._has_begun = True
        if self._follows_interruption():
            self.remove_uncommitted(self.listing)
        if self.config.needs_upload:
            write_config(self.storage, self.config, self.local)
        if strays := self.listing.segments.keys() - self.segments.keys():
            in_use = {position[0] for _, position in self.index.iteritems()}
            self.io.doomed |= {each for each in strays - in_use if each < known.commit}
        self.io.segment = max(known.highest + 1, self._gap.stop)
        self.is_index_due |= not self._is_unchanged

    def remove_uncommitted(self, listing: Listing) -> None:
        """Leaves a gap in its place, so that none of its numbers is used again."""
        self._gap = gaps.next_gap(listing, self.known.commit, self.known.highest)
        self.is_index_due = True
        for name in listing.leftovers:  # First, so that none of them can still become a segment.
            self.storage.delete(name)
        try:
            self.storage.write(name := gaps.name_of(self._gap), b"")
        except HaypileError as error:
            if error.reason is not Reason.DESTINATION_FULL:
                raise
            self._clear_gap()
            self.storage.write(name, b"")
        self._until_next_index.append(name)
        self._clear_gap()

    def _clear_gap(self) -> None:
        """From the top, in case that is a commit which has only just arrived."""
        if self.known.commit < self._gap.stop and self._gap:
            for segment in reversed(self.storage.everything().segments):
                if segment in self._gap:
                    self.storage.delete(self.reader.name_of(segment))

    @property
    def lease_held(self) -> Lease:
        assert self.lease
        return self.lease

    def commit(self, **_: object) -> None:
        """Returns once the commit is confirmed. It never compacts: see `compaction.py`."""
        self.prepare_txn()
        segment = self.io.write_commit()
        self.segments.setdefault(segment, 0)
        self.compact[segment] += LoggedIO.header_fmt.size
        self.publish()

    def publish(self) -> None:
        """Follows each commit: saves the index, uploads it if it is due, and deletes segments."""
        known, doomed = self.known, sorted(self.io.doomed)
        known.sizes = {segment: known.sizes.get(segment, 0) for segment in self.segments}
        unordered = known.without_deletions & self.io.doomed
        known.without_deletions &= self.segments.keys()
        self._is_unchanged, is_due = True, doomed or self._is_replay_dear()
        if self._is_holding and not is_due:
            self._is_save_due = True
            return
        self.save()
        if is_due:
            try:
                self._upload_index()
            except HaypileError as error:
                if doomed or error.reason is Reason.STOPPED:
                    raise
                return  # The commit stands without it, and the next one tries again.
        self.storage.delete_all(map(self.reader.name_of, unordered))
        for segment in doomed:  # Ascending, so that no deletion goes before what it deletes.
            if segment not in unordered:
                self.storage.delete(self.reader.name_of(segment))
            self.io.doomed.remove(segment)
            self.reader.sizes.pop(segment, None)

    def _is_replay_dear(self) -> bool:
        known = self.known
        if self.is_index_due or known.index is None or known.index != self.reader.index:
            return True
        later = [size for segment, size in known.sizes.items() if segment > known.index]
        is_much = sum(later) > max(_REPLAYED_BYTES, self.index.size())
        return is_much or len(later) > _REPLAYED_SEGMENTS

    def _upload_index(self) -> None:
        """The index goes last, since Borg takes it as the sign that the other two are there."""
        known, lease = self.known, self.lease_held
        names = [f"{kind}.{known.commit}" for kind in ("integrity", "hints", "index")]
        lease.require_recent()
        lease.index = self.reader.index = known.commit
        older, self._until_next_index = self._until_next_index, [*self._until_next_index, *names]
        for name in names:
            with (self.local.folder / name).open("rb") as file:
                self.io.send(name, file)
        known.index, self.is_index_due = known.commit, False
        self.local.keep_known(known)
        if self.io.doomed:
            lease.require_held()
        for name in sorted(older, key=lambda name: not name.startswith("index")):
            self.storage.delete(name)
            self._until_next_index.remove(name)

    # The key and the encryption counter.

    def save_config(self, path: object, config: Config) -> None:
        self.lease_held.require_held()
        write_config(self.storage, config, self.local)

    def get_free_nonce(self) -> int | None:
        """Not downloaded while this computer was the last to write. None if lost or garbled."""
        known = self.known
        if known.counter is None and (file := self.listing.files.get("nonce")):
            with contextlib.suppress(ValueError, ChangedFileError):
                text = self.storage.read("nonce", 0, min(file.size, 17), file.size).strip()
                known.counter = int(text, 16) if len(text) == 16 and text.isalnum() else None
        return known.counter

    def commit_nonce_reservation(self, next_unreserved: int, start_nonce: object) -> None:
        self.prepare_txn()
        self.storage.write("nonce", b"%016x" % next_unreserved, replaces=True, confirms=False)
        self.known.counter = next_unreserved
        saved = self.local.known()  # The rest of what is known may not be committed yet.
        saved.counter = next_unreserved
        self.local.keep_known(saved)


def _cached_name(chunk_id: bytes, position: tuple[int, int]) -> str:
    """An id names its content, except for the manifest's."""
    return (
        "manifest-{}-{}".format(*position) if chunk_id == Manifest.MANIFEST_ID else chunk_id.hex()
    )
