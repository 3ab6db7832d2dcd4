"""One pass over everything that a plan backs up: each path once, in a repeatable order.

The walk starts at `/`. Folders that are not backed up but lead to a source are *implied*: they
are not listed, and only the way to the source is followed. So a source inside another is met
once, and one inside an excluded folder is still met.
"""

import errno
import hashlib
import os
import stat
import sys
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, takewhile
from typing import TYPE_CHECKING, NamedTuple

from app.catalog.files_cache import AFTER_ALL_NAMES
from app.desktop.markers import MARKERS, markers_in
from app.desktop.mount_table import MountEntry
from app.desktop.presets import matcher_for
from app.domain.backup import Root
from app.domain.coverage import MAX_LEFT_OUT
from app.domain.mount_names import MOUNT_KIND
from app.domain.paths import is_within, outermost, parents, prefix_of, split
from app.domain.plan import Selection
from app.domain.run import FileNote, NoteKind
from app.engine import syscalls
from app.engine.source import roots, wildcards
from app.engine.source.mounts import SourceMounts
from app.engine.syscalls import Status
from app.jobs.tasks import SourceScope
from app.locations.on_disk import is_own_entry

if TYPE_CHECKING:
    from app.engine.source.borg_filter import BorgFilter

MAX_PATH_BYTES = 4095
"""Neither Borg nor we could restore a longer path."""
MAX_FOLDER_ENTRIES = 2_000_000
"""A folder's items are in memory together, at about 800 bytes each."""
_BATCH, _SMALLEST_BATCH, _LARGEST_BATCH = 512, 64, 4096
_LONGEST_NAME = 1024  # On FUSE. Other file systems allow less.
_VANISHED = (FileNotFoundError, NotADirectoryError)
_NOT_MOUNTED = "Not mounted"
_NO_MATCH = "Nothing matches"

Identity = tuple[int, int]


class Batch(NamedTuple):
    """The entries to back up, except folders, from a range of a folder's sorted names."""

    last: bytes
    """The end of the range."""
    names: list[bytes]
    statuses: list[Status]


WalkResult = tuple[list[FileNote], set[bytes], set[bytes], set[bytes]]


@dataclass(slots=True)
class SourceFolder:
    path: bytes
    depth: int
    mount: MountEntry
    status: Status | None
    """None for an implied folder."""
    descriptor: int | None = None
    """Open until the walk goes on."""
    names: list[bytes] = field(default_factory=list)
    batches: Iterable[Batch] = ()
    """Lazy: they can be iterated once, and only until the walk goes on."""

    @property
    def files(self) -> Iterator[tuple[bytes, Status]]:
        for batch in self.batches:
            yield from zip(batch.names, batch.statuses, strict=True)


Skips = Callable[[SourceFolder], bool]


def open_folder(path: bytes, expected: Identity | None, flags: int) -> tuple[int, Status]:
    """Refuses a path into which a symbolic link was swapped after we had looked at it."""
    descriptor = os.open(path, flags | os.O_DIRECTORY | os.O_NOFOLLOW)
    status = syscalls.fstat(descriptor)
    if expected not in (None, (status.st_dev, status.st_ino)) and os.path.realpath(path) != path:
        os.close(descriptor)
        raise OSError(errno.ELOOP, "Replaced by a symbolic link during the backup")
    return descriptor, status


def is_elsewhere(status: Status, parent: SourceFolder) -> bool:
    """Whether it is a folder on another file system. Like Borg, this goes by the device number:
    a bind mount of the same file system has the same one, and a btrfs subvolume has its own."""
    is_folder = stat.S_ISDIR(status.st_mode)
    return is_folder and parent.status is not None and status.st_dev != parent.status.st_dev


def _names_in(descriptor: int) -> set[bytes]:
    """A set, since a folder that changes while it is listed can show a name twice."""
    names = syscalls.names_in(descriptor, MAX_FOLDER_ENTRIES)
    if len(names) > MAX_FOLDER_ENTRIES:
        raise OSError(errno.E2BIG, f"More than {MAX_FOLDER_ENTRIES:,} entries in one folder")
    return names


def _ranges(names: list[bytes]) -> Iterator[tuple[bytes, list[bytes]]]:
    """Cuts a large folder at points chosen by name hashes, so a new file moves no other cut."""
    start = 0
    if len(names) > _BATCH:
        for end, name in enumerate(names, 1):
            count = end - start
            if count == _LARGEST_BATCH or (
                count >= _SMALLEST_BATCH and not zlib.crc32(name) % _BATCH
            ):
                yield name, names[start:end]
                start = end
    yield AFTER_ALL_NAMES, names[start:]


def borg_filter_for(selection: Selection, resolved: tuple[Root, ...]) -> "BorgFilter | None":
    if not selection.borg_rules:
        return None
    from app.engine.source.borg_filter import BorgFilter  # Late, since it imports Borg.

    return BorgFilter(selection, resolved)


class Walk:
    def __init__(self, scope: SourceScope, on_left_out: Callable[[bytes], None] = lambda _: None):
        resolved = roots.resolve(scope)
        self.roots = tuple(dict.fromkeys(resolved))
        self.notes: list[FileNote] = []
        self.has_lost_something = False
        """Whether an entry vanished between being listed and being read."""
        self.left_out: set[bytes] = set()
        """What was left out for another reason than its name. It ends just past the limit."""
        self.irregular: set[bytes] = set()
        """Folders that must not be repeated: an entry failed, or more than its name left it out."""
        self._scope = scope
        self._selection = selection = scope.selection
        largest = selection.max_file_size
        self._max_size = sys.maxsize if largest is None else min(largest, sys.maxsize)
        self._on_left_out = on_left_out
        self._presets = frozenset(selection.presets)
        self._matcher = matcher_for(selection, scope.folders, self.roots, selection.presets)
        self._own_state = roots.identities(scope.folders.live_state)
        self._borg_filter = borg_filter_for(selection, resolved)
        by_source = dict(zip(selection.sources, resolved, strict=True))
        wild = [source for source in by_source if source in selection.wildcards]
        patterns = {source: by_source.pop(source) for source in wild}
        self.named = {root.path for root in by_source.values()}
        """The sources that the user chose one by one. No exclusion applies to them."""
        self._unmatched: list[FileNote] = []
        self._sources = self.named.union(*(self._expand(*each) for each in patterns.items()))
        tops = {root.path for root in self.roots}
        self.mounts = SourceMounts(scope, self._sources, tops, self._is_excluded_mount)
        self.table = table = self.mounts.table
        # A share may hang and has no stable inodes, so a repository there is known by its path.
        on_disks = [folder for folder in scope.repositories if table.holding(folder).is_local]
        self._repositories = roots.identities(on_disks)
        # Unlike identities, these stay when a folder is made, or a disk gets another device number.
        self._own_paths = set(map(os.path.realpath, (*scope.folders.live_state, *on_disks)))
        self._missing: set[bytes] = set()
        self._toward_sources: dict[bytes, set[bytes]] = defaultdict(set)
        for source in self._sources:
            for path in [source, *parents(source)][:-1]:
                self._toward_sources[split(path)[0]].add(split(path)[1])
        self._mounts_in: dict[bytes, set[bytes]] = defaultdict(set)
        for path in self.table.entries:
            self._mounts_in[split(path)[0]].add(split(path)[1])

    def __iter__(self) -> Iterator[SourceFolder]:
        return self.without(lambda _: False)

    def without(self, skips: Skips) -> Iterator[SourceFolder]:
        """The pass. It leaves out each folder that it `skips`, and all below that."""
        self.notes += self._unmatched
        self._note_absent()
        top = syscalls.lstat(b"/") if b"/" in self._sources else None
        return self._from(SourceFolder(b"/", 0, self.table.holding(b"/"), top), skips)

    @property
    def rules(self) -> bytes:
        """While this and the mounts stay the same, an unchanged folder gives the same entries."""
        selection, scope = self._selection, self._scope
        sets = self._sources, self.named, self._own_paths, scope.repositories
        rules = selection, scope.is_encrypted, self.roots, [sorted(each) for each in sets]
        return hashlib.sha256(self._matcher.signature + ascii(rules).encode()).digest()

    def holds_a_mount(self, folder: bytes) -> bool:
        return folder in self._mounts_in

    def below(
        self, path: bytes, depth: int, skips: Callable[[bytes], bool]
    ) -> Iterator[SourceFolder]:
        """One more pass over a folder that the walk has met, without the subfolders it `skips`."""
        try:
            status = syscalls.lstat(path)
        except OSError as error:
            self.fail(path, error)
            return iter(())
        top = SourceFolder(path, depth, self.table.holding(path), status)
        return self._from(top, lambda folder: skips(folder.path))

    def _from(self, top: SourceFolder, skips: Skips) -> Iterator[SourceFolder]:
        pending = [top]
        while pending:
            folder = pending.pop()
            if folder is not top and skips(folder):
                continue
            try:
                if folder.status:
                    self._list(folder, folder.status)
                if folder.status is None and folder.path in self._toward_sources:
                    folder.names = sorted(self._toward_sources[folder.path])
                if folder.status or folder.names or not folder.depth:
                    self.mounts.entered.add(folder.mount.folder)
                    subfolders: list[SourceFolder] = []
                    folder.batches = self._batches(folder, subfolders)
                    yield folder
                    deque(folder.batches, maxlen=0)
                    pending += reversed(subfolders)
            finally:
                if folder.descriptor is not None:
                    os.close(folder.descriptor)

    @property
    def result(self) -> WalkResult:
        return self.notes, self.mounts.entered, self.left_out, self.irregular

    def adopt(self, result: WalkResult) -> None:
        """Takes the result of a copy of this walk that ran in another process."""
        notes, self.mounts.entered, self.left_out, irregular = result
        self.irregular |= irregular
        for note in notes:
            if note.kind is NoteKind.SOURCE_MISSING:
                self._note_missing(note.path, note.detail)
            else:
                self.notes.append(note)

    def fail(self, path: bytes, error: OSError) -> None:
        """Notes an error. A file that vanished gets no note, but a source that vanished does."""
        self.irregular.add(split(path)[0])
        if path in self.named:
            self._note_missing(path, error.strerror or "")
        elif isinstance(error, _VANISHED):
            self.has_lost_something = True
        else:
            self.notes.append(FileNote(NoteKind.SKIPPED, path, error.strerror or ""))

    def confirm_sources(self) -> None:
        """Call after the last read. A disk that went away meanwhile looked like deleted files."""
        self.mounts.absent |= self.mounts.gone_meanwhile()
        for source in sorted(self.named):
            try:
                os.lstat(source)
            except OSError as error:
                self.fail(source, error)
        self._note_absent()
        self.notes[:] = dict.fromkeys(self.notes)

    def _expand(self, pattern: bytes, root: Root) -> list[bytes]:
        def note_unread(folder: bytes, error: OSError) -> None:
            self._unmatched.append(FileNote(NoteKind.SKIPPED, folder, error.strerror or ""))

        def is_excluded(path: bytes, is_on_the_way: bool) -> bool:
            if is_on_the_way:  # Borg starts at a match, so its rules never see these folders.
                return bool(self._matcher.matching(path, split(path)[1], True))
            return self._is_excluded(path, is_folder=False)

        found, has_excluded = wildcards.expand(pattern, root, is_excluded, note_unread)
        if not (found or has_excluded):
            self._unmatched.append(FileNote(NoteKind.SOURCE_MISSING, pattern, _NO_MATCH))
        return found

    def _is_excluded(self, path: bytes, is_folder: bool = True) -> bool:
        """Judges by the path alone, without touching it."""
        is_ruled_out = self._borg_filter is not None and self._borg_filter.rules_out(path)
        return is_ruled_out or bool(self._matcher.matching(path, split(path)[1], is_folder))

    def _note_absent(self) -> None:
        for mount in outermost(self.mounts.absent):
            if self.mounts.is_inside(mount):
                self.notes.append(FileNote(NoteKind.MOUNT_ABSENT, mount))
            for source in sorted(self._sources):
                if is_within(source, mount):
                    self._note_missing(source, _NOT_MOUNTED)

    def _note_missing(self, path: bytes, detail: str) -> None:
        """A source on an absent mount inside another source is reported only as that mount."""
        away = filter(self.mounts.is_inside, outermost(self.mounts.absent))
        if path not in self._missing and not any(is_within(path, mount) for mount in away):
            self._missing.add(path)
            self.notes.append(FileNote(NoteKind.SOURCE_MISSING, path, detail))

    def _is_excluded_mount(self, mount: bytes) -> bool:
        """Applies the exclusions directly: the walk may never meet a mount point that is gone."""
        for path in takewhile(lambda path: path not in self._sources, (mount, *parents(mount))):
            folder = split(path)[0]
            if self._is_excluded(path):
                return True
            marks = [n for n in MARKERS if os.path.lexists(prefix_of(folder) + n)]
            if folder not in self._sources and self._is_marked(folder, marks):
                return True
        return False

    def _is_marked(self, folder: bytes, names: Container[bytes]) -> bool:
        return not self._presets.isdisjoint(markers_in(folder, names))

    def _list(self, folder: SourceFolder, expected: Status) -> None:
        """Opens and lists the folder. If it is unreadable or excluded, it becomes implied."""
        folder.status = None
        try:
            if folder.mount.kind == MOUNT_KIND:
                raise OSError(errno.EPERM, "Backups are mounted there")
            identity = expected.st_dev, expected.st_ino
            folder.descriptor, status = open_folder(folder.path, identity, os.O_RDONLY)
            listed = _names_in(folder.descriptor)
        except OSError as error:
            self.fail(folder.path, error)
            return
        is_repository = b"config" in listed and (
            (status.st_dev, status.st_ino) in self._repositories
            or folder.path in self._scope.repositories
        )
        for name in list(filter(is_own_entry, listed)) if is_repository else ():
            listed.remove(name)
            self._leave_out(prefix_of(folder.path) + name)
        toward_sources = self._toward_sources.get(folder.path)
        names = sorted(toward_sources.union(listed) if toward_sources else listed)
        if folder.path not in self.named and (
            (is_repository and not names) or self._is_marked(folder.path, listed)
        ):
            self._leave_out(folder.path)
        else:
            folder.status, folder.names = status, names

    def _batches(self, folder: SourceFolder, subfolders: list[SourceFolder]) -> Iterator[Batch]:
        prefix, descriptor = prefix_of(folder.path), folder.descriptor
        for last, names in _ranges(folder.names):
            statuses, unusual = syscalls.lstat_all(
                -1 if descriptor is None else descriptor,
                names,
                self._needing_a_look(folder, names),
                self._max_size,
            )
            for at in unusual:  # Only these need more than the one `lstat`.
                name, status = names[at], statuses[at]
                path = prefix + name
                if folder.status or path in self._sources:
                    status = self._look_at(folder, name, path, status)
                is_file = status and not stat.S_ISDIR(status.st_mode)
                statuses[at] = status if is_file else None
                if not is_file and (status or path in self._toward_sources):
                    mount = self.table.entries.get(path, folder.mount)
                    subfolders.append(SourceFolder(path, folder.depth + 1, mount, status))
            yield Batch(last, list(compress(names, statuses)), list(filter(None, statuses)))

    def _needing_a_look(self, folder: SourceFolder, names: list[bytes]) -> set[bytes]:
        """The names that need a closer look: possible exclusions, sources, mounts, long paths."""
        may_be_long = len(folder.path) + 1 + _LONGEST_NAME > MAX_PATH_BYTES
        if not folder.status or may_be_long or self._borg_filter:
            return set(names)
        return self._matcher.suspects(folder.path, names).union(
            self._toward_sources.get(folder.path, ()), self._mounts_in.get(folder.path, ())
        )

    def _look_at(
        self, folder: SourceFolder, name: bytes, path: bytes, status: Status | None
    ) -> Status | None:
        """The entry's status, or None if it is not to be backed up."""
        is_source = path in self._sources
        may_match = status is None  # With a status, it passed the matcher's prefilter.
        if path in self.table.entries and not is_source and self._leaves_out_mount(folder, path):
            return None
        try:
            if len(path) > MAX_PATH_BYTES:
                raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
            status = status or (
                syscalls.lstat(name, folder.descriptor)
                if folder.status and folder.descriptor is not None
                else syscalls.lstat(path)
            )
        except OSError as error:
            if is_source or not self._is_excluded(path):
                self.fail(path, error)
            self._on_left_out(path)
            return None
        mode = status.st_mode
        is_folder = stat.S_ISDIR(mode)
        if path not in self.named and (
            (may_match and self._matcher.matching(path, name, is_folder))
            or self._is_left_out_by_borg_rules(folder, path, is_folder)
        ):
            self._on_left_out(path)
            return None
        if path not in self.named and (
            (is_folder and (status.st_dev, status.st_ino) in self._own_state)
            or (status.st_size > self._max_size and stat.S_ISREG(mode))
        ):
            self._leave_out(path)
            return None
        if self._selection.one_file_system and not is_source and is_elsewhere(status, folder):
            kind = self.table.entries.get(path, folder.mount).kind
            self.notes.append(FileNote(NoteKind.MOUNT_LEFT_OUT, path, kind))
            self._leave_out(path)
            return None
        return None if stat.S_ISSOCK(mode) else status

    def _is_left_out_by_borg_rules(
        self, folder: SourceFolder, path: bytes, is_folder: bool
    ) -> bool:
        if not (self._borg_filter and self._borg_filter.leaves_out(path, is_folder)):
            return False
        if is_folder and not self._borg_filter.rules_out(path):  # Its contents have decided.
            self.irregular.add(folder.path)
        return True

    def _leave_out(self, path: bytes) -> None:
        self.irregular.add(split(path)[0])
        if len(self.left_out) <= MAX_LEFT_OUT:
            self.left_out.add(path)
        self._on_left_out(path)

    def _leaves_out_mount(self, folder: SourceFolder, path: bytes) -> bool:
        is_left_out, note = self.mounts.is_left_out(path, folder.mount)
        if is_left_out:
            self._leave_out(path)
        if note and not self._is_excluded(path):
            self.notes.append(note)
        return is_left_out
