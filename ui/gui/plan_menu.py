"""What can be done to a plan as a whole: pause its schedule, rename it, remove it."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from app.domain.due import tomorrow_morning
from app.domain.plan import MAX_NAME_LENGTH, Plan, Role
from app.domain.schedule import Frequency
from ui.gui.bridge import Bridge
from ui.gui.dialogs.actions import change_password, export_plan
from ui.gui.dialogs.fixes import export_key
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import Dialog, confirm
from ui.gui.widgets.labels import hint, without_mnemonics
from ui.gui.widgets.layout import add_to
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _


class PlanMenu(QMenu):
    def __init__(self, bridge: Bridge, parent: QWidget) -> None:
        super().__init__(parent)
        self._bridge = bridge
        self._owner = parent
        self.setAccessibleName(_("More for this plan"))

    def add_actions_for(self, plan: Plan) -> None:
        now = self._bridge.service.now
        if plan.role is Role.ACTIVE and plan.settings.schedule.frequency is not Frequency.NEVER:
            pause = partial(self._pause, plan)
            if plan.paused_until and plan.paused_until > now():
                self.addAction(_("Resume backups"), lambda: pause(None))
            self.addAction(_("Pause for an hour"), lambda: pause(now() + timedelta(hours=1)))
            self.addAction(_("Pause until tomorrow"), lambda: pause(tomorrow_morning(now())))
            self.addSeparator()
        if plan.role is not Role.FOREIGN:
            self.addAction(_("Commands…"), lambda: self._edit_commands(plan))
        self._add_key_actions(plan)
        self.addAction(_("Rename…"), lambda: RenameDialog(self._owner, self._bridge, plan).open())
        self.addAction(_("Export settings…"), partial(export_plan, self._owner, self._bridge, plan))
        self.addAction(_("Remove…"), lambda: self._remove(plan))

    def _add_key_actions(self, plan: Plan) -> None:
        """The password is the plan's, but each destination has a key of its own."""
        encrypted = [each for each in plan.destinations if each.encrypted]
        if not encrypted:
            return
        arguments = (self._owner, self._bridge, plan)
        is_single = len(encrypted) == 1
        menu = self if is_single else self.addMenu(_("Recovery sheet and key"))
        for each in encrypted:
            name = without_mnemonics(formats.name(each.name))
            export = partial(export_key, *arguments, each.repository_id)
            menu.addAction(_("Recovery sheet and key…") if is_single else name, export)
        self.addAction(_("Change password…"), lambda: change_password(*arguments))
        self.addSeparator()

    def _pause(self, plan: Plan, until: datetime | None) -> None:
        self._bridge.save(
            self._owner, partial(self._bridge.service.scheduler.pause, plan.id, until)
        )

    def _edit_commands(self, plan: Plan) -> None:
        from ui.gui.dialogs.hook_editor import CommandsDialog

        CommandsDialog(self._owner, self._bridge, plan).open()

    def _remove(self, plan: Plan) -> None:
        text = _(
            "Haypile forgets this plan and its history, and makes no more backups for it. "
            "The backups that exist stay where they are; with their password, "
            "“I already have a backup” opens them again."
        )
        remove = partial(self._bridge.service.plans.remove, plan.id)
        title = _("Remove “{plan}”?").format(plan=formats.text(plan.name))
        action = partial(self._bridge.call, self._owner, remove)
        confirm(self._owner, title, text, _("Remove plan"), action, destructive=True)


class RenameDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan) -> None:
        super().__init__(parent, _("Rename the plan"), width=360)
        self._bridge = bridge
        self._plan_id = plan.id
        self._name = QLineEdit(plan.name, maxLength=MAX_NAME_LENGTH)
        self._name.setAccessibleName(_("Name of the plan"))
        self._message = hint()
        add_to(self.body, self._name, self._message)
        self._message.hide()
        self.add_button(_("Cancel"), self.reject)
        self.add_button(_("Rename"), self._rename, primary=True)
        self._name.selectAll()
        self._name.setFocus()

    def _rename(self) -> None:
        change = partial(replace, name=self._name.text().strip())
        self._bridge.save(
            self,
            partial(self._bridge.service.plans.edit, self._plan_id, change),
            lambda _plan: self.accept(),
            lambda problem: self._message.say(describe(problem), Tone.BAD),
        )
