"""The icon in the system tray. Haypile works the same where there is no tray to show it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QSystemTrayIcon
from shiboken6 import delete

from app.domain.errors import Problem
from app.domain.events import (
    Activity,
    DrivesChanged,
    Event,
    JobChanged,
    JobEnded,
    Phase,
    PlansChanged,
    TrayHostChanged,
)
from app.domain.notices import Notice, NoticeAction
from app.domain.status import Health, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone, icon
from ui.gui.tray_icon import Badge, tray_icon
from ui.gui.tray_menu import TrayMenu
from ui.gui.widgets.health import urgency
from ui.text.translate import _

_TRAY_TIMEOUT_MS = 1000
_REFRESH_MS = 60_000
_NO_PLAN = Badge(Health.WAITING, Tone.WARNING)


class Tray(QObject):
    open_requested = Signal(str)
    """With a plan's id, or an empty one to keep the plan that is shown."""
    restore_requested = Signal(str)
    notice_followed = Signal(str, object)
    """A plan's id, and the NoticeAction that the window is to lead to."""
    quit_requested = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._query = bridge.latest(self)
        self._statuses: list[PlanStatus] = []
        self._phases: dict[int, Phase] = {}
        self._badge = _NO_PLAN
        self._status_notifier = False
        self._icon: QSystemTrayIcon | None = None
        self._menu: TrayMenu | None = None

        # On X11, Qt picks StatusNotifier or XEmbed as the icon is made, so each new tray gets a
        # new icon. TrayHostChanged normally arrives at once; without a bus, a timeout stands in.
        self._renewal = QTimer(self, singleShot=True)
        self._renewal.timeout.connect(self._renew_icon)
        bridge.post(self._await_tray)

        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self._timer.start()
        bridge.service_event.connect(self._on_event)
        self._refresh()

    def act(self, notice: Notice, action: NoticeAction) -> None:
        """From any thread: the user pressed a button of a notification."""
        if action is NoticeAction.BACK_UP:
            repository_id = notice.destination.repository_id
            self._bridge.post(lambda: self._back_up(notice.plan.id, repository_id))
        else:
            self._bridge.post(lambda: self.notice_followed.emit(notice.plan.id, action))

    def close(self) -> None:
        self._timer.stop()
        self._query.cancel()
        self._bridge.service_event.disconnect(self._on_event)
        self._renewal.stop()
        self._remove_icon()

    def _await_tray(self) -> None:
        if self._timer.isActive():
            self._renewal.start(_TRAY_TIMEOUT_MS)

    def _renew_icon(self) -> None:
        self._remove_icon()
        self._menu = TrayMenu(self._bridge, self._status_notifier)
        self._menu.open_requested.connect(self.open_requested)
        self._menu.restore_requested.connect(self.restore_requested)
        self._menu.quit_requested.connect(self.quit_requested)
        self._menu.back_up_requested.connect(self._back_up)
        self._menu.eject_requested.connect(self._eject)
        self._menu.aboutToShow.connect(self._refresh)
        self._menu.show_plans(self._statuses)
        self._icon = QSystemTrayIcon(self)
        self._icon.setContextMenu(self._menu)
        self._icon.activated.connect(self._activated)
        self._draw()
        self._icon.show()

    def _remove_icon(self) -> None:
        if self._icon and self._menu:
            # Not deleteLater, which would unregister the next icon from the bus.
            delete(self._icon)
            delete(self._menu)
            self._icon = self._menu = None

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason is QSystemTrayIcon.ActivationReason.Trigger:
            self.open_requested.emit("")

    def _back_up(self, plan_id: str, repository_id: str | None = None) -> None:
        """A notification reports the result."""
        service = self._bridge.service
        self._bridge.call(
            self,
            lambda: service.backups.start(service.plans.get(plan_id), repository_id=repository_id),
        )

    def _eject(self, uuid: str) -> None:
        self._bridge.call(self, partial(self._bridge.service.drives.eject, uuid), self._say_ejected)

    def _say_ejected(self, _nothing: None) -> None:
        if self._icon:
            self._icon.showMessage(
                _("Safe to unplug"), _("The drive was ejected."), icon("haypile")
            )

    def _on_event(self, event: Event) -> None:
        match event:
            case JobChanged(activity) if activity.kind.is_run:
                self._follow(activity)
            case JobEnded(activity) if activity.kind.is_run:
                self._phases.pop(activity.job_id, None)
                self._refresh()
            case TrayHostChanged(status_notifier) if (
                self._icon is None or status_notifier != self._status_notifier
            ):
                self._status_notifier = status_notifier
                self._renewal.start(0)
            case PlansChanged() | DrivesChanged():
                self._refresh()

    def _follow(self, activity: Activity) -> None:
        """Progress comes several times a second, so only a new phase asks the service."""
        if self._phases.get(activity.job_id) is not activity.progress.phase:
            self._phases[activity.job_id] = activity.progress.phase
            self._refresh()
        self._show(
            [
                replace(status, fraction=activity.progress.fraction)
                if status.plan.id == activity.plan_id
                and status.subject
                and status.subject.destination.repository_id == activity.repository_id
                else status
                for status in self._statuses
            ]
        )

    def _refresh(self) -> None:
        self._query(self._bridge.service.status.all, self._show, self._show_unknown)

    def _show(self, statuses: list[PlanStatus]) -> None:
        self._statuses = statuses
        if self._menu:
            self._menu.show_plans(statuses)
        most_urgent = max(statuses, key=urgency, default=None)
        self._set_badge(Badge.of(most_urgent) if most_urgent else _NO_PLAN)

    def _show_unknown(self, _problem: Problem) -> None:
        """No dialog, which would come back every minute. The window says what is wrong."""
        self._set_badge(Badge(Health.ATTENTION, Tone.BAD))

    def _set_badge(self, badge: Badge) -> None:
        if badge != self._badge:
            self._badge = badge
            self._draw()

    def _draw(self) -> None:
        if self._icon is None:
            return
        self._icon.setIcon(tray_icon(self._badge))
        # No names here: some trays read a tooltip as markup.
        self._icon.setToolTip(
            {
                Health.SAFE: _("Haypile: your files are backed up"),
                Health.WORKING: _("Haypile is working"),
                Health.WAITING: _("Haypile is waiting"),
                Health.ATTENTION: _("Haypile needs your attention"),
            }[self._badge.health]
        )
