"""The files of one backup that a later one lacks, or holds with other contents."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from app.catalog.reader import IN_NEW, IN_OLD, IS_FOLDER, CatalogReader
from app.catalog.schema import OPEN
from app.domain.backup import Backup
from app.domain.mass_change import FEWEST_ALIKE, max_files_for_losses, min_unusual_losses
from app.domain.paths import innermost_holding


class LostVersion(NamedTuple):
    folder: bytes
    name: bytes
    size: int
    successor: bytes | None
    """The file that replaced it: of the same name, or a longer one such as `x.txt.locked`."""
    is_blanked: bool
    """Emptied, or given the same contents as many others."""


def may_be_unusual(reader: CatalogReader, old: Backup, new: Backup) -> bool:
    """A quick first test. Its cost depends on the number of replaced files, not of all files."""
    between = reader.between(old, new)
    # Only in a rebuilt catalog can the newer backup have the lower number. That costs a full scan.
    ended = f"last < {OPEN} AND last >= :old AND last < :new"
    lacking = ended if between["old"] < between["new"] else "first > :new AND last >= :old"
    replaced: Counter[bytes] = Counter()
    for folder, count in reader.db.execute(
        "SELECT (SELECT path FROM folder WHERE id = version.folder), count(*) FROM version"
        f" WHERE series = :series AND {lacking} AND first <= :old AND NOT {IS_FOLDER}"
        " GROUP BY +folder",
        between,
    ):
        replaced[source_of(old, folder)] += count
    if replaced.total() >= min_unusual_losses(old.files):
        return True
    return len(old.roots) > 1 and any(
        count
        >= min_unusual_losses(reader.count_files(old.id, source, max_files_for_losses(count) + 1))
        for source, count in replaced.items()
    )


def source_of(backup: Backup, folder: bytes) -> bytes:
    """The innermost source that holds the folder. Sources that are single files count under `/`."""
    return innermost_holding(folder, (root.path for root in backup.roots))


def losses(reader: CatalogReader, old: Backup, new: Backup) -> Iterator[LostVersion]:
    """Yields the losses folder by folder. Contents found elsewhere were moved, and are no loss."""
    reader.db.execute(
        "CREATE TEMP TABLE difference AS SELECT folder, name,"
        f" max(iif({IN_OLD}, size, NULL)) AS size,"
        f" max(iif({IN_NEW}, size, NULL)) AS new_size,"
        f" max(iif({IN_OLD}, content, NULL)) AS was, max(iif({IN_NEW}, content, NULL)) AS is_now"
        f" FROM version WHERE series = :series AND {IN_OLD} != {IN_NEW} AND NOT {IS_FOLDER}"
        " GROUP BY folder, name HAVING was IS NOT is_now",
        reader.between(old, new),
    )
    reader.db.execute("CREATE INDEX temp.added ON difference (folder, name) WHERE was IS NULL")
    reader.db.execute(
        "CREATE TEMP TABLE alike AS SELECT is_now FROM difference WHERE is_now IS NOT NULL"
        f" GROUP BY is_now HAVING count(DISTINCT was) >= {FEWEST_ALIKE}"
    )
    for folder, name, size, is_blanked, following in reader.db.execute(
        "SELECT path, name, size, (size AND NOT new_size) OR is_now IN alike,"
        " iif(is_now IS NOT NULL, name,"
        " (SELECT min(name) FROM difference WHERE folder = lost.folder AND name > lost.name"
        " AND was IS NULL))"
        " FROM difference AS lost CROSS JOIN folder ON folder.id = lost.folder"
        " WHERE was IS NOT NULL"
        " AND was NOT IN (SELECT is_now FROM difference WHERE is_now IS NOT NULL)"
    ):
        is_successor = following is not None and following.startswith(name)
        yield LostVersion(folder, name, size, following if is_successor else None, bool(is_blanked))
