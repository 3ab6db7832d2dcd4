"""Search, the four ways to look at the backups, and the timeline that they share."""

import stat
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QStackedWidget, QWidget

from app.model.backup import Backup, Entry
from app.model.paths import split
from ui.restore.choice import Choice
from ui.restore.compare import ComparePane
from ui.restore.folders import FolderPane
from ui.restore.found import DeletedPane, SearchPane
from ui.restore.pane import Pane
from ui.restore.shelf import Shelf
from ui.restore.space import SpacePane
from ui.restore.timeline import TimelineBar
from ui.restore.versions import Versions
from ui.theme import Tone, icon
from ui.widgets.buttons import Button
from ui.widgets.layout import column, row
from ui.wording.translate import _

_MAX_SEARCH_LENGTH = 500


class Browser(QWidget):
    """The page places `search` and `modes` itself."""

    chose = Signal(object)

    def __init__(self, shelf: Shelf):
        super().__init__()
        self._shelf = shelf
        self.search = QLineEdit()
        self.search.setPlaceholderText(_("Search all backups"))
        self.search.setAccessibleName(_("Search all backups"))
        self.search.setMaxLength(_MAX_SEARCH_LENGTH)
        self.search.addAction(icon("search", Tone.MUTED), QLineEdit.ActionPosition.LeadingPosition)
        self.search.setClearButtonEnabled(True)
        self.timeline_bar = TimelineBar(shelf)
        self.folders, self.results = FolderPane(shelf), SearchPane(shelf)
        self.deleted, self.compare = DeletedPane(shelf), ComparePane(shelf)
        self.space, self.versions = SpacePane(shelf), Versions(shelf)
        titles: dict[Pane[Any], str] = {
            self.folders: _("Folders"),
            self.deleted: _("Recently deleted"),
            self.compare: _("Compare"),
            self.space: _("What takes the space?"),
        }
        self.mode_buttons = {
            pane: Button(title, partial(self.switch_to, pane), "mode")
            for pane, title in titles.items()
        }
        self.modes = row(*self.mode_buttons.values(), spacing=2)
        self.pane: Pane[Any] = self.folders
        self._mode: Pane[Any] = self.folders
        """Where clearing the search returns to."""
        self._lists = QStackedWidget()
        cards = row(spacing=10)
        for card, share in ((self._lists, 13), (self.versions, 7), (self.compare.side, 10)):
            # By share alone, so that no long name moves the edge between them.
            card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            cards.addWidget(card, share)
        self.setLayout(column(self.timeline_bar, cards, spacing=6, grow=cards))
        self._connect()
        self._show(self.folders)

    @property
    def panes(self) -> tuple[Pane[Any], ...]:
        return (self.results, *self.mode_buttons)

    def switch_to(self, pane: Pane[Any]) -> None:
        self._mode = pane
        if self.search.text():
            self.search.clear()
        else:
            self._show(pane)
        pane.table.setFocus()

    def reveal(self, entry: Entry) -> None:
        """Among the folders, in a backup that holds it."""
        self._go_among_folders(entry.backup, split(entry.path)[0], entry.path)

    def start_over(self) -> None:
        self.folders.folder = self.space.folder = None
        for pane in self.panes:
            pane.start_over()
        self._mode = self.folders
        self.search.clear()
        self._show(self.folders)

    def reload(self) -> None:
        if self._shelf.backup is None:
            for pane in self.panes:
                pane.clear()
        elif self.isVisible():
            self.pane.reload()

    def showEvent(self, event: QEvent) -> None:
        if not event.spontaneous():
            self.reload()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Down and Enter lead from the search box to the list."""
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        if event.key() not in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return False
        table = self.pane.table
        table.setFocus()
        if self.pane.rows.total and not table.spans():
            table.select_spans([range(1)])
        return True

    def _connect(self) -> None:
        for pane in self.panes:
            self._lists.addWidget(pane)
            pane.chose.connect(partial(self._chosen, pane))
            pane.revealed.connect(self.reveal)
            pane.table.typed.connect(self._type_on)
        for entries in (self.folders, self.results, self.deleted):
            entries.table.opened.connect(self._open)
        for button in self.mode_buttons.values():
            button.setCheckable(True)
        self.versions.chose.connect(self.chose)
        self.versions.table.typed.connect(self._type_on)
        self.search.textChanged.connect(self._search)
        self.search.installEventFilter(self)
        self._shelf.moved.connect(self.reload)
        self._shelf.plan_switched.connect(self.start_over)

    def _show(self, pane: Pane[Any]) -> None:
        self.pane = pane
        self._lists.setCurrentWidget(pane)
        for one, button in self.mode_buttons.items():
            button.setChecked(one is pane)
        self.timeline_bar.setVisible(pane not in (self.results, self.deleted))
        self.versions.setVisible(pane not in (self.compare, self.space))
        self.compare.side.setVisible(pane is self.compare)
        self._chosen(pane, pane.choice())
        self.reload()

    def _search(self, text: str) -> None:
        self.results.text = text
        self.results.start_over()
        if not text.strip():
            self.results.clear()
            self._show(self._mode)
        elif self.pane is self.results:
            self.reload()
        else:
            self.results.clear()
            self._show(self.results)

    def _type_on(self, text: str) -> None:
        self.search.setFocus(Qt.FocusReason.OtherFocusReason)
        self.search.end(False)
        self.search.insert(text)

    def _chosen(self, pane: Pane[Any], choice: Choice) -> None:
        if pane is not self.pane:
            return
        if not self.versions.isHidden():
            self.versions.show_choice(choice)
        self.chose.emit(choice)

    def _open(self, entry: Entry) -> None:
        if not stat.S_ISDIR(entry.mode):
            self.versions.open_copy(entry)
        elif self.pane is self.folders:
            self.folders.open(entry.path)
        else:
            self._go_among_folders(entry.backup, entry.path)

    def _go_among_folders(self, backup: Backup, folder: bytes, *selected: bytes) -> None:
        self.folders.clear()
        self.folders.open(folder, *selected)
        self.switch_to(self.folders)
        self._shelf.go_to_backup(backup)
