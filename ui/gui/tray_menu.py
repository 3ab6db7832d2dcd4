"""The tray's menu: each plan's status, and what can be done about it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from app.domain.due import tomorrow_morning
from app.domain.events import Job, JobKind
from app.domain.plan import Role
from app.domain.schedule import Frequency
from app.domain.status import DestinationStatus, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.tray_icon import Badge, badge_icon
from ui.gui.widgets.labels import without_mnemonics
from ui.text import formats
from ui.text.status import next_backup, short
from ui.text.translate import _


class TrayMenu(QMenu):
    """Entries change in place, so that an open menu does not jump under the pointer."""

    open_requested = Signal(str)
    restore_requested = Signal(str)
    back_up_requested = Signal(str)
    eject_requested = Signal(str)
    """With the drive's UUID."""
    quit_requested = Signal()

    def __init__(self, bridge: Bridge, status_notifier: bool) -> None:
        super().__init__()
        self._status_notifier = status_notifier
        self._bridge = bridge
        self._plans: dict[str, _PlanEntries] = {}
        self._drives: dict[str, QAction] = {}
        self._below_plans = self.addSeparator()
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
                self.insertActions(self._below_plans, entries.actions)
        for status in statuses:
            self._plans[status.plan.id].show_status(status)
        self._show_drives([each for status in statuses for each in status.destinations])

    def _show_drives(self, destinations: list[DestinationStatus]) -> None:
        """One entry for each drive that is mounted, however many plans use it."""
        on_drives = [(each.destination.drive, each) for each in destinations if each.space]
        mounted = {drive.uuid: each for drive, each in on_drives if drive}
        busy = {drive.uuid for drive, each in on_drives if drive and each.working}
        for uuid in self._drives.keys() - mounted.keys():
            self.removeAction(gone := self._drives.pop(uuid))
            gone.deleteLater()
        for uuid, each in mounted.items():
            if uuid not in self._drives:
                self._drives[uuid] = QAction(self)
                self._drives[uuid].triggered.connect(partial(self.eject_requested.emit, uuid))
                self.insertAction(self._open, self._drives[uuid])
            text = _("Eject “{destination}”").format(
                destination=formats.name(each.destination.name)
            )
            self._drives[uuid].setText(self.escaped(text))
            self._drives[uuid].setEnabled(uuid not in busy)


class _PlanEntries(QObject):
    def __init__(self, menu: TrayMenu, bridge: Bridge, plan_id: str) -> None:
        super().__init__(menu)
        self._bridge = bridge
        self._service = bridge.service
        self._plan_id = plan_id
        self._menu = menu
        self._badge: Badge | None = None
        self.actions: list[QAction] = []
        self._status = self._add("", lambda: menu.open_requested.emit(plan_id))
        self._next = self._add("", lambda: None)
        self._next.setEnabled(False)
        self._back_up = self._add(_("Back up now"), lambda: menu.back_up_requested.emit(plan_id))
        self._restore = self._add(_("Restore files…"), lambda: menu.restore_requested.emit(plan_id))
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
        if Badge.of(status) != self._badge:
            self._badge = Badge.of(status)
            self._status.setIcon(badge_icon(self._badge))

        active = plan.role is Role.ACTIVE
        backups = sum(activity.kind is JobKind.BACKUP for activity in activities)
        self._back_up.setVisible(active and backups < len(plan.destinations))
        self._restore.setVisible(status.last_backup is not None or not active)
        self._pause.setVisible(bool(activities) and not stopping)
        self._pause.setText(_("Resume") if paused else _("Pause"))
        self._stop.setVisible(bool(activities))
        self._stop.setText(_("Stop now") if stopping else _("Stop"))

        scheduled = active and plan.settings.schedule.frequency is not Frequency.NEVER
        self._pause_an_hour.setVisible(scheduled and not status.paused_until)
        self._pause_today.setVisible(scheduled and not status.paused_until)
        self._resume_schedule.setVisible(status.paused_until is not None)
        upcoming = next_backup(status, self._service.now()) if scheduled and not backups else ""
        self._next.setText(self._menu.escaped(upcoming))
        self._next.setVisible(upcoming not in ("", state))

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
