"""The worker that writes the catalog and the files cache during a backup, and its messages."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from app.catalog import items
from app.catalog.files_cache import Block, FilesCacheWriter
from app.catalog.writer import FolderEntry, SeriesWriter
from app.domain.backup import Backup
from app.domain.errors import HaypileError
from app.domain.paths import split
from app.engine.backup.outline import Outline
from app.engine.runtime.workers import Channel
from app.jobs.tasks import BackUp


class Enter(NamedTuple):
    folder: bytes
    depth: int
    packed: bytes | None


class Keep(NamedTuple):
    depth: int
    names: list[bytes]
    folders: list[bytes]
    """Those of these names, and all below them."""
    size: int


class AddBlock(NamedTuple):
    packed: bytes
    cached_as: tuple[bytes, bytes] | None


class AddFile(NamedTuple):
    file: FolderEntry


class CacheBlock(NamedTuple):
    packed: bytes
    cached_as: tuple[bytes, bytes]


class CommitFilesCache(NamedTuple):
    pass


class Finish(NamedTuple):
    unread: tuple[bytes, ...]
    """Paths that stay in the files cache, although the backup lacks them."""


class Publish(NamedTuple):
    backup: Backup
    outline: Outline


class Close(NamedTuple):
    pass


Message = (
    Enter | Keep | AddBlock | AddFile | CacheBlock | CommitFilesCache | Finish | Publish | Close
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


@dataclass(slots=True)
class _OpenFolder:
    path: bytes
    packed: bytes
    files: list[FolderEntry] = field(default_factory=list)
    folders: list[FolderEntry] = field(default_factory=list)
    kept: list[bytes] = field(default_factory=list)
    size: int = 0


class _Writer:
    """A catalog that cannot be written never fails a backup: it is indexed again later."""

    def __init__(self, task: BackUp):
        self._task = task
        self._files_cache = FilesCacheWriter(task.repo.local.files_cache(task.plan_id))
        self._catalog: SeriesWriter | None = None
        self._open: list[_OpenFolder] = []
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
            case Enter():
                self._enter(*message)
            case AddBlock():
                self._add(*message)
            case Keep():
                self._keep(*message)
            case AddFile(file):
                self._open[-1].files.append(file)
            case CacheBlock(packed, cached_as):
                self._files_cache.put(self._open[-1].path, *cached_as, packed)
            case CommitFilesCache():
                self._files_cache.commit()
            case Finish(unread):
                self._close_folders_to_depth(0)
                self._files_cache.forget_unvisited(self._visited, unread)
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

    def _enter(self, path: bytes, depth: int, packed: bytes | None) -> None:
        self._close_folders_to_depth(depth)
        self._open.append(_OpenFolder(path, packed or items.implied_folder(path)))
        self._visited.add(path)
        self._files_cache.put_own_item(path, packed or b"")

    def _keep(self, depth: int, names: list[bytes], folders: list[bytes], size: int) -> None:
        self._close_folders_to_depth(depth)
        self._open[-1].kept += names
        self._open[-1].size += size
        self._visited.update(folders)

    def _add(self, packed: bytes, cached_as: tuple[bytes, bytes] | None) -> None:
        folder, block = self._open[-1], Block.unpack(packed)
        folder.files += zip(block.names, block.packed, block.sizes, strict=True)
        if cached_as:
            self._files_cache.put(folder.path, *cached_as, packed)

    def _close_folders_to_depth(self, depth: int) -> None:
        while len(self._open) > depth:
            folder = self._open.pop()
            if self._open:
                size = folder.size + sum([file[2] for file in folder.files])
                self._open[-1].folders.append((split(folder.path)[1], folder.packed, size))
                self._open[-1].size += size
            if self._catalog:
                with self.or_give_up():
                    self._catalog.put_folder(folder.path, folder.files, folder.folders, folder.kept)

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
