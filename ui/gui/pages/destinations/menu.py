"""What can be done to one destination."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from app.domain.plan import Plan, Role
from app.domain.status import DestinationStatus, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.backing_up import back_up
from ui.gui.dialogs.fixes import edit_destination, export_key, import_key
from ui.gui.pages.destinations.check import ask_to_check
from ui.gui.widgets.dialog import confirm
from ui.text import formats
from ui.text.translate import _


def add_destination(page: QWidget, bridge: Bridge, status: PlanStatus) -> None:
    from ui.gui.dialogs import add_destination as dialog

    last = status.last_backup
    dialog.add_destination(page, bridge, status.plan, last.totals.size if last else None)


class DestinationMenu(QMenu):
    def __init__(self, bridge: Bridge, parent: QWidget, owner: QWidget) -> None:
        """Dialogs and results go to `owner`, because the row may be rebuilt before they arrive."""
        super().__init__(parent)
        self._bridge = bridge
        self._owner = owner
        self._plan: Plan
        self._status: DestinationStatus
        self.aboutToShow.connect(self._fill)

    def set_status(self, plan: Plan, status: DestinationStatus) -> None:
        self._plan, self._status = plan, status

    def back_up(self) -> None:
        back_up(self._owner, self._bridge, self._plan.id, [self._status.destination.repository_id])

    def check(self) -> None:
        ask_to_check(self._owner, self._bridge, self._plan, self._status)

    def export_key(self) -> None:
        export_key(self._owner, self._bridge, self._plan, self._status.destination.repository_id)

    def _fill(self) -> None:
        plan, destination = self._plan, self._status.destination
        arguments = (self._owner, self._bridge, plan, destination.repository_id)
        self.clear()
        if plan.role is Role.ACTIVE:
            self.addAction(_("Back up here now"), self.back_up).setEnabled(not self._status.working)
        self.addAction(_("Check…"), self.check)
        self.addSeparator()
        if destination.encrypted:
            self.addAction(_("Recovery sheet and key…"), self.export_key)
            self.addAction(_("Import key…"), lambda: import_key(*arguments))
        self.addSeparator()
        self.addAction(_("Name and schedule…"), self._ask_for_name)
        edit = _("Edit…") if destination.location.is_remote else _("Change location…")
        self.addAction(edit, lambda: edit_destination(*arguments))
        self.addAction(_("Remove…"), self._ask_to_remove).setEnabled(len(plan.destinations) > 1)

    def _ask_for_name(self) -> None:
        from ui.gui.dialogs.name_and_schedule import NameAndScheduleDialog

        repository_id = self._status.destination.repository_id
        NameAndScheduleDialog(self._owner, self._bridge, self._plan, repository_id).open()

    def _ask_to_remove(self) -> None:
        plan, destination = self._plan, self._status.destination
        text = _(
            "“{plan}” will make no more backups in {place}. Those that are there stay, "
            "and adding the destination again carries on with them."
        )
        remove = partial(
            self._bridge.service.destinations.remove, plan.id, destination.repository_id
        )
        title = _("Remove “{destination}”?").format(destination=formats.name(destination.name))
        text = text.format(plan=formats.text(plan.name), place=formats.path(destination.address))
        action = partial(self._bridge.call, self._owner, remove)
        confirm(self._owner, title, text, _("Remove destination"), action, destructive=True)
