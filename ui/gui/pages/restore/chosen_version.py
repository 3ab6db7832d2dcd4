"""The one selected file, its versions, and which of them is shown and would be restored."""

import stat
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from app.domain.backup import Backup, Entry
from app.service import BackupsView
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.selection import BackupSelection


@dataclass(frozen=True)
class Against:
    """What a file is compared with: itself in a backup or, with None, the current file."""

    backup: Backup | None = None


@dataclass(frozen=True)
class Found:
    listed: Entry | None = None
    """As the list has it."""
    versions: tuple[Entry, ...] = ()
    """Newest first. A folder has none."""

    def position_of(self, entry: Entry) -> int | None:
        """The row of the entry's version. A version names the last backup that holds it."""
        fitting = [
            (version.mtime_ns == entry.mtime_ns, at)
            for at, version in enumerate(self.versions)
            if version.size == entry.size and version.backup.time >= entry.backup.time
        ]
        return max(fitting)[1] if fitting else None

    def version_of(self, entry: Entry) -> Entry:
        """The same in every backup that holds it, so that moving in time reads nothing again."""
        stamp = entry.size, entry.mtime_ns
        alike = [one for one in self.versions if (one.size, one.mtime_ns) == stamp]
        return alike[0] if len(alike) == 1 else entry


def find(view: BackupsView, choice: ChosenFiles) -> Found:
    """Blocks."""
    entry = next(iter(choice.entries()), None)
    if entry is None or stat.S_ISDIR(entry.mode):
        return Found(entry)
    return Found(entry, tuple(view.versions(entry.path)))


class ChosenVersion(QObject):
    """The side card and the large view both show it."""

    changed = Signal()
    picked = Signal(object)
    """With the ChosenFiles, when the user has picked a version."""

    def __init__(self, selection: BackupSelection, parent: QObject):
        super().__init__(parent)
        self.selection = selection
        self._query = selection.bridge.latest(self)
        self.found = Found()
        self.entry: Entry | None = None
        """None unless one file is selected."""
        self.is_pending = False
        """The selection has moved on, and `changed` is about to follow."""
        self._picked_at: Backup | None = None
        """The backup in view when the user picked the version that is shown."""

    @property
    def position(self) -> int | None:
        return self.found.position_of(self.entry) if self.entry else None

    def follow(self, choice: ChosenFiles) -> None:
        if choice.count == 1 and not choice.whole_folder:
            self.is_pending = True
            self._query(partial(find, self.selection.view, choice), self._take, self.selection.fail)
        else:
            self._query.cancel()
            self._take(Found())

    def pick(self, position: int) -> None:
        if 0 <= position < len(self.found.versions):
            self.entry, self._picked_at = self.found.versions[position], self.selection.backup
            self.changed.emit()
            self.picked.emit(ChosenFiles.of(self.entry))

    def _take(self, found: Found) -> None:
        listed, before = found.listed, self.entry
        self.found, self.is_pending = found, False
        if listed is None or stat.S_ISDIR(listed.mode):
            self.entry = self._picked_at = None
            self.changed.emit()
            return
        is_same_place = self._picked_at and self._picked_at == self.selection.backup
        is_same_file = before and before.path == listed.path
        kept = found.position_of(before) if before and is_same_file and is_same_place else None
        if kept is None:
            self.entry, self._picked_at = found.version_of(listed), None
            self.changed.emit()
        else:
            # The list was only read again, which must not change what Restore brings back.
            self.pick(kept)
