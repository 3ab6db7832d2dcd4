"""A repository in a folder: on a disk, a drive or a mounted share."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from borg.helpers import Location, Manifest
from borg.locking import LockFailed, LockTimeout
from borg.repository import LoggedIO
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Inspection
from app.domain.paths import is_within
from app.engine.repository import failures, local_key, patches
from app.engine.repository.base import LOCK_WAIT_SECONDS, Repository, Wait, Write, when_unlocked
from app.engine.repository.chunks import ChunkPosition, ChunkRef, ChunkSource
from app.engine.repository.commands import run_borg
from app.engine.repository.counter import repair_counter_file
from app.engine.repository.folder import direct_io, foreign_lock
from app.engine.repository.folder.batch_put import put_all
from app.engine.repository.folder.local_index import (
    can_be_written_to,
    has_lost_commit,
    load_index,
)
from app.engine.repository.folder.reserve import SpaceReserve
from app.engine.repository.folder.segment_source import SegmentSource
from app.engine.repository.folder.variants import (
    LARGEST_SEGMENT_BYTES,
    Reading,
    Writing,
    room_to_add,
)
from app.engine.repository.segment_index import SegmentIndex
from app.locations import on_disk
from app.shortages import NO_PERMISSION, NO_SPACE, write_error

_ROOM_FOR_A_SPEED_TEST = 512 << 20


class FolderRepository(Repository):
    _is_making_room = False
    _stamp_without_lock: str | None = None

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.spec.address))

    @contextlib.contextmanager
    def _connect(self, wait: Wait | None, exclusive: bool, as_found: bool) -> Iterator[Any]:
        address = self.spec.address
        if (found := on_disk.repository_id(address)) != self.spec.id:
            reason = Reason.DESTINATION_REPLACED if found else Reason.DESTINATION_ABSENT
            raise HaypileError(reason, address)
        with contextlib.ExitStack() as stack:
            self._stamp_without_lock = None
            if exclusive:
                entering = partial(self._enter, stack, Writing, bool(wait))
                borg = when_unlocked(entering, partial(self._wait, wait))
                borg.is_making_room = self._is_making_room
            else:
                borg = self._enter_to_read(stack, wait)
            if borg.id_str != self.spec.id:
                raise HaypileError(Reason.DESTINATION_REPLACED, address)
            # Borg would roll back to the previous commit, and drop what a repair can still save.
            if exclusive and not as_found and has_lost_commit(borg):
                raise HaypileError(Reason.REPOSITORY_DAMAGED, address, detail="lost commit")
            yield borg

    def _enter(self, stack: contextlib.ExitStack, kind: type, lock: bool) -> Any:
        options = {"exclusive": kind is Writing, "lock_wait": LOCK_WAIT_SECONDS, "lock": lock}
        return stack.enter_context(kind(str(self.folder), **options))

    def _enter_to_read(self, stack: contextlib.ExitStack, wait: Wait | None) -> Any:
        """Reads without a lock where none can be written, or where another computer has left one.

        That computer may be the lost one, and every chunk is verified anyway.
        """
        while wait:
            try:
                return self._enter(stack, Reading, True)
            except LockTimeout:
                if self._only_reads_backups and foreign_lock.has_foreign_writer(self.folder):
                    break
                self._wait(wait)
            except (LockFailed, OSError) as error:
                cause = failures.first_system_error(error)
                if not cause or cause.errno not in (*NO_PERMISSION, *NO_SPACE):
                    raise
                break
        self._stamp_without_lock = self._stamp() if wait else None
        return self._enter(stack, Reading, False)

    def _wait(self, wait: Wait | None) -> None:
        if host := foreign_lock.abandoned_by(self.folder):
            raise HaypileError(Reason.DESTINATION_LOCKED, self.spec.address, host)
        if wait:
            wait()

    def break_foreign_lock(self) -> None:
        if foreign_lock.abandoned_by(self.folder):
            with self.connect(None):
                self.borg.break_lock()

    def _stamp(self) -> str:
        """Compaction removes segments before it writes the index, and adds one before that."""
        last = LoggedIO(str(self.folder), 0, 1).get_latest_segment()
        return f"{on_disk.state_stamp(self.spec.address)} {last}"

    def has_changed(self) -> bool:
        if self._stamp_without_lock is None or self.is_gone():
            return False
        try:
            return self._stamp() != self._stamp_without_lock
        except FileNotFoundError:  # An index went while it was being looked at.
            return True

    def _prepare_writing(self) -> None:
        repair_counter_file(self, _go_on)

    def prepare_borg_command(self, wait: Wait) -> None:
        from borg import archiver  # Slow to import, and seldom needed.

        archiver.Repository = Writing

    def load_index(self, tick: Callable[[], None]) -> SegmentIndex:
        """Use instead of Borg's own loading, which would replace a damaged index on the disk."""
        index = load_index(self.borg, tick)
        self.borg.index = index.positions
        return index

    def can_be_written_to(self, index: SegmentIndex) -> bool:
        return can_be_written_to(self.borg, index)

    def _chunk_source(self) -> ChunkSource:
        return SegmentSource(self.borg.path, self.borg.segments_per_dir)

    def initialise(self, wait: Wait, segment_size: int | None) -> Inspection:
        """Runs in the staging folder. Borg records the final path, to see no relocation."""
        spec = self.spec
        patches.apply(spec.password)
        Location.canonical_path = lambda _: str(self.folder.parent)
        mode = "repokey" if spec.has_key else "none"
        run_borg("init", f"--encryption={mode}", "--", str(self.folder))
        with BorgRepository(str(self.folder), lock=False) as borg:
            if segment_size:
                borg.config.set("repository", "max_segment_size", str(segment_size))
                borg.save_config(borg.path, borg.config)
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
        if isinstance(error, OSError):
            return failures.shows_damage(error.errno)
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
        path, folders = failures.path_in(error), self.spec.folders
        if path and not is_within(path, self.spec.address):
            return super()._explain_system_error(error)
        problem = failures.problem_of_destination(error, self.spec.address)
        if not path and error.errno in NO_SPACE and not write_error(self.folder):
            # The destination has room now, but perhaps only because the run's data was removed.
            return failures.full_on_computer(error, folders) or problem
        return problem

    def locate(self, chunks: Sequence[ChunkRef]) -> list[ChunkPosition]:
        find = self.borg.index.get  # Loading the manifest has opened the index.
        return [find(chunk[0]) for chunk in chunks]

    def put_many(self, chunk_ids: list[bytes], sizes: list[int], entries: memoryview) -> None:
        put_all(self.borg, chunk_ids, sizes, entries)

    def replace_damaged(self, chunk_id: bytes, stored: bytes) -> bool:
        try:
            self.borg.put(chunk_id, stored)
        except Exception as error:  # Borg may trip over the old entry.
            if not (isinstance(error, KeyError) or self.is_damage(error)):
                raise
            self.borg.index.pop(chunk_id, None)
            self.borg.put(chunk_id, stored)
        return True

    def current_version(self) -> str:
        return on_disk.state_stamp(self.spec.address)

    def stored_size(self) -> int:
        return sum(on_disk.segment_sizes(self.spec.address))

    def room_to_commit(self, new_chunks: int) -> int:
        """Also what the reserve lacks, since it is filled up before the backup starts."""
        return room_to_add(self.borg, new_chunks) + SpaceReserve(self.folder).shortfall()

    @property
    def is_append_only(self) -> bool:
        return bool(self.borg.append_only)

    @contextlib.contextmanager
    def backing_up(self, is_stock: bool) -> Iterator[None]:
        if not is_stock:
            direct_io.use_for(self.spec.address)
        reserve = SpaceReserve(self.folder)
        if not (reserve.exists() or self.is_gone()):  # Or the backup could take the last space.
            reserve.keep()
        yield
        reserve.keep()

    def has_room_to_spare(self) -> bool:
        """A quota does not show in the free space."""
        return super().has_room_to_spare() and not write_error(self.folder, LARGEST_SEGMENT_BYTES)

    def _holding_index(self) -> contextlib.AbstractContextManager[None]:
        return self.borg.holding_index()  # type: ignore[no-any-return]

    @contextlib.contextmanager
    def making_room(self) -> Iterator[bool]:
        self._is_making_room = True
        is_short = not self.has_room_to_spare()
        with contextlib.ExitStack() as afterwards:
            if is_short and not self.is_gone():
                reserve = SpaceReserve(self.folder)
                reserve.release()
                afterwards.callback(reserve.keep)
            yield is_short

    def compact(self, completely: bool) -> int:
        super().compact(completely)
        return int(self.borg.lacks_to_compact)

    def free_space(self) -> int:
        return shutil.disk_usage(self.folder).free


def _go_on() -> None:
    pass
