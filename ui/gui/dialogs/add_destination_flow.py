"""Adds a destination to a plan. It asks for a password only if the plan's does not fit."""

from functools import partial

from app.domain.cloud_forms import Field
from app.domain.destination import Destination, PasswordStorage
from app.domain.location import Address, Cloud
from app.domain.origin import Origin
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps.cloud import CloudStep
from ui.gui.dialogs.steps.flow import ExportKeyAction, Flow
from ui.gui.dialogs.steps.password import PasswordStep
from ui.gui.dialogs.steps.step import Goal, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.gui.widgets.dialog import confirm, show_problem
from ui.text import formats, recovery
from ui.text.translate import _


class AddDestinationFlow(Flow):
    def __init__(
        self,
        bridge: Bridge,
        export_key: ExportKeyAction,
        plan: Plan,
        needed: int | None = None,
        replacing: Destination | None = None,
    ) -> None:
        """`replacing` is a cloud that the plan gives up for another folder."""
        super().__init__(bridge, export_key)
        self._plan, self._replacing = plan, replacing
        self._has_password = any(each.encrypted for each in plan.destinations)
        self._former: set[str] = set()
        """The ids of the clouds that the plan had on another computer."""
        if replacing and isinstance(replacing.location, Cloud):
            step = self._ask_cloud(Goal.ADD, replacing.location)
            step.heading = _("Choose another folder")
            step.form.fields.focus(Field.FOLDER)
            self._show()
            return
        inspect = partial(self._service.destinations.inspect, plan)
        in_use = {each.drive.uuid for each in plan.destinations if each.drive}
        where = WhereStep(bridge, Goal.ADD, inspect, without_drives=in_use)
        where.set_needed(needed)
        self._go_to(self._add_step(where))

    def _ask_cloud(self, goal: Goal, known: Cloud | None = None) -> CloudStep:
        step = super()._ask_cloud(goal, known)

        def offer_former(origin: Origin) -> None:
            clouds = (each for each in origin.destinations if isinstance(each.location, Cloud))
            self._former = {each.repository_id for each in clouds}
            if self._former:
                step.form.way_into_taken_folder = _("Take over…")

        self._bridge.call(step, partial(self._service.recovery.origin, self._plan), offer_former)
        return step

    def _caption(self) -> str:
        if self._replacing:
            text = _("“{plan}” starts a new set of backups, and leaves those in {place} alone.")
            place = formats.path(self._replacing.address)
            return text.format(plan=formats.text(self._plan.name), place=place)
        text = _("“{plan}” gets a complete set of backups here too.")
        if self._has_password and not isinstance(self.step, PasswordStep):
            text = _("“{plan}” gets a complete set of backups here too, with the same password.")
        return text.format(plan=formats.text(self._plan.name))

    def _go_on(self, step: Step) -> None:
        inspection = self._chosen.inspection
        lacks_key = inspection is not None and inspection.repository_id and not inspection.encrypted
        is_taken = isinstance(step, CloudStep) and not step.form.tests_writing
        if is_taken and inspection and inspection.repository_id in self._former:
            take_over = partial(self._take_over, inspection.repository_id)
            title = _("Take these backups over?")
            confirm(self, title, recovery.ONE_WRITER, _("Take over"), take_over)
        elif isinstance(step, PasswordStep):
            self._add(step.password, step.password is not None, None)
        elif self._has_password and not lacks_key:
            self._add(None, True, None)
        else:
            self._ask_password()

    def _add(self, password: str | None, encrypt: bool, storage: PasswordStorage | None) -> None:
        service, plan_id, replacing = self._service, self._plan.id, self._replacing

        def add(address: Address) -> Plan:
            added = service.destinations.add(plan_id, address, password, storage, encrypt)
            # One at the very same place has been replaced already.
            if replacing and service.plans.get(plan_id).has(replacing.repository_id):
                service.destinations.remove(plan_id, replacing.repository_id)
            return self._back_up(added.repository_id)

        retry = partial(self._add, password, encrypt)
        self._run(_("Preparing the destination…"), add, self._added, partial(self._fail, retry))

    def _take_over(self, repository_id: str) -> None:
        def add(address: Address) -> Plan:
            assert isinstance(address, Cloud)
            self._service.recovery.add_former(self._plan.id, repository_id, address)
            return self._back_up(repository_id)

        self._run(_("Preparing the destination…"), add, self._added, partial(show_problem, self))

    def _back_up(self, repository_id: str) -> Plan:
        """Runs off the window's thread."""
        plan = self._service.plans.get(self._plan.id)
        self._service.backups.start(plan, repository_id=repository_id)
        return plan

    def _added(self, plan: Plan) -> None:
        self._finish(plan, protect=plan.destinations[-1])
