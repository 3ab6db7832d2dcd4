"""Reads Borg's reference counts without taking its cache, so that it works on a full disk."""

import configparser
import contextlib
from collections.abc import Iterator
from typing import Any

from borg.crypto.file_integrity import FileIntegrityError, IntegrityCheckedFile
from borg.hashindex import ChunkIndex

from app.engine.repository.base import Repository, Wait


@contextlib.contextmanager
def open_with_counts(repository: Repository, wait: Wait, may_write: bool) -> Iterator[Any]:
    """Opens the repository, and yields each chunk's count, size and stored size, by its id.

    If this computer's counts are outdated, only a writer can renew them. Others get None.
    """
    with repository.open(wait):
        counts = _saved_counts(repository)
        if counts is not None or not may_write:
            yield counts
            return
    with repository.making_room(), repository.open(wait, writing=True):
        yield repository.cache.chunks


def _saved_counts(repository: Repository) -> Any:
    folder = repository.spec.folders.borg_cache / repository.spec.id
    if (folder / "txn.active").exists():  # A run failed, and this is the state before it.
        folder /= "txn.active"
    config = configparser.ConfigParser(interpolation=None)
    with contextlib.suppress(OSError, KeyError, ValueError, configparser.Error, FileIntegrityError):
        config.read(folder / "config")
        integrity = config["integrity"]
        if config["cache"]["manifest"] == integrity["manifest"] == repository.manifest.id_str:
            path = str(folder / "chunks")
            with IntegrityCheckedFile(path, False, integrity_data=integrity["chunks"]) as file:
                return ChunkIndex.read(file)
    return None
