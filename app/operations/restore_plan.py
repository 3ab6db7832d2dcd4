"""Works out, from the catalog and the disk, what a restore will do before it does it."""

import os
import stat
from collections import Counter
from collections.abc import Iterator

from app.catalog.reader import Reader
from app.errors import HaypileError, Reason
from app.model.backup import Backup
from app.model.paths import is_within, parents, prefix_of
from app.model.restore import Existing, Pick, Placement, RestorePreview, RestoreRequest
from app.model.run import FileNote, NoteKind
from app.operations.access import space_at
from app.rules.placement import telling_names

_BLOCK = 4096


def lay_out(reader: Reader, request: RestoreRequest) -> tuple[list[Placement], list[FileNote]]:
    """Where each pick goes, and what was asked for that its backup lacks."""
    wanted: dict[bytes, tuple[Backup, bytes]] = {}
    for pick in request.picks:
        wanted |= {path: (pick.backup, known_as) for path, known_as in _paths(pick)}
    found, missing = [], []
    for path, (backup, known_as) in wanted.items():
        if any(
            wanted[outer][0] == backup and reader.entry(backup.id, outer)
            for outer in parents(path)
            if outer in wanted
        ):
            if not reader.entry(backup.id, path):
                missing.append(_lack(reader, backup, path))
        elif reader.entry(backup.id, path):
            found.append((backup, path, known_as))
            missing += [_lack(reader, backup, gap) for gap in backup.gaps if is_within(gap, path)]
            missing += [
                FileNote(NoteKind.UNSAFE_PATH, p) for p in backup.refused if is_within(p, path)
            ]
        else:
            missing.append(_lack(reader, backup, path))
    for pick in request.picks:
        if pick.path is None:
            missing += [FileNote(NoteKind.UNSAFE_PATH, path) for path in pick.backup.refused]
    found = [each for place in found for each in _below_root(reader, *place)]
    if request.target is None:
        targets = [path for _, path, _ in found]
    else:
        names = telling_names([known_as for _, _, known_as in found])
        targets = [prefix_of(request.target) + name for name in names]
    placements = [
        Placement(b.id, path, target) for (b, path, _), target in zip(found, targets, strict=True)
    ]
    return placements, list(dict.fromkeys(missing))


def _paths(pick: Pick) -> list[tuple[bytes, bytes]]:
    """As stored, and as the user knows them."""
    if pick.path is None:
        return [(root.path, root.source) for root in pick.backup.roots]
    return [(pick.path, pick.path)]


def _below_root(
    reader: Reader, backup: Backup, path: bytes, known_as: bytes
) -> list[tuple[Backup, bytes, bytes]]:
    """The root has no name to be restored under, so what is in it stands in."""
    if path != b"/":
        return [(backup, path, known_as)]
    return [(backup, b"/" + row[0], b"/" + row[0]) for row in reader.children(backup.id, path)]


def _lack(reader: Reader, backup: Backup, path: bytes) -> FileNote:
    holders = (b for b in reversed(reader.timeline.backups) if b != backup and path not in b.gaps)
    good = (
        next((b for b in holders if reader.entry(b.id, path)), None)
        if reader.versions(path)
        else None
    )
    return FileNote(NoteKind.NOT_IN_BACKUP, path, good.name if good else "")


def existing_folder(path: bytes) -> bytes:
    """The folder itself, or the nearest above it. Raises if something else is in the way."""
    for folder in (path, *parents(path)):
        if os.path.isdir(folder):
            return folder
        if os.path.lexists(folder):
            break
    raise HaypileError(Reason.TARGET_UNUSABLE, path, detail="Not a folder")


def check_target(target: bytes, protected: tuple[bytes, ...]) -> None:
    if any(is_within(os.path.realpath(target), os.path.realpath(own)) for own in protected):
        raise HaypileError(Reason.TARGET_UNUSABLE, target, detail="It belongs to the backups")
    if not os.access(existing_folder(target), os.W_OK | os.X_OK):
        raise HaypileError(Reason.TARGET_UNUSABLE, target, detail="Permission denied")


def preview(reader: Reader, request: RestoreRequest) -> RestorePreview:
    placements, missing = lay_out(reader, request)
    counts: Counter[str] = Counter()
    for placement in placements:
        files, size = reader.amount(placement.backup_id, placement.path)
        counts.update(files=files, size=size, needed=size + files * _BLOCK // 2)
        for mode, size, mtime, today in _in_the_way(reader, placement):
            same = stat.S_IFMT(mode) == stat.S_IFMT(today.st_mode) and today.st_mtime_ns == mtime
            same = same and (today.st_size == size or not stat.S_ISREG(mode))
            counts["unchanged" if same else "different"] += 1
            counts["newer"] += not same and today.st_mtime_ns > mtime
            if same or request.existing is Existing.SKIP:
                counts["needed"] -= size + _BLOCK // 2
            elif request.existing is Existing.REPLACE:
                counts["needed"] -= min(size, today.st_size)
                counts["spare"] = max(counts["spare"], min(size, today.st_size))
    first = request.target or (placements[0].target if placements else b"/")
    disk = next(folder for folder in (first, *parents(first)) if os.path.isdir(folder))
    return RestorePreview(
        tuple(placements),
        *(counts[key] for key in ("files", "size", "unchanged", "different", "newer")),
        space_needed=max(0, counts["needed"]) + counts["spare"],
        space_free=space_at(disk).free,
        missing=tuple(missing),
    )


def _in_the_way(
    reader: Reader, placement: Placement
) -> Iterator[tuple[int, int, int, os.stat_result]]:
    """Mode, size and time of each stored file whose name is taken, with what has that name."""
    top = reader.entry(placement.backup_id, placement.path)
    pending = [(placement.path, placement.target, top.mode, top.size, top.mtime_ns)] if top else []
    while pending:
        path, target, mode, size, mtime = pending.pop()
        try:
            today = os.lstat(target)
        except OSError:
            continue
        if not stat.S_ISDIR(mode):
            yield mode, size, mtime, today
        elif stat.S_ISDIR(today.st_mode):
            pending += [
                (prefix_of(path) + name, prefix_of(target) + name, mode, size, mtime)
                for name, mode, size, mtime in reader.children(placement.backup_id, path)
            ]
