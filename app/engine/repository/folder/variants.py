"""Borg's repository in two variants: one that never writes, and one that fits a small disk."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from typing import Any

from borg.repository import LoggedIO
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError, Reason
from app.engine.repository.folder.local_index import load_index

LARGEST_SEGMENT_BYTES = 128 << 20
"""Compacting a segment takes as much free space, and the reserve is as large."""
_SEGMENTS_ON_A_DISK = 50
_INDEX_COPIES_TO_ADD = 4
_BYTES_FOR_THE_REST = 64 << 10
_INDEX_BYTES_PER_CHUNK = 54
"""In an index that is as full as Borg lets it get. It then doubles."""


def room_to_add(borg: Any, new_chunks: int) -> int:
    """The free space that `Writing.check_free_space` will ask of a backup with that many."""
    index = borg.index.size()
    if (fullest := (len(borg.index) + new_chunks) * _INDEX_BYTES_PER_CHUNK) > index:
        index = 2 * fullest
    return int(
        (_INDEX_COPIES_TO_ADD + 1) * (index + _BYTES_FOR_THE_REST) + borg.additional_free_space
    )


class _WithinLimit(LoggedIO):  # type: ignore[misc]
    """Borg's own ends a segment only once it is over the limit, by up to a chunk."""

    def write_put(self, id: bytes, data: bytes, raise_full: bool = False) -> Any:
        length = self.put_header_fmt.size + len(data) + len(self.COMMIT)
        if self.offset and self.offset + length > self.limit:
            self.get_write_fd(want_new=True, raise_full=raise_full)
        return super().write_put(id, data, raise_full)


class Reading(BorgRepository):  # type: ignore[misc]
    """Where the index is damaged or behind, Borg's own would write a new one before it reads."""

    def get_transaction_id(self) -> None:
        return None

    def open_index(self, transaction_id: object, auto_recover: bool = True) -> Any:
        return load_index(self, lambda: None).positions


class Writing(BorgRepository):  # type: ignore[misc]
    """Borg's own refuses every commit, even one that deletes, without room for 500 MB."""

    is_making_room = False
    lacks_to_compact = 0
    """How many more bytes the last compaction would have needed to finish."""
    _is_holding = _is_committing = False
    _held_at: int | None = None
    """The segment after the last commit, while the index in memory is that commit's."""

    def open(self, *arguments: Any, **options: Any) -> None:
        super().open(*arguments, **options)
        # Some shares report a size of 0.
        share = shutil.disk_usage(self.path).total // _SEGMENTS_ON_A_DISK or LARGEST_SEGMENT_BYTES
        self.io.limit = min(self.max_segment_size, LARGEST_SEGMENT_BYTES, share)
        self.io.__class__ = _WithinLimit

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        """Borg removes an unfinished transaction from a full disk, but not from a full quota."""
        if self._active_txn and getattr(error, "errno", None) == errno.EDQUOT:
            self._rollback(cleanup=True)
        super().__exit__(kind, error, trace)

    @contextlib.contextmanager
    def holding_index(self) -> Iterator[None]:
        """Commits within it are like those that Borg makes in the middle of a compaction."""
        self._is_holding, self._held_at = True, None
        try:
            yield
        finally:
            self._is_holding = False
            is_committed = (self.io.segment, self.io.offset) == (self._held_at, 0)
            if is_committed and self.index is not None:
                self.write_index()
                self.rollback()

    def commit(self, **options: Any) -> None:
        self._is_committing = True
        try:
            super().commit(**options)
        finally:
            self._is_committing = False

    def _delete(self, *entry: Any) -> None:
        self._held_at = None  # Borg changes the index first, and the write may fail.
        super()._delete(*entry)

    def write_index(self) -> None:
        if self._is_holding and self._is_committing:
            self._held_at = self.io.segment
        else:
            super().write_index()

    def rollback(self) -> None:
        if self.transaction_doomed or not (self._is_holding and self._is_committing):
            super().rollback()

    def check_free_space(self) -> None:
        """A commit that adds must leave room for one that deletes."""
        needed = self._commit_bytes()
        if not self.is_making_room:
            needed = _INDEX_COPIES_TO_ADD * needed + self.additional_free_space
        if (lacking := needed - self._free()) > 0:
            self._rollback(cleanup=True)
            raise HaypileError(Reason.DESTINATION_FULL, os.fsencode(self.path), needed=lacking)

    def compact_segments(self, threshold: float) -> None:
        """Compacts in batches that fit, the cheapest first, so that each makes room for the next.

        Borg's own would fill the disk with copies, and commit them before it frees anything.
        """
        costs = sorted(self._costs(threshold), reverse=True)
        self.lacks_to_compact = 0
        while costs:
            room, batch = self._free() - 2 * self._commit_bytes(), set()
            while costs and costs[-1][0] <= max(room, 0):
                cost, segment = costs.pop()
                room -= cost
                batch.add(segment)
            if not batch:
                self.lacks_to_compact = costs[-1][0] - room
                return
            others = {each: self.compact.pop(each) for each in self.compact.keys() - batch}
            super().compact_segments(threshold)
            for segment, freeable in others.items():
                self.compact[segment] += freeable

    def _costs(self, threshold: float) -> Iterator[tuple[int, int]]:
        """For each segment that is worth compacting: the bytes that are copied, and its number."""
        for segment, freeable in self.compact.items():
            size = self.io.segment_size(segment) if self.io.segment_exists(segment) else 0
            if freeable > size * threshold:
                yield max(size - freeable, 0) if self.segments.get(segment) else 0, segment

    def _commit_bytes(self) -> int:
        hints = 10 * (len(self.segments) + len(self.compact)) + 45 * len(self.shadow_index)
        return int(self.index.size() + hints + _BYTES_FOR_THE_REST)

    def _free(self) -> int:
        with contextlib.suppress(OSError):
            if (disk := shutil.disk_usage(self.path)).total:
                return disk.free
        return 1 << 62
