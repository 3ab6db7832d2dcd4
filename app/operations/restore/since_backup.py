"""What has gone from the disk since the last backup, and which of that was only moved."""

import stat
from dataclasses import dataclass

from app.catalog.reader import CatalogReader
from app.domain.backup import Backup, Entry
from app.domain.moves import NO_MOVES, Moves, Sighting, find_moves
from app.domain.paths import parents, prefix_of, split
from app.operations.restore.source_disks import SourceDisks, move_key


@dataclass(frozen=True)
class SinceBackup:
    gone: dict[bytes, Entry]
    """The latest first, as far as the times of their folders tell."""
    moves: Moves

    def target_of(self, path: bytes) -> bytes | None:
        return self.moves.target_of(path) if path in self.gone else None


def since_backup(reader: CatalogReader, backup: Backup, disks: SourceDisks) -> SinceBackup:
    """Costs one `lstat` for each folder, and lists only those that have changed."""
    gone: dict[bytes, Entry] = {}
    new: list[bytes] = []
    changed = disks.changed_folders(reader.folder_times(backup.id))

    def latest_first(folder: bytes) -> tuple[int, bytes]:
        times = (changed[path].changed_ns for path in (folder, *parents(folder)) if path in changed)
        return -next(filter(None, times), 0), folder

    for folder in sorted(changed, key=latest_first):
        names = changed[folder].names
        prefix, stored = prefix_of(folder), reader.children(backup.id, folder)
        new += (prefix + name for name in names.difference(row[0] for row in stored))
        for name, mode, size, mtime in stored:
            if name not in names:
                gone[prefix + name] = Entry(prefix + name, mode, size, mtime, backup)
    return SinceBackup(gone, _moves(gone, new, disks))


def _moves(gone: dict[bytes, Entry], new: list[bytes], disks: SourceDisks) -> Moves:
    went = [
        Sighting(one.path, stat.S_ISDIR(one.mode), move_key(one.mode, one.size, one.mtime_ns))
        for one in gone.values()
    ]
    keys = {one.key for one in went} - {None}
    if not keys:
        return NO_MOVES
    came = disks.below(new)
    renamed = disks.older_than_backup(one.path for one in came if one.key in keys)

    def confirms(old: bytes, now: bytes) -> bool:
        # Size and time can agree by chance, above all where cameras and archives set the time.
        is_exact_time = gone[old].mtime_ns % 10**9 != 0
        return now in renamed or (is_exact_time and split(old)[1] == split(now)[1])

    return find_moves(went, came, confirms)
