"""What has gone from the disk since the last backup, and which of that was only moved.

Where a folder turns up elsewhere with the same time and names, one of its files stands for all.
"""

import stat
from collections import Counter
from collections.abc import Iterator

from app.catalog.reader import CatalogReader, Row
from app.domain.backup import Backup, Entry
from app.domain.moves import NO_MOVES, Moves, Sighting, find_moves
from app.domain.paths import parents, prefix_of, split
from app.domain.values import frozen
from app.operations.restore.source_disks import Listing, Sample, SourceDisks, move_key

_Gone = dict[bytes, dict[bytes, Row]]
"""By folder and name."""


@frozen
class SinceBackup:
    _backup: Backup
    _gone: _Gone
    """The latest first, as far as the times of their folders tell."""
    _moves: Moves
    _files_moved_to: dict[bytes, bytes | None]
    """For each folder that a sample stood for, where its files went."""

    def target_of(self, path: bytes) -> bytes | None:
        folder, name = split(path)
        if not (row := self._gone.get(folder, {}).get(name)):
            return None
        if folder in self._files_moved_to and not stat.S_ISDIR(row[1]):
            target = self._files_moved_to[folder]
            return target and prefix_of(target) + name
        return self._moves.target_of(path)

    def not_moved(self) -> Iterator[Entry]:
        for folder, rows in self._gone.items():
            prefix, has_files = prefix_of(folder), not self._files_moved_to.get(folder)
            for name, mode, size, mtime in rows.values():
                if (has_files or stat.S_ISDIR(mode)) and not self.target_of(prefix + name):
                    yield Entry(prefix + name, mode, size, mtime, self._backup)


def since_backup(reader: CatalogReader, backup: Backup, disks: SourceDisks) -> SinceBackup:
    """Costs one `lstat` for each folder, and lists only those that have changed."""
    gone: _Gone = {}
    new: list[bytes] = []
    times = reader.folder_times(backup.id)
    changed = disks.changed_folders(times)

    def latest_first(folder: bytes) -> tuple[int, bytes]:
        times = (changed[path].changed_ns for path in (folder, *parents(folder)) if path in changed)
        return -next(filter(None, times), 0), folder

    for folder in sorted(changed, key=latest_first):
        names = changed[folder].names
        prefix, stored = prefix_of(folder), reader.children(backup.id, folder)
        new += (prefix + name for name in names.difference(row[0] for row in stored))
        if rows := {row[0]: row for row in stored if row[0] not in names}:
            gone[folder] = rows
    if not any(move_key(*row[1:]) for rows in gone.values() for row in rows.values()):
        return SinceBackup(backup, gone, NO_MOVES, {})
    vanished = {path: times[path] for path in gone if changed[path].changed_ns is None}
    samples = _samples(gone, vanished) if new else {}
    came = disks.below(new, samples)
    keys = {one.path: one.key for one in came}
    found = set(keys.values())
    sampled = {one.folder: one for one in samples.values() if one.folder in found}
    moves = _moves(gone, sampled, came, disks)

    def files_target(sample: Sample) -> bytes | None:
        target = moves.target_of(prefix_of(sample.folder) + sample.name)
        return split(target)[0] if target and keys.get(target) == sample.folder else None

    return SinceBackup(backup, gone, moves, {f: files_target(one) for f, one in sampled.items()})


def _samples(gone: _Gone, vanished: dict[bytes, int]) -> dict[Listing, Sample]:
    """Folders that are listed alike get none."""
    listings = {folder: (time, frozenset(gone[folder])) for folder, time in vanished.items()}
    alike = Counter(listings.values())
    samples = {}
    for folder, listing in listings.items():
        rows = gone[folder].values()
        files = [row for row in rows if row[2] and stat.S_ISREG(row[1])]
        if files and alike[listing] == 1:
            name, _, size, mtime = next((row for row in files if _is_exact(row[3])), files[0])
            folders = [row[0] for row in rows if stat.S_ISDIR(row[1])]
            samples[listing] = Sample(folder, name, (size, mtime), len(files), folders)
    return samples


def _moves(
    gone: _Gone, sampled: dict[bytes, Sample], came: list[Sighting], disks: SourceDisks
) -> Moves:
    went: list[Sighting] = []
    for folder, rows in gone.items():
        prefix = prefix_of(folder)
        if sample := sampled.get(folder):
            went.append(sample.sighted_in(folder))
            went += (Sighting(prefix + name, True, None) for name in sample.folders)
        else:
            went += (
                Sighting(prefix + name, stat.S_ISDIR(mode), move_key(mode, size, mtime))
                for name, mode, size, mtime in rows.values()
            )
    keys = {one.key for one in went} - {None}
    if not (alike := [one.path for one in came if one.key in keys]):
        return NO_MOVES
    renamed = disks.older_than_backup(alike)

    def confirms(old: bytes, now: bytes) -> bool:
        folder, name = split(old)
        return now in renamed or (_is_exact(gone[folder][name][3]) and name == split(now)[1])

    return find_moves(went, came, confirms)


def _is_exact(mtime_ns: int) -> bool:
    """Size and time can agree by chance, above all where cameras and archives set the time."""
    return mtime_ns % 10**9 != 0
