"""Two actions of the restore page: open the backups in the file manager, and erase files."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from app.domain.backup import Backup, Mount
from app.domain.errors import Problem
from app.domain.plan import Role
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.pages.restore.chosen_files import NOTHING, ChosenFiles
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.buttons import Button
from ui.text.translate import _


class MountButton(Button):
    def __init__(self, selection: BackupSelection):
        super().__init__(_("Open in file manager"))
        self._selection = selection
        self._opening = False

    def open(self, backup: Backup, folder: bytes | None) -> None:
        """Opens the file manager at the folder, or else at the top of the backup."""
        if self._opening:
            return
        selection, bridge = self._selection, self._selection.bridge
        plan, repository_id, view = selection.plan, selection.repository_id, selection.view

        def mount() -> Mount:
            held = folder if folder and view.entry(backup, folder) else view.top(backup)
            return bridge.service.mounts.open(plan, repository_id, backup, held)

        def failed(problem: Problem) -> None:
            self._set_opening(False)
            retry = partial(self.open, backup, folder)
            offer_fix(self, bridge, plan, repository_id, problem, retry)

        self.setMinimumWidth(self.width())
        self._set_opening(True)
        bridge.call(self, mount, lambda _mount: self._set_opening(False), failed)

    def _set_opening(self, opening: bool) -> None:
        self._opening = opening
        self.setText(_("Opening…") if opening else _("Open in file manager"))


class EraseAction(QAction):
    def __init__(self, page: QWidget, selection: BackupSelection):
        super().__init__(_("Erase from all backups…"), page)
        self._page, self._selection, self._choice = page, selection, NOTHING
        self.setEnabled(False)
        self.triggered.connect(self._open)

    def set_choice(self, choice: ChosenFiles) -> None:
        self._choice = choice
        self.setEnabled(choice.has_selected_rows and self._selection.plan.role is Role.ACTIVE)

    def _open(self) -> None:
        from ui.gui.dialogs.erase import EraseDialog

        bridge, plan, choice = self._selection.bridge, self._selection.plan, self._choice

        def ask(paths: list[bytes]) -> None:
            if paths:
                EraseDialog(self._page, bridge, plan, paths).open()

        bridge.call(self._page, lambda: sorted({entry.path for entry in choice.entries()}), ask)
