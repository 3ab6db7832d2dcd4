"""The tray's menu: each plan's status, and what can be done about it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QMenu

from app.domain.due import tomorrow_morning
from app.domain.events import Job, JobKind
from app.domain.plan import Role
from app.domain.schedule import Frequency
from app.domain.status import Health, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.theme import icon
from ui.gui.widgets.labels import without_mnemonics
from ui.text import formats
from ui.text.status import short
from ui.text.translate import _


def health_icon(health: Health) -> QIcon:
    """StatusNotifier sends pixels, in the sizes that the icon holds."""
    sized = QIcon()
    for side in (16, 22, 24, 32, 48, 64):
        sized.addPixmap(icon(f"tray-{health}").pixmap(QSize(side, side), 1.0))
    return sized


class TrayMenu(QMenu):
    """Entries change in place, so that an open menu does not jump under the pointer."""

    open_requested = Signal(str)
    back_up_requested = Signal(str)
    quit_requested = Signal()

    def __init__(self, bridge: Bridge, status_notifier: bool) -> None:
        super().__init__()
        self._status_notifier = status_notifier
        self._bridge = bridge
        self._plans: dict[str, _PlanEntries] = {}
        self._open = self.addAction(_("Open Haypile"), lambda: self.open_requested.emit(""))
        self.addAction(_("Quit"), self.quit_requested.emit)

    def escaped(self, text: str) -> str:
        """Escapes mnemonics. On D-Bus they are marked by _, into which Qt turns the first &."""
        if self._status_notifier:
            return "&" * ("&" in text) + text.replace("_", "__")
        return without_mnemonics(text)

    def show_plans(self, statuses: list[PlanStatus]) -> None:
        ids = [status.plan.id for status in statuses]
        if ids != list(self._plans):
            for entries in self._plans.values():
                for action in entries.actions:
                    self.removeAction(action)
                entries.deleteLater()
            self._plans = {plan_id: _PlanEntries(self, self._bridge, plan_id) for plan_id in ids}
            for entries in self._plans.values():
                self.insertActions(self._open, entries.actions)
        for status in statuses:
            self._plans[status.plan.id].show_status(status)


class _PlanEntries(QObject):
    def __init__(self, menu: TrayMenu, bridge: Bridge, plan_id: str) -> None:
        super().__init__(menu)
        self._bridge = bridge
        self._service = bridge.service
        self._plan_id = plan_id
        self._menu = menu
        self._health: Health | None = None
        self.actions: list[QAction] = []
        self._status = self._add("", lambda: menu.open_requested.emit(plan_id))
        self._back_up = self._add(_("Back up now"), lambda: menu.back_up_requested.emit(plan_id))
        self._pause = self._add(_("Pause"), self._pause_or_resume)
        self._stop = self._add(_("Stop"), self._stop_jobs)
        self._pause_an_hour = self._add(
            _("Pause the schedule for an hour"),
            lambda: self._pause_schedule(self._service.now() + timedelta(hours=1)),
        )
        self._pause_today = self._add(
            _("Pause the schedule until tomorrow"),
            lambda: self._pause_schedule(tomorrow_morning(self._service.now())),
        )
        self._resume_schedule = self._add(
            _("Resume the schedule"), lambda: self._pause_schedule(None)
        )
        separator = QAction(self)
        separator.setSeparator(True)
        self.actions.append(separator)

    def show_status(self, status: PlanStatus) -> None:
        plan, activities = status.plan, [job.activity for job in self._jobs()]
        paused = any(activity.paused for activity in activities)
        stopping = any(activity.stopping for activity in activities)
        state = _("Paused") if paused else short(status, self._service.now())
        line = _("{plan}: {status}").format(plan=formats.text(plan.name), status=state)
        self._status.setText(self._menu.escaped(line))
        if status.health is not self._health:
            self._health = status.health
            self._status.setIcon(health_icon(status.health))

        active = plan.role is Role.ACTIVE
        backups = sum(activity.kind is JobKind.BACKUP for activity in activities)
        self._back_up.setVisible(active and backups < len(plan.destinations))
        self._pause.setVisible(bool(activities) and not stopping)
        self._pause.setText(_("Resume") if paused else _("Pause"))
        self._stop.setVisible(bool(activities))
        self._stop.setText(_("Stop now") if stopping else _("Stop"))

        scheduled = active and plan.settings.schedule.frequency is not Frequency.NEVER
        self._pause_an_hour.setVisible(scheduled and not status.paused_until)
        self._pause_today.setVisible(scheduled and not status.paused_until)
        self._resume_schedule.setVisible(status.paused_until is not None)

    def _add(self, text: str, chosen: Callable[[], object]) -> QAction:
        action = QAction(text, self)
        action.triggered.connect(chosen)
        self.actions.append(action)
        return action

    def _jobs(self) -> list[Job[object]]:
        jobs = self._service.jobs.active(self._plan_id)
        return [job for job in jobs if job.activity.kind.is_run]

    def _pause_or_resume(self) -> None:
        jobs = self._jobs()
        paused = any(job.activity.paused for job in jobs)
        for job in jobs:
            if paused:
                job.resume()
            else:
                job.pause()

    def _stop_jobs(self) -> None:
        # Last first, or a queued job would start as the running one ends.
        for job in reversed(self._jobs()):
            job.stop()

    def _pause_schedule(self, until: datetime | None) -> None:
        self._bridge.save(self, lambda: self._service.scheduler.pause(self._plan_id, until))
