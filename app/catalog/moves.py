"""What was moved from one backup to another."""

import stat
import threading
from collections.abc import Collection

from app.catalog.reader import IN_NEW, IN_OLD, CatalogReader
from app.domain.moves import NO_MOVES, Moves, Sighting, find_moves
from app.domain.paths import prefix_of

Step = tuple[str, str]
"""The ids of an older and a newer backup."""

_STEPS_REMEMBERED = 2000


class KnownMoves:
    """Remembers its answers, since an id stands for the same files for ever."""

    def __init__(self) -> None:
        self._known: dict[Step, Moves] = {}
        self._guard = threading.Lock()

    def between(self, reader: CatalogReader, steps: Collection[Step]) -> dict[Step, Moves]:
        """Ask for many steps at once: they share one pass over the catalog."""
        if not steps:
            return {}
        with self._guard:
            if len(self._known) > _STEPS_REMEMBERED:
                self._known.clear()
            if unknown := [step for step in steps if step not in self._known]:
                _gather_passing(reader, [reader.timeline.seq(id_) for s in unknown for id_ in s])
                self._known.update({step: _moves_in(reader, step) for step in unknown})
            return {step: self._known[step] for step in steps}


def _gather_passing(reader: CatalogReader, seqs: list[int]) -> None:
    """Fills the table `passing` with the versions of paths that some of these backups lack."""
    reader.db.execute("DROP TABLE IF EXISTS temp.passing")
    reader.db.execute(
        "CREATE TEMP TABLE passing AS SELECT folder, name, first, last, mode, size, mtime, content"
        " FROM (SELECT folder, name FROM version WHERE series = :series"
        " AND first <= :high AND last >= :low GROUP BY folder, name"
        " HAVING sum(min(last, :high) - max(first, :low) + 1) <= :high - :low)"
        " CROSS JOIN version USING (folder, name) WHERE series = :series",
        {"series": reader.timeline.series, "low": min(seqs), "high": max(seqs)},
    )
    for column in ("first", "last"):
        reader.db.execute(f"CREATE INDEX temp.passing_{column} ON passing ({column})")


def _moves_in(reader: CatalogReader, step: Step) -> Moves:
    old, new = map(reader.timeline.seq, step)
    gone = _only_in(reader, old, new)
    return find_moves(gone, _only_in(reader, new, old)) if gone else NO_MOVES


def _only_in(reader: CatalogReader, holding: int, lacking: int) -> list[Sighting]:
    edge = "last >= :old AND last < :new" if holding < lacking else "first > :new AND first <= :old"
    rows = reader.db.execute(
        "SELECT path, name, mode, size, mtime, content FROM passing"
        f" CROSS JOIN folder ON folder.id = passing.folder WHERE {edge} AND {IN_OLD}"
        " AND NOT EXISTS (SELECT 1 FROM version WHERE series = :series"
        f" AND folder = passing.folder AND name = passing.name AND {IN_NEW})",
        {"series": reader.timeline.series, "old": holding, "new": lacking},
    )
    # The time tells a move from a file that is merely equal, such as another project's licence.
    # Only its seconds count, since another disk may keep no more.
    return [
        Sighting(
            prefix_of(folder) + name,
            stat.S_ISDIR(mode),
            (content, mtime // 10**9) if size and stat.S_ISREG(mode) else None,
        )
        for folder, name, mode, size, mtime, content in rows
    ]
