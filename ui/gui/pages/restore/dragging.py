"""Dragging files out of a list, to a file manager or any other program.

The drag carries the files' addresses in the mounted backups, and the other program copies from
there. So nothing is decrypted to a disk but at the target, and the size does not matter.
"""

from collections.abc import Callable
from functools import partial
from urllib.parse import quote_from_bytes

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QCursor, QDrag, QGuiApplication, QIcon, QMouseEvent, QPixmap
from PySide6.QtWidgets import QAbstractItemView, QApplication, QToolTip, QWidget

from app.domain.backup import Entry
from app.domain.errors import Problem
from app.domain.events import JobKind
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.entries import icon_of, short_name
from ui.gui.pages.restore.filters import Chip
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import icon
from ui.gui.widgets.labels import plain_tooltip, without_mnemonics
from ui.text.translate import _, ngettext

_LEFT = Qt.MouseButton.LeftButton
_MILLISECONDS_TO_HOLD = 5000


class DragOut(QObject):
    def __init__(self, selection: BackupSelection, parent: QWidget):
        super().__init__(parent)
        self._selection = selection
        self._lists: dict[QObject, tuple[QWidget, Callable[[], ChosenFiles]]] = {}
        self._pressed_at: QPoint | None = None
        self._drag: _Drag | None = None
        self._has_begun = False
        """Whether this press of the button has begun a drag. Escape must not begin another."""

    def allow(self, view: QWidget, choice: Callable[[], ChosenFiles]) -> None:
        """`choice` tells what is selected in the view, which is a list or a preview."""
        surface = view.viewport() if isinstance(view, QAbstractItemView) else view
        self._lists[surface] = view, choice
        surface.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        (view, choice), point = self._lists[watched], event.position().toPoint()
        if event.type() == QEvent.Type.MouseMove:
            if self._pressed_at is None or not event.buttons() & _LEFT:
                return False
            is_far = (point - self._pressed_at).manhattanLength() > QApplication.startDragDistance()
            if is_far and not self._has_begun and choice().has_selected_rows:
                self._begin(view, choice())
            return True  # The view would select the rows that the mouse passes.
        was_dragging, self._has_begun = self._has_begun, False
        if self._drag:
            self._drag.is_held = False
        is_press = event.type() == QEvent.Type.MouseButtonPress and event.button() == _LEFT
        is_on_file = not isinstance(view, QAbstractItemView) or view.indexAt(point).isValid()
        self._pressed_at = point if is_press and is_on_file else None
        return was_dragging and event.type() == QEvent.Type.MouseButtonRelease

    def _begin(self, view: QWidget, choice: ChosenFiles) -> None:
        if self._drag:
            self._drag.is_latest = False
        self._drag, self._has_begun = _Drag(self._selection, view), True
        self._drag.prepare(choice)


class _Drag:
    """Mounting takes about as long as a quick drag, so both go on at once where that is safe."""

    def __init__(self, selection: BackupSelection, view: QWidget):
        self._selection, self._view, self._bridge = selection, view, selection.bridge
        self._mounts = selection.bridge.service.mounts
        self._source = selection.plan, selection.repository_id
        self._hold: _DropHold | None = None
        self._is_mounted = self._was_mounted = self._has_failed = False
        self._when_mounted: Callable[[], None] = lambda: None
        self.is_held = self.is_latest = True

    def prepare(self, choice: ChosenFiles) -> None:
        def addresses() -> tuple[list[Entry], bytes]:
            entries = list(choice.entries())
            self._was_mounted = any(m.plan_id == self._source[0].id for m in self._mounts.current())
            paths = self._mounts.paths_once_mounted(*self._source, entries)
            return entries, "".join(f"file://{quote_from_bytes(p)}\r\n" for p in paths).encode()

        if self._selection.running(JobKind.BACKUP):
            self._say(_("A backup is running. Files can be dragged out when it has ended."))
        else:
            self._bridge.call(self._view, addresses, lambda found: self._mount(*found), self._fail)

    def _mount(self, entries: list[Entry], uris: bytes) -> None:
        if not (entries and self.is_held):
            return
        mount = partial(self._mounts.mount, *self._source)
        self._bridge.call(self._view, mount, lambda _mount: self._mounted(), self._fail)
        if QGuiApplication.platformName() == "xcb":
            self._run(entries, uris)
        else:  # On Wayland the drop is not ours to delay, so the drag has to wait.
            self._view.setCursor(Qt.CursorShape.BusyCursor)
            self._when_mounted = partial(self._run, entries, uris)

    def _mounted(self) -> None:
        self._is_mounted = True
        self._view.unsetCursor()
        if self._hold:
            self._hold.let_go()
        self._when_mounted()

    def _run(self, entries: list[Entry], uris: bytes) -> None:
        if not self.is_held:
            self._ask_again()
            return
        drag, addresses = QDrag(self._view), QMimeData()
        addresses.setData("text/uri-list", uris)
        drag.setMimeData(addresses)
        drag.setPixmap(_badge(entries))
        drag.setHotSpot(QPoint(-14, -14))
        self._hold = hold = None if self._is_mounted else _DropHold(drag)
        is_dropped = drag.exec(Qt.DropAction.CopyAction) != Qt.DropAction.IgnoreAction
        self._hold, self.is_held = None, False
        if hold:
            hold.stop()
        if hold and not is_dropped and not self._has_failed:
            self._when_mounted = self._ask_again if hold.has_expired else self._unmount
            if self._is_mounted:
                self._when_mounted()

    def _unmount(self) -> None:
        """A slip of the mouse should not leave the backups open."""
        if self.is_latest and not self._was_mounted:
            self._bridge.call(self._view, partial(self._mounts.unmount, self._source[0].id))

    def _ask_again(self) -> None:
        if self.is_latest:
            self._say(_("The files are ready now. Drag them again."))

    def _say(self, text: str) -> None:
        view = self._view
        is_near = view.window().frameGeometry().contains(QCursor.pos())
        point = QCursor.pos() if is_near else view.mapToGlobal(view.rect().center())
        QToolTip.showText(point, plain_tooltip(text))

    def _fail(self, problem: Problem) -> None:
        self._has_failed = True
        self._view.unsetCursor()
        if self._hold:
            QDrag.cancel()
        if self.is_latest:
            offer_fix(self._view, self._bridge, *self._source, problem, self._selection.refresh)


class _DropHold(QObject):
    """Keeps the release of the button from Qt's drag, until the addresses lead somewhere."""

    def __init__(self, drag: QDrag):
        super().__init__(drag.parent())
        self.has_expired = False
        self._is_over = False
        self._release: tuple[QObject, QMouseEvent] | None = None
        # The drag installs a filter of its own when it starts, and the later filter comes first.
        QTimer.singleShot(0, self, self._start)

    def let_go(self) -> None:
        self._is_over = True
        if self._release:
            QApplication.sendEvent(*self._release)

    def stop(self) -> None:
        self._is_over, self._release = True, None
        self.deleteLater()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self._is_over or not isinstance(event, QMouseEvent):
            return False
        if event.type() == QEvent.Type.MouseButtonRelease and not self._release:
            self._release = watched, event.clone()
            QTimer.singleShot(_MILLISECONDS_TO_HOLD, self, self._expire)
        return self._release is not None

    def _start(self) -> None:
        if application := QApplication.instance():
            application.installEventFilter(self)

    def _expire(self) -> None:
        """The drag holds the mouse, so it must not wait for a slow server."""
        if not self._is_over:
            self.has_expired = True
            QDrag.cancel()


def _badge(entries: list[Entry]) -> QPixmap:
    first, count = entries[0], len(entries)
    several = ngettext("{count} item", "{count} items", count)
    chip = Chip(without_mnemonics(short_name(first.path)) if count == 1 else several)
    chip.setIcon(icon(icon_of(first.path, first.mode)) if count == 1 else QIcon())
    chip.setChecked(True)
    return chip.grab()
