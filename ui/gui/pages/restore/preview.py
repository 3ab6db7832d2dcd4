"""Fetching what a viewer shows. Only the newest request counts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QElapsedTimer, QEvent, QObject, QPointF, QTimer, Signal
from PySide6.QtGui import QHideEvent, QImage, QResizeEvent, QShowEvent

from app.domain.backup import Entry
from app.domain.errors import Problem, Reason
from app.domain.events import JobKind
from app.domain.viewing import MAX_CHARACTERS, Format, Read, Request
from ui.gui.pages.restore.contents import Contents
from ui.gui.pages.restore.decoding import Content, Decoding, NoPreview, Pictures
from ui.gui.pages.restore.entries import modified
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.viewer import Viewer
from ui.text import formats, previews
from ui.text.translate import _

_DELAY_MS = 150
"""Each read starts an engine, so rows that the arrow keys only pass over are not read."""
_PATIENCE_MS = 400
"""For a decoder whose result is no longer wanted. Starting another takes time too."""
_SMALL_CHARACTERS = 16_000
MAX_UNASKED, MAX_UNASKED_REMOTE = 100_000_000, 25_000_000
"""The bytes that merely selecting a file may read."""
MAX_AHEAD = 40_000_000
_KEPT_PICTURES = 3
_ZOOM, _MAX_ZOOMED_SIDE = 2.5, 4096
_TOP, _MIDDLE = QPointF(0.5, 0), QPointF(0.5, 0.5)


class _Fetcher(QObject):
    """Reads and decodes one request at a time. A file that hangs does not hold up the next."""

    def __init__(self, selection: BackupSelection, parent: QObject):
        super().__init__(parent)
        self._service, self._contents = selection.bridge.service, Contents.of(selection)
        self._query = selection.bridge.latest(self)
        self._decoding: Decoding | None = None
        self.request: Request | None = None

    def fetch(
        self,
        request: Request,
        done: Callable[[Request, Content], None],
        failed: Callable[[Problem], None],
    ) -> None:
        self._drop()
        jobs = self._contents.want(self, request.reads)
        self.request, self._decoding = request, Decoding(self._service, request, jobs)
        self._query(self._decoding.run, partial(done, request), failed)

    def stop(self, kept: Sequence[Read] = ()) -> None:
        """What has been read of `kept` stays in memory, for another page or size."""
        self._drop()
        self._query.cancel()
        self._contents.want(self, [read for read in kept if self._contents.has(read)])

    def _drop(self) -> None:
        if decoding := self._decoding:
            QTimer.singleShot(_PATIENCE_MS, lambda: decoding.abort())
        self.request = self._decoding = None


class Preview(Viewer):
    changed = Signal()
    """Other content is shown."""

    def __init__(self, selection: BackupSelection, name: str, is_large: bool = False):
        super().__init__(name, is_large)
        self._selection, self._contents = selection, Contents.of(selection)
        self._fetcher, self._fetcher_ahead = _Fetcher(selection, self), _Fetcher(selection, self)
        self._thumbnail_query = selection.bridge.latest(self)
        self._wanted: Request | None = None
        """Without its box, which follows the size of this widget."""
        self._ahead: Request | None = None
        self._shown: Request | None = None
        self._ready: dict[Request, Content] = {}
        self._is_suspended = self._is_covered = False
        self._since_request = QElapsedTimer()
        self._delay = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._delay.timeout.connect(self._load)
        selection.refreshed.connect(self.resume)

    @property
    def entry(self) -> Entry | None:
        return self._wanted.entry if self._wanted else None

    @property
    def pages(self) -> int:
        return self.content.pages if isinstance(self.content, Pictures) else 1

    @property
    def page(self) -> int:
        return min(self._wanted.page, self.pages - 1) if self._wanted else 0

    def say(self, text: str) -> None:
        self._stop()
        self._wanted = self._shown = self._ahead = None
        self._present(NoPreview(text))

    def show_file(self, entry: Entry) -> None:
        self._want(self._request_for(entry))

    def show_changes(self, old: Entry, new: Entry | None) -> None:
        """With no `new`, against the current file."""
        self._want(Request(old, is_comparison=True, newer=new))

    def turn_page(self, by: int) -> None:
        if self._wanted and (page := min(max(self.page + by, 0), self.pages - 1)) != self.page:
            self._wanted = replace(self._wanted, page=page)
            self.move_pictures(_TOP)
            self._load()
            self.changed.emit()

    def set_zoomed(self, is_zoomed: bool) -> None:
        if self._wanted and isinstance(self.content, Pictures):
            self.set_zoom(_ZOOM if is_zoomed else 1)
            self.move_pictures(_TOP if self._wanted.format is Format.PDF else _MIDDLE)
            self._load()
            self.changed.emit()

    def prepare(self, entry: Entry) -> None:
        """Reads the file that is likely to be shown next, unless that could cost money."""
        request = self._request_for(entry)
        is_costly = self._is_remote or _bytes_of(request) > MAX_AHEAD
        self._ahead = None if is_costly or previews.obstacle(request) else request
        self._load_ahead()

    def offer_stand_in(self, entry: Entry, image: QImage) -> None:
        """Shows a rough picture of the file while it loads, or while it cannot be read."""
        wanted = self._wanted
        if wanted and wanted.entry == entry and not (wanted.is_comparison or self._shown):
            self.show_stand_in(image)

    def suspend(self) -> None:
        """Stops reading, which frees the destination, until `resume` or the next request."""
        self._is_suspended = True
        self._stop()

    def resume(self) -> None:
        self._is_suspended = False
        self._delay.start()

    def set_covered(self, is_covered: bool) -> None:
        """Nothing is loaded while the large view hides it."""
        self._is_covered = is_covered
        if not is_covered:
            self._load()

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.DevicePixelRatioChange:
            self._delay.start()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._delay.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()
        self._ready.clear()
        if not event.spontaneous():
            self._shown = None  # The current file may change meanwhile.

    def showEvent(self, event: QShowEvent) -> None:
        self._is_suspended = False
        QTimer.singleShot(0, self, self._load)  # Once it has its size.

    @property
    def _is_remote(self) -> bool:
        destination = self._selection.destination
        return destination is None or destination.location.is_remote

    @property
    def _is_active(self) -> bool:
        return self.isVisible() and not (self._is_suspended or self._is_covered)

    def _request_for(self, entry: Entry) -> Request:
        return Request(entry, characters=MAX_CHARACTERS if self._is_large else _SMALL_CHARACTERS)

    def _sized(self, request: Request, zoom: float = 1) -> Request:
        if request.format not in (Format.PICTURE, Format.PDF):
            return request
        width, height = self.room(2 if request.is_comparison else 1)
        zoom = max(1, min(zoom, _MAX_ZOOMED_SIDE / max(width, height)))
        return replace(request, box=(round(width * zoom), round(height * zoom)))

    def _want(self, request: Request) -> None:
        before = self._wanted
        if before and request == replace(before, page=0):
            return
        if obstacle := previews.obstacle(request) or self._needs_asking(request):
            self.say(obstacle)
            return
        if before and before.entry.path == request.entry.path:
            request = replace(request, page=self.page)
        else:
            self.set_zoom(1)
        is_hurried = self._since_request.isValid() and self._since_request.elapsed() < _DELAY_MS
        self._since_request.start()
        self._wanted, self._shown, self._ahead, self._is_suspended = request, None, None, False
        self._present(NoPreview(_("Loading…")))
        if all(map(self._contents.has, request.reads)) or not (is_hurried or self._is_remote):
            self._load()
        else:
            self._stop()
            self._delay.start()
        if request.format is Format.PICTURE and not (self._shown or request.is_comparison):
            self._show_thumbnail(request.entry)

    def _show_thumbnail(self, entry: Entry) -> None:
        source = (self._selection.plan, self._selection.repository_id)
        cached = partial(self._selection.bridge.service.thumbnails.cached, *source, [entry])

        def show(jpegs: list[bytes | None]) -> None:
            if jpegs[0]:
                self.offer_stand_in(entry, QImage.fromData(jpegs[0]))

        self._thumbnail_query(cached, show, lambda _problem: None)  # Loading the file reports it.

    def _needs_asking(self, request: Request) -> str:
        size, most = _bytes_of(request), MAX_UNASKED_REMOTE if self._is_remote else MAX_UNASKED
        if self._is_large or size <= most:
            return ""
        return _("Press Space to load it ({size}).").format(size=formats.size(size))

    def _stop(self) -> None:
        self._delay.stop()
        self._fetcher.stop()
        self._fetcher_ahead.stop()

    def _load(self) -> None:
        if not (self._wanted and self._is_active):
            self._stop()
            return
        request = self._sized(self._wanted, self.zoom)
        if request == self._fetcher.request:
            return
        if request in (self._shown, self._fetcher_ahead.request, *self._ready):
            self._fetcher.stop(kept=request.reads)
            if request != self._shown and request in self._ready:
                self._on_loaded(request, self._ready[request])
            return
        if not self._shown:
            waits = self._selection.running(JobKind.BACKUP)
            waiting = _("This is shown once the running backup has ended.")
            self.show_notice(waiting if waits else _("Loading…"))
        self._fetcher.fetch(request, self._on_loaded, self._failed)
        self._fetcher_ahead.stop()

    def _load_ahead(self) -> None:
        if self._ahead and self._shown and self._is_active:
            request, self._ahead = self._sized(self._ahead), None
            if request not in self._ready:
                self._fetcher_ahead.fetch(request, self._on_loaded_ahead, self._end_ahead)

    def _on_loaded_ahead(self, request: Request, content: Content) -> None:
        self._keep(request, content)
        self._end_ahead()

    def _end_ahead(self, _problem: Problem | None = None) -> None:
        """The user may have stepped there meanwhile. If it failed, trying again says why."""
        self._fetcher_ahead.request = None
        self._load()

    def _keep(self, request: Request, content: Content) -> None:
        if not (request.is_comparison or isinstance(content, NoPreview)):
            self._ready.pop(request, None)
            self._ready[request] = content
            if len(self._ready) > _KEPT_PICTURES:
                del self._ready[next(iter(self._ready))]

    def _on_loaded(self, request: Request, content: Content) -> None:
        self._shown = request
        if self.zoom == 1:
            self._keep(request, content)
        self._present(content, request)
        self._load_ahead()

    def _present(self, content: Content, request: Request | None = None) -> None:
        if request is None:
            self.show_content(content)
        else:
            self.show_content(content, self._titles_of(request), request.is_prose)
        self.changed.emit()

    def _titles_of(self, request: Request) -> tuple[str, str]:
        now = self._selection.bridge.service.now()
        older = _("Older · {moment}").format(moment=modified(request.entry, now))
        if request.newer is None:
            return older, _("Current file")
        return older, _("Newer · {moment}").format(moment=modified(request.newer, now))

    def _failed(self, problem: Problem) -> None:
        selection = self._selection
        self.suspend()
        self._shown = None
        if problem.reason in (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN):
            self.say("")
            selection.fail(problem)
            return
        absent = _("Connect “{destination}” to look inside.").format(destination=selection.name)
        is_absent = problem.reason is Reason.DESTINATION_ABSENT
        text = absent if is_absent else selection.describe(problem)
        self.show_notice(text, selection.fixes(self, problem, self.resume)[-1:])
        self.changed.emit()


def _bytes_of(request: Request) -> int:
    return sum(size for _entry, size in request.reads)
