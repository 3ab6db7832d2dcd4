"""Where a restore puts each pick, and whether it may write there."""

import functools
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from app.catalog.reader import CatalogReader
from app.desktop.mount_table import MountTable
from app.domain.backup import Backup
from app.domain.errors import HaypileError, Reason
from app.domain.new_home import is_normal_path, mounts_at
from app.domain.paths import innermost_holding, is_within, outermost, parents, prefix_of, rebased
from app.domain.placement import in_place, unique_names
from app.domain.restore import Pick, Placement, RestoreRequest
from app.domain.run import FileNote, NoteKind
from app.jobs.tasks import ProtectedPaths


class _Wanted(NamedTuple):
    backup: Backup
    path: bytes
    known_as: bytes
    """Differs from the stored path for a source that is a symbolic link."""


class Layout(NamedTuple):
    placements: list[Placement]
    notes: list[FileNote]
    """About requested paths that the backup lacks, or has only in a doubtful state."""
    absent_mounts: list[bytes]


def lay_out(
    reader: CatalogReader, request: RestoreRequest, known_mounts: Collection[bytes] = ()
) -> Layout:
    """Where each pick goes. `known_mounts` are those that the plan relies on."""
    asked: Iterable[_Wanted] = (each for pick in request.picks for each in _wanted(pick))
    if request.target is None:
        asked = _whole_atomic_folders(reader, asked)
    wanted = {(w.backup.id, w.path): w for w in asked}
    held = {key: each for key, each in wanted.items() if reader.entry(*key)}
    found = [
        each
        for (backup_id, path), each in held.items()
        if not any((backup_id, outer) in held for outer in parents(path))
    ]
    notes = [
        _note_missing(reader, w.backup, w.path) for key, w in wanted.items() if key not in held
    ]
    named = [each for outer in found for each in _with_names(reader, outer)]
    placements = []
    for each, placement in zip(named, _placements(named, request.target), strict=True):
        placements.append(_with_older_copies(reader, each, placement, notes))
        notes += _notes_on_doubtful_files(reader, each, placements[-1])
    notes += [
        FileNote(NoteKind.UNSAFE_PATH, path)
        for pick in request.picks
        for path in pick.backup.refused
        if is_within(path, pick.path or b"/")
    ]
    unmounted = _unmounted_mount_points(reader, request, placements, known_mounts)
    if not request.without_disk:
        placements = [p for p in placements if not any(is_within(p.target, m) for m in unmounted)]
        notes += [FileNote(NoteKind.NEEDS_DISK, mount) for mount in unmounted]
    return Layout(placements, list(dict.fromkeys(notes)), unmounted)


def _whole_atomic_folders(reader: CatalogReader, asked: Iterable[_Wanted]) -> Iterator[_Wanted]:
    """Widens a pick inside an atomic folder to all of it, so old and new files are not mixed."""
    is_atomic_folder = functools.cache(reader.is_atomic_folder)
    for each in asked:
        atomic = [path for path in parents(each.path) if is_atomic_folder(each.backup.id, path)]
        is_part = atomic and reader.entry(each.backup.id, each.path)
        yield _Wanted(each.backup, atomic[-1], atomic[-1]) if is_part else each


def _with_older_copies(
    reader: CatalogReader, wanted: _Wanted, placement: Placement, notes: list[FileNote]
) -> Placement:
    """Takes an absent disk or an inconsistent unit from the last earlier backup that has it."""
    backup, older = wanted.backup, []
    for path in (*backup.absent, *backup.inconsistent):
        if not (is_within(path, wanted.path) and is_normal_path(path)):
            continue
        earlier = reversed(reader.timeline.backups[: reader.timeline.rank(backup.id)])
        if good := next((b for b in earlier if b.covers(path) and reader.entry(b.id, path)), None):
            notes.append(FileNote(NoteKind.FROM_OLDER_BACKUP, path, good.name))
            if path == wanted.path and path in backup.inconsistent:
                return replace(placement, backup_id=good.id)
            older.append((good.id, path))
    return replace(placement, older=tuple(older))


def _notes_on_doubtful_files(
    reader: CatalogReader, wanted: _Wanted, placement: Placement
) -> list[FileNote]:
    backup = wanted.backup
    if placement.backup_id != backup.id:
        return []
    filled = {path for _, path in placement.older}
    inconsistent = [
        path
        for path in backup.inconsistent
        if path not in filled and (is_within(path, wanted.path) or is_within(wanted.path, path))
    ]
    notes = [FileNote(NoteKind.INCONSISTENT, path) for path in inconsistent]
    gaps = (gap for gap in _gaps(reader, wanted) if gap not in filled and gap not in inconsistent)
    notes += [_note_missing(reader, backup, gap) for gap in gaps]
    for path in backup.unsettled:
        if is_within(path, wanted.path):
            quiet = _note_missing(reader, backup, path).detail
            notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, path, quiet))
    return notes


def _unmounted_mount_points(
    reader: CatalogReader,
    request: RestoreRequest,
    placements: list[Placement],
    known: Collection[bytes],
) -> list[bytes]:
    """Files written there would be hidden once the disk is back, or for a vault, unencrypted."""
    home, mounted = os.path.realpath(os.path.expanduser(b"~")), MountTable().entries
    backups = {pick.backup.id: pick.backup for pick in request.picks}.values()
    stored = (mount for each in backups for mount in mounts_at(home, each.mounts, each.home))
    absent = {m for m in (*known, *stored) if m not in mounted and not is_within(home, m)}

    def is_written(mount: bytes, placement: Placement) -> bool:
        if not is_within(mount, placement.target):
            return is_within(placement.target, mount)
        path = rebased(mount, placement.target, placement.path)
        is_older = any(is_within(path, older) for _, older in placement.older)
        return is_older or reader.entry(placement.backup_id, path) is not None

    return outermost(m for m in absent if any(is_written(m, each) for each in placements))


def _wanted(pick: Pick) -> list[_Wanted]:
    sources = {
        root.path: root.source if is_normal_path(root.source) else root.path
        for root in pick.backup.roots
    }
    paths = list(sources) if pick.path is None else [pick.path]
    return [_Wanted(pick.backup, path, sources.get(path, path)) for path in paths]


def _gaps(reader: CatalogReader, wanted: _Wanted) -> list[bytes]:
    """The gaps that affect a pick. Many gaps are stored as one folder above, which counts too."""
    backup, path, _ = wanted
    if not backup.gaps:
        return []
    source = innermost_holding(path, (root.path for root in backup.roots))
    is_folder = (entry := reader.entry(backup.id, path)) and stat.S_ISDIR(entry.mode)
    return [
        gap
        for gap in backup.gaps
        if is_within(gap, path) or (is_folder and is_within(path, gap) and is_within(gap, source))
    ]


def _with_names(reader: CatalogReader, wanted: _Wanted) -> list[_Wanted]:
    """Replaces `/` with its entries, since it has no name to be restored under."""
    if wanted.path != b"/":
        return [wanted]
    paths = [b"/" + name for name, *_ in reader.children(wanted.backup.id, b"/")]
    return [_Wanted(wanted.backup, path, path) for path in paths]


def _placements(found: list[_Wanted], folder: bytes | None) -> list[Placement]:
    if folder is None:
        home = os.path.realpath(os.path.expanduser(b"~"))
        return [in_place(each.backup, each.path, home) for each in found]
    names = unique_names([each.known_as for each in found])
    return [
        Placement(each.backup.id, each.path, prefix_of(folder) + name)
        for each, name in zip(found, names, strict=True)
    ]


def _note_missing(reader: CatalogReader, backup: Backup, path: bytes) -> FileNote:
    """Names the last good copy. Looks only if the path has any version, which is rare."""
    others = reversed(reader.timeline.backups) if reader.versions(path) else ()
    good = (b for b in others if b.id != backup.id and path not in (*b.gaps, *b.unsettled))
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


def check_target(target: bytes, protected: ProtectedPaths) -> None:
    own = protected.folders | protected.repositories
    if any(is_within(os.path.realpath(target), folder) for folder in own):
        raise HaypileError(Reason.TARGET_UNUSABLE, target, detail="It belongs to the backups")
    if not os.access(_existing_folder(target), os.W_OK | os.X_OK):
        raise HaypileError(Reason.TARGET_UNUSABLE, target, detail="Permission denied")
