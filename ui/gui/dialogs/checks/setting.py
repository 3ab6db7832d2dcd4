"""The switch for scheduled checks, and how far they have come at each destination."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QCheckBox

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import Card, add_to
from ui.text import checks, formats
from ui.text.translate import _


class ChecksCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(_("Checks"))
        self._bridge = bridge
        self._plan_id = ""
        self.enabled = QCheckBox(_("Check the backups every day, and make a test restore"))
        self.enabled.clicked.connect(self._save)
        self.state = hint()
        add_to(self.body, self.enabled, self.state)

    def set_plan(self, plan: Plan) -> None:
        if plan.id != self._plan_id:
            self.state.say("")
        self._plan_id = plan.id
        self.enabled.setChecked(plan.settings.checks)

    def show_status(self, status: PlanStatus, now: datetime) -> None:
        lines = [
            _("{destination}: {message}").format(
                destination=formats.name(each.destination.name), message=coverage
            )
            for each in status.destinations
            if (coverage := checks.coverage(each.check_state, now))
        ]
        self.state.say("\n".join(lines) or _("Together they read all the data in about a month."))

    def _save(self, wanted: bool) -> None:
        edit = self._bridge.service.plans.edit
        self._bridge.save(self, partial(edit, self._plan_id, partial(replace, checks=wanted)))
