"""What differs between two backups, and what takes the space in one."""

import stat
from collections import Counter
from collections.abc import Callable, Iterable

from app.catalog.reader import IN_NEW, IN_OLD, IS_FOLDER, IS_HIDDEN, CatalogReader
from app.domain.backup import Backup, Change, ChangeKind, Comparison, ListingOptions, SortKey, Usage
from app.domain.paths import is_within_any, prefix_of, split

Explanation = tuple[bytes, ChangeKind, bytes | None]
"""A path that went, whether it was moved or excluded, and where it was moved to."""
Explain = Callable[[list[bytes]], Iterable[Explanation]]
_AT_PATH = (
    "folder = (SELECT id FROM folder WHERE series = :series AND path = :folder) AND name = :name"
)


def compare(
    reader: CatalogReader, old: Backup, new: Backup, limit: int | None, explain: Explain
) -> Comparison:
    """A file changed when its contents or permissions did; a touch alone is no change."""
    reader.db.execute(
        "CREATE TEMP TABLE change AS SELECT folder, name, old_size, new_size, NULL AS moved_to,"
        f" iif(old_size IS NULL, '{ChangeKind.ADDED}',"
        f" iif(new_size IS NULL, '{ChangeKind.REMOVED}', '{ChangeKind.CHANGED}')) AS kind FROM ("
        f" SELECT folder, name, max(iif({IN_OLD}, size, NULL)) AS old_size,"
        f" max(iif({IN_NEW}, size, NULL)) AS new_size"
        f" FROM version WHERE series = :series AND {IN_OLD} != {IN_NEW} AND NOT {IS_FOLDER}"
        " GROUP BY folder, name"
        " HAVING count(*) = 1 OR min(content) != max(content) OR min(mode) != max(mode))",
        reader.between(old, new),
    )
    _mark_unread(reader, ChangeKind.ADDED, set(old.gaps))
    _mark_unread(reader, ChangeKind.REMOVED, set(new.gaps))
    _mark_explained(reader, explain)
    counts, sizes = dict.fromkeys(ChangeKind, 0), dict.fromkeys(ChangeKind, 0)
    for kind, count, size in reader.db.execute(
        "SELECT kind, count(*), sum(coalesce(new_size, old_size)) FROM change GROUP BY kind"
    ):
        counts[ChangeKind(kind)], sizes[ChangeKind(kind)] = count, size
    rows = reader.db.execute(
        "SELECT kind, path, name, old_size, new_size, moved_to"
        " FROM change JOIN folder ON id = change.folder"
        f" ORDER BY instr(path, x'2f2e') OR {IS_HIDDEN}, path, name LIMIT ?",  # Hidden ones last.
        [-1 if limit is None else limit],
    )
    changes = (Change(ChangeKind(k), prefix_of(p) + name, *rest) for k, p, name, *rest in rows)
    return Comparison(tuple(changes), counts, sizes)


def _mark_unread(reader: CatalogReader, kind: ChangeKind, gaps: set[bytes]) -> None:
    def in_gap(folder: bytes, name: bytes) -> bool:
        return is_within_any(prefix_of(folder) + name, gaps)

    if gaps:
        reader.db.create_scalar_function("in_gap", in_gap, 2)
        reader.db.execute(
            "UPDATE change SET kind = ? WHERE kind = ?"
            " AND in_gap((SELECT path FROM folder WHERE id = change.folder), name)",
            (ChangeKind.UNREAD, kind),
        )


def _mark_explained(reader: CatalogReader, explain: Explain) -> None:
    """A move takes the place of two rows: one removed, and one added."""
    rows = reader.db.execute(
        "SELECT path, name FROM change JOIN folder ON id = change.folder WHERE kind = ?",
        [ChangeKind.REMOVED],
    )
    gone = [prefix_of(folder) + name for folder, name in rows]
    if not gone or not (explained := list(explain(gone))):
        return

    def at(path: bytes) -> dict[str, object]:
        folder, name = split(path)
        return {"series": reader.timeline.series, "folder": folder, "name": name}

    reader.db.execute("CREATE INDEX temp.change_path ON change (folder, name)")
    reader.db.executemany(
        f"UPDATE change SET kind = :kind, moved_to = :target WHERE {_AT_PATH}",
        (at(path) | {"kind": kind, "target": target} for path, kind, target in explained),
    )
    reader.db.executemany(
        f"DELETE FROM change WHERE {_AT_PATH} AND old_size IS NULL",
        (at(target) for _, _, target in explained if target),
    )


def usage(reader: CatalogReader, backup: Backup, folder: bytes, limit: int) -> list[Usage]:
    options = ListingOptions(sort=SortKey.SIZE, descending=True, folders_first=False, limit=limit)
    entries = reader.listing(backup.id, folder, options).entries
    return [Usage(entry.path, stat.S_ISDIR(entry.mode), entry.size) for entry in entries]


def added_usage(reader: CatalogReader, backup: Backup, folder: bytes, limit: int) -> list[Usage]:
    """Sums the files whose contents the previous backup lacked. A moved file adds nothing."""
    timeline = reader.timeline
    rank = timeline.rank(backup.id)
    if rank == 0:
        return usage(reader, backup, folder, limit)
    prefix = prefix_of(folder)
    sizes: Counter[tuple[bytes, bool]] = Counter()
    for path, name, size in reader.db.execute(
        "SELECT path, name, sum(size) FROM version JOIN folder ON folder.id = version.folder"
        f" WHERE version.series = :series AND {IN_NEW} AND NOT {IN_OLD} AND NOT {IS_FOLDER}"
        " AND (path = :folder OR substr(path, 1, length(:prefix)) = :prefix) AND content NOT IN"
        f" (SELECT content FROM version WHERE series = :series AND {IN_OLD} AND NOT {IN_NEW})"
        " GROUP BY path, iif(path = :folder, name, NULL)",
        reader.between(timeline.backups[rank - 1], backup) | {"folder": folder, "prefix": prefix},
    ):
        below = path != folder
        sizes[path[len(prefix) :].partition(b"/")[0] if below else name, below] += size
    return [Usage(prefix + name, below, size) for (name, below), size in sizes.most_common(limit)]
