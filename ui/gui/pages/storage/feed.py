"""The page's figures: first what is known, then what is measured, then the next backup's need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from app.domain.errors import Problem, Reason, ignoring
from app.domain.events import (
    CatalogChanged,
    DrivesChanged,
    Event,
    Job,
    JobChanged,
    JobEnded,
    JobKind,
)
from app.domain.plan import Plan, Role
from app.domain.retention import check_retention
from app.domain.run import RunDetails
from app.domain.storage import Parts, StorageReport
from ui.gui.bridge import Bridge

if TYPE_CHECKING:
    from app.service import Service

_CHANGING = (JobKind.BACKUP, JobKind.PRUNE, JobKind.ERASE, JobKind.REPAIR)


@dataclass(frozen=True)
class Figures:
    """A report, and what takes too long to work out from it on the window's thread."""

    report: StorageReport
    alone: dict[str, int]
    parts: Parts | None
    proposal: list[str] | None
    """What makes the room that is lacking, or else what the rule no longer keeps."""


class StorageFeed(QObject):
    """It loads only while it is active, which is while the page shows."""

    changed = Signal()
    switched = Signal()
    """To another plan or destination."""

    def __init__(self, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self.bridge = bridge
        self.plan: Plan
        """Set by `set_plan`, before the first `activate`."""
        self.repository_id = ""
        self.figures: Figures | None = None
        self.problem: Problem | None = None
        self.measuring: Job[None] | None = None
        self.work: Job[object] | None = None
        """A job that is changing the backups there."""
        self._plan_id = ""
        self._is_active = self._is_chosen = False
        self._loading, self._choosing = bridge.latest(self), bridge.latest(self)
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        before = self.plan if plan.id == self._plan_id else None
        self.plan, self._plan_id = plan, plan.id
        if before is None or not plan.has(self.repository_id):
            self._is_chosen = False
            self._switch_to("")
        elif (before.settings.selection, before.role) != (plan.settings.selection, plan.role):
            self.renew()
        else:
            self.load()

    def choose(self, repository_id: str) -> None:
        self._is_chosen = True
        self._choosing.cancel()
        if repository_id != self.repository_id:
            self._switch_to(repository_id)

    def activate(self) -> None:
        self._is_active = True
        if self.repository_id:
            self.renew()
        if not self._is_chosen:
            find = partial(_most_pressing, self.bridge.service, self.plan)
            self._choosing(find, self._on_found, self._fail)

    def deactivate(self) -> None:
        self._is_active = self._is_chosen = False
        self._choosing.cancel()
        self._stop_measuring()

    def load(self) -> None:
        if self._is_active and self.repository_id:
            work = partial(_figures, self.bridge.service, self.plan, self.repository_id)
            self._loading(work, self._on_figures, self._fail)

    def renew(self) -> None:
        if self._is_active and self.repository_id:
            self._stop_measuring()
            self.problem = None
            self._note_work()
            self.load()
            self._start(self.bridge.service.storage.measure, self._estimate)

    def _on_found(self, repository_id: str) -> None:
        if repository_id != self.repository_id:
            self._switch_to(repository_id)

    def _switch_to(self, repository_id: str) -> None:
        self._loading.cancel()
        self._choosing.cancel()
        self._stop_measuring()
        self.repository_id = repository_id
        self.figures = self.problem = self.work = None
        self.switched.emit()
        self.changed.emit()
        if repository_id:
            self.renew()
        elif self._is_active:
            self.activate()

    def _estimate(self) -> None:
        if self.plan.role is Role.ACTIVE:
            self._start(self.bridge.service.storage.estimate, lambda: None)

    def _start(self, start: Callable[[Plan, str], Job[None]], then: Callable[[], None]) -> None:
        job = self.measuring = start(self.plan, self.repository_id)

        def ended(problem: Problem | None) -> None:
            if job is self.measuring:
                self.measuring = None
                if problem is None:
                    then()
                elif problem.reason is not Reason.STOPPED:
                    self.problem = problem
                self.load()

        self.bridge.watch(self, job, ended, ended)
        self.changed.emit()

    def _stop_measuring(self) -> None:
        if job := self.measuring:
            self.measuring = None
            job.stop()

    def _on_figures(self, figures: Figures) -> None:
        self.figures = figures
        self.changed.emit()

    def _fail(self, problem: Problem) -> None:
        self.figures = None
        # A damaged catalog has been deleted, and measuring rebuilds it.
        if not (problem.reason is Reason.CATALOG_DAMAGED and self.measuring):
            self.problem = problem
        self.changed.emit()

    def _note_work(self) -> None:
        jobs = self.bridge.service.jobs.at(self.repository_id)
        work = next((job for job in jobs if job.activity.kind in _CHANGING), None)
        if work is not self.work:
            self.work = work
            self.changed.emit()

    def _on_event(self, event: Event) -> None:
        if not self._is_active:
            return
        match event:
            case DrivesChanged(came_or_went=True):
                self.renew()
            case DrivesChanged():
                self.load()
            case CatalogChanged() if event.repository_id == self.repository_id:
                self.load()
            case JobChanged(activity) | JobEnded(activity) if (
                activity.repository_id == self.repository_id and activity.kind in _CHANGING
            ):
                self._note_work()
                if isinstance(event, JobEnded) and not self.work:
                    self._after_work(event.result)

    def _after_work(self, result: object) -> None:
        """Measuring would mount a drive again that is ejected after its backup."""
        is_backup = isinstance(result, RunDetails) and result.run.counts_as_backup
        if is_backup and self.plan.at(self.repository_id).eject_after_backup:
            self.load()
        else:
            self.renew()


def _most_pressing(service: "Service", plan: Plan) -> str:
    if len(plan.destinations) == 1:
        return plan.destinations[0].repository_id
    best = max(
        service.status.of(plan.id).destinations,
        key=lambda each: (
            bool(each.problem and each.problem.reason is Reason.DESTINATION_FULL),
            each.filling_up,
            each.present,
        ),
    )
    return best.destination.repository_id


def _figures(service: "Service", plan: Plan, repository_id: str) -> Figures:
    previewed = None
    if draft := service.rule_drafts.get(plan.id):
        with ignoring(Reason.RETENTION_INVALID):
            check_retention(draft)
            previewed = draft
    report = service.storage.report(plan, repository_id, previewed)
    proposal = report.to_remove()
    if not (report.lacking or previewed or report.hold):
        proposal = [each.backup.name for each in report.verdicts if not each.stays]
    return Figures(report, report.alone(), report.parts(), proposal)
