"""Finding paths across all backups of a series."""

from collections import Counter

from app.catalog.items import fold
from app.catalog.reader import CatalogReader
from app.catalog.timeline import NOWHERE
from app.domain.backup import Entry, Presence
from app.domain.paths import outermost, parents, prefix_of

MAX_WORDS = 20
SHOWN_FROM_DELETED_FOLDERS = 20


def search(reader: CatalogReader, text: str, limit: int | None) -> list[Entry]:
    """Names that hold every word, best match first. Text before a `/` is sought in the folder."""
    folder, _, name = fold(text.encode("utf-8", "surrogateescape")).rstrip(b"/").rpartition(b"/")
    words = name.split()[:MAX_WORDS] or [name]
    if not name:
        return []
    reader.db.create_scalar_function("fold", fold, 1, deterministic=True)
    # instr() rather than LIKE, so that no character is a wildcard.
    conditions = " AND ".join(["instr(coalesce(folded, name), ?)"] * len(words))
    if folder:
        conditions += " AND folder IN (SELECT id FROM folder WHERE instr(fold(path), ?))"
    # Folders such as /home that only lead to a source are left out of the results.
    roots = {root.path for backup in reader.timeline.backups for root in backup.roots}
    leading = {above for root in outermost(roots) for above in parents(root)}
    most = -1 if limit is None else limit + len(leading)
    rows = reader.db.execute(
        "SELECT (SELECT path FROM folder WHERE id = folder) AS path, name FROM ("
        " SELECT folder, name, instr(coalesce(folded, name), ?) != 1 AS within"
        f" FROM version WHERE series = ? AND {conditions}"
        " GROUP BY folder, name ORDER BY within, length(name) LIMIT ?)"
        " ORDER BY within, length(name), name, path",
        [words[0], reader.timeline.series, *words, *([folder] if folder else []), most],
    ).fetchall()
    paths = (prefix_of(path) + name for path, name in rows)
    newest = [entry for path in paths if path not in leading for entry in reader.versions(path)[:1]]
    return newest[:limit]


def recently_deleted(reader: CatalogReader, limit: int) -> list[Entry]:
    """Newest first, but hidden paths last: programs delete files there all day.

    A deleted folder is listed with only a few of its files, so that it hides nothing else.
    """
    timeline = reader.timeline
    if not timeline.backups:
        return []
    rows = reader.db.execute(
        "SELECT path, v.name, max(newest_in(first, last, :now)) AS seen FROM ("
        " SELECT folder, name FROM version WHERE series = :series GROUP BY folder, name"
        " HAVING NOT max(:seq BETWEEN first AND last)) AS gone"
        " JOIN version AS v ON v.series = :series AND v.folder = gone.folder AND v.name = gone.name"
        " JOIN folder ON folder.id = v.folder"
        f" GROUP BY v.folder, v.name HAVING seen != {NOWHERE}"
        " ORDER BY instr(path, x'2f2e') > 0 OR substr(v.name, 1, 1) = x'2e',"
        " seen DESC, path, v.name",
        {"series": timeline.series, "seq": timeline.seqs[-1], "now": timeline.last_rank},
    )
    found: list[Entry] = []
    folder_deleted: dict[bytes, bool] = {}
    inside_deleted: Counter[int] = Counter()
    for folder, name, seen in rows:
        if folder not in folder_deleted:
            newest = reader.versions(folder)[:1]
            folder_deleted[folder] = any(e.presence is Presence.DELETED for e in newest)
        inside_deleted[seen] += folder_deleted[folder]
        if folder_deleted[folder] and inside_deleted[seen] > SHOWN_FROM_DELETED_FOLDERS:
            continue
        path = prefix_of(folder) + name
        if timeline.presence_of(path, seen, timeline.last_rank)[0] is Presence.DELETED:
            found.append(reader.versions(path)[0])
            if len(found) == limit:
                break
    return found
