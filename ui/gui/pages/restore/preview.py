"""Fetching what a viewer shows. Only the newest request counts."""

import stat
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from app.domain.backup import Entry
from app.domain.errors import Problem, Reason
from app.domain.events import Job, JobKind
from app.domain.file_kinds import FileKind, kind_of
from ui.gui.pages.restore import decoding, line_diff
from ui.gui.pages.restore.decoding import Content, NoPreview
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.viewer import Viewer
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

_DELAY_MS = 200
"""Each read starts Borg, so rows that the arrow keys only pass over are not read."""


class Preview(Viewer):
    def __init__(self, selection: BackupSelection, name: str):
        super().__init__(name)
        self._selection = selection
        self._query = selection.bridge.latest(self)
        self._jobs: list[Job[bytes]] = []
        self._requested: object = None
        self._unfinished: Callable[[], None] | None = None
        self._delay = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._delay.timeout.connect(self._begin)

    def say(self, text: str) -> None:
        self.suspend()
        self._requested = self._unfinished = None
        self.show_content(NoPreview(text))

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
        """With no `new`, against the current file."""
        stored = [old, new] if new else [old]
        limit = line_diff.MAX_BYTES + 1
        read_disk = partial(self._selection.bridge.service.browse.read_disk, old.path, limit)
        if not all(stat.S_ISREG(entry.mode) for entry in stored):
            self.say(_("Changed lines are shown for text files only."))
        elif any(entry.size >= limit for entry in stored):
            self.say(decoding.too_large_to_compare().reason)
        elif new:
            self._request(stored, limit, decoding.differences)
        else:
            self._request(stored, limit, lambda data: decoding.differences(data, read_disk()))

    def suspend(self) -> None:
        """Stops reading, which frees the destination, until `resume` or the next request."""
        self._delay.stop()
        self._query.cancel()
        for job in self._jobs:
            job.stop()
        self._jobs = []

    def resume(self) -> None:
        if self._unfinished and self.isVisible() and not self._jobs:
            self._delay.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self.suspend()

    def showEvent(self, event: QShowEvent) -> None:
        self.resume()

    def _request(
        self, entries: Sequence[Entry], limit: int, decode: Callable[..., Content]
    ) -> None:
        if (entries, limit) == self._requested:
            return
        self.say(_("Loading…"))
        self._requested = (entries, limit)
        self._unfinished = partial(self._read, entries, limit, decode)
        self.resume()

    def _begin(self) -> None:
        if self._unfinished:
            self._unfinished()

    def _read(self, entries: Sequence[Entry], limit: int, decode: Callable[..., Content]) -> None:
        selection, service = self._selection, self._selection.bridge.service
        waits = selection.running(JobKind.BACKUP)
        waiting = _("This is shown once the running backup has ended.")
        self.show_content(NoPreview(waiting if waits else _("Loading…")))
        jobs = self._jobs = [
            service.browse.read(selection.plan, selection.repository_id, entry, limit)
            for entry in entries
        ]
        self._query(lambda: decode(*(job.wait() for job in jobs)), self._on_loaded, self._failed)

    def _on_loaded(self, content: Content) -> None:
        self._jobs, self._unfinished = [], None
        self.show_content(content)

    def _failed(self, problem: Problem) -> None:
        selection = self._selection
        self.suspend()
        if problem.reason in (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN):
            self.say("")
            selection.fail(problem)
            return
        absent = _("Connect “{destination}” to look inside.").format(destination=selection.name)
        text = absent if problem.reason is Reason.DESTINATION_ABSENT else describe(problem)
        self.show_content(NoPreview(text), selection.fixes(self, problem, self.resume)[-1:])
