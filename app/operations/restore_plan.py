"""Works out, from the catalog and the disk, what a restore will do before it does it."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from app.catalog.reader import Reader
from app.errors import HaypileError, Reason
from app.model.backup import Backup
from app.model.paths import is_within, parents, prefix_of
from app.model.restore import Existing, Pick, Placement, RestorePreview, RestoreRequest
from app.model.run import FileNote, NoteKind
from app.operations.access import space_at
from app.rules.placement import telling_names
from app.rules.settings import normalised

_BLOCK = 4096


class _Wanted(NamedTuple):
    backup: Backup
    path: bytes
    known_as: bytes
    """Differs from the stored path for a source that is a symbolic link."""


def lay_out(reader: Reader, request: RestoreRequest) -> tuple[list[Placement], list[FileNote]]:
    """Where each pick goes, and what was asked for that its backup lacks."""
    wanted = {(w.backup.id, w.path): w for pick in request.picks for w in _wanted(pick)}
    held = {key: each for key, each in wanted.items() if reader.entry(*key)}
    found = [
        each
        for (backup_id, path), each in held.items()
        if not any((backup_id, outer) in held for outer in parents(path))
    ]
    absent = [(each.backup, each.path) for key, each in wanted.items() if key not in held]
    absent += [(w.backup, gap) for w in found for gap in w.backup.gaps if is_within(gap, w.path)]
    missing = [_lack(reader, backup, path) for backup, path in absent]
    missing += [
        FileNote(NoteKind.UNSAFE_PATH, path)
        for pick in request.picks
        for path in pick.backup.refused
        if is_within(path, pick.path or b"/")
    ]
    named = [each for outer in found for each in _with_names(reader, outer)]
    return _placements(named, request.target), list(dict.fromkeys(missing))


def _wanted(pick: Pick) -> list[_Wanted]:
    # Sources come from an archive's comment, where anyone may have written `..`.
    sources = {
        root.path: root.source if _is_plain(root.source) else root.path
        for root in pick.backup.roots
    }
    paths = list(sources) if pick.path is None else [pick.path]
    return [_Wanted(pick.backup, path, sources.get(path, path)) for path in paths]


def _is_plain(path: bytes) -> bool:
    return path == normalised(path) != b"/" and b"\0" not in path


def _with_names(reader: Reader, wanted: _Wanted) -> list[_Wanted]:
    """The root has no name to be restored under, so what is in it stands in."""
    if wanted.path != b"/":
        return [wanted]
    paths = [b"/" + name for name, *_ in reader.children(wanted.backup.id, b"/")]
    return [_Wanted(wanted.backup, path, path) for path in paths]


def _placements(found: list[_Wanted], folder: bytes | None) -> list[Placement]:
    if folder is None:
        return [Placement(each.backup.id, each.path, each.path) for each in found]
    names = telling_names([each.known_as for each in found])
    return [
        Placement(each.backup.id, each.path, prefix_of(folder) + name)
        for each, name in zip(found, names, strict=True)
    ]


def _lack(reader: Reader, backup: Backup, path: bytes) -> FileNote:
    """Names the last good copy. Most paths that were skipped once were skipped every time."""
    others = reversed(reader.timeline.backups) if reader.versions(path) else ()
    good = (b for b in others if b.id != backup.id and path not in b.gaps)
    name = next((b.name for b in good if reader.entry(b.id, path)), "")
    return FileNote(NoteKind.NOT_IN_BACKUP, path, name)


def _existing_folder(path: bytes) -> bytes:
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
    if not os.access(_existing_folder(target), os.W_OK | os.X_OK):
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
            elif request.existing is Existing.REPLACE and not stat.S_ISDIR(mode):
                counts["needed"] -= min(size, today.st_size)
                counts["spare"] = max(counts["spare"], min(size, today.st_size))
    first = request.target or (placements[0].target if placements else b"/")
    disk = next(folder for folder in (first, *parents(first)) if os.path.isdir(folder))
    return RestorePreview(
        tuple(placements),
        files=counts["files"],
        size=counts["size"],
        unchanged=counts["unchanged"],
        different=counts["different"],
        newer=counts["newer"],
        space_needed=max(0, counts["needed"]) + counts["spare"],
        space_free=space_at(disk).free,
        missing=tuple(missing),
    )


def _in_the_way(
    reader: Reader, placement: Placement
) -> Iterator[tuple[int, int, int, os.stat_result]]:
    """Mode, size and time of each stored entry whose name is taken, with what has that name."""
    top = reader.entry(placement.backup_id, placement.path)
    pending = [(placement.path, placement.target, top.mode, top.size, top.mtime_ns)] if top else []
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
