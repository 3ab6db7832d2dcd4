"""The worker that writes the catalog and the files cache during a backup, and its messages."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from app.catalog.files_cache import Block, FilesCacheWriter
from app.catalog.writer import FolderEntry, SeriesWriter
from app.domain.backup import Backup
from app.domain.errors import HaypileError
from app.engine.backup.outline import Outline
from app.engine.runtime.workers import Channel
from app.jobs.tasks import BackUp


class AddEarlyFiles(NamedTuple):
    """Part of a huge folder, ahead of its PutFolder."""

    folder: bytes
    files: list[FolderEntry]


class PutFolder(NamedTuple):
    folder: bytes
    files: list[FolderEntry]
    subfolders: list[FolderEntry]
    kept: list[bytes]


class KeepFolders(NamedTuple):
    folders: list[bytes]


class CacheFolder(NamedTuple):
    folder: bytes
    packed: bytes


class CacheFiles(NamedTuple):
    folder: bytes
    after: bytes
    last: bytes
    block: Block


class CommitFilesCache(NamedTuple):
    pass


class ForgetUnvisited(NamedTuple):
    keeping: tuple[bytes, ...]


class Publish(NamedTuple):
    backup: Backup
    outline: Outline


class Close(NamedTuple):
    pass


Message = (
    AddEarlyFiles
    | PutFolder
    | KeepFolders
    | CacheFolder
    | CacheFiles
    | CommitFilesCache
    | ForgetUnvisited
    | Publish
    | Close
)


class Reply(NamedTuple):
    failure: str | None
    """Why the catalog could not be written."""
    last_indexed: str | None = None
    """Only in the first reply."""


def serve(task: BackUp, channel: Channel) -> None:
    """Replies to each list of messages. The first is empty, and opens the files."""
    channel.receive()
    writer = _Writer(task)
    last_indexed = writer.open_catalog()
    channel.send(Reply(writer.failure, last_indexed))
    while True:
        for message in channel.receive():
            with writer.or_give_up():
                writer.handle(message)
        channel.send(Reply(writer.failure))


class _Writer:
    """A catalog that cannot be written never fails a backup: it is indexed again later."""

    def __init__(self, task: BackUp):
        self._task = task
        self._files_cache = FilesCacheWriter(task.repo.local.files_cache(task.plan_id))
        self._catalog: SeriesWriter | None = None
        self._early_files: dict[bytes, list[FolderEntry]] = defaultdict(list)
        self._visited: set[bytes] = set()
        self.failure: str | None = None

    def open_catalog(self) -> str | None:
        with self.or_give_up():
            self._catalog = SeriesWriter(self._task.repo.local.catalog, self._task.plan_id)
            self._catalog.begin()
            return self._catalog.last_indexed()
        return None

    def handle(self, message: Message) -> None:
        match message:
            case AddEarlyFiles(folder, files) if self._catalog:
                self._early_files[folder] += files
            case PutFolder(folder, files, subfolders, kept) if self._catalog:
                files = self._early_files.pop(folder, []) + files
                self._catalog.put_folder(folder, files, subfolders, kept)
            case KeepFolders(folders):
                self._visited.update(folders)
            case CacheFolder(folder, packed):
                self._visited.add(folder)
                self._files_cache.put_own_item(folder, packed)
            case CacheFiles():
                self._files_cache.put(*message)
            case CommitFilesCache():
                self._files_cache.commit()
            case ForgetUnvisited():
                self._files_cache.forget_unvisited(self._visited, *message)
            case Publish():
                self._publish(*message)
            case Close():
                self._files_cache.close()
                self._close_catalog()

    @contextlib.contextmanager
    def or_give_up(self) -> Iterator[None]:
        try:
            yield
        except (HaypileError, OSError) as error:
            self.failure = str(error)
            self._close_catalog()

    def _publish(self, backup: Backup, outline: Outline) -> None:
        """Commits the files cache and the catalog in parallel."""
        with ThreadPoolExecutor(1) as thread:
            cached = thread.submit(self._files_cache.commit, outline)
            if self._catalog:
                self._catalog.keep(self._visited)
                self._catalog.publish(backup)
            cached.result()

    def _close_catalog(self) -> None:
        if self._catalog:
            self._catalog.close()
        self._catalog = None
