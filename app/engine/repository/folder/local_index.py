"""Loads a repository's index. Where Borg would rebuild it on the disk, this does so in memory."""

import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from borg.crypto.file_integrity import IntegrityCheckedFile
from borg.hashindex import NSIndex
from borg.helpers import Error, IntegrityError, msgpack
from borg.repository import TAG_DELETE, TAG_PUT

from app.engine.repository.failures import shows_damage
from app.engine.repository.segment_index import SegmentIndex

log = logging.getLogger(__name__)

_DAMAGE = (Error, OSError, ValueError, KeyError, AttributeError, TypeError, msgpack.UnpackException)


def has_lost_commit(repository: Any) -> bool:
    """Borg writes an index only after its commit, so a newer index means a lost commit."""
    indexed = repository.get_index_transaction_id()
    committed = repository.io.get_segments_transaction_id()
    return indexed is not None and (committed is None or committed < indexed)


def load_index(repository: Any, tick: Callable[[], None]) -> SegmentIndex:
    indexed = repository.get_index_transaction_id()
    committed = repository.io.get_segments_transaction_id()
    files = dict(repository.io.segment_iterator())
    last = max(
        (each for each in (indexed, committed) if each is not None), default=max(files, default=0)
    )
    segments = {number: path for number, path in files.items() if number <= last}
    positions = _read(repository, indexed)
    is_damaged = positions is None
    if is_damaged:
        positions, indexed = NSIndex(), -1
    # An index that is merely behind comes from a crash just after a commit, and is no damage.
    for number in segments:
        if number > indexed:
            _replay(repository, number, positions, tick)
    return SegmentIndex(positions, segments, is_damaged, None if committed == last else last)


def agrees_with_log(repository: Any, index: SegmentIndex, tick: Callable[[], None]) -> bool:
    logged = NSIndex()
    for number in index.segments:
        _replay(repository, number, logged, tick)
    positions = index.positions
    return len(logged) == len(positions) and all(
        positions.get(k) == v for k, v in logged.iteritems()
    )


def can_be_written_to(repository: Any, index: SegmentIndex) -> bool:
    """False where starting a transaction would make Borg drop its index or a commit."""
    last = max(index.segments, default=None)
    is_current = last == repository.get_index_transaction_id() and not index.is_damaged
    if not is_current or index.lost_commit is not None:
        return False
    try:
        with _open_checked(repository, "hints", last) as file:
            file.read()
    except (Error, OSError) as error:
        if _is_not_damage(error):
            raise
        return False
    return True


def has_damaged_counter(repository: Any) -> bool:
    """Tests the `nonce` file. Borg's own check ignores it, though no backup works if it is bad."""
    path = Path(repository.path, "nonce")
    return path.exists() and not re.fullmatch(rb"[0-9a-f]{16}", path.read_bytes())


def _is_not_damage(error: Exception) -> bool:
    """Borg's own complaints about a file's length are OSErrors without a number."""
    return isinstance(error, OSError) and bool(error.errno) and not shows_damage(error.errno)


def _open_checked(repository: Any, name: str, transaction: int | None) -> Any:
    integrity = repository._read_integrity(transaction, name.encode())
    path = os.path.join(repository.path, f"{name}.{transaction}")
    return IntegrityCheckedFile(path, write=False, integrity_data=integrity)


def _read(repository: Any, transaction: int | None) -> Any:
    if transaction is None:
        log.warning("The index is missing")
        return None
    try:
        with _open_checked(repository, "index", transaction) as file:
            return NSIndex.read(file)
    except _DAMAGE as error:
        if _is_not_damage(error):
            raise
        log.warning("The index is damaged: %s", error)
        return None


def _replay(repository: Any, segment: int, positions: Any, tick: Callable[[], None]) -> None:
    try:
        for tag, chunk_id, offset, _ in repository.io.iter_objects(segment, read_data=False):
            if tag == TAG_PUT:
                positions[chunk_id] = segment, offset
            elif tag == TAG_DELETE:
                positions.pop(chunk_id, None)
            tick()
    except IntegrityError as error:
        log.warning("%s", error)
