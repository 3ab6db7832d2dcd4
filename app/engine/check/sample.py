"""Picks random files for a test restore, preferring those that are unchanged on disk."""

import os
import stat
from collections.abc import Sequence

from app.catalog import items
from app.catalog.reader import CatalogReader
from app.domain.backup import Backup
from app.domain.paths import prefix_of

FILES, BYTES = 100, 50 * 10**6
_CANDIDATES = 4 * FILES


def draw(
    catalog: CatalogReader, backup: Backup, include: Sequence[bytes], room: int
) -> dict[bytes, items.Item]:
    left = min(room, BYTES)
    rows = catalog.db.execute(
        "SELECT path, name FROM (SELECT folder, name FROM version"
        f" WHERE series = ? AND ? BETWEEN first AND last AND mode & {0o170000} = {stat.S_IFREG}"
        " AND size BETWEEN 1 AND ? ORDER BY random() LIMIT ?) JOIN folder ON folder.id = folder",
        (catalog.timeline.series, catalog.timeline.seq(backup.id), left, _CANDIDATES),
    )
    paths = [*include, *(prefix_of(folder) + name for folder, name in rows)]
    found = {path: items.unpack(row[3]) for path in paths if (row := catalog.item(backup.id, path))}
    sample: dict[bytes, items.Item] = {}
    for path in sorted(found, key=lambda path: not looks_unchanged(path, found[path])):
        item, size = found[path], items.size_of(found[path])
        # Skip zeroed files, which are known, and flagged ones: an immutable copy cannot be removed.
        is_fit = not (b"chunks_healthy" in item or item.get(b"bsdflags"))
        if is_fit and 0 < size <= left and len(sample) < FILES:
            sample[path] = item
            left -= size
    return sample


def looks_unchanged(path: bytes, item: items.Item) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and items.has_times_of(item, status)
