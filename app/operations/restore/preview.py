"""Predicts what a restore will do, from the catalog and the disk."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator

from app.catalog.items import as_listed
from app.catalog.reader import CatalogReader
from app.domain.paths import parents, prefix_of
from app.domain.placement import chosen_folder
from app.domain.restore import Existing, Placement, RestorePreview, RestoreRequest
from app.domain.run import NoteKind
from app.operations.restore.layout import lay_out
from app.operations.shared.access import space_at

_BLOCK = 4096


def preview_restore(
    reader: CatalogReader, request: RestoreRequest, known_mounts: Collection[bytes]
) -> RestorePreview:
    placements, notes, unmounted = lay_out(reader, request, known_mounts)
    notes = [note for note in notes if note.kind is not NoteKind.NEEDS_DISK]
    counts: Counter[str] = Counter()
    for placement in placements:
        for part in ((placement.backup_id, placement.path), *placement.older):
            files, size = reader.amount(*part)
            counts.update(files=files, size=size, needed=size + files * _BLOCK // 2)
        for mode, size, mtime, today in _in_the_way(reader, placement, request.target):
            modified = as_listed(today.st_mtime_ns)
            same = stat.S_IFMT(mode) == stat.S_IFMT(today.st_mode) and modified == mtime
            same = same and (today.st_size == size or not stat.S_ISREG(mode))
            counts["unchanged" if same else "different"] += 1
            counts["newer"] += not same and modified > mtime
            if same or request.existing is Existing.SKIP:
                counts["needed"] -= size + _BLOCK // 2
    first = request.target or (placements[0].target if placements else b"/")
    disk = next(folder for folder in (first, *parents(first)) if os.path.isdir(folder))
    return RestorePreview(
        tuple(placements),
        files=counts["files"],
        size=counts["size"],
        unchanged=counts["unchanged"],
        different=counts["different"],
        newer=counts["newer"],
        space_needed=max(0, counts["needed"]),
        space_free=space_at(disk).free,
        missing=tuple(note for note in notes if note.kind.is_shortfall),
        absent_mounts=tuple(unmounted),
        remarks=tuple(note for note in notes if not note.kind.is_shortfall),
    )


def _in_the_way(
    reader: CatalogReader, placement: Placement, folder: bytes | None
) -> Iterator[tuple[int, int, int, os.stat_result]]:
    """For each stored entry whose name is taken: its mode, size and time, and today's status."""
    top = reader.entry(placement.backup_id, placement.path)
    if top is None:
        return
    chosen = placement.base or chosen_folder(placement.target, folder, top.backup)
    for parent in parents(placement.target):
        if len(parent) > len(chosen) and os.path.islink(parent):
            yield stat.S_IFDIR, top.size, top.mtime_ns, os.lstat(parent)
            return
    pending = [(placement.path, placement.target, top.mode, top.size, top.mtime_ns)]
    while pending:
        path, target, mode, size, mtime = pending.pop()
        try:
            today = os.lstat(target)
        except OSError:
            continue
        if not (stat.S_ISDIR(mode) and stat.S_ISDIR(today.st_mode)):
            yield mode, size, mtime, today
        else:
            pending += [
                (prefix_of(path) + name, prefix_of(target) + name, mode, size, mtime)
                for name, mode, size, mtime in reader.children(placement.backup_id, path)
            ]
