"""Borg's own `create`, with paths exchanged as objects: its JSON and its pattern files cannot
hold every name."""

import os
import resource
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import borg.archive
from borg.archive import Statistics
from borg.archiver import Archiver
from borg.helpers import FileChangedWarning, sig_int
from borg.item import Item as BorgItem

from app.catalog.items import Item
from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository, Wait, when_unlocked
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.commands import run_borg
from app.jobs.tasks import BackUp

_MAX_DEPTH = 4096


class StockWriter:
    """Adds files of our own to Borg's archive."""

    def __init__(self, processors: Any, cache: Any):
        self._processors, self._cache = processors, cache

    def store_data(self, data: bytes) -> ChunkRef:
        chunk_id, stats = self._processors.key.id_hash(data), self._processors.stats
        _, size, stored_size = self._cache.add_chunk(chunk_id, data, stats, wait=False)
        self._cache.repository.async_response(wait=False)
        return chunk_id, size, stored_size

    def release(self, chunk_ids: Iterable[bytes]) -> None:
        for chunk_id in chunk_ids:
            self._cache.chunk_decref(chunk_id, self._processors.stats)

    def add_file(self, item: Item) -> None:
        self._processors.stats.nfiles += 1
        self._processors.add_item(BorgItem(internal_dict=item), stats=self._processors.stats)


@dataclass(eq=False)
class BorgCreate(Archiver):  # type: ignore[misc]
    _repository: Repository
    _left_out: set[bytes]
    _on_start: Callable[[StockWriter, int], None]
    """Gets the chunker's seed too. The archive is open, and Borg has not read anything yet."""
    _on_warning: Callable[[bytes, OSError | None], None]
    """Without an error, the file changed while it was read."""
    _on_progress: Callable[[int, int, str], bool]
    """Gets the files and bytes so far and the path in hand, and returns whether to stop."""

    def __post_init__(self) -> None:
        super().__init__()
        self._has_started = False
        self.files_read = self.added = 0

    def create(self, task: BackUp, name: str, comment: str, paths: list[bytes], wait: Wait) -> None:
        compression, location = task.settings.compression, task.repo.location
        # The slash keeps a colon at the end of a folder's name apart from the two that follow.
        archive = f"{os.fsdecode(location.address)}{'' if location.is_remote else '/'}::{name}"
        arguments = [
            f"--compression={'zstd,3' if compression == 'auto' else compression}",
            f"--checkpoint-interval={max(1, round(task.checkpoint_seconds))}",
            f"--files-cache={'rechunk,ctime' if task.options.reread else 'ctime,size,inode'}",
            "--comment=" + comment.replace("{", "{{").replace("}", "}}"),
            "--",
            archive,
            os.devnull,  # Never stored. It leads to `on_start`, even with no source.
            *map(os.fsdecode, paths),
        ]
        os.environ["BORG_FILES_CACHE_SUFFIX"] = task.plan_id
        Statistics.show_progress = lambda stats, item=None, **_: self._show(stats, item)
        borg.archive.safe_ns = int  # It would move times into the years 1970 to 2038.
        _allow_deep_folders()
        self._repository.prepare_borg_command(wait)
        with self._repository.lock_owners().recorded():
            when_unlocked(lambda: run_borg("create", *arguments, borg=self), wait)

    def _rec_walk(self, *, path: str, skip_inodes: object, **details: Any) -> None:
        if not self._has_started:
            self._has_started, processors = True, details["fso"]
            writer = StockWriter(processors, details["cache"])
            self._on_start(writer, processors.key.chunk_seed)
        elif os.fsencode(path) not in self._left_out:
            # Borg's `skip_inodes` would silently drop the other names of a file that is a source.
            super()._rec_walk(path=path, skip_inodes=(), **details)

    def print_warning_instance(self, warning: Any) -> None:
        path = os.fsencode(warning.args[0])
        if isinstance(warning, FileChangedWarning):
            self._on_warning(path, None)
        else:
            cause = warning.args[1]
            self._on_warning(path, getattr(cause, "os_error", None) or OSError(0, str(cause)))

    def print_file_status(self, status: str | None, path: str) -> None:
        self.files_read += status in ("A", "M")

    def _show(self, stats: Any, item: Any) -> None:
        if sig_int.action_done():
            raise HaypileError(Reason.STOPPED)  # The checkpoint is written, so stop now.
        if item is None:
            return
        self.added = stats.usize
        if self._on_progress(stats.nfiles, stats.osize, item.path):
            if sig_int:  # Asked before, but Borg checkpoints only while it reads a file.
                raise HaypileError(Reason.STOPPED)
            sig_int._sig_int_triggered = sig_int._action_triggered = True


def _allow_deep_folders() -> None:
    """Borg recurses into each folder, and holds it open meanwhile."""
    sys.setrecursionlimit(sys.getrecursionlimit() + _MAX_DEPTH)
    _, most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))
