"""Adds a destination to a plan. It asks for a password only if the plan's does not fit."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import PasswordStorage
from app.domain.location import Address
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import export_key
from ui.gui.dialogs.steps.flow import Flow, FlowDialog
from ui.gui.dialogs.steps.password import PasswordStep
from ui.gui.dialogs.steps.step import Goal, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.text import formats
from ui.text.translate import _


def add_destination(parent: QWidget, bridge: Bridge, plan: Plan, needed: int | None) -> None:
    FlowDialog(parent, _("Add a destination"), _AddDestinationFlow(bridge, plan, needed)).open()


class _AddDestinationFlow(Flow):
    def __init__(self, bridge: Bridge, plan: Plan, needed: int | None) -> None:
        super().__init__(bridge, export_key)
        self._plan = plan
        self._has_password = any(each.encrypted for each in plan.destinations)
        inspect = partial(self._service.destinations.inspect, plan)
        in_use = {each.drive.uuid for each in plan.destinations if each.drive}
        where = WhereStep(bridge, Goal.ADD, inspect, without_drives=in_use)
        where.set_needed(needed)
        self._go_to(self._add_step(where))

    def _caption(self) -> str:
        text = _("“{plan}” gets a complete set of backups here too.")
        if self._has_password and not isinstance(self.step, PasswordStep):
            text = _("“{plan}” gets a complete set of backups here too, with the same password.")
        return text.format(plan=formats.text(self._plan.name))

    def _go_on(self, step: Step) -> None:
        inspection = self._chosen.inspection
        lacks_key = inspection is not None and inspection.repository_id and not inspection.encrypted
        if isinstance(step, PasswordStep):
            self._add(step.password, step.password is not None, None)
        elif self._has_password and not lacks_key:
            self._add(None, True, None)
        else:
            self._ask_password()

    def _add(self, password: str | None, encrypt: bool, storage: PasswordStorage | None) -> None:
        service, plan_id = self._service, self._plan.id

        def add(address: Address) -> Plan:
            added = service.destinations.add(plan_id, address, password, storage, encrypt)
            plan = service.plans.get(plan_id)
            service.backups.start(plan, repository_id=added.repository_id)
            return plan

        retry = partial(self._add, password, encrypt)
        self._run(_("Preparing the destination…"), add, self._added, partial(self._fail, retry))

    def _added(self, plan: Plan) -> None:
        self._finish(plan, protect=plan.destinations[-1])
