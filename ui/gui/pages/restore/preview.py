"""Fetching what a viewer shows. Only the newest request counts."""

import stat
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from app.domain.backup import Entry
from app.domain.errors import Problem, Reason
from app.domain.events import Job, JobKind
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.pages.restore import decoding, line_diff
from ui.gui.pages.restore.decoding import Content, Unshown
from ui.gui.pages.restore.file_kinds import FileKind, kind_of
from ui.gui.pages.restore.selection import Shelf
from ui.gui.pages.restore.viewer import Viewer
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

_SETTLE_MS = 200
"""Each read starts Borg, so rows that the arrow keys only pass over are not read."""


class Preview(Viewer):
    def __init__(self, shelf: Shelf, name: str):
        super().__init__(name)
        self._shelf = shelf
        self._ask = shelf.bridge.latest(self)
        self._jobs: list[Job[bytes]] = []
        self._subject: object = None
        self._unfinished: Callable[[], None] | None = None
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._begin)

    def say(self, text: str) -> None:
        self.hold()
        self._subject = self._unfinished = None
        self.show_content(Unshown(text))

    def show_file(self, entry: Entry) -> None:
        kind = kind_of(entry.path, entry.mode)
        if not stat.S_ISREG(entry.mode) or kind in (FileKind.SOUND, FileKind.VIDEO):
            self.say(_("No preview for this kind of file."))
        elif not entry.size:
            self.say(_("This file is empty."))
        elif kind is not FileKind.PICTURE:
            self._request([entry], decoding.TEXT_BYTES, decoding.text)
        elif entry.size > decoding.MAX_PICTURE_BYTES:
            too_large = _("No preview: the picture is larger than {size}.")
            self.say(too_large.format(size=formats.size(decoding.MAX_PICTURE_BYTES)))
        else:
            self._request([entry], entry.size, decoding.picture)

    def show_changes(self, old: Entry, new: Entry | None) -> None:
        """With no `new`, against today's copy."""
        stored = [old, new] if new else [old]
        limit = line_diff.MAX_BYTES + 1
        read_disk = partial(self._shelf.bridge.service.browse.read_disk, old.path, limit)
        if not all(stat.S_ISREG(entry.mode) for entry in stored):
            self.say(_("Changed lines are shown for text files only."))
        elif any(entry.size >= limit for entry in stored):
            self.say(decoding.too_large_to_compare().reason)
        elif new:
            self._request(stored, limit, decoding.differences)
        else:
            self._request(stored, limit, lambda data: decoding.differences(data, read_disk()))

    def hold(self) -> None:
        """Leave the destination free, until `resume` or the next request."""
        self._settling.stop()
        self._ask.cancel()
        for job in self._jobs:
            job.stop()
        self._jobs = []

    def resume(self) -> None:
        if self._unfinished and self.isVisible() and not self._jobs:
            self._settling.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self.hold()

    def showEvent(self, event: QShowEvent) -> None:
        self.resume()

    def _request(
        self, entries: Sequence[Entry], limit: int, decode: Callable[..., Content]
    ) -> None:
        if (entries, limit) == self._subject:
            return
        self.say(_("Loading…"))
        self._subject = (entries, limit)
        self._unfinished = partial(self._read, entries, limit, decode)
        self.resume()

    def _begin(self) -> None:
        if self._unfinished:
            self._unfinished()

    def _read(self, entries: Sequence[Entry], limit: int, decode: Callable[..., Content]) -> None:
        shelf, service = self._shelf, self._shelf.bridge.service
        waits = shelf.running(JobKind.BACKUP)
        waiting = _("This is shown once the running backup has ended.")
        self.show_content(Unshown(waiting if waits else _("Loading…")))
        jobs = self._jobs = [
            service.browse.read(shelf.plan, shelf.repository_id, entry, limit) for entry in entries
        ]
        self._ask(lambda: decode(*(job.wait() for job in jobs)), self._arrived, self._failed)

    def _arrived(self, content: Content) -> None:
        self._jobs, self._unfinished = [], None
        self.show_content(content)

    def _failed(self, problem: Problem) -> None:
        shelf = self._shelf
        self.hold()
        if problem.reason in (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN):
            self.say("")
            shelf.fail(problem)
            return
        absent = _("Connect “{destination}” to look inside.").format(destination=shelf.name)
        text = absent if problem.reason is Reason.DESTINATION_ABSENT else describe(problem)
        fixes = fixes_for(self, shelf.bridge, shelf.plan, shelf.repository_id, problem, self.resume)
        self.show_content(Unshown(text), fixes[-1:])
