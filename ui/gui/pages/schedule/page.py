"""The Schedule page: when a plan runs and is checked."""

from datetime import datetime
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QStackedWidget

from app.domain.events import DrivesChanged, Event, JobEnded, PlansChanged
from app.domain.plan import Plan, Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.files.changes import SaveSettings
from ui.gui.pages.schedule.heartbeat import HeartbeatCard
from ui.gui.pages.schedule.timing import TimingCard
from ui.gui.plan_editor import PlanEditor
from ui.gui.widgets.advanced import Advanced
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, Card, ScrollingColumn, add_to
from ui.text import checks, formats
from ui.text.translate import _

_MINUTE_MS = 60_000


class SchedulePage(QStackedWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._latest_status = bridge.latest(self)
        self._plan: Plan | None = None
        self._editor = PlanEditor(bridge, self)
        self._editor.changed.connect(self._show_settings)
        self.timing = TimingCard(bridge, self._editor)
        self._cards = ScrollingColumn()
        self._cards.body.addWidget(self.timing)
        self.checks = ChecksCard(self._editor.save)
        self._cards.body.addWidget(self.checks)
        self.heartbeat = HeartbeatCard(bridge)
        self.advanced = Advanced(self.heartbeat)
        add_to(self._cards.body, self.advanced, STRETCH)
        self._restores_only = EmptyState(
            "archive-restore",
            _("This plan only restores"),
            _("It has no schedule on this computer, and none of its backups is ever removed."),
        )
        self.addWidget(self._cards)
        self.addWidget(self._restores_only)

        self._clock = QTimer(self, interval=_MINUTE_MS)
        self._clock.timeout.connect(self._load)
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        self._plan = plan
        self._latest_status.cancel()
        self.setCurrentWidget(self._cards if plan.role is Role.ACTIVE else self._restores_only)
        self._editor.set_plan(plan)
        if plan.settings.heartbeat:
            self.advanced.unfold()
        self.heartbeat.set_plan(plan)
        self._load()

    def _show_settings(self) -> None:
        if plan := self._editor.plan:
            self.timing.show_plan(plan)
            self.checks.show_plan(plan)

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start()
        self._load()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _on_event(self, event: Event) -> None:
        # PlansChanged too, since the heartbeat changes without the plan.
        if isinstance(event, JobEnded | DrivesChanged | PlansChanged):
            self._load()

    def _load(self) -> None:
        if self._plan and self._plan.role is Role.ACTIVE and self.isVisible():
            ask = partial(self._bridge.service.status.of, self._plan.id)
            # Reporting a broken status is the overview's job, and the fields work without one.
            self._latest_status(ask, self._show_status, lambda problem: self.timing.next.clear())

    def _show_status(self, status: PlanStatus) -> None:
        self.timing.show_status(status, self._bridge.service.now())
        self.checks.show_status(status, self._bridge.service.now())
        self.heartbeat.show_status(status, self._bridge.service.now())


class ChecksCard(Card):
    def __init__(self, save: SaveSettings) -> None:
        super().__init__(_("Checks"))
        self._plan_id = ""
        self.enabled = QCheckBox(_("Check the backups every day, and make a test restore"))
        self.enabled.clicked.connect(lambda: save(checks=self.enabled.isChecked()))
        self.state = hint()
        add_to(self.body, self.enabled, self.state)

    def show_plan(self, plan: Plan) -> None:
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
        self.state.say(
            "\n".join(lines)
            or _("Each check reads a part of the data, so that all of it is read in about a month.")
        )
