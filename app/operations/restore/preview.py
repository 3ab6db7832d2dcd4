"""Predicts what a restore will do, from the catalog and the disk."""

import os
from collections.abc import Collection, Set

from app.catalog.reader import CatalogReader
from app.domain.paths import outermost, parents, split
from app.domain.restore import Existing, Group, RestorePreview, RestoreRequest
from app.domain.run import NoteKind
from app.operations.restore.comparison import Comparison
from app.operations.restore.layout import lay_out
from app.operations.shared.access import space_at

_BLOCK = 4096


def preview_restore(
    reader: CatalogReader,
    request: RestoreRequest,
    known_mounts: Collection[bytes],
    defaults: Set[bytes],
    busy_keyrings: Set[bytes],
) -> RestorePreview:
    """The summary lacks what was added since, which only the engine can tell."""
    placements, notes, unmounted = lay_out(reader, request, known_mounts)
    notes = [note for note in notes if note.kind is not NoteKind.NEEDS_DISK]
    found = Comparison(reader, request, defaults)
    for placement in placements:
        found.add(placement)
    written = [found.lacking, *([] if request.existing is Existing.SKIP else [found.differing])]
    totals = found.summary.totals()
    first = request.target or (placements[0].target if placements else b"/")
    return RestorePreview(
        tuple(placements),
        files=totals.total(),
        size=found.size,
        summary=found.summary,
        space_needed=sum(each.size + each.files * _BLOCK // 2 for each in written),
        space_free=space_at(_nearest_folder(first)).free,
        missing=tuple(note for note in notes if note.kind.is_shortfall),
        absent_mounts=tuple(unmounted),
        remarks=tuple(note for note in notes if not note.kind.is_shortfall),
        unwritable=_unwritable({split(path)[0] for each in written for path in each.paths}),
        defaults=tuple(sorted(defaults & found.differing.paths)),
        can_replace=bool(found.differing.paths or found.has_earlier_copies or totals[Group.UNSURE]),
        busy_keyring=any(split(path)[0] in busy_keyrings for path in found.differing.paths),
    )


def _nearest_folder(path: bytes) -> bytes:
    return next(folder for folder in (path, *parents(path)) if os.path.isdir(folder))


def _unwritable(folders: Set[bytes]) -> tuple[bytes, ...]:
    existing = set(map(_nearest_folder, folders))
    return tuple(outermost(folder for folder in existing if not _can_write(folder)))


def _can_write(folder: bytes) -> bool:
    """A restore opens a read-only folder of our own for as long as it needs to."""
    if os.access(folder, os.W_OK | os.X_OK):
        return True
    try:
        return (
            os.stat(folder).st_uid == os.geteuid() and not os.statvfs(folder).f_flag & os.ST_RDONLY
        )
    except OSError:
        return False
