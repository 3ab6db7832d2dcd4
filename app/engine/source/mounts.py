"""The mounts that a plan's sources rely on: which are entered, left out, or absent."""

import contextlib
import os
from collections.abc import Callable, Collection
from concurrent import futures
from functools import partial

from app.desktop.hanging import TIMEOUT_SECONDS, in_background
from app.desktop.mount_table import MountCategory, MountEntry, MountTable
from app.domain.paths import is_within
from app.domain.run import FileNote, NoteKind
from app.jobs.tasks import SourceScope


class SourceMounts:
    def __init__(
        self,
        scope: SourceScope,
        sources: Collection[bytes],
        tops: Collection[bytes],
        is_excluded: Callable[[bytes], bool],
    ):
        """`sources` has the wildcards' matches, and `tops` their fixed folders in their place."""
        self._scope, self._sources, self._tops = scope, sources, tops
        self._expected = {
            mount
            for mount in scope.source_mounts
            if self._holds_a_source(mount) or (self.is_inside(mount) and not is_excluded(mount))
        }
        self.table = _with_automounts({*self._expected, *sources})
        if scope.selection.one_file_system:
            self._expected = set(filter(self._may_be_entered, self._expected))
        self.absent = {mount for mount in self._expected if not self.table.is_mounted(mount)}
        self.entered: set[bytes] = set()

    def is_inside(self, mount: bytes) -> bool:
        return any(is_within(mount, top) and mount != top for top in self._tops)

    def is_left_out(self, mount: bytes, around: MountEntry) -> tuple[bool, FileNote | None]:
        """Decides on a mount inside a source without touching it, since it may hang."""
        entry = self.table.entries[mount]
        if entry.category is MountCategory.PSEUDO or mount in self.absent:
            return True, None
        # For a local one, the walk asks for the device number.
        is_other = not entry.is_local and (entry.kind, entry.source) != (around.kind, around.source)
        if self._scope.selection.one_file_system and is_other:
            return True, FileNote(NoteKind.MOUNT_LEFT_OUT, mount, entry.kind)
        is_safe_vault = entry.category is MountCategory.VAULT and self._scope.is_encrypted
        if entry.category is MountCategory.LOCAL or is_safe_vault:
            return False, None
        return True, FileNote(NoteKind.MOUNT_UNDECIDED, mount, entry.kind)

    def gone_meanwhile(self) -> set[bytes]:
        return self.entered - MountTable().entries.keys() - {b"/"}

    def to_expect(self) -> tuple[bytes, ...]:
        """The mounts to expect next time. One stays expected until it is excluded or forgotten."""
        holding = {self.table.holding(source).folder for source in self._sources}
        found = {*self._expected, *holding, *filter(self.is_inside, self.entered)} - {b"/"}
        entries = self.table.entries
        views = {m for m in found if m in entries and entries[m].category is MountCategory.PSEUDO}
        idle = {m for m in found - self._expected if not self.table.is_mounted(m)}
        return tuple(sorted(found - (views - holding) - idle))

    def _may_be_entered(self, mount: bytes) -> bool:
        """With one file system. An absent mount is known only if a backup has entered it."""
        if self._holds_a_source(mount) or not self.table.is_mounted(mount):
            return True
        with contextlib.suppress(OSError):
            if self.table.entries[mount].is_local:
                return os.stat(mount).st_dev == os.stat(os.path.dirname(mount)).st_dev
        return False

    def _holds_a_source(self, mount: bytes) -> bool:
        return any(is_within(source, mount) for source in self._sources)


def _with_automounts(wanted: Collection[bytes]) -> MountTable:
    """Triggers the idle automounts among the paths, and returns the mount table after that."""
    table = MountTable()
    idle = [path for path in wanted if table.holding(path).kind == "autofs"]
    looks = [in_background(partial(os.stat, path + b"/.")) for path in idle]
    futures.wait(looks, TIMEOUT_SECONDS)
    return MountTable() if idle else table
