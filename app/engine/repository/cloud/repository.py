"""A repository on plain storage, with no full copy on this computer."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from borg.crypto.key import PlaintextKey

from app.desktop.folders import state_unwritable
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Cloud, Inspection, Space
from app.engine.repository import failures, patches
from app.engine.repository.base import Repository, Wait, Write
from app.engine.repository.chunks import ChunkPosition, ChunkRef, ChunkSource
from app.engine.repository.cloud import compaction, set_up
from app.engine.repository.cloud.borg_repository import CloudBorg
from app.engine.repository.cloud.config_file import Config, new_config, read_config
from app.engine.repository.cloud.entries import CloudSource
from app.engine.repository.cloud.lease import Lease, writers
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.local_copy import LocalCopy
from app.engine.repository.cloud.remote import connected
from app.engine.repository.cloud.segment_log import SEGMENT_BYTES
from app.engine.repository.cloud.state import StateLoader
from app.engine.repository.cloud.storage import Storage
from app.engine.repository.creation import initialise
from app.engine.repository.folder.batch_put import put_all
from app.engine.repository.segment_index import SegmentIndex
from app.jobs import locks
from app.shortages import NO_SPACE


class CloudRepository(Repository):
    borg: CloudBorg
    max_readers = 2  # Each holds its own downloads in memory.
    can_use_stock_borg = False
    _is_backing_up = False

    @property
    def _cloud(self) -> Cloud:
        assert isinstance(self.spec.location, Cloud)
        return self.spec.location

    # Opening.

    @contextlib.contextmanager
    def _connect(self, wait: Wait | None, exclusive: bool, as_found: bool) -> Iterator[CloudBorg]:
        """A reader takes no lease. It learns of a compaction when a segment has gone."""
        local = LocalCopy(self.spec.folders.cloud_cache(self.spec.id))
        with connected(self._cloud, self.spec.folders) as (self._rclone, storage):
            listing = storage.list(deep=not exclusive)
            if listing is None:
                set_up.require_parent(storage)
                raise HaypileError(Reason.SERVER_LACKS_BACKUPS, self.spec.address)
            config = self._config(storage, listing, None if as_found else local)
            if exclusive:
                with self._writing(
                    storage, listing, local, wait or locks.fail_if_busy, as_found
                ) as borg:
                    yield borg
                return
            with contextlib.closing(CloudBorg(storage, listing, config, local, as_found)) as borg:
                try:
                    yield borg
                finally:
                    _save_if_free(borg)

    @contextlib.contextmanager
    def _writing(
        self, storage: Storage, top: Listing, local: LocalCopy, wait: Wait, as_found: bool
    ) -> Iterator[CloudBorg]:
        self._require_writer(top)
        with locks.opened(local.folder / "lock") as lock:
            while not locks.try_lock(lock, exclusive=True):
                wait()
                time.sleep(0.2)
            lease = Lease(storage, self.spec.computer)
            listing = lease.acquire(top, wait)
            borg = None
            try:
                self._require_writer(listing)
                config = self._config(storage, listing, None if as_found else local)
                borg = CloudBorg(storage, listing, config, local, as_found)
                borg.hold(lease)
                with contextlib.closing(borg), _freeing_when_full(borg):
                    yield borg
            finally:
                lease.abandon() if borg and borg.io.is_sending else lease.release()

    def _config(self, storage: Storage, listing: Listing, local: LocalCopy | None) -> Config:
        if config := read_config(storage, listing, local):
            if config.id != self.spec.id:
                raise HaypileError(Reason.DESTINATION_REPLACED, self.spec.address)
            return config
        if not listing.has_backups:
            raise HaypileError(Reason.SERVER_LACKS_BACKUPS, self.spec.address)
        if self.spec.has_key:
            raise HaypileError(Reason.CONFIG_DAMAGED, self.spec.address)
        config = new_config(SEGMENT_BYTES)  # Only a key could not be made up.
        config["repository"]["id"], config.needs_upload = self.spec.id, True
        return config

    def _require_writer(self, listing: Listing) -> None:
        others = set(writers(listing)) - {self.spec.computer}
        if self._is_backing_up and others and not self.spec.takes_over:
            raise HaypileError(Reason.CLOUD_TAKEN_OVER, self.spec.address)

    @contextlib.contextmanager
    def open(self, wait: Wait, writing: bool = False) -> Iterator["CloudRepository"]:
        with super().open(wait, writing):
            if writing:
                self._note_sizes_of_released()
            yield self

    def _note_sizes_of_released(self) -> None:
        """Borg forgets a chunk's size just before it deletes it, and would read it again."""
        cache, sizes, release = self.cache, self.borg.stored_sizes, self.cache.chunk_decref

        def noting(chunk_id: bytes, *arguments: Any, **options: Any) -> None:
            count, _, stored_size = cache.chunks[chunk_id]
            if count == 1:
                sizes[chunk_id] = stored_size
            release(chunk_id, *arguments, **options)

        cache.chunk_decref = noting

    def _prepare_writing(self) -> None:
        if self._is_backing_up:
            self.borg.lease_held.become_writer(self.borg.listing)
        self.leap_after_others()

    def leap_after_others(self) -> None:
        nonces = getattr(self.key, "nonce_manager", None)
        if nonces and self.borg.get_free_nonce() != nonces.local_counter():
            nonces.leap()

    @contextlib.contextmanager
    def backing_up(self, is_stock: bool) -> Iterator[None]:
        self._is_backing_up = True
        yield

    @property
    def is_connection_lost(self) -> bool:
        return self._rclone.has_ended

    def _explain_system_error(self, error: OSError) -> Problem:
        if error.errno in NO_SPACE and not failures.path_in(error):  # The spool has no name.
            return state_unwritable(self.spec.folders.cloud_cache(self.spec.id), error).problem
        return super()._explain_system_error(error)

    # Setting up.

    def find(self) -> Inspection:
        patches.apply(self.spec.password)
        with connected(self._cloud, self.spec.folders) as (_, chosen):
            storage, listing, config = set_up.find_folder(chosen)
            found = Inspection(storage.cloud, space=storage.space() if listing.files else None)
            if not config or (listing.index is None and not storage.everything().segments):
                return found  # A config alone was left by a set-up that was killed.
            writer = next(iter(writers(listing)), "")
            has_key = config.has_option("repository", "key") or self._is_encrypted(storage, config)
            return replace(found, repository_id=config.id, encrypted=has_key, writer=writer)

    def _is_encrypted(self, storage: Storage, config: Config) -> bool:
        """For a key that is kept elsewhere. Any chunk begins with its type."""
        try:
            manifest = set_up.stored_manifest(storage, config, self.spec.folders)
        except Exception as error:
            if not self.is_damage(error):
                raise
            return "nonce" in storage.everything().files
        return bool(manifest[0] != PlaintextKey.TYPE)

    def reserve(self) -> Inspection:
        with connected(self._cloud, self.spec.folders) as (_, storage):
            return Inspection(self._cloud, set_up.reserve(storage, self.spec.computer).id)

    def initialise(self, wait: Wait, segment_size: int | None) -> Inspection:
        with self.connect(wait, exclusive=True):
            if segment_size:
                self.borg.config.set("repository", "max_segment_size", str(segment_size))
                self.borg.config.needs_upload = True
            initialise(self.borg, self.spec)
        return Inspection(self._cloud, self.spec.id, self.spec.has_key)

    @contextlib.contextmanager
    def speed_test(self) -> Iterator[Write]:
        with connected(self._cloud, self.spec.folders) as (_, storage):
            storage.everything()  # Or it would make a folder that has gone.
            with set_up.trial_file(storage) as name:
                yield lambda data: storage.write(name, data, replaces=True)

    # Reading.

    def _chunk_source(self) -> ChunkSource:
        return CloudSource(self.borg.reader)

    def locate(self, chunks: Sequence[ChunkRef]) -> list[ChunkPosition]:
        find = self.borg.index.get  # Loading the manifest has built the index.
        return [find(chunk[0]) for chunk in chunks]

    def fetch_many(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes | None]:
        with self.borg.expecting(chunk_ids):
            yield from map(self.fetch, chunk_ids)

    def chunk_ids(self) -> Iterator[bytes]:
        """In the order of the log, so that reading them all takes few requests."""
        self.borg.load()
        places = sorted(
            at[0] << 288 | at[1] << 256 | int.from_bytes(chunk_id)
            for chunk_id, at in self.borg.index.iteritems()
        )
        return (place.to_bytes(40)[8:] for place in places)

    def lost_chunks(self) -> Iterable[bytes]:
        if not (lost := self.borg.lost_segments()):
            return ()
        return [chunk_id for chunk_id, at in self.borg.index.iteritems() if at[0] in lost]

    def load_index(self, tick: Callable[[], None]) -> SegmentIndex:
        borg = self.borg
        borg.load()
        names = {segment: borg.reader.name_of(segment) for segment in sorted(borg.segments)}
        suspects = frozenset(borg.lost_segments() | borg.damaged)
        return SegmentIndex(borg.index, names, False, None, suspects)

    def check_stored_index(self) -> None:
        """This computer uses its own copy, and would not notice. The next commit replaces it."""
        borg = self.borg
        loader = StateLoader(borg, borg.storage, borg.reader, borg.local, borg.listing)
        if borg.known.index is not None and not loader.is_sound(borg.known.index):
            borg.known.index = None
            borg.local.keep_known(replace(borg.local.known(), index=None))

    def can_be_written_to(self, index: SegmentIndex) -> bool:
        return not self.borg.damaged

    def downloaded(self) -> int:
        return self.borg.storage.transferred()

    def told_space(self) -> Space | None:
        return self.borg.storage.space()

    # Changing.

    def put_many(self, chunk_ids: list[bytes], sizes: list[int], entries: memoryview) -> None:
        self.borg.keeps_chunks = False  # These are contents.
        put_all(self.borg, chunk_ids, sizes, entries)
        self.borg.keeps_chunks = True

    def replace_damaged(self, chunk_id: bytes, stored: bytes) -> bool:
        keeps, self.borg.keeps_chunks = self.borg.keeps_chunks, False
        self.borg.put(chunk_id, stored)
        self.borg.keeps_chunks = keeps
        return True

    def keep_lists_of_files(self) -> None:
        self.borg.keeps_chunks = True

    def report_waiting(self, report: Callable[[], None]) -> None:
        self.borg.io.while_sending = report

    def pause(self, paused: bool) -> None:
        self._rclone.pause(paused)

    @property
    def is_append_only(self) -> bool:
        return bool(self.borg.append_only)

    def _holding_index(self) -> contextlib.AbstractContextManager[None]:
        return self.borg.holding_index()

    def compact(self, completely: bool) -> int:
        if not self.is_append_only:
            compaction.compact(self.borg, completely)
        return 0

    def repair_segments(self, suspects: Iterable[int] | None, tick: Callable[[], None]) -> bool:
        if self.is_append_only:
            raise HaypileError(Reason.REPAIR_APPEND_ONLY, self.spec.address)
        compaction.salvage(self.borg, suspects, tick)
        return True


def _save_if_free(borg: CloudBorg) -> None:
    """Saves the next reader the download and the replay."""
    if borg.is_worth_saving:
        with (
            contextlib.suppress(HaypileError, OSError),
            locks.opened(borg.local.folder / "lock") as lock,
        ):
            if locks.try_lock(lock, exclusive=True):
                borg.save()


@contextlib.contextmanager
def _freeing_when_full(borg: CloudBorg) -> Iterator[None]:
    """What was uploaded in vain would keep the user's other files out too."""
    try:
        yield
    except HaypileError as error:
        if error.reason is Reason.DESTINATION_FULL:
            with contextlib.suppress(HaypileError):
                borg.io.end_uploads()
                borg.lease_held.require_held()
                borg.remove_uncommitted(borg.storage.everything())
        raise
