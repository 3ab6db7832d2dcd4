"""Where a restore puts each pick, and whether it may write there."""

import os
import stat
from typing import NamedTuple

from app.catalog.reader import Reader
from app.errors import HaypileError, Reason
from app.model.backup import Backup
from app.model.paths import is_within, parents, prefix_of
from app.model.restore import Pick, Placement, RestoreRequest
from app.model.run import FileNote, NoteKind
from app.rules.moving import is_plain
from app.rules.placement import in_place, telling_names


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
    absent += [(w.backup, gap) for w in found for gap in _gaps(reader, w)]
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
    sources = {
        root.path: root.source if is_plain(root.source) else root.path for root in pick.backup.roots
    }
    paths = list(sources) if pick.path is None else [pick.path]
    return [_Wanted(pick.backup, path, sources.get(path, path)) for path in paths]


def _gaps(reader: Reader, wanted: _Wanted) -> list[bytes]:
    """Very many gaps are stored as a folder above them, and may then be in any folder below."""
    backup, path, _ = wanted
    if not backup.gaps:
        return []
    source = max((r.path for r in backup.roots if is_within(path, r.path)), key=len, default=b"/")
    is_folder = (entry := reader.entry(backup.id, path)) and stat.S_ISDIR(entry.mode)
    return [
        gap
        for gap in backup.gaps
        if is_within(gap, path) or (is_folder and is_within(path, gap) and is_within(gap, source))
    ]


def _with_names(reader: Reader, wanted: _Wanted) -> list[_Wanted]:
    """The root has no name to be restored under, so what is in it stands in."""
    if wanted.path != b"/":
        return [wanted]
    paths = [b"/" + name for name, *_ in reader.children(wanted.backup.id, b"/")]
    return [_Wanted(wanted.backup, path, path) for path in paths]


def _placements(found: list[_Wanted], folder: bytes | None) -> list[Placement]:
    if folder is None:
        home = os.path.realpath(os.path.expanduser(b"~"))
        return [in_place(each.backup, each.path, home) for each in found]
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
