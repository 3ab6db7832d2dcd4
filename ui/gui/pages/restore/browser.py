"""The search box, the panes that list files, and the timeline that they share."""

import stat
from functools import partial
from typing import Any, TypeVar, cast

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from app.domain.backup import Backup, Entry
from app.domain.paths import split
from ui.gui.navigation import Page
from ui.gui.pages.restore.chosen_files import NOTHING, ChosenFiles
from ui.gui.pages.restore.chosen_version import Against, ChosenVersion
from ui.gui.pages.restore.compare import ComparePane
from ui.gui.pages.restore.dragging import DragOut
from ui.gui.pages.restore.folders import FolderPane
from ui.gui.pages.restore.large_view import LargeView
from ui.gui.pages.restore.pane import Pane, shortcut
from ui.gui.pages.restore.photos import PhotosPane
from ui.gui.pages.restore.preview import Preview
from ui.gui.pages.restore.search import DeletedPane, SearchPane
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.timeline import TimelineBar
from ui.gui.pages.restore.versions import VersionsCard
from ui.gui.splitter import Splitter
from ui.gui.theme import Tone, icon
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.layout import column
from ui.text.translate import _

AnyPane = FolderPane | PhotosPane | SearchPane | DeletedPane | ComparePane
P = TypeVar("P", bound=AnyPane)

_MAX_SEARCH_LENGTH = 500
_PANES: dict[Page, type[AnyPane]] = {
    Page.FOLDERS: FolderPane,
    Page.PHOTOS: PhotosPane,
    Page.DELETED: DeletedPane,
    Page.CHANGES: ComparePane,
}


class Browser(QWidget):
    """The page lays out `search`. `menu` goes before and after each pane's own actions."""

    files_chosen = Signal(object)
    page_changed = Signal(object)
    restore_wanted = Signal()

    def __init__(
        self, selection: BackupSelection, menu: tuple[list[QAction], list[QAction]], parent: QWidget
    ):
        super().__init__(parent)
        self._selection = selection
        self._menu = menu
        self._dragging = DragOut(selection, self)
        self.search = text_field(
            _("Search all backups"), example=_("Search all backups, by name or as *.pdf")
        )
        self.search.setMaxLength(_MAX_SEARCH_LENGTH)
        self.search.addAction(icon("search", Tone.MUTED), QLineEdit.ActionPosition.LeadingPosition)
        self.search.setClearButtonEnabled(True)
        self.timeline_bar = TimelineBar(selection)
        self._cards = Splitter(selection.bridge, "restore")
        self._layout = column(self.timeline_bar, self._cards, spacing=8, grow=self._cards)
        self.setLayout(self._layout)
        self._lists = QStackedWidget()
        self.chosen = ChosenVersion(selection, self)
        self.versions = VersionsCard(self.chosen)
        self._cards.add("list", self._lists, 650, least=320)
        self._cards.add("versions", self.versions, 350)
        self.panes: dict[type, AnyPane] = {}
        self.folders = self.pane_of(FolderPane)
        self.pane: AnyPane = self.folders
        self._mode: type[AnyPane] = FolderPane
        """Where clearing the search returns to."""
        self.chosen.picked.connect(self.files_chosen)
        self.versions.large_view_wanted.connect(self.enlarge)
        self.versions.changes_wanted.connect(partial(self.enlarge, Against()))
        self._offer_large_view(self.versions.table)
        self._offer_large_view(self.versions.preview)
        self.versions.table.typed.connect(self._type_into_search)
        self.versions.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.versions.table.addActions(menu[0])
        for part in (self.versions.table, self.versions.preview):
            self._dragging.allow(part, self._chosen_version)
        self.search.textChanged.connect(self._search)
        self.search.installEventFilter(self)
        selection.moved.connect(self.reload)
        selection.plan_switched.connect(self._start_over)
        self._show(FolderPane)

    @property
    def preview(self) -> Preview:
        """The preview that is visible."""
        return (
            self.pane.side.preview if isinstance(self.pane, ComparePane) else self.versions.preview
        )

    def pane_of(self, kind: type[P]) -> P:
        """Builds each pane on first use, so that the page opens quickly."""
        if kind not in self.panes:
            pane = self.panes[kind] = kind(self._selection)
            self._lists.addWidget(pane)
            pane.files_chosen.connect(partial(self._on_files_chosen, pane))
            pane.revealed.connect(self._reveal)
            pane.table.typed.connect(self._type_into_search)
            self._offer_large_view(pane.table)
            pane.table.insertActions(pane.table.actions()[0], self._menu[0])
            pane.table.addActions(self._menu[1])
            self._dragging.allow(pane.table, pane.choice)
            if isinstance(pane, PhotosPane | SearchPane):
                pane.filters.hide()
                self._layout.insertWidget(0, pane.filters)
            if isinstance(pane, ComparePane):
                self._offer_large_view(pane.side)
                pane.side.hide()
                self._cards.add("changes", pane.side, 650)
            else:
                pane.table.opened.connect(self.open_entry)
        return cast(P, self.panes[kind])

    def show_page(self, page: Page) -> None:
        if self.pane is not self.panes.get(_PANES[page]):
            self._mode = _PANES[page]
            if self.search.text():
                self.search.clear()
            else:
                self._show(self._mode)
            self.page_changed.emit(page)

    def switch_to(self, page: Page) -> None:
        """Also takes the focus there."""
        if self.pane is self.panes.get(_PANES[page]):
            self.reload()
        else:
            self.show_page(page)
        self.pane.table.setFocus()

    def show_path(self, path: bytes, is_folder: bool) -> None:
        """A folder's contents, or a file selected among its neighbours, in the newest backup."""
        self._selection.go_to(len(self._selection.backups) - 1)
        self.folders.turn_to(*([path] if is_folder else [split(path)[0], path]))
        self.switch_to(Page.FOLDERS)

    def enlarge(self, against: Against | None = None) -> None:
        """Opens the large view at the current row."""
        if not self.pane.rows.total:
            return
        self.pane.step(0)
        self.pane.table.setFocus()
        small = self.preview
        small.set_covered(True)
        view = LargeView(self, self.chosen, self.pane, against)
        view.restore_wanted.connect(self.restore_wanted)
        view.finished.connect(lambda: small.set_covered(False))
        if self.pane.compares:  # Its card does not show which version was picked.
            view.rejected.connect(self._forget_version)
        view.open()
        if small.entry:
            view.preview.offer_stand_in(small.entry, small.picture.image)

    def reload(self) -> None:
        if self._selection.backup is None:
            for pane in self.panes.values():
                pane.clear()
        elif self.isVisible():
            self.pane.reload()

    def look_again(self) -> None:
        """After files on the disk may have come or gone."""
        if isinstance(self.pane, DeletedPane):
            self.pane.look_again()
        elif isinstance(self.pane, FolderPane | PhotosPane | SearchPane):
            self.reload()

    def showEvent(self, event: QEvent) -> None:
        if not event.spontaneous():
            self.reload()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Down and Enter lead from the search box to the list, and a leading space enlarges."""
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        if event.key() == Qt.Key.Key_Space and not self.search.text() and self.chosen.entry:
            self.enlarge()
            return True
        if event.key() not in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return False
        self.pane.table.setFocus()
        self.pane.select_first()
        return True

    def _offer_large_view(self, owner: QWidget) -> None:
        shortcut(owner, _("Large view"), ["Space"], self.enlarge).setAutoRepeat(False)

    def _start_over(self) -> None:
        for pane in self.panes.values():
            pane.start_over()
            if isinstance(pane, FolderPane):
                pane.folder = None
        self.search.clear()
        self._show(self._mode)

    def _show(self, kind: type[AnyPane]) -> None:
        if isinstance(self.pane, ComparePane):
            self.pane.side.hide()
        self.pane = pane = self.pane_of(kind)
        self._lists.setCurrentWidget(pane)
        self.timeline_bar.setVisible(kind not in (SearchPane, DeletedPane, PhotosPane))
        for other in self.panes.values():
            if isinstance(other, PhotosPane | SearchPane):
                other.filters.setVisible(other is pane)
        self.versions.setVisible(kind is not ComparePane)
        if isinstance(pane, ComparePane):
            pane.side.show()
        self._forget_version()
        self.reload()

    def _search(self, text: str) -> None:
        results = self.pane_of(SearchPane)
        results.text = text
        results.start_over()
        if text.strip() and self.pane is results:
            self.reload()
        else:
            results.clear()
            if not text.strip():
                results.reset_filters()
            self._show(SearchPane if text.strip() else self._mode)

    def _type_into_search(self, text: str) -> None:
        self.search.setFocus(Qt.FocusReason.OtherFocusReason)
        self.search.end(False)
        self.search.insert(text)

    def _on_files_chosen(self, pane: Pane[Any], choice: ChosenFiles) -> None:
        if pane is not self.pane:
            return
        self.chosen.follow(choice)
        self.files_chosen.emit(choice)

    def _forget_version(self) -> None:
        self.chosen.follow(NOTHING)
        self._on_files_chosen(self.pane, self.pane.choice())

    def _chosen_version(self) -> ChosenFiles:
        return ChosenFiles.of(self.chosen.entry) if self.chosen.entry else NOTHING

    def open_entry(self, entry: Entry) -> None:
        if not stat.S_ISDIR(entry.mode):
            self.versions.open_copy(entry)
        elif self.pane is self.folders:
            self.folders.open(entry.path)
        else:
            self._show_in_folders(entry.backup, entry.path)

    def _reveal(self, entry: Entry) -> None:
        self._show_in_folders(entry.backup, split(entry.path)[0], entry.path)

    def _show_in_folders(self, backup: Backup, folder: bytes, *selected: bytes) -> None:
        self.folders.turn_to(folder, *selected)
        self.switch_to(Page.FOLDERS)
        self._selection.go_to_backup(backup)
