"""The catalog and `seen` during one backup. They live in the clerk's process."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from app.catalog.files_cache import Block, FilesCacheWriter
from app.catalog.writer import FolderEntry, SeriesWriter
from app.domain.backup import Backup
from app.domain.errors import HaypileError
from app.jobs.tasks import BackUp


class Books:
    """A catalog that cannot be written never fails a backup: it is indexed again later."""

    def __init__(self, task: BackUp):
        self._task = task
        self._catalog: SeriesWriter | None = None
        self._seen: FilesCacheWriter
        self._early_files: dict[bytes, list[FolderEntry]] = defaultdict(list)
        self.complaint = ""
        """Why the catalog was given up."""

    def open(self) -> set[bytes]:
        """Returns the digests of the folders as the last backup left them."""
        repo, plan_id = self._task.repo, self._task.plan_id
        self._seen = FilesCacheWriter(repo.local.files_cache(plan_id))
        with self._or_give_up():
            self._catalog = SeriesWriter(repo.local.catalog, plan_id)
            self._catalog.begin()
            return self._catalog.digests()
        return set()

    def add_early_files(self, folder: bytes, files: list[FolderEntry]) -> None:
        if self._catalog:
            self._early_files[folder] += files

    def put_folder(self, path: bytes, files: list[FolderEntry], folders: list[FolderEntry]) -> None:
        files = self._early_files.pop(path, []) + files
        if self._catalog:
            with self._or_give_up():
                self._catalog.put_folder(path, files, folders)

    def drop_early_files(self, folder: bytes) -> None:
        self._early_files.pop(folder, None)

    def put_seen(self, folder: bytes, after: bytes, last: bytes, block: Block) -> None:
        self._seen.put(folder, after, last, block)

    def commit_seen(self) -> None:
        self._seen.commit()

    def forget_seen(self, visited: set[bytes], keeping: tuple[bytes, ...]) -> None:
        self._seen.forget_unvisited(visited, keeping)

    def publish(self, backup: Backup, unchanged: list[bytes]) -> bool:
        """Commits both, side by side. False if the catalog lacks the backup."""
        with ThreadPoolExecutor(1) as thread:
            seen = thread.submit(self._seen.commit)
            if self._catalog:
                with self._or_give_up():
                    self._catalog.keep(unchanged)
                    self._catalog.publish(backup)
            seen.result()
        return self._catalog is not None

    def close(self) -> None:
        self._seen.close()
        self._close_catalog()

    def _close_catalog(self) -> None:
        if self._catalog:
            self._catalog.close()
        self._catalog = None

    @contextlib.contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except (HaypileError, OSError) as error:
            self.complaint = str(error)
            self._close_catalog()
