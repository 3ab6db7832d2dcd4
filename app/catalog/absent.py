"""The paths that earlier backups hold, and the last one lacks."""

from collections.abc import Iterator

from app.catalog.moves import KnownMoves
from app.catalog.reader import CatalogReader
from app.catalog.timeline import NOWHERE
from app.domain.backup import Entry
from app.domain.paths import prefix_of


def absent_and_not_moved(reader: CatalogReader, known_moves: KnownMoves) -> Iterator[Entry]:
    """Those that went last come first, but all hidden paths after all others."""
    timeline = reader.timeline
    rows = reader.db.execute(
        "SELECT path, v.name, mode, size, mtime, max(newest_in(first, last, :now)) AS seen FROM ("
        " SELECT folder, name FROM version WHERE series = :series GROUP BY folder, name"
        " HAVING NOT max(:seq BETWEEN first AND last)) AS gone"
        " JOIN version AS v ON v.series = :series AND v.folder = gone.folder AND v.name = gone.name"
        " JOIN folder ON folder.id = v.folder"
        f" GROUP BY v.folder, v.name HAVING seen != {NOWHERE}"
        " ORDER BY instr(path, x'2f2e') > 0 OR substr(v.name, 1, 1) = x'2e',"
        " seen DESC, path, v.name",
        {"series": timeline.series, "seq": timeline.seqs[-1], "now": timeline.last_rank},
    ).fetchall()
    backups = timeline.backups
    steps = {seen: (backups[seen].id, backups[seen + 1].id) for seen in {row[-1] for row in rows}}
    moves = known_moves.between(reader, steps.values())
    for folder, name, *row in rows:
        path = prefix_of(folder) + name
        if not moves[steps[row[-1]]].target_of(path):
            yield reader.entry_of(path, row, timeline.last_rank)
