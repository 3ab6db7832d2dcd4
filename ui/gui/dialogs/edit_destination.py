"""Changes where a destination is, or how its server or cloud is reached."""

from dataclasses import replace
from functools import partial

from app.domain.errors import Reason
from app.domain.location import Address, Cloud, Remote, Server
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.cloud_reasons import IDENTITY_REASONS, LOGIN_REASONS
from ui.gui.dialogs.steps.flow import ExportKeyAction, Flow
from ui.gui.dialogs.steps.step import Goal, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import show_problem
from ui.text import formats
from ui.text.translate import _


class EditDestinationFlow(Flow):
    def __init__(
        self,
        bridge: Bridge,
        export_key: ExportKeyAction,
        plan: Plan,
        repository_id: str,
        reason: Reason | None = None,
    ) -> None:
        """`reason` is the problem that the user has come to fix."""
        old = plan.at(repository_id)
        moved = link_button(_("They are somewhere else now"), self._ask_where)
        self._is_in_place = reason in (*LOGIN_REASONS, *IDENTITY_REASONS)
        may_move = old.location.is_remote and not self._is_in_place
        super().__init__(bridge, export_key, moved if may_move else None)
        self._plan_id = plan.id
        self._old = old
        if isinstance(old.location, Server):
            self._ask_server(Goal.MOVE, old.location)
        elif isinstance(old.location, Cloud):
            self._edit_cloud(old.location, reason)
        else:
            self._ask_where()

    def _edit_cloud(self, cloud: Cloud, reason: Reason | None) -> None:
        step = self._ask_cloud(Goal.MOVE, cloud)
        if reason in LOGIN_REASONS:
            step.heading = _("Sign in again")
            step.form.ask_for_login()
        if reason:
            step.require_test()
        if reason in IDENTITY_REASONS:
            step.heading = _("Is this your server?")
            step.form.test()

    def _ask_where(self) -> None:
        self._go_to(self._add_step(WhereStep(self._bridge, Goal.MOVE)))

    def _caption(self) -> str:
        text = _("They were at {place}. Choose where you moved them; nothing is copied.")
        if self._is_in_place:
            text = _("For the backups at {place}")
        return text.format(place=formats.path(self._old.address))

    def _go_on(self, step: Step) -> None:
        self._run(
            _("Looking for the backups…"), self._save, self._saved, partial(show_problem, self)
        )

    def _save(self, address: Address) -> Plan:
        destinations, old = self._service.destinations, self._old
        is_tested = isinstance(address, Cloud) and self._chosen.inspection is not None
        if isinstance(address, Remote) and address.is_same_place(old.location) and not is_tested:
            change = partial(replace, location=address)
            destinations.change(self._plan_id, old.repository_id, change)
        else:  # It also stores a cloud's login.
            destinations.move(self._plan_id, old.repository_id, address)
        return self._service.plans.get(self._plan_id)

    def _saved(self, plan: Plan) -> None:
        new = plan.at(self._old.repository_id)
        self._finish(plan, protect=None if self._old.location.append_only else new)
