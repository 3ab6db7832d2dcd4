"""The entry in the restore page's menus."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from app.domain.plan import Role
from ui.gui.pages.restore.choice import NOTHING, Choice
from ui.gui.pages.restore.shelf import Shelf
from ui.text.translate import _


class EraseAction(QAction):
    def __init__(self, page: QWidget, shelf: Shelf):
        super().__init__(_("Erase from all backups…"), page)
        self._page, self._shelf, self._choice = page, shelf, NOTHING
        self.setEnabled(False)
        self.triggered.connect(self._open)

    def take_choice(self, choice: Choice) -> None:
        self._choice = choice
        is_selection = choice.count > 0 and not choice.whole_folder
        self.setEnabled(is_selection and self._shelf.plan.role is Role.ACTIVE)

    def _open(self) -> None:
        from ui.gui.dialogs.erase.dialog import EraseDialog

        bridge, plan, choice = self._shelf.bridge, self._shelf.plan, self._choice

        def ask(paths: list[bytes]) -> None:
            if paths:
                EraseDialog(self._page, bridge, plan, paths).open()

        bridge.call(self._page, lambda: sorted({entry.path for entry in choice.entries()}), ask)
