"""Notifies the user when backups stop working, and when a drive can be unplugged."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue

from app.desktop.drives import mount_point
from app.desktop.notifications import Notifications
from app.desktop.tray_host import watch_tray_host
from app.domain import notices
from app.domain.errors import HaypileError
from app.domain.events import (
    DrivesChanged,
    Event,
    JobEnded,
    JobKind,
    MountsChanged,
    PlansChanged,
    RoomMade,
    TrayHostChanged,
)
from app.domain.notices import Notice, NoticeAction, NoticeKind, NoticeText
from app.domain.run import Run, RunDetails
from app.domain.values import frozen
from app.operations.destinations.drives import Drives
from app.operations.scheduling.ejection import DriveEjection
from app.operations.scheduling.preferences import Preferences
from app.operations.scheduling.status import Statuses
from app.operations.shared.context import Context

log = logging.getLogger(__name__)

ToText = Callable[[Notice], NoticeText]
OnAction = Callable[[Notice, NoticeAction], None]

# Polling is needed: no event says that a backup is overdue, or what other processes have done.
_LOOK_SECONDS = 300.0
_LOOK_SECONDS_BEFORE_EJECT = 10.0
_ICONS = {
    NoticeKind.ROOM_MADE: "dialog-information",
    NoticeKind.PLUG_IN: "drive-removable-media",
    NoticeKind.READY_TO_EJECT: "drive-removable-media",
    NoticeKind.SAFE_TO_UNPLUG: "media-eject",
}


@frozen
class _EjectChosen(Event):
    uuid: str
    notice: Notice


@dataclass
class Notifier:
    _context: Context
    _statuses: Statuses
    _drives: Drives
    _preferences: Preferences

    def __post_init__(self) -> None:
        self._running = ExitStack()

    def start(self, to_text: ToText, on_action: OnAction) -> None:
        """Returns at once. `on_action` is called, on another thread, when a button is pressed.

        From now on, DrivesChanged and TrayHostChanged are published.
        """
        thread = _NotifierThread(
            self._context, self._statuses, self._drives, self._preferences, to_text, on_action
        )
        self._running.callback(thread.end)
        self._running.callback(self._context.subscribe(thread.on_event))
        self._running.callback(self._drives.announce_changes())
        self._running.callback(watch_tray_host(self._announce_tray_host))

    def stop(self) -> None:
        self._running.close()

    def _announce_tray_host(self, status_notifier: bool) -> None:
        self._context.publish(TrayHostChanged(status_notifier))


@dataclass
class _NotifierThread:
    """The notifier from start to stop. Everything slow happens on its thread."""

    _context: Context
    _statuses: Statuses
    _drives: Drives
    _preferences: Preferences
    _to_text: ToText
    _on_action: OnAction

    def __post_init__(self) -> None:
        self._ejection = DriveEjection(self._drives)
        self._standing: set[str] = set()
        self._answered: dict[tuple[str, str], int] = {}
        self._drive_notices: dict[str, NoticeKind] = {}
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self._notifications = Notifications(lambda: self._events.put(Event()))
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)
        self._events.put(DrivesChanged())
        self._thread.start()

    def on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded | PlansChanged | DrivesChanged | MountsChanged | RoomMade):
            self._events.put(event)

    def end(self) -> None:
        self._events.put(None)
        self._thread.join()
        self._notifications.close()

    def _run(self) -> None:
        try:
            self._preferences.repair_start_at_login()
        except HaypileError as error:
            log.warning("Start at login could not be repaired: %s", error.problem.detail)
        while (events := self._wait_for_events()) is not None:
            try:
                runs = [run for event in events if (run := _backup_run(event))]
                self._tell_of_room_made(events)
                self._eject_drives(events, runs)
                self._show_troubles([run for run in runs if not run.scheduled])
            except Exception:
                log.exception("The notifier could not look at the plans")

    def _wait_for_events(self) -> list[Event] | None:
        """Returns None when the thread should end."""
        seconds = _LOOK_SECONDS_BEFORE_EJECT if self._ejection.is_waiting else _LOOK_SECONDS
        try:
            events = [self._events.get(timeout=seconds)]
        except Empty:
            return []
        while not self._events.empty():
            events.append(self._events.get())
        return None if None in events else [event for event in events if event]

    def _tell_of_room_made(self, events: list[Event]) -> None:
        """Whatever the preferences say: backups are gone, and nobody was asked."""
        for run in (event.run for event in events if isinstance(event, RoomMade)):
            plan = self._context.store.plans.get(run.plan_id)
            notice = Notice(NoticeKind.ROOM_MADE, plan, plan.at(run.repository_id), removal=run)
            self._show(f"{plan.id}/{run.repository_id}/{notice.kind}", notice)

    def _eject_drives(self, events: list[Event], runs: list[Run]) -> None:
        plans = {plan.id: plan for plan in self._context.store.plans.all()}
        if any(isinstance(event, DrivesChanged) for event in events):
            self._ejection.note_absences(plans.values())
            self._withdraw_untrue_drive_notices()
        for event in events:
            if isinstance(event, _EjectChosen):
                self._ejection.stop_reading(event.uuid)
                self._ejection.request(event.uuid, event.notice, by_user=True)
        for run in runs:
            if run.counts_as_backup and run.plan_id in plans:
                self._show_drive_notices(self._ejection.after_backup(plans[run.plan_id], run))
        self._show_drive_notices(self._ejection.eject_those_free())

    def _show_drive_notices(self, found: Iterable[tuple[str, Notice]]) -> None:
        for uuid, notice in found:
            if notices.is_wanted(notice.kind, self._preferences.notices()):
                self._show(uuid, notice)
                self._drive_notices[uuid] = notice.kind

    def _withdraw_untrue_drive_notices(self) -> None:
        for uuid, kind in list(self._drive_notices.items()):
            is_mounted = mount_point(uuid) is not None
            if is_mounted == (kind is NoticeKind.SAFE_TO_UNPLUG):
                self._notifications.withdraw(uuid)
                del self._drive_notices[uuid]

    def _show_troubles(self, asked_for: list[Run]) -> None:
        now, stored = self._context.now(), self._context.store.state.notice_records()
        find = partial(notices.troubles, self._statuses.all(), self._preferences.notices(), now)
        troubles = find({run.id for run in asked_for})

        # The notice about a backup that the user started is shown once, and stays until the next
        # run.
        self._answered |= {(run.plan_id, run.repository_id): run.id for run in asked_for}
        standing = {trouble.topic for trouble in find(self._answered.values())}
        for topic in self._standing - standing:
            self._notifications.withdraw(topic)
        self._standing = standing

        before = stored.get()
        decision = notices.decide(troubles, before, now)
        records = decision.records
        for trouble in decision.tell:
            if self._show(trouble.topic, trouble.notice):
                records = notices.after_showing(records, trouble, now)
        if set(records) != set(before):
            stored.set(records)

    def _show(self, topic: str, notice: Notice) -> bool:
        def chosen(action: NoticeAction) -> None:
            if action is NoticeAction.EJECT and notice.destination.drive:
                self._events.put(_EjectChosen(notice.destination.drive.uuid, notice))
            else:
                self._on_action(notice, action)

        icon = _ICONS.get(notice.kind, "dialog-warning")
        return self._notifications.show(topic, icon, self._to_text(notice), chosen)


def _backup_run(event: Event) -> Run | None:
    if (
        isinstance(event, JobEnded)
        and event.activity.kind is JobKind.BACKUP
        and isinstance(event.result, RunDetails)
    ):
        return event.result.run
    return None
