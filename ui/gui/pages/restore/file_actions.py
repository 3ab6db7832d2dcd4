"""The context menu's actions that concern the selected files, whatever list they are in."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from app.domain.backup import Entry
from ui.gui.pages.restore.chosen_files import NOTHING, ChosenFiles
from ui.gui.pages.restore.selection import BackupSelection
from ui.text.translate import _


class FileActions(QObject):
    opened = Signal(object)
    """With the Entry."""

    def __init__(self, page: QWidget, selection: BackupSelection):
        super().__init__(page)
        self._page, self._selection, self._choice = page, selection, NOTHING
        self.open = self._action(_("Open"), partial(self._with_first, self.opened.emit))
        self.show = self._action(_("Show on this computer"), partial(self._with_first, self._show))
        self.copy_path = self._action(_("Copy path"), self._copy_paths)
        self.copy_path.setShortcut(QKeySequence("Ctrl+C"))
        self.copy_path.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.copy_path.setShortcutVisibleInContextMenu(True)
        self.set_choice(NOTHING)

    def set_choice(self, choice: ChosenFiles) -> None:
        self._choice = choice
        self.open.setEnabled(choice.count == 1 and choice.has_selected_rows)
        self.show.setEnabled(choice.count == 1)
        self.copy_path.setEnabled(choice.count > 0)
        self.copy_path.setText(_("Copy paths") if choice.count > 1 else _("Copy path"))

    def _action(self, text: str, act: Callable[[], object]) -> QAction:
        action = QAction(text, self)
        action.triggered.connect(lambda: act())
        return action

    def _with_first(self, act: Callable[[Entry], object]) -> None:
        entries = self._choice.entries
        self._selection.bridge.call(
            self._page, lambda: next(iter(entries()), None), lambda entry: entry and act(entry)
        )

    def _show(self, entry: Entry) -> None:
        bridge = self._selection.bridge
        show = bridge.service.file_manager.show_or_nearest
        bridge.call(self._page, partial(show, entry.moved_to or entry.path))

    def _copy_paths(self) -> None:
        entries = self._choice.entries

        def text() -> str:
            return b"\n".join(entry.path for entry in entries()).decode(errors="replace")

        self._selection.bridge.call(self._page, text, QApplication.clipboard().setText)
