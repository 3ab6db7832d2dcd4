"""A repository in a folder: on a disk, a drive or a mounted share."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from borg.helpers import IntegrityError, Location, Manifest
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Inspection
from app.domain.paths import is_within
from app.engine.repository import failures, local_key, patches
from app.engine.repository.base import LOCK_WAIT_SECONDS, Repository, Wait, Write, when_unlocked
from app.engine.repository.chunks import ChunkPosition, ChunkRef, ChunkSource
from app.engine.repository.commands import run_borg
from app.engine.repository.folder import direct_io
from app.engine.repository.folder.batch_put import put_all
from app.engine.repository.folder.local_index import LocalIndex, has_lost_commit, load_index
from app.engine.repository.folder.reserve import SpaceReserve
from app.engine.repository.folder.segment_source import SegmentSource
from app.locations import on_disk

SMALL_SEGMENT_BYTES = 5_000_000
ROOMY_ABOVE = 2 << 30
_ROOM_FOR_A_SPEED_TEST = 512 << 20
_NEARLY_FULL = 1 << 20
_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class FolderRepository(Repository):
    _is_short_of_space = False

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.spec.address))

    @contextlib.contextmanager
    def _connect(self, wait: Wait | None, exclusive: bool, as_found: bool) -> Iterator[Any]:
        address = self.spec.address
        if (found := on_disk.repository_id(address)) != self.spec.id:
            reason = Reason.DESTINATION_REPLACED if found else Reason.DESTINATION_ABSENT
            raise HaypileError(reason, address)
        # A read-only disk cannot be locked, and needs no lock: nobody can change it.
        lock = bool(wait) and (exclusive or not os.statvfs(address).f_flag & os.ST_RDONLY)
        borg = BorgRepository(
            str(self.folder), exclusive=exclusive, lock_wait=LOCK_WAIT_SECONDS, lock=lock
        )
        with contextlib.ExitStack() as stack:
            when_unlocked(lambda: stack.enter_context(borg), wait or (lambda: None))
            if borg.id_str != self.spec.id:
                raise HaypileError(Reason.DESTINATION_REPLACED, address)
            # Borg would roll back to the previous commit, and drop what a repair can still save.
            if not as_found and has_lost_commit(borg):
                if exclusive:
                    raise HaypileError(Reason.REPOSITORY_DAMAGED, address, detail="lost commit")
                borg.index = load_index(borg, lambda: None).positions
            if self._is_short_of_space:  # Borg wants room for a segment before it frees any.
                borg.max_segment_size = borg.io.limit = SMALL_SEGMENT_BYTES
                borg.additional_free_space = 0
            yield borg

    def load_index(self, tick: Callable[[], None]) -> LocalIndex:
        """Use instead of Borg's own loading, which would replace a damaged index on the disk."""
        index = load_index(self.borg, tick)
        self.borg.index = index.positions
        return index

    def _chunk_source(self) -> ChunkSource:
        return SegmentSource(self.borg.path, self.borg.segments_per_dir)

    def initialise(self, wait: Wait) -> Inspection:
        """Runs in the staging folder. Borg records the final path, to see no relocation."""
        spec = self.spec
        patches.apply(spec.password)
        Location.canonical_path = lambda _: str(self.folder.parent)
        mode = "repokey" if spec.has_key else "none"
        run_borg("init", f"--encryption={mode}", "--", str(self.folder))
        with BorgRepository(str(self.folder), lock=False) as borg:
            if spec.has_key:
                _, key = Manifest.load(borg, Manifest.NO_OPERATION_CHECK)
                local_key.remember(spec.folders, borg.id_str, spec.password, key)
            return Inspection(spec.location, borg.id_str, spec.has_key)

    @contextlib.contextmanager
    def speed_test(self) -> Iterator[Write | None]:
        def write(data: bytes) -> None:
            file.write(data)
            os.fsync(file.fileno())

        if shutil.disk_usage(self.folder).free < _ROOM_FOR_A_SPEED_TEST:
            yield None
            return
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
            yield write

    def is_damage(self, error: Exception) -> bool:
        if isinstance(error, PermissionError | ConnectionError | TimeoutError):
            return False
        if isinstance(error, OSError):
            return error.errno not in _OUT_OF_RESOURCES
        return super().is_damage(error)

    def is_gone(self) -> bool:
        try:
            return bool(self.spec.id) and on_disk.repository_id(self.spec.address) != self.spec.id
        except HaypileError:
            return False

    def explain(self, error: Exception) -> Problem | None:
        if self.is_gone():
            return Problem(Reason.DESTINATION_ABSENT, self.spec.address, detail=str(error))
        return super().explain(error)

    def _explain_system_error(self, error: OSError) -> Problem:
        path, cache = failures.path_in(error), self.spec.folders.borg_cache
        if path and not is_within(path, self.spec.address):
            return super()._explain_system_error(error)
        reason = Reason.DESTINATION_FAILING
        if error.errno in failures.NO_PERMISSION:
            reason = Reason.DESTINATION_UNWRITABLE
        elif error.errno in failures.NO_SPACE:
            if not path and cache.exists() and shutil.disk_usage(cache).free < _NEARLY_FULL:
                return Problem(Reason.LOCAL_STATE_UNWRITABLE, bytes(cache), detail=str(error))
            reason = Reason.DESTINATION_FULL
        return Problem(reason, self.spec.address, detail=str(error))

    def locate(self, chunks: Sequence[ChunkRef]) -> list[ChunkPosition]:
        find = self.borg.index.get  # Loading the manifest has opened the index.
        return [find(chunk[0]) for chunk in chunks]

    def put_many(self, chunk_ids: list[bytes], stored: list[bytes]) -> None:
        put_all(self.borg, chunk_ids, stored)

    def replace_damaged(self, chunk_id: bytes, stored: bytes) -> bool:
        try:
            self.borg.put(chunk_id, stored)
        except (IntegrityError, OSError, KeyError):  # Borg tripped over the old entry.
            self.borg.index.pop(chunk_id, None)
            self.borg.put(chunk_id, stored)
        return True

    def current_version(self) -> str:
        return on_disk.state_stamp(self.spec.address)

    def stored_size(self) -> int:
        return on_disk.stored_bytes(self.spec.address)

    @property
    def is_append_only(self) -> bool:
        return bool(self.borg.append_only)

    @contextlib.contextmanager
    def backing_up(self, is_stock: bool) -> Iterator[None]:
        if not is_stock:
            direct_io.use_for(self.spec.address)
        yield
        SpaceReserve(self.folder).keep()

    @contextlib.contextmanager
    def making_room(self) -> Iterator[bool]:
        self._is_short_of_space = shutil.disk_usage(self.folder).free <= ROOMY_ABOVE
        with contextlib.ExitStack() as afterwards:
            if self._is_short_of_space:
                reserve = SpaceReserve(self.folder)
                reserve.release()
                afterwards.callback(reserve.keep)
            yield self._is_short_of_space
