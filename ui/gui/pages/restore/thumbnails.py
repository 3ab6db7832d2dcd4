"""The thumbnails that a grid shows: from memory, else from the cache, else made from the backup."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage

from app.domain.backup import Entry
from app.domain.errors import Problem, Reason
from app.domain.events import Event, Job, JobEnded, JobKind
from app.domain.file_kinds import FileKind, kind_of
from ui.gui.pages.restore.selection import BackupSelection

_MAX_BYTES = 40_000_000
_DECODED_AT_ONCE = 24
_OUTDATED = (Reason.BACKUP_UNKNOWN, Reason.CATALOG_DAMAGED)


class _Key(NamedTuple):
    looks: tuple[bytes, int, int]
    """Path, size and time. If these stay the same, the picture nearly always does."""
    backup_id: str


class _Kept(NamedTuple):
    image: QImage
    height: int
    """As it was asked for."""
    backup_id: str


class ThumbnailLoader(QObject):
    arrived = Signal()
    state_changed = Signal()

    def __init__(self, selection: BackupSelection):
        super().__init__(selection)
        self._selection, self._bridge = selection, selection.bridge
        self._query = selection.bridge.latest(self)
        self._images: OrderedDict[object, _Kept] = OrderedDict()
        """By looks, and least recently shown first."""
        self._bytes = self._height = 0
        self._unreadable: set[_Key] = set()
        self._uncached: set[_Key] = set()
        self._wanted: set[object] = set()
        self._missing: list[Entry] = []
        self._to_make: Sequence[Entry] = ()
        """Read on the job's thread, so it is replaced and never changed."""
        self._is_looking = False
        self._source = ""
        self._job: Job[None] | None = None
        self.problem: Problem | None = None
        """Why no more can be made, until something changes."""
        selection.moved.connect(self._follow_selection)
        selection.refreshed.connect(self.try_again)
        selection.bridge.service_event.connect(self._on_event)

    @staticmethod
    def of(selection: BackupSelection) -> "ThumbnailLoader":
        """All grids of the page share one."""
        return selection.findChild(ThumbnailLoader) or ThumbnailLoader(selection)

    @property
    def is_behind(self) -> bool:
        """Whether some that are wanted have yet to be made."""
        return bool(self._to_make)

    def image(self, entry: Entry) -> QImage | None:
        """Another backup's picture stands in until this one's is known, so nothing flickers."""
        if (looks := _key(entry).looks) not in self._images:
            return None
        self._images.move_to_end(looks)
        return self._images[looks].image

    def want(self, now: Sequence[Entry], soon: Sequence[Entry], height: int) -> None:
        """Replaces what was wanted before. Nothing is read ahead where downloads may cost."""
        if (destination := self._selection.destination) is None:
            return
        self._height = height or self._height
        entries = now if destination.location.is_remote else [*now, *soon]
        self._wanted, self._missing = {_key(entry).looks for entry in entries}, list(entries)
        self._proceed()

    def try_again(self) -> None:
        if self.problem:
            self.problem = None
            self._proceed()

    def clear(self) -> None:
        """Stops all work, and frees the memory."""
        job, self._job = self._job, None
        if job:
            job.stop()
        self._query.cancel()
        self._images.clear()
        self._unreadable, self._uncached = set(), set()
        self._missing, self._to_make, self._bytes = [], (), 0
        self._is_looking, self.problem = False, None
        self.state_changed.emit()

    def _lacks(self, entry: Entry) -> bool:
        key = _key(entry)
        if (kept := self._images.get(key.looks)) and kept.backup_id == key.backup_id:
            return kept.height < self._height
        return key not in self._unreadable and kind_of(entry.path, entry.mode) is FileKind.PICTURE

    def _proceed(self) -> None:
        source = (self._selection.plan, self._selection.repository_id)
        self._missing = [entry for entry in self._missing if self._lacks(entry)]
        self._to_make = [entry for entry in self._missing if _key(entry) in self._uncached]
        unknown = [entry for entry in self._missing if _key(entry) not in self._uncached]
        if unknown and not self._is_looking:
            self._is_looking, some = True, unknown[:_DECODED_AT_ONCE]
            look = partial(self._bridge.service.thumbnails.cached, *source, some)
            self._query(look, partial(self._found, some), self._not_found)
        if self._to_make and not (self._job or self.problem):
            make = self._bridge.service.thumbnails.make
            self._job = make(*source, lambda: self._to_make, self._post)
        self.state_changed.emit()

    def _found(self, entries: list[Entry], jpegs: list[bytes | None]) -> None:
        self._is_looking = False
        for key, jpeg in zip(map(_key, entries), jpegs, strict=True):
            if jpeg:
                self._keep(key, jpeg)
            else:
                self._uncached.add(key)
        self._proceed()
        self.arrived.emit()

    def _not_found(self, problem: Problem) -> None:
        """The list fails in the same way, and says so. `_is_looking` stays set until it moves."""
        self._selection.fail(problem)

    def _post(self, entry: Entry, jpeg: bytes | None) -> None:
        self._bridge.post(partial(self._made, _key(entry), jpeg))

    def _made(self, key: _Key, jpeg: bytes | None) -> None:
        if key in self._uncached:  # Unless all was cleared meanwhile.
            self._uncached.remove(key)
            self._keep(key, jpeg)
            self._proceed()
            self.arrived.emit()

    def _keep(self, key: _Key, jpeg: bytes | None) -> None:
        self._drop(key.looks)
        if not (image := _scaled(jpeg, self._height)):
            self._unreadable.add(key)
            return
        self._images[key.looks] = _Kept(image, self._height, key.backup_id)
        self._bytes += image.sizeInBytes()
        # Those in view stay whatever they take, or loading one would drop another for ever.
        while self._bytes > _MAX_BYTES and (oldest := next(iter(self._images))) not in self._wanted:
            self._drop(oldest)

    def _drop(self, looks: object) -> None:
        if kept := self._images.pop(looks, None):
            self._bytes -= kept.image.sizeInBytes()

    def _follow_selection(self) -> None:
        source = self._selection.plan.id + self._selection.repository_id
        if source != self._source:
            self._source = source
            self.clear()
        if self.problem and self.problem.reason in _OUTDATED:
            self.problem = None
        self._query.cancel()
        self._is_looking, self._missing, self._to_make = False, [], ()

    def _on_event(self, event: Event) -> None:
        if not isinstance(event, JobEnded):
            return
        if self._job and event.activity.job_id == self._job.activity.job_id:
            self._job, self.problem = None, event.problem
            self._proceed()
        elif event.activity.kind is JobKind.ERASE:
            self.clear()
            self.arrived.emit()


def _key(entry: Entry) -> _Key:
    return _Key((entry.path, entry.size, entry.mtime_ns), entry.backup.id)


def _scaled(jpeg: bytes | None, height: int) -> QImage | None:
    """To cover a tile of that height. The JPEG is our decoder's, not a file from a backup.

    Only for the GUI thread. On another, Qt's reader waits for a lock while it holds the GIL, and
    the GUI thread can hold that lock while it waits for the GIL.
    """
    image = QImage.fromData(jpeg or b"")
    if image.isNull():
        return None
    covering = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    return image.scaled(
        height * 4 // 3, height, covering, Qt.TransformationMode.SmoothTransformation
    )
