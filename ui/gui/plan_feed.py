"""Keeps the window's copy of the plans and their statuses fresh."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from app.domain.errors import Problem
from app.domain.events import (
    Activity,
    DrivesChanged,
    Event,
    JobChanged,
    JobEnded,
    JobKind,
    Phase,
    PlansChanged,
)
from app.domain.plan import Plan
from app.domain.status import Cause, PlanStatus
from ui.gui.bridge import Bridge

# Polled, because the command line and the passing of time send no events.
_POLL_MILLISECONDS = 15_000
# Progress that came faster could not be read, and would take processor time from the backup.
_PROGRESS_MILLISECONDS = 700


class PlanFeed(QObject):
    """Loads plans and statuses separately, because statuses wait for slow destinations."""

    plans_changed = Signal()
    statuses_changed = Signal()
    progressed = Signal()
    """Only the progress of a job changed."""
    failed = Signal(object)

    def __init__(self, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._service = bridge.service
        self._query_plans = bridge.latest(self)
        self._query_statuses = bridge.latest(self)
        self._phases: dict[int, Phase] = {}
        self._problem: Problem | None = None
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.reload)
        self._progress_timer = QTimer(self, singleShot=True, interval=_PROGRESS_MILLISECONDS)
        self._progress_timer.timeout.connect(self._show_progress)
        self.loaded = False
        self.plans: dict[str, Plan] = {}
        self.statuses: dict[str, PlanStatus] = {}
        bridge.service_event.connect(self._on_event)

    def start(self) -> None:
        self._timer.start()
        self.reload()

    def stop(self) -> None:
        self._timer.stop()
        self._phases.clear()

    def reload(self) -> None:
        self._query_plans(self._service.plans.all, self._on_plans, self._fail)
        self._query_statuses(self._service.status.all, self._on_statuses, self._fail)

    def _on_event(self, event: Event) -> None:
        if not self._timer.isActive():
            return
        match event:
            case JobChanged(activity) if _affects_status(activity):
                self._follow(activity)
            case JobEnded(activity) if _affects_status(activity):
                self._phases.pop(activity.job_id, None)
                self.reload()
            case PlansChanged() | DrivesChanged():
                self.reload()

    def _follow(self, activity: Activity) -> None:
        if self._phases.get(activity.job_id) is not activity.progress.phase:
            self._phases[activity.job_id] = activity.progress.phase
            self.reload()
        elif not self._progress_timer.isActive():
            self._progress_timer.start()

    def _show_progress(self) -> None:
        for plan_id, status in self.statuses.items():
            jobs = self._service.jobs.active(plan_id)
            if jobs and status.cause is Cause.BACKING_UP:
                self.statuses[plan_id] = replace(
                    status, fraction=jobs[0].activity.progress.fraction
                )
        self.progressed.emit()

    def _on_plans(self, plans: list[Plan]) -> None:
        if not self.loaded or plans != list(self.plans.values()):
            self.loaded = True
            self.plans = {plan.id: plan for plan in plans}
            self.plans_changed.emit()

    def _on_statuses(self, statuses: list[PlanStatus]) -> None:
        self._problem = None
        self.statuses = {status.plan.id: status for status in statuses}
        self.statuses_changed.emit()

    def _fail(self, problem: Problem) -> None:
        if problem != self._problem:
            self._problem = problem
            self.failed.emit(problem)


def _affects_status(activity: Activity) -> bool:
    return activity.kind.is_run or activity.kind is JobKind.PARITY
