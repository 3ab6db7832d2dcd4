"""The steps of `borg check --repair`, one at a time, so that we can look between them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from borg.archive import ArchiveChecker
from borg.helpers import IntegrityError, Manifest, ProgressIndicatorPercent
from borg.remote import RemoteRepository

from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository
from app.engine.repository.damaged import DamagedRepository


def follow_progress(on_progress: Callable[[int, int], None]) -> None:
    """`on_progress` gets how much is done and the total, and may raise to stop Borg."""

    def show(indicator: Any, current: int | None = None, increase: int = 1, **_: Any) -> None:
        done = indicator.counter if current is None else current
        indicator.counter = done + increase
        on_progress(done, indicator.total)

    ProgressIndicatorPercent.show = show


def repair_segments(
    repository: Repository, suspects: Iterable[int] | None, tick: Callable[[], None]
) -> None:
    """Drops the entries that fail their checksum, and builds the index from the others."""
    address = repository.spec.address
    try:
        is_done = repository.repair_segments(suspects, tick)
    except (ValueError, RemoteRepository.RPCError) as error:
        if "append-only" in getattr(error, "exception_full", str(error)):
            raise HaypileError(Reason.REPAIR_APPEND_ONLY, address) from None
        raise
    if not is_done:
        raise HaypileError(Reason.REPOSITORY_DAMAGED, address, detail="no valid data")


def rebuild_manifest(repository: Repository) -> None:
    """Rebuilds the manifest in memory, from the archives that can be found."""
    checker = _checker(repository)
    checker.chunks = _InOrder(repository, len(checker.chunks))
    repository.manifest = checker.rebuild_manifest()


def repair_archives(damaged: DamagedRepository) -> None:
    """Repairs and commits. The new manifest also makes every cache forget the lost chunks."""
    damaged.begin_writing()
    for chunk_id in damaged.bad:
        damaged.repository.borg.delete(chunk_id)
    damaged.repository.keep_lists_of_files()  # Borg reads them again for each archive.
    checker = _checker(damaged.repository)
    checker.manifest = damaged.repository.manifest
    checker.rebuild_refcounts(sort_by="ts")
    checker.orphan_chunks_check()
    checker.finish()


def _checker(repository: Repository) -> Any:
    """An ArchiveChecker, set up as its own `check` method would."""
    checker = ArchiveChecker()
    checker.repository, checker.repair, checker.check_all = repository.borg, True, True
    checker.key = _KeyRefusingUnsigned(repository.key, repository.spec.address)
    checker.init_chunks()
    checker.chunks.pop(Manifest.MANIFEST_ID, None)
    return checker


class _KeyRefusingUnsigned:
    """Ends the repair at an archive without a valid signature, which Borg would delete."""

    def __init__(self, key: Any, address: bytes):
        self._key, self._address = key, address

    def __getattr__(self, name: str) -> Any:
        return getattr(self._key, name)

    def unpack_and_verify_archive(self, data: bytes, **options: Any) -> Any:
        try:
            return self._key.unpack_and_verify_archive(data, **options)
        except IntegrityError as error:
            raise HaypileError(Reason.REPAIR_UNSIGNED, self._address, detail=str(error)) from None


@dataclass
class _InOrder:
    """Stands in for the checker's table of chunks, which would give them in random order."""

    _repository: Repository
    _count: int

    def __len__(self) -> int:
        return self._count

    def iteritems(self) -> Iterator[tuple[bytes, None]]:
        ids = self._repository.chunk_ids()
        return ((chunk_id, None) for chunk_id in ids if chunk_id != Manifest.MANIFEST_ID)
